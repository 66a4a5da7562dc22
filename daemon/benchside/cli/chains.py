"""`save-chain`: finding the cleaning, components and clusters in a run."""

from benchside.journal.plan import Plan
from benchside.processing.chains.chain import Chain
from benchside.processing.spectra.axis import spectral_axis
from benchside.processing.spectra.preparation import Preparation
from benchside.recording import StoredRun
from benchside.streams import BenchsideError, Block, Segment
from benchside.streams.errors import suggest

CLUSTERS = ("fuzzy_cmeans", "kmeans")
COMPONENTS = (["pca"], ["ica"], ["pca", "ica"])
NO_CLEANING = {"baseline": "none", "despike": False, "mask_saturated": False}


def chain_of(run: StoredRun, asked: str | None) -> Chain:
    """The chain that ends in the stage `asked`, or in the run's only stage of clusters."""
    stages, name = run.plan.stages, _clusters_stage(run, asked)
    spectra, steps = _steps_before(run.plan, name)
    index = _only_result(run, name)
    stored = run[name][index]
    clusters = Segment(stored.layout, Block(label=stored["label"]))
    numbers = stored.attributes.get("segments", [index + 1])
    if "segments" in stored.attributes and "segments" not in run[steps[0]][index].attributes:
        raise BenchsideError(f'"{name}" is over the run, so "{steps[0]}" must be too.')
    fitted = [run[spectra][number - 1] for number in numbers]
    field = fitted[0].layout.signal
    axis = spectral_axis(fitted[0].layout, field)[1]
    cleaning = stages[spectra].settings if spectra in stages else NO_CLEANING
    subtracted = fitted[0]["subtracted"] if cleaning.get("subtract") else None
    return Chain.of(
        Preparation(cleaning, axis.value, axis.unit, subtracted),
        {stages[step].type: run[step][index].layout for step in steps},
        run[steps[-1]][index]["scores"],
        clusters,
        stages[name].settings.get("fuzziness", 1.0),
        (block[field] for segment in fitted for block in segment.blocks(names=[field])),
    )


def _clusters_stage(run: StoredRun, asked: str | None) -> str:
    names = [name for name, part in run.plan.stages.items() if part.type in CLUSTERS]
    if not names:
        raise BenchsideError(f"{run.path} has no clusters, so there is no chain to save.")
    if asked not in names and (asked or len(names) > 1):
        raise BenchsideError(
            f"--stage must name a stage of clusters. {suggest(asked or '', names)}"
        )
    return asked or names[0]


def _steps_before(plan: Plan, name: str) -> tuple[str, list[str]]:
    """The stream of spectra, and the stages of components that lead from it to `name`."""
    stages = plan.stages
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
    return spectra, steps


def _only_result(run: StoredRun, name: str) -> int:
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
