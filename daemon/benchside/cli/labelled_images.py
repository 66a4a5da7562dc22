"""`labels`: exporting labelled images from runs, as `benchside train` reads them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from benchside.recording import StoredRun, open_run
from benchside.recording.export.tiff import write_image
from benchside.recording.names import plain_name
from benchside.recording.spreadsheets import write_csv
from benchside.streams import BenchsideError, Block
from benchside.streams.files import refuse_existing
from benchside.streams.operator import DECISIONS, DECISIONS_LAYOUT
from benchside.streams.wording import counted
from benchside.views import stored_run
from benchside.views.shots import Shot, Shots

TABLE = "labels.csv"
HEADINGS = ("file", "label", "patient", "labelled_by", "model_label", "original", "run")


@dataclass(frozen=True)
class Export:
    counts: Counter[tuple[str, str]]  # By label, and who gave it.
    notes: list[str]


def export_labels(
    paths: Sequence[Path],
    folder: Path,
    *,
    with_model: bool = False,
    progress: Callable[[float], None] = lambda _: None,
) -> Export:
    """Writes `folder/labels.csv` and `folder/images/`, and overwrites neither."""
    refuse_existing(folder / TABLE)
    with ExitStack() as files:
        runs = [files.enter_context(open_run(path)) for path in paths]
        taken = [(run, shot) for run, shot in _labelled(runs) if shot.decision or with_model]
        chosen = [(run, shot) for run, shot in taken if shot.decision or not shot.flags]
        if not chosen:
            way_out = "" if with_model else " --with-model takes the model's own labels too."
            who = "that can be trusted" if with_model else "from the operator"
            raise BenchsideError(f"No image in {_named(paths)} has a label {who}.{way_out}")
        names = [
            f"images/{number:05d}-{plain_name(PurePosixPath(shot.file).stem)}.tif"
            for number, (_, shot) in enumerate(chosen, 1)
        ]
        for name in names:
            refuse_existing(folder / name)
        (folder / "images").mkdir(parents=True, exist_ok=True)
        has_samples = any(_sample(run) for run, _ in chosen)
        rows = []
        for name, (run, shot) in zip(names, chosen, strict=True):
            write_image(folder / name, shot.pixels(), shot.values)
            # Training wants a patient for every image or for none.
            patient = (_sample(run) or f"run {run.path.stem}") if has_samples else ""
            who = "operator" if shot.decision else "model"
            rows.append([name, shot.label, patient, who, shot.predicted, shot.file, run.path.stem])
            progress(len(rows) / len(chosen))
        write_csv(folder / TABLE, [HEADINGS, *([" ".join(c.split()) for c in r] for r in rows)])
        notes = list(_notes(chosen, len(taken) - len(chosen)))
    return Export(Counter((row[1], row[3]) for row in rows), notes)


def _labelled(runs: Sequence[StoredRun]) -> Iterator[tuple[StoredRun, Shot]]:
    """A snapshot holds the same images as its run. Each comes once, with the latest decision."""
    contents = list(map(stored_run, runs))
    tables = [table for data in contents if (table := data.table(DECISIONS)).rows]
    decisions = Block.concatenate([DECISIONS_LAYOUT.empty(), *tables])
    decisions = decisions.take(np.argsort(decisions["time"], kind="stable"))
    seen = set()
    for run, data in zip(runs, contents, strict=True):
        for source in run.sources:
            for shot in Shots(data, source, decisions):
                key = source, *map(shot.values.get, ("time", "file", "sha256", "page"))
                if shot.label and key not in seen:
                    seen.add(key)
                    yield run, shot


def _sample(run: StoredRun) -> str:
    return str(run.metadata.get("sample", "")).strip()


def _named(paths: Sequence[Path]) -> str:
    return f"these {len(paths)} runs" if paths[1:] else str(paths[0])


def _notes(chosen: Sequence[tuple[StoredRun, Shot]], doubtful: int) -> Iterator[str]:
    if doubtful:
        yield f"Left out: {counted(doubtful, 'flagged image')} that only the model had labelled."
    if unnamed := list(dict.fromkeys(run.path.stem for run, _ in chosen if not _sample(run))):
        yield (
            f"No sample is recorded for {', '.join(unnamed)}. Check the column patient, since "
            "images of one patient under several names would flatter the accuracy."
        )
    if small := sum("thumbnail_px" in shot.part.layout.attributes for _, shot in chosen):
        yield f"{small:,} of the images were recorded only as thumbnails, and are exported so."
