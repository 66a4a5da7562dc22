from pathlib import Path
from typing import TYPE_CHECKING

import click

from benchside.cli.options import FILE
from benchside.streams import BenchsideError
from benchside.streams.errors import suggest
from benchside.streams.files import refuse_existing

if TYPE_CHECKING:
    from benchside.processing.chains.chain import Chain
    from benchside.recording import StoredRun

CLUSTERS = ("fuzzy_cmeans", "kmeans")
COMPONENTS = (["pca"], ["ica"], ["pca", "ica"])
NO_CLEANING = {"baseline": "none", "despike": False, "mask_saturated": False}


@click.command()
@click.argument("path", metavar="RUN.h5", type=FILE)
@click.option(
    "-o", "--out", metavar="CHAIN.h5", type=FILE, required=True, help="The file to write."
)
@click.option("--stage", metavar="NAME", help="The stage of clusters, if the run has several.")
def command(path: Path, out: Path, stage: str | None) -> None:
    """Save a run's cleaning, components and clusters, to apply them to later maps."""
    from benchside.cli.terminal import print_line
    from benchside.processing.chains import chain
    from benchside.recording import open_run

    refuse_existing(out)
    with open_run(path) as run:
        fitted = _chain(run, _clusters_stage(run, stage))
    out.parent.mkdir(parents=True, exist_ok=True)
    chain.FILE.save(fitted, out)
    print_line(f"Wrote {out}. Apply it with: benchside analyze MAP -o OUT.h5 --model {out}")


def _clusters_stage(run: "StoredRun", asked: str | None) -> str:
    names = [name for name, part in run.plan.stages.items() if part.type in CLUSTERS]
    if not names:
        raise BenchsideError(f"{run.path} has no clusters, so there is no chain to save.")
    if asked not in names and (asked or len(names) > 1):
        raise BenchsideError(
            f"--stage must name a stage of clusters. {suggest(asked or '', names)}"
        )
    return asked or names[0]


def _chain(run: "StoredRun", name: str) -> "Chain":
    from benchside.processing.chains.chain import Chain
    from benchside.processing.chains.preparation import Preparation
    from benchside.processing.spectra.axis import spectral_axis
    from benchside.streams import Block, Segment

    stages = run.plan.stages
    steps, spectra = list[str](), stages[name].input
    while spectra in stages and stages[spectra].type in ("pca", "ica"):
        steps, spectra = [spectra, *steps], stages[spectra].input
    cleaner = stages.get(spectra)
    is_cleaned_once = not cleaner or (
        cleaner.type == "clean_spectra" and cleaner.input not in stages
    )
    if [stages[step].type for step in steps] not in COMPONENTS or not is_cleaned_once:
        raise BenchsideError(
            f'A chain is clean_spectra, then pca or ica or both, then clusters. "{name}" is not.'
        )
    index = _only_result(run, name)
    stored = run[name][index]
    clusters = Segment(stored.layout, Block(label=stored["label"]))
    numbers = stored.attributes.get("segments", [index + 1])
    if "segments" in stored.attributes and "segments" not in run[steps[0]][index].attributes:
        raise BenchsideError(f'"{name}" is over the run, so "{steps[0]}" must be too.')
    fitted = [run[spectra][number - 1] for number in numbers]
    field = fitted[0].layout.signal
    axis = spectral_axis(fitted[0].layout, field)[1]
    cleaning = cleaner.settings if cleaner else NO_CLEANING
    subtracted = fitted[0]["subtracted"] if cleaning.get("subtract") else None
    return Chain.of(
        Preparation(cleaning, axis.value, axis.unit, subtracted),
        {stages[step].type: run[step][index].layout for step in steps},
        run[steps[-1]][index]["scores"],
        clusters,
        stages[name].settings.get("fuzziness", 1.0),
        (block[field] for segment in fitted for block in segment.blocks(names=[field])),
    )


def _only_result(run: "StoredRun", name: str) -> int:
    found = [index for index, segment in enumerate(run[name]) if segment.rows]
    if not found:
        reason = next((segment.reason for segment in run[name] if segment.reason), "")
        raise BenchsideError(f'"{name}" has no result in {run.path}. {reason}'.strip())
    if len(found) > 1:
        raise BenchsideError(
            f"{run.path} has {len(found)} maps, each with clusters of its own. Fit them together "
            f"first: benchside analyze {run.path} --together -o OUT.h5"
        )
    return found[0]
