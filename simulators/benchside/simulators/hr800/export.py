"""The three ways in which a map reaches a folder as LabSpec text.

`grow_map` and `write_points` are generators that write one point for each step, so the caller sets
the pace, and can stop halfway.
"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from benchside.simulators.hr800.instrument import SimulatedMap
from benchside.streams import Array


def write_map(sample: SimulatedMap, path: Path) -> Path:
    """Writes the whole map, as Save does."""
    for _ in grow_map(sample, path):
        pass
    return path


def grow_map(sample: SimulatedMap, path: Path) -> Iterator[Path]:
    """Adds one row to the file for each step, as a scripted export does."""
    with path.open("wb") as file:
        file.write(_header(path.stem, {}, ["X", "Y"]))
        file.write(_line("", "", *(f"{shift:g}" for shift in sample.axis)))
        for x, y, counts in _points(sample):
            file.write(_line(f"{y:g}", f"{x:g}", *counts))
            file.flush()
            yield path


def write_points(sample: SimulatedMap, path: Path) -> Iterator[Path]:
    """Writes one file for each step, as autosave does: tooth.txt gives tooth_0001.txt and so on."""
    shifts = [f"{shift:g}" for shift in sample.axis]
    for number, (x, y, counts) in enumerate(_points(sample), start=1):
        point = path.with_stem(f"{path.stem}_{number:04}")
        header = _header(path.stem, {"X (µm)": f"{x:g}", "Y (µm)": f"{y:g}"}, [])
        point.write_bytes(header + b"".join(map(_line, shifts, counts)))
        yield point


def _points(sample: SimulatedMap) -> Iterator[tuple[float, float, list[str]]]:
    spectra: Iterator[Array] = chain.from_iterable(sample.blocks())
    for x, y, spectrum in zip(sample.x, sample.y, spectra, strict=True):
        yield x, y, list(map(str, spectrum.astype(int).tolist()))


def _header(title: str, position: dict[str, str], stage_axes: list[str]) -> bytes:
    """Latin-1 with LF, although the data's lines end in CRLF: real exports are like that."""
    keys = {
        "Acq. time (s)": "5",
        "Accumulations": "1",
        "Range (cm-¹)": "350...1800",
        "Spike filter": "Off",
        "Instrument": "LabRAM HR800 (simulated)",
        "Objective": "x100",
        "Grating": "600 gr/mm",
        "Laser (nm)": "632.8",
        **position,
        "Title": title,
    }
    axes = [("Intens", "Cnt"), ("Spectr", "1/cm"), *((name, "µm") for name in stage_axes)]
    lines = [f"#{key}=\t{value}\n" for key, value in keys.items()]
    lines += [f"#AxisType[{i}]={a}\n#AxisUnit[{i}]={unit}\n" for i, (a, unit) in enumerate(axes)]
    return "".join(lines).encode("latin-1", errors="replace")


def _line(*cells: str) -> bytes:
    return ("\t".join(cells) + "\r\n").encode("ascii")
