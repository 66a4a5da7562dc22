"""The checker's part for streams of numbered rows, which it follows from file to file."""

from pathlib import Path

import h5py
import numpy as np

from campaign.scenario import Outcome
from campaign.truth import VOLTS_PER_COUNT, Array, Truth, eye_numbers, probe_values

BREAKS = ("outage", "abandoned", "damaged", "stopped", "paused")


class Sequence:
    """`stream` is "eye" or "probe"."""

    def __init__(self, stream: str, truth: Truth, outcome: Outcome) -> None:
        self.stream, self._truth, self._outcome = stream, truth, outcome
        self._held: list[Array] = [np.empty(0, int)]
        self._next: int | None = None
        self._last_time_ns, self._last_file = 0, ""
        self._break = ""  # How the segments since the last row say that rows are missing.

    def add(self, file: h5py.File, segments: list[h5py.Group]) -> None:
        for segment in segments:
            if segment.attrs["rows"]:
                self._add_rows(segment, f"{Path(file.filename).name}:{segment.name}")
                self._break = ""
            if segment.attrs["status"] in BREAKS:
                self._break = segment.attrs["status"]

    def finish(self, may_lose: Array | None) -> int:
        """Looks for each acknowledged row. Returns the number of rows that the files hold."""
        held, receipts = np.concatenate(self._held), self._truth.receipts[self.stream]
        missing = np.zeros(max([held.max(initial=0) + 1, *(r.stop for r in receipts)]), bool)
        for receipt in receipts:
            missing[receipt.first : receipt.stop] = True
        missing[held] = False
        lost = np.setdiff1d(np.flatnonzero(missing), [] if may_lose is None else may_lose)
        problem = f"Lost: {len(lost)} acknowledged rows of {self.stream}, {lost[:3]} first."
        self._outcome.expect(not len(lost), problem)
        return len(held)

    def _add_rows(self, segment: h5py.Group, place: str) -> None:
        expect, times = self._outcome.expect, segment["time"][()]
        numbers, true = (self._eye if self.stream == "eye" else self._probe)(segment)
        expect(true, f"Altered: values in {place}.")

        # A NaN row stands for one lost sample, so each number less its place is the same.
        rows = np.flatnonzero(np.isfinite(numbers))
        firsts = numbers[rows].astype(int) - rows
        expect((np.diff(firsts) >= 0).all(), f"Repeated: rows within {place}.")
        expect((np.diff(firsts) <= 0).all(), f"Unmarked: rows are missing within {place}.")
        if len(rows) and self._next is not None:
            expect(firsts[0] >= self._next, f"Repeated: rows at the start of {place}.")
            if firsts[0] > self._next:
                self._check_gap(segment, firsts[0], place)
                # A new connection is timed afresh. A playback, or the clock, may have been ahead.
                if self._last_file != segment.file.filename:
                    self._last_time_ns = 0
        expect((np.diff(times, prepend=self._last_time_ns) >= 0).all(), f"Time falls in {place}.")
        self._last_time_ns, self._last_file = times[-1], segment.file.filename
        if len(rows):
            self._next = firsts[-1] + len(numbers)
            self._held.append(firsts + rows)

    def _check_gap(self, segment: h5py.Group, first: int, place: str) -> None:
        """A gap is marked by the segment before it, or by an event in the run that follows it."""
        events = segment.file["entry/events"]
        streams, kinds = (events[name].asstr()[()] for name in ("stream", "kind"))
        told = (streams == self.stream) & (kinds == "outage") | (kinds == "damaged")
        missing = f"rows {self._next} to {first} are missing before {place}"
        self._outcome.expect(self._break or told.any(), f"Unmarked: {missing}.")

    def _probe(self, segment: h5py.Group) -> tuple[Array, bool]:
        numbers = segment["number"][()]
        return numbers, np.array_equal(segment["value"], probe_values(numbers))

    def _eye(self, segment: h5py.Group) -> tuple[Array, bool]:
        numbers = eye_numbers(segment["lap"][()], segment["step"][()])
        known = np.isfinite(numbers)
        samples = numbers[known].astype(int)
        errors = [
            np.abs(segment[name][()][known] - sent[samples % len(sent)]).max(initial=0)
            for name, sent in self._truth.eye.items()
        ]
        return numbers, bool(np.max(errors) <= 1.01 * VOLTS_PER_COUNT)
