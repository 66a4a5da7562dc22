from importlib import resources
from pathlib import Path

import click

from benchside.cli.options import config_option

NAME = "benchside_markers.py"


@click.command()
@click.argument(
    "folder", type=click.Path(exists=True, file_okay=False, path_type=Path), default="."
)
@config_option
def command(folder: Path, config: Path) -> None:
    """Write the one-file marker sender for PsychoPy and the like into FOLDER."""
    from benchside.journal.locate import folders_of
    from benchside.streams.files import refuse_existing

    runs = folders_of(config).runs
    source, copy = (resources.files("benchside.client") / NAME).read_bytes(), folder / NAME
    if not copy.is_file() or copy.read_bytes() != source:
        refuse_existing(copy)
        copy.write_bytes(source)
    click.echo(
        f"Wrote {copy}. In a PsychoPy experiment beside it:\n\n"
        "    from benchside_markers import Markers\n"
        f"    markers = Markers({runs.as_posix()!r}, clock=core.monotonicClock.getTime)\n"
        "    ...\n"
        '    markers.send("step", win.flip())\n\n'
        f'To start trials from markers, set input = "marks" under [stages.trials] in {config}.'
    )
