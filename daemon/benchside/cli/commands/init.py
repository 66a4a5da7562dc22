from pathlib import Path

import click

from benchside.cli import templates
from benchside.cli.options import config_argument
from benchside.streams.files import refuse_existing


@click.command()
@click.argument("template", type=click.Choice(templates.names()))
@config_argument
def command(template: str, config: Path) -> None:
    """Write a commented configuration, and make the folders that it watches."""
    refuse_existing(config)
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(templates.text(template), encoding="utf-8")
    click.echo(f"Wrote {config}.")
    for source in templates.tables(template)["sources"].values():
        if "folder" in source:
            folder = config.parent / source["folder"]
            folder.mkdir(exist_ok=True)
            click.echo(f"It watches the folder {folder}. Save files there, or name another in it.")
    click.echo("Next: `benchside check`, then `benchside serve`.")
