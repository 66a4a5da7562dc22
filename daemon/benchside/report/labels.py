"""Exporting labelled images from runs, as `benchside train` reads them."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import tifffile

from benchside.recording import open_run
from benchside.report.document import counted
from benchside.report.names import plain_name
from benchside.report.runs import Run
from benchside.streams import BenchsideError, Block
from benchside.streams.files import refuse_existing, whole_file
from benchside.streams.operator import DECISIONS, DECISIONS_LAYOUT
from benchside.views.shots import Shot, Shots

TABLE = "labels.csv"
HEADINGS = ("file", "label", "patient", "labelled_by", "model_label", "original", "run")
FORMULA_STARTS = ("=", "+", "-", "@")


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
        runs = [Run(files.enter_context(open_run(path)), path.stem) for path in paths]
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
            _write_image(folder / name, shot)
            # Training wants a patient for every image or for none.
            patient = _sample(run) or f"run {run.name}" * has_samples
            who = "operator" if shot.decision else "model"
            rows.append([name, shot.label, patient, who, shot.predicted, shot.file, run.name])
            progress(len(rows) / len(chosen))
        _write_table(folder / TABLE, rows)
        notes = list(_notes(chosen, len(taken) - len(chosen)))
    return Export(Counter((row[1], row[3]) for row in rows), notes)


def _labelled(runs: Sequence[Run]) -> Iterator[tuple[Run, Shot]]:
    """A snapshot holds the same images as its run. Each comes once, with the latest decision."""
    tables = [table for run in runs if (table := run.data.table(DECISIONS)).rows]
    decisions = Block.concatenate([DECISIONS_LAYOUT.empty(), *tables])
    decisions = decisions.take(np.argsort(decisions["time"], kind="stable"))
    seen = set()
    for run in runs:
        for source in run.sources:
            for shot in Shots(run.data, source, decisions):
                key = (
                    source,
                    *(shot.values.get(name) for name in ("time", "file", "sha256", "page")),
                )
                if shot.label and key not in seen:
                    seen.add(key)
                    yield run, shot


def _sample(run: Run) -> str:
    return str(run.file.metadata.get("sample", "")).strip()


def _named(paths: Sequence[Path]) -> str:
    return f"these {len(paths)} runs" if paths[1:] else str(paths[0])


def _write_image(path: Path, shot: Shot) -> None:
    """TIFF holds every type of pixel, and OME's words keep the scale and the sensor's depth."""
    pixels, description = shot.pixels(), []
    if (size_um := float(shot.values.get("pixel_size_um", np.nan))) > 0:
        description.append(f'PhysicalSizeX="{size_um!r}" PhysicalSizeY="{size_um!r}"')
    if pixels.dtype.kind == "u" and "full_scale" in shot.values:
        description.append(f'SignificantBits="{int(shot.values["full_scale"]).bit_length()}"')
    tifffile.imwrite(
        path,
        pixels,
        photometric="rgb" if pixels.ndim == 3 else "minisblack",
        compression="zlib",
        description=" ".join(description),
        metadata=None,
        resolution=(1e4 / size_um,) * 2 if size_um > 0 else None,
        resolutionunit="centimeter" if size_um > 0 else None,
    )


def _write_table(path: Path, rows: Sequence[Sequence[str]]) -> None:
    # Excel needs the byte-order mark to read UTF-8.
    with (
        whole_file(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows([HEADINGS, *(map(_as_text, row) for row in rows)])


def _as_text(cell: str) -> str:
    """After a space a spreadsheet sees no formula. `train` drops a space, but not an apostrophe."""
    cell = " ".join(cell.split())
    return f" {cell}" if cell.startswith(FORMULA_STARTS) else cell


def _notes(chosen: Sequence[tuple[Run, Shot]], doubtful: int) -> Iterator[str]:
    if doubtful:
        yield f"Left out: {counted(doubtful, 'flagged image')} that only the model had labelled."
    if unnamed := list(dict.fromkeys(run.name for run, _ in chosen if not _sample(run))):
        yield (
            f"No sample is recorded for {', '.join(unnamed)}. Check the column patient, since "
            "images of one patient under several names would flatter the accuracy."
        )
    if small := sum("thumbnail_px" in shot.part.layout.attributes for _, shot in chosen):
        yield f"{small:,} of the images were recorded only as thumbnails, and are exported so."
