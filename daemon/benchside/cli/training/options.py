"""The options that `train` and `evaluate` share. Light to import, for the sake of --help."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, get_args

import click

from benchside.cli.options import FILE
from benchside.processing.classification.recipe import PCA_VARIANCE, ClassifierName
from benchside.streams import BenchsideError

Command = TypeVar("Command", bound=Callable[..., None])

METHOD_OPTIONS = ("features", "blocks", "backbone", "config", "classifier", "pca")


@dataclass(frozen=True)
class Request:
    """The values of `OPTIONS`."""

    source: Path
    features: str | None = None
    blocks: int | None = None
    backbone: str | None = None
    config: Path | None = None
    classifier: ClassifierName | None = None
    pca: bool = False
    label_column: str | None = None
    patient_column: str | None = None
    positive: str | None = None
    by: tuple[str, ...] = ()
    folds: int = 10
    seed: int = 0
    report: Path | None = None


OPTIONS = (
    click.argument("source", metavar="LABELS", type=click.Path(exists=True, path_type=Path)),
    click.option(
        "--features",
        metavar="NAMES",
        help="texture (the default), backbone, wrl, cpa, glcm, fractal, lbp, shape or graph. "
        "Join several with +, as in wrl+cpa.",
    ),
    click.option(
        "--blocks", type=click.Choice([9, 16, 25, 36, 49]), help="Blocks for wrl and cpa (9)."
    ),
    click.option(
        "--backbone",
        metavar="NAME|FOLDER",
        help="The network for the backbone features (facebook/dinov2-small).",
    ),
    click.option(
        "-c",
        "--config",
        type=FILE,
        help="Clean spectra as this configuration does, and not by the defaults.",
    ),
    click.option(
        "--classifier",
        type=click.Choice(get_args(ClassifierName)),
        help="By default logistic for images, and lda for spectra.",
    ),
    click.option(
        "--pca",
        is_flag=True,
        help=f"Classify the principal components that hold {PCA_VARIANCE:.0%} of the variance.",
    ),
    click.option("--label-column", metavar="COLUMN", help="Take the labels from this column."),
    click.option(
        "--patient-column",
        "--sample-column",
        metavar="COLUMN",
        help="Take the patients or samples from this column.",
    ),
    click.option(
        "--positive",
        metavar="LABEL",
        help="The class that sensitivity is about. By default, the one that sounds malignant.",
    ),
    click.option(
        "--by",
        metavar="COLUMN",
        multiple=True,
        help="Give accuracy by this column. By default, by each that has few values.",
    ),
    click.option(
        "--folds", type=click.IntRange(min=2), default=Request.folds, help="For cross-validation."
    ),
    click.option("--seed", type=click.IntRange(min=0), default=0, help="For dealing the folds."),
    click.option(
        "--report",
        metavar="FILE.html",
        type=FILE,
        help="Where to write the report with the ROC curve.",
    ),
)


def training_options(command: Command) -> Command:
    for option in reversed(OPTIONS):
        command = option(command)
    return command


def check_report_path(path: Path) -> None:
    """A report replaces an older one, so it must never be given the name of data."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise BenchsideError(f"The report is a web page, so {path.name} must end in .html.")
    path.parent.mkdir(parents=True, exist_ok=True)
