import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from benchside.cli import templates
from benchside.cli.repeating import stepping
from benchside.cli.terminal import console, progress_bar

DEMO_INTERVAL_S = 6.0


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="exports")
@click.option("--maps", type=click.IntRange(1), default=1, help="How many maps to write.")
@click.option("--points", type=click.IntRange(1, 1_000_000), default=569, help="In each map.")
@click.option("--materials", type=click.IntRange(2, 5), help="Grains of so many, and no tooth.")
@click.option(
    "--mode",
    type=click.Choice(["whole", "points", "growing"]),
    default="whole",
    help="One file at once, a file for each point, or one file that grows row by row.",
)
@click.option(
    "--rate", type=click.FloatRange(0.001), default=50, help="Points a second, unless whole."
)
@click.option("--seed", type=click.IntRange(0), default=0, help="Map N gets this seed plus N - 1.")
def command(
    folder: Path, maps: int, points: int, materials: int | None, mode: str, rate: float, seed: int
) -> None:
    """Write Raman maps of dentin into FOLDER, as LabSpec exports them."""
    from benchside.simulators import hr800

    folder.mkdir(parents=True, exist_ok=True)
    write = hr800.write_points if mode == "points" else hr800.grow_map
    paths = _free_paths(folder, "grains" if materials else "tooth")
    for number, path in itertools.islice(paths, maps):
        if materials:
            sample = hr800.mixture_map(materials, points, seed + number - 1)
        else:
            sample = hr800.dentin_map(points, seed + number - 1)
        with progress_bar() as bar:
            for _ in bar.track(write(sample, path), points, description=path.name):
                if mode != "whole":
                    time.sleep(1 / rate)
        console.print(f"{path}: {points} points")


@contextmanager
def demo(folder: Path) -> Iterator[dict[str, Any]]:
    from benchside.simulators import hr800

    exports = folder / "exports"
    exports.mkdir(parents=True, exist_ok=True)
    paths = _free_paths(exports, "tooth")
    steps = (hr800.write_map(hr800.dentin_map(seed=number - 1), path) for number, path in paths)
    tables = templates.tables("raman")
    tables["sources"]["raman"] |= {"folder": str(exports.resolve()), "take_existing": True}
    with stepping(steps, DEMO_INTERVAL_S):
        yield tables


def _free_paths(folder: Path, name: str) -> Iterator[tuple[int, Path]]:
    """Numbered names that no file has yet, since the folder may hold real measurements."""
    for number in itertools.count(1):
        stem = f"{name}-{number}"
        if not any(folder.glob(f"{stem}[._]*")):
            yield number, folder / f"{stem}.txt"
