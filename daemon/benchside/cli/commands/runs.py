from pathlib import Path

import click

from benchside.cli.options import config_option


@click.command()
@click.argument("words", metavar="[WORD]...", nargs=-1)
@config_option
def command(words: tuple[str, ...], config: Path) -> None:
    """List past runs, or those with each WORD in a name, an input, a marker or the metadata."""
    from benchside.cli.terminal import print_line, print_table, progress_bar
    from benchside.journal.locate import folders_of
    from benchside.recording.catalogue import entries

    folder = folders_of(config).runs
    with progress_bar() as bar:
        found = entries(bar.track(list(folder.glob("*.h5")), description="Searching"))
    rows = [
        [
            f"{entry.ended:%Y-%m-%d %H:%M}",
            entry.path.name,
            f"{entry.size / 1e6:,.1f}",
            ", ".join(f"{key}: {value}" for key, value in entry.metadata.items()),
        ]
        for entry in found
        if entry.matches(words)
    ]
    if rows:
        print_table(["Ended", "File", "MB", "Metadata"], rows)
    else:
        print_line(f"No run in {folder} matches." if words else f"There are no runs in {folder}.")
