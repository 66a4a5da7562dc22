"""From labelled spectra to a dataset, by the same reader and cleaning as the daemon's."""

import dataclasses
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchside.cli.terminal import progress_bar
from benchside.cli.training.dataset import Dataset, Item
from benchside.cli.training.labels import (
    NO_VALUE,
    PATIENT_HEADINGS,
    Entry,
    Labels,
    Words,
    plain,
    with_one_spelling,
)
from benchside.cli.training.points import chosen_points, selected_by
from benchside.drivers.hr800.export import read_export
from benchside.drivers.hr800.header import field_name
from benchside.drivers.hr800.parser import Parser
from benchside.processing.classification.spectrum_features import (
    SpectrumFeatures,
    binned,
    usual_shapes,
)
from benchside.processing.sampling import sample_of
from benchside.processing.spectra.axis import MIN_CHANNELS, extent, spectral_axis, within
from benchside.processing.spectra.cleaning import Cleaner, CleanSpectraSettings
from benchside.processing.spectra.preparation import Preparation, Preparer
from benchside.service.configuration import load_plan
from benchside.streams import BenchsideError, Block, Constant, Segment

SPECTRA = Words("spectrum", "spectra", "sample")
SHAPE_ROWS = 4000
MOST_OF_A_KIND = 500  # Of one label in one sample. More would add time, and little else.


def read_file(path: Path, name: str) -> Segment:
    export = read_export(path, Parser(name))
    return Segment(export.layout, Block.concatenate(list(export.blocks())))


def labels_within(path: Path, label_column: str | None, sample_column: str | None) -> Labels:
    """For a table of spectra that has their labels in a column of its own."""
    rows = read_file(path, path.name).block

    def column(heading: str) -> list[str]:
        if (name := field_name(heading)) not in rows:
            raise BenchsideError(f'{path.name} holds spectra, but no column called "{heading}".')
        return [cell if isinstance(cell, str) else f"{cell:.15g}" for cell in rows[name]]

    known = {name.replace("_", ""): name for name in rows}
    sample_column = sample_column or next((known[h] for h in PATIENT_HEADINGS if h in known), None)
    labels = column(label_column or ("class" if "class" in rows else "label"))
    samples = column(sample_column) if sample_column else [""] * rows.rows
    entries = [
        Entry(path.name, path, label, sample, {"points": str(number)})
        for number, (label, sample) in enumerate(zip(labels, samples, strict=True), start=1)
        if plain(label) not in NO_VALUE
    ]
    if not entries:
        raise BenchsideError(f"{path.name} has no labelled spectrum.")
    origin = f'the column "{sample_column}"' if sample_column else ""
    return with_one_spelling(Labels(path, entries, origin, [], SPECTRA))


def by_sample(labels: Labels) -> Labels:
    """Where samples are not named, each file is one: the points of a map must stay together."""
    if labels.patients_from:
        return dataclasses.replace(labels, words=SPECTRA)
    entries = [dataclasses.replace(e, patient=str(e.path.resolve())) for e in labels.entries]
    return Labels(labels.source, entries, "their files", labels.notes, SPECTRA)


def cleaning_of(config: Path | None) -> CleanSpectraSettings:
    if config is None:
        return CleanSpectraSettings.model_validate({})
    found = [part for part in load_plan(config).stages.values() if part.type == "clean_spectra"]
    if len(found) != 1:
        raise BenchsideError(f"{config} must have one clean_spectra stage, but has {len(found)}.")
    return CleanSpectraSettings.model_validate(found[0].settings)


def features_for(labels: Labels, cleaning: CleanSpectraSettings) -> dict[str, Any]:
    """What a model keeps, to make the features of further spectra."""
    names = {entry.path: entry.name for entry in labels.entries}
    axis = _common_axis(names, cleaning)
    subtracted = cleaning.subtracted_on(axis).tolist() if cleaning.subtract else None
    settings = cleaning.model_dump(mode="json")
    preparation = Preparation(settings, axis.value.tolist(), axis.unit, subtracted)
    parts = []
    for path, name in names.items():
        spectra = read_file(path, name)
        some = spectra.block.take(sample_of(spectra.rows, SHAPE_ROWS // len(names) + 1))
        parts.append(binned(Preparer(preparation, spectra.layout, "").transform(some)["spectra"]))
    vectors = np.vstack(parts)
    if not (usable := np.linalg.norm(vectors, axis=1) > 0).any():
        raise BenchsideError("All of the spectra are unmeasured or saturated.")
    return {"spectra": vars(preparation), **usual_shapes(vectors[usable])}


def _common_axis(names: Mapping[Path, str], cleaning: CleanSpectraSettings) -> Constant:
    """That of the first file, as far as all of them reach."""
    axes = {}
    for path, name in names.items():
        layout = read_file(path, name).layout
        axes[name] = Cleaner(cleaning, spectral_axis(layout, layout.signal)[1]).axis
    common = next(iter(axes.values()))
    for name, axis in axes.items():
        shared = within(common.value, axis.value)
        if axis.unit != common.unit or shared.sum() < MIN_CHANNELS:
            raise BenchsideError(
                f"{name} runs from {extent(axis)}, and the files before it from {extent(common)}. "
                "Their axes do not overlap, so they cannot train one model."
            )
        common = dataclasses.replace(common, value=common.value[shared])
    return common


def read_spectra(labels: Labels, features: Mapping[str, Any]) -> Dataset:
    files = defaultdict(list)
    for entry in labels.entries:
        files[entry.path].append(entry)
    kinds, notes = defaultdict(list), [*labels.notes]
    with progress_bar() as bar:
        for entries in bar.track(files.values(), description="Cleaning spectra"):
            for item in _items(entries, features, notes):
                kinds[item.entry.label, item.entry.patient].append(item)
    items: list[Item] = []
    for (_, sample), kind in kinds.items():
        items += [kind[i] for i in sample_of(len(kind), MOST_OF_A_KIND if sample else len(kind))]
    if surplus := sum(map(len, kinds.values())) - len(items):
        notes.append(f"Left out: {surplus} spectra beyond {MOST_OF_A_KIND} of a label and sample.")
    return Dataset(labels, items, features, "cleaned spectra", notes).without_copies()


def _items(
    entries: Sequence[Entry], features: Mapping[str, Any], notes: list[str]
) -> Iterator[Item]:
    """The labelled points of one file."""
    name = entries[0].name
    spectra = read_file(entries[0].path, name)
    try:
        vectors = SpectrumFeatures(features, spectra.layout, "The model").transform(spectra.block)
    except BenchsideError as error:
        raise BenchsideError(f"{name}: {error}") from None
    chosen: dict[int, Entry] = {}
    for entry in entries:
        others = {key: cell for key, cell in entry.others.items() if not selected_by(key)}
        for row in chosen_points(entry, spectra.block).tolist():
            point = f"{name} (point {row + 1})" if spectra.rows > 1 else name
            if row in chosen and (other := chosen[row].label) != entry.label:
                raise BenchsideError(f'{point} is labelled both "{other}" and "{entry.label}".')
            chosen[row] = dataclasses.replace(entry, name=point, others=others)
    usable = [row for row in chosen if np.isfinite(vectors["features"][row, 0])]
    if masked := len(chosen) - len(usable):
        notes.append(f"Left out: {masked} spectra of {name} are unmeasured or saturated.")
    for row in usable:
        digest = hashlib.sha256(spectra["intensity"][row].tobytes()).hexdigest()
        yield Item(chosen[row], digest, vectors["features"][row, None].copy())
