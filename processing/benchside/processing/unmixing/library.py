"""The user's reference spectra, brought onto a map's axis and cleaned as the map was."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchside.processing.spectra.references import MAX_REFERENCES, read_reference
from benchside.processing.spectra.treatment import Flattener, Treatment
from benchside.streams import Array, BenchsideError, Constant

SUFFIXES = (".txt", ".csv", ".tsv", ".dat", ".asc", ".prn", ".dpt")
MIN_OVERLAP = 0.25  # Of the map's channels.


@dataclass(frozen=True)
class Library:
    names: list[str]
    sha256: list[str]
    spectra: Array  # NaN where a reference ends.
    left_out: list[str]  # Why, for each file that does not suit the axis.

    def constants(self, axis_name: str) -> dict[str, Constant]:
        """What a result keeps, so that it can be checked when the files have changed."""
        return {
            "reference": Constant(np.array(self.names)),
            "reference_sha256": Constant(np.array(self.sha256), axes=("reference",)),
            "reference_spectra": Constant(
                self.spectra, axes=("reference", axis_name), description="As used, after cleaning"
            ),
        }


def load_library(path: Path, axis: Constant, treatment: Treatment) -> Library:
    names, hashes, rows, left_out = [], [], [], []
    for name, file in reference_files(path).items():
        reference = read_reference(file)
        try:
            rows.append(reference.on(axis, treatment.laser_nm, MIN_OVERLAP))
        except BenchsideError as error:
            left_out.append(str(error))
        else:
            names.append(name)
            hashes.append(reference.sha256)
    if not rows:
        raise BenchsideError(left_out[0])
    spectra, alike = np.array(rows), defaultdict(list)
    for number, covered in enumerate(np.isfinite(spectra)):
        alike[covered.tobytes()].append(number)
    for numbers in alike.values():
        covered = np.isfinite(spectra[numbers[0]])
        part = np.ix_(numbers, covered)
        flattener = Flattener(treatment, Constant(axis.value[covered], axis.unit))
        spectra[part] = flattener.transform(spectra[part])[0]
    return Library(names, hashes, spectra, left_out)


def reference_files(path: Path) -> dict[str, Path]:
    """One file, or the text files in and below a folder, by their names less the suffix."""
    if not path.exists():
        raise BenchsideError(f"There are no references at {path}: it does not exist.")
    if not path.is_dir():
        return {path.stem: path}
    files: dict[str, Path] = {}
    for file in path.rglob("*"):
        place = file.relative_to(path)
        hidden = any(part.startswith((".", "~$")) for part in place.parts)
        if file.suffix.lower() in SUFFIXES and file.is_file() and not hidden:
            name = place.with_suffix("").as_posix()
            if name in files:
                raise BenchsideError(f'{path} holds two references called "{name}". Rename one.')
            files[name] = file
        if len(files) > MAX_REFERENCES:
            raise BenchsideError(
                f"{path} holds more than the limit of {MAX_REFERENCES:,} references."
            )
    if not files:
        raise BenchsideError(f"{path} holds no references: no file ends in {', '.join(SUFFIXES)}.")
    return dict(sorted(files.items()))
