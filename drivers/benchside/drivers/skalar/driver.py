"""The `skalar` driver."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from benchside.drivers.skalar.acquisition import acquire
from benchside.drivers.skalar.health import channel_fault
from benchside.drivers.skalar.port import list_ports
from benchside.drivers.skalar.recording import read_recording
from benchside.drivers.skalar.settings import EYES, SkalarSettings
from benchside.streams import BenchsideError, Block, MemoryOutlet, Outlet, Segment
from benchside.streams.driver import Driver, Finding

FILE_BLOCK_ROWS = 4096  # Each trial reads back whole blocks, so large ones would slow it.
CHECK_S = 2.0
CHECK_WITHIN_NS = 8 * 10**9


class Skalar(Driver[SkalarSettings]):
    """Both eyes' positions and a trigger, from an ADC on a serial port or from CSV files."""

    def run(self, out: Outlet) -> None:
        acquire(self.settings, out)

    def check(self) -> Iterator[Finding]:
        out = _Glimpse()
        acquire(self.settings, out)
        ports = list_ports()
        if not any(ports in event.message for event in out.events):
            yield Finding(True, ports)
        if out.segments:
            yield from _describe(max(out.segments, key=lambda segment: segment.rows))
        yield from (Finding(event.level == "info", event.message) for event in out.events)

    def accepts(self, path: Path) -> bool:
        return path.suffix.lower() in (".csv", ".tsv")

    def read(self, paths: Iterable[Path], out: Outlet) -> None:
        for path in paths:
            try:
                segments = read_recording(path, self.settings, out.last_time_ns)
            except BenchsideError as error:
                out.event("error", "refused", str(error))
            except OSError as error:
                out.event("error", "refused", f"{path.name}: {error.strerror}.")
            else:
                _write(path, segments, out)


class _Glimpse(MemoryOutlet):
    """Stops the driver once it has given enough samples to judge by, or has failed."""

    def __init__(self) -> None:
        super().__init__()
        self._deadline_ns = self.clock.now_ns() + CHECK_WITHIN_NS

    def wait(self, seconds: float) -> bool:
        enough = self.layout and self.rows >= CHECK_S * self.layout.attributes["rate_hz"]
        failed = any(event.level == "error" for event in self.events)
        if enough or failed or self.clock.now_ns() > self._deadline_ns:
            self.stop.set()
        return super().wait(seconds)


def _describe(segment: Segment) -> Iterator[Finding]:
    about = segment.layout.attributes
    yield Finding(True, f"{about['port']}: {about['device']} at {about['rate_hz']:g} Hz.")
    second = segment.block.take(slice(-round(about["rate_hz"]), None)).replace("time")
    for name, values in second.items():
        if np.isfinite(values).any():
            shown = " ".join(f"{value:7.4g}" for value in values[:: len(values) // 5 or 1][:5])
            span = f"{np.nanmin(values):.4g} to {np.nanmax(values):.4g}"
            unit = segment.layout.fields[name].unit
            yield Finding(True, f"{name:8}{shown}   {span} {unit}".rstrip() + " over a second")


def _write(path: Path, segments: list[Segment], out: Outlet) -> None:
    for segment in segments:
        out.open(segment.layout)
        for start in range(0, segment.rows, FILE_BLOCK_ROWS):
            out.push(segment.block.take(slice(start, start + FILE_BLOCK_ROWS)))
        out.close(segment.status, segment.reason)
    whole = Block.concatenate([segment.block for segment in segments])
    if not whole.keys() - {"time", *EYES}:
        message = 'has no trigger or target. Name a column with headings = {trigger = "..."}.'
        out.event("warning", "signal", f"{path.name} {message}")
    for eye in EYES:
        if fault := channel_fault(eye, whole[eye], segments[0].layout.fields[eye].unit):
            out.event("warning", "signal", f"{path.name}: {fault}")
