"""Which file has which label, from a table or from a folder for each class."""

import dataclasses
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchside.recording.spreadsheets import from_text
from benchside.streams import BenchsideError
from benchside.streams.table_start import table_with_headings
from benchside.streams.tables import Table
from benchside.streams.text import Text, typed_path

# Headings in order of preference. One that is overlooked would put a patient on both sides.
FILE_HEADINGS = ("file", "filename", "filepath", "path", "image", "imagename", "imagefile")
LABEL_HEADINGS = ("label", "class")
PATIENT_HEADINGS = tuple(
    who + what
    for who in ("patient", "subject", "animal", "case", "specimen", "sample", "slide")
    for what in ("", "id", "no", "nr", "number", "code", "name", "s")
)
MAX_BYTES = 100 * 10**6
NO_VALUE = ("", "na", "n/a", "#n/a")


@dataclass(frozen=True)
class Entry:
    name: str  # as the user wrote it
    path: Path
    label: str
    patient: str
    others: Mapping[str, str]  # the table's other columns, by heading


class Words(NamedTuple):
    """What is labelled, and what must not be split between folds."""

    item: str
    items: str
    group: str


IMAGES = Words("image", "images", "patient")


@dataclass(frozen=True)
class Labels:
    source: Path
    entries: list[Entry]
    patients_from: str  # where the patients were read; empty if they are unknown
    notes: list[str]
    words: Words = IMAGES


def read_labels(
    source: Path,
    accepts: Callable[[Path], bool],
    label_column: str | None = None,
    patient_column: str | None = None,
) -> Labels:
    """`accepts` picks the data files in a folder. Labels that differ only in case are one."""
    if not source.is_dir():
        labels = _from_table(source, label_column, patient_column)
    elif label_column or patient_column:
        raise BenchsideError(f"{source} is a folder, so it has no columns to choose from.")
    else:
        labels = _from_folders(source, accepts)
    return with_one_spelling(labels)


def with_one_spelling(labels: Labels) -> Labels:
    spelling = commonest_spellings(entry.label for entry in labels.entries)
    entries = [dataclasses.replace(e, label=spelling[e.label]) for e in labels.entries]
    return dataclasses.replace(labels, entries=entries)


def plain(text: str) -> str:
    """The form in which typed text is compared."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".")


def commonest_spellings(words: Iterable[str]) -> dict[str, str]:
    counts = Counter(words)
    best = {plain(word): word for word, _ in reversed(counts.most_common())}
    return {word: best[plain(word)] for word in counts}


def _from_folders(folder: Path, accepts: Callable[[Path], bool]) -> Labels:
    files = [
        path.relative_to(folder)
        for subfolder in folder.iterdir()
        for path in subfolder.rglob("*")
        if path.is_file() and accepts(path)
    ]
    files = sorted(f for f in files if not any(part.startswith(".") for part in f.parts))
    if not files:
        raise BenchsideError(
            f"{folder} has no subfolders with images or spectra. Give a folder with one subfolder "
            "for each class, or a CSV file with the columns file, label and patient."
        )
    loose = [file for file in files if len(file.parts) == 2]
    if 0 < len(loose) < len(files):
        raise BenchsideError(
            f"{folder / loose[0]} is in no patient's folder, but other files are. "
            "Put all files in CLASS/PATIENT/, or list them in a CSV file."
        )
    entries = [
        Entry(file.as_posix(), folder / file, file.parts[0], "" if loose else file.parts[1], {})
        for file in files
    ]
    return Labels(folder, entries, "" if loose else "the folders within each class", [])


def _from_table(path: Path, label_column: str | None, patient_column: str | None) -> Labels:
    expected = ("file", "label", "patient", "filename", "image", "class")
    table = table_with_headings(Text.read(path, MAX_BYTES), expected, _heading)
    file_at = table.column(_first_of(table, FILE_HEADINGS) or "file", _heading)
    label_at = table.column(label_column or _first_of(table, LABEL_HEADINGS) or "label", _heading)
    patient_column = patient_column or _first_of(table, PATIENT_HEADINGS)
    patient_at = table.column(patient_column, _heading) if patient_column else None
    rows = [(line, [*map(from_text, cells)]) for line, cells in table.rows()]
    if patient_at is not None and not any(cells[patient_at] for _, cells in rows):
        patient_at = None

    entries, notes, lost = [], [], []
    for line, cells in rows:
        name, label = cells[file_at], cells[label_at]
        patient = "" if patient_at is None else cells[patient_at]
        table.check_decoded(line, name, label, patient)
        if not name:
            raise table.error(line, "no file is named.")
        if plain(label) in NO_VALUE:
            notes.append(f"Left out: {name} has no label.")
            continue
        if patient_at is not None and plain(patient) in NO_VALUE:
            raise table.error(line, f'{name} has no "{table.header[patient_at]}". Fill it in.')
        file = typed_path(path.parent, name)
        if not os.path.isfile(file):  # noqa: PTH113 (pathlib raises if the name is too long)
            lost.append((line, file))
        others = {
            heading: cell
            for at, (heading, cell) in enumerate(zip(table.header, cells, strict=True))
            if heading and at not in (file_at, label_at)
        }
        entries.append(Entry(name, file, label, patient, others))
    if lost:
        (line, file), more = lost[0], f", nor {len(lost) - 1} more" if lost[1:] else ""
        raise table.error(
            line, f"there is no file {file}{more}. Paths start at the table's folder."
        )
    if not entries:
        raise table.error(table.header_line, "no labelled file follows the header.")
    patients_from = "" if patient_at is None else f'the column "{table.header[patient_at]}"'
    return Labels(path, entries, patients_from, notes)


def _heading(text: str) -> str:
    return re.sub(r"[\W_]", "", plain(text))


def _first_of(table: Table, names: tuple[str, ...]) -> str:
    present = set(map(_heading, table.header))
    return next((name for name in names if name in present), "")
