import csv
import functools
import itertools
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from benchside.cli import templates
from benchside.cli.repeating import stepping
from benchside.cli.terminal import print_line
from benchside.streams.files import refuse_existing

if TYPE_CHECKING:
    from benchside.simulators.camera.shots import Shot

MAX_PIXELS = 50_000_000
DEMO_SHAPE = (240, 320)
DEMO_TRAINING_IMAGES = 60
DEMO_INTERVAL_S = 1.5


def _shape(context: click.Context, parameter: click.Parameter, size: str) -> tuple[int, int]:
    if match := re.fullmatch(r"(\d{2,5}) ?[xX×] ?(\d{2,5})", size):
        width, height = map(int, match.groups())
        if min(width, height) >= 32 and width * height <= MAX_PIXELS:
            return height, width
    raise click.BadParameter(f"give WIDTHxHEIGHT, from 32x32 to {MAX_PIXELS // 10**6} megapixels.")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="images")
@click.option("--count", type=click.IntRange(1), help="Images to save. Default: 20, or all played.")
@click.option(
    "--interval",
    type=click.FloatRange(0),
    help="Seconds between images. Default: 1, or 0 with --labels.",
)
@click.option("--size", "shape", default="775x522", callback=_shape, help="Of drawn images.")
@click.option("--format", "suffix", type=click.Choice(["tif", "png", "jpg", "bmp"]), default="tif")
@click.option(
    "--habit",
    type=click.Choice(["whole", "slow", "preallocated", "rename", "overwrite"]),
    default="whole",
    help="How a file gets to the disk. With overwrite, all images take one name.",
)
@click.option(
    "--play",
    metavar="SOURCE",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Save the images of this folder, and draw none.",
)
@click.option(
    "--labels",
    metavar="LABELS.csv",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the true labels, for `benchside train`.",
)
@click.option("--seed", type=click.IntRange(0), help="Default: 0, or 1 with --labels.")
def command(
    folder: Path,
    count: int | None,
    interval: float | None,
    shape: tuple[int, int],
    suffix: str,
    habit: str,
    play: Path | None,
    labels: Path | None,
    seed: int | None,
) -> None:
    """Save pictures of normal and malignant tissue into FOLDER, as camera software does."""
    from benchside.simulators.camera.shots import drawn_shots, played_shots

    if labels and (play or habit == "overwrite"):
        raise click.UsageError("--labels needs drawn images, each under a name of its own.")
    if labels:
        refuse_existing(labels)
    # By default a training set has other patients than the images that it is tried on.
    if seed is None:
        seed = 1 if labels else 0
    if interval is None:
        interval = 0 if labels else 1
    count = count or (None if play else 20)
    shots = played_shots(play) if play else drawn_shots(shape, suffix, seed)

    saved = []
    for path, shot in _save(itertools.islice(shots, count), folder, habit):
        print_line(f"{path}: {shot.label}" if shot.label else str(path))
        saved.append((path, shot._replace(data=b"")))
        time.sleep(interval)
    if labels:
        _write_labels(labels, saved)


@contextmanager
def demo(folder: Path) -> Iterator[dict[str, Any]]:
    from benchside.simulators.camera.shots import drawn_shots

    folder = folder.resolve()
    model = _train_on_drawings(folder / "training")
    images = folder / "images"
    images.mkdir(exist_ok=True)
    steps = _save(drawn_shots(DEMO_SHAPE), images, "slow")
    tables = templates.tables("histology")
    tables["sources"]["camera"] |= {"folder": str(images), "take_existing": True}
    for stage in tables["stages"].values():
        if "model" in stage:
            stage["model"] = str(model)
    with stepping(steps, DEMO_INTERVAL_S):
        yield tables


def _train_on_drawings(folder: Path) -> Path:
    """Leaves the images and their labels in `folder`, for the user to try `evaluate` on."""
    from benchside.cli.training.images import feature_settings, is_image, read_images
    from benchside.cli.training.labels import read_labels
    from benchside.cli.training.study import Study
    from benchside.processing.classification.recipe import Recipe
    from benchside.processing.classification.store import save_model
    from benchside.simulators.camera.shots import drawn_shots

    shots = itertools.islice(drawn_shots(DEMO_SHAPE, seed=1), DEMO_TRAINING_IMAGES)
    _write_labels(folder / "labels.csv", list(_save(shots, folder)))
    labels = read_labels(folder / "labels.csv", is_image)
    model = Study.plan(labels).train(read_images(labels, feature_settings()), Recipe())
    save_model(model, folder / "model.h5")
    return folder / "model.h5"


def _save(
    shots: Iterable["Shot"], folder: Path, habit: str = "whole"
) -> Iterator[tuple[Path, "Shot"]]:
    """Overwrites only files that it wrote itself, since the folder may hold real pictures."""
    from benchside.simulators.camera import writing

    folder.mkdir(parents=True, exist_ok=True)
    reused = functools.cache(_free_path)
    for shot in shots:
        path = folder / shot.name
        path = reused(path.with_stem("snapshot")) if habit == "overwrite" else _free_path(path)
        writing.write(path, shot.data, writing.Habit(habit))
        yield path, shot


def _free_path(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem} ({number})") for number in itertools.count(2))
    return next(free for free in itertools.chain([path], numbered) if not free.exists())


def _write_labels(table: Path, saved: Iterable[tuple[Path, "Shot"]]) -> None:
    table.parent.mkdir(parents=True, exist_ok=True)
    with table.open("x", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("file", "label", "patient"))
        for path, shot in saved:
            name = Path(os.path.relpath(path, table.parent)).as_posix()
            writer.writerow((name, shot.label, shot.patient))
