"""Writing one outlet's samples, with their times on the daemon's clock."""

import math

import numpy as np

from benchside.drivers.lsl.dejitter import Dejitter, Stretch
from benchside.drivers.lsl.description import Description, Fields
from benchside.drivers.lsl.settings import LSLSettings
from benchside.streams import Array, Block, Outlet, Status

BUFFER_S = 360  # Of samples that wait for us, at both ends.
FURTHEST_AHEAD_S = 1.0
LEAST_REGULAR_HZ = 10
OUTAGE_S = 1.0
WARN_NS = 10 * 10**9


class Recorder:
    def __init__(self, settings: LSLSettings, stream: Description, out: Outlet) -> None:
        self._name, self._out = stream.name, out
        self._fields = Fields(stream, settings.channels)
        regular = settings.dejitter and stream.rate_hz >= LEAST_REGULAR_HZ and not stream.is_markers
        self._dejitter = Dejitter(stream.rate_hz) if regular else None
        self._held: list[Block] = []
        self._offset_ns = 0  # From the sender's clock to ours.
        self._own_offset_ns: int | None = None  # In its place, if LSL's is of no use.
        self._lost_s, self._warned_ns = 0.0, 0

    def add(self, samples: Array, stamps_s: Array, offset_ns: int | None) -> None:
        """`offset_ns` takes the sender's LSL clock to ours. It is None if it is not known."""
        stamps_s = np.nan_to_num(stamps_s).clip(-4e9, 4e9)
        self._choose_offset(round(stamps_s[-1] * 1e9), offset_ns)
        self._held.append(self._fields.rows(samples).replace(lsl_time=_nanoseconds(stamps_s)))
        for stretch in self._dejitter.add(stamps_s) if self._dejitter else [Stretch(stamps_s)]:
            self._write(stretch)

    def flush(self) -> None:
        for stretch in self._dejitter.add(np.empty(0), flush=True) if self._dejitter else ():
            self._write(stretch)
        self._warn_of_gaps()

    def _choose_offset(self, stamp_ns: int, offset_ns: int | None) -> None:
        """Some senders stamp with a device's clock or the date. Those are timed by arrival."""
        arrival_ns = self._out.clock.now_ns() - stamp_ns
        # Once LSL's offset has proved right, old samples have only been waiting out an outage.
        oldest_s = math.inf if self._offset_ns and self._own_offset_ns is None else BUFFER_S
        for candidate_ns in (offset_ns, self._own_offset_ns):
            if candidate_ns and -FURTHEST_AHEAD_S < (arrival_ns - candidate_ns) / 1e9 < oldest_s:
                self._offset_ns = candidate_ns
                return
        if self._own_offset_ns is None:
            cause = "does not stamp by LSL's clock" if offset_ns else "does not tell its clock"
            message = f'"{self._name}" {cause}, so its times are late by the delay of its samples.'
            self._out.event("warning", "clock", message)
        self.flush()
        self._offset_ns = self._own_offset_ns = arrival_ns

    def _write(self, stretch: Stretch) -> None:
        out, count = self._out, len(stretch.times_s)
        held = Block.concatenate(self._held)
        self._held = [held.take(slice(count, None))]
        if stretch.gap_s >= OUTAGE_S and out.layout:
            out.close(Status.OUTAGE, f'"{self._name}" has no samples for {stretch.gap_s:.1f} s.')
        else:
            self._lost_s += max(0, stretch.gap_s)
        if not out.layout:
            out.open(self._fields.layout())
        times = np.maximum(_nanoseconds(stretch.times_s) + self._offset_ns, out.last_time_ns)
        out.push(held.take(slice(count)).replace(time=np.maximum.accumulate(times)))
        if out.clock.now_ns() > self._warned_ns + WARN_NS:
            self._warn_of_gaps()

    def _warn_of_gaps(self) -> None:
        if self._lost_s:
            message = f'"{self._name}" skipped {self._lost_s * 1e3:.3g} ms, as its times show.'
            self._out.event("warning", "gap", message)
            self._lost_s, self._warned_ns = 0.0, self._out.clock.now_ns()


def _nanoseconds(seconds: Array) -> Array:
    return np.asarray(np.round(seconds * 1e9), np.int64)
