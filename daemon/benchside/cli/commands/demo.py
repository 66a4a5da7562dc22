import contextlib
import importlib
import itertools
from pathlib import Path
from typing import Any

import click

from benchside.cli import simulate
from benchside.cli.group import modules_of
from benchside.streams import BenchsideError
from benchside.streams.files import refuse_existing


@click.command()
@click.option("--seconds", type=click.FloatRange(min=0), default=20, help="How long to record.")
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to put it all. Default: a new folder, benchside-demo.",
)
def command(seconds: float, out: Path | None) -> None:
    """Record simulated instruments through the real drivers and stages."""
    import tomli_w

    from benchside.cli.serving import note_start, serve_until_stopped
    from benchside.cli.summary import print_run
    from benchside.cli.terminal import print_line
    from benchside.journal.folders import Folders
    from benchside.recording import open_run
    from benchside.service.checks import prepare_stages
    from benchside.service.configuration import load_plan

    note_start()
    names = (f"benchside-demo{f'-{n}' if n > 1 else ''}" for n in itertools.count(1))
    folder = (out or next(path for path in map(Path, names) if not path.exists())).absolute()
    config = folder / "benchside.toml"
    refuse_existing(config)
    folder.mkdir(parents=True, exist_ok=True)
    print_line("Setting up the instruments. The first time, this compiles code for a minute or so.")
    tables: dict[str, Any] = {"recording": {"folder": "runs"}, "sources": {}, "stages": {}}
    with contextlib.ExitStack() as instruments:
        for name in modules_of(simulate):
            module = importlib.import_module(f"{simulate.__name__}.{name}")
            given = instruments.enter_context(module.demo(folder))
            tables["sources"] |= given["sources"]
            tables["stages"] |= given["stages"]
        config.write_text(tomli_w.dumps(tables), encoding="utf-8")
        list(prepare_stages(load_plan(config)))
        print_line(f"Meanwhile, try: benchside status -c {config}")
        serve_until_stopped(config, seconds, show_secret=True)
    folders = Folders(folder / "runs")
    paths = sorted(folders.runs.glob("*.h5"))
    if not paths and any(journal.name.isdigit() for journal in folders.journals.glob("*")):
        raise BenchsideError(f"The run is not sealed yet. `benchside serve {config}` finishes it.")
    for path in paths:
        with open_run(path) as run:
            print_line()
            print_run(run)
