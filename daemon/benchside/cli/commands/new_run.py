from pathlib import Path

import click

from benchside.cli.options import config_option, running_daemon


@click.command()
@click.argument("name")
@click.option("--operator", help="Who is measuring.")
@click.option("--project", help="What it is for.")
@click.option("--sample", help="What is measured. `labels` takes it for the patient.")
@click.option("--notes", help="Free text.")
@click.option("--set", "pairs", metavar="KEY=VALUE", multiple=True, help="Any metadata.")
@config_option
def command(name: str, pairs: tuple[str, ...], config: Path, **usual: str | None) -> None:
    """Seal the present run and begin one called NAME.

    The name and the metadata also hold for the runs that follow by themselves, as with one file for
    each map, until the next new-run or the daemon's stop.
    """
    metadata = {key: value for key, value in usual.items() if value is not None}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f'"{pair}" is not KEY=VALUE.', param_hint="--set")
        metadata[key.strip()] = value
    with running_daemon(config) as lab:
        lab.new_run(name, **metadata)
    click.echo(f"Recording the run {name}.")
