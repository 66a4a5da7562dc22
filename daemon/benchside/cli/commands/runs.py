from pathlib import Path

import click

from benchside.cli.options import config_option
from benchside.streams import BenchsideError


@click.command()
@click.argument("words", metavar="[WORD]...", nargs=-1)
@config_option
def command(words: tuple[str, ...], config: Path) -> None:
    """List past runs, or those with each WORD in a name, an input, a marker or the metadata."""
    from benchside.cli.summary import input_files
    from benchside.cli.terminal import print_line, print_table, progress_bar
    from benchside.client.locate import folders_of
    from benchside.recording import open_run

    folder, rows = folders_of(config).runs, []
    with progress_bar() as bar:
        for path in bar.track(list(folder.glob("*.h5")), description="Searching"):
            try:
                run = open_run(path)
            except (BenchsideError, OSError) as error:
                click.echo(f"Passed over: {error}", err=True)
                continue
            with run:
                texts = [path.name, run.name, *run.metadata.values()]
                if words:
                    texts += input_files(run)
                    texts += [label for segment in run["marks"] for label in segment["label"]]
                if all(word.casefold() in "\n".join(texts).casefold() for word in words):
                    about = ", ".join(f"{key}: {value}" for key, value in run.metadata.items())
                    rows.append((run.ended, path.name, f"{path.stat().st_size / 1e6:,.1f}", about))
    if rows:
        listed = ([f"{ended:%Y-%m-%d %H:%M}", *rest] for ended, *rest in sorted(rows))
        print_table(["Ended", "File", "MB", "Metadata"], listed)
    else:
        print_line(f"No run in {folder} matches." if words else f"There are no runs in {folder}.")
