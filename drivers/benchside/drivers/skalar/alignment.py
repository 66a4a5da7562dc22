"""Noticing lost bytes in a stream of 16-bit words that has no framing."""

from collections.abc import Iterator

import numpy as np

from benchside.streams import Array

HELD_SCANS = 6
TRIAL_SCANS = 50
JUMP_COUNTS = 300  # About 0.1 V.
MATCH_COUNTS = 1000


class Aligner:
    """Cuts bytes into scans, until there is a sign that the cuts fall in the wrong places.

    One sign is that the eyes jump, while the same bytes cut elsewhere carry on smoothly. The other
    is a spare bit that is set. A spare bit counts only if it stayed clear in the first scans, so
    nothing rests on what a model puts there. The last few scans are held back, since a sign can
    come late.
    """

    def __init__(self, spare_bits: list[int], eyes: list[int]) -> None:
        self.slipped = False
        self._spare_bits = np.array(spare_bits, np.uint16).view(np.int16).astype(int)
        self._eyes = eyes
        self._scan_bytes = 2 * len(spare_bits)
        self._buffer = b""
        self._given = 0

    @property
    def scans_received(self) -> int:
        return self._given + len(self._buffer) // self._scan_bytes

    def scans(self, data: bytes) -> Array:
        """The scans, one to a row, that are now beyond doubt."""
        self._buffer += data
        words = self._words(self._buffer)
        trial = max(0, TRIAL_SCANS - self._given)
        if trial:
            self._spare_bits &= ~np.bitwise_or.reduce(words[:trial], axis=0)
        doubts = [*np.flatnonzero((words & self._spare_bits).any(axis=1))[:1], *self._jumps(words)]
        count = max(0, min(doubts, default=len(words)) - HELD_SCANS)
        self.slipped = bool(doubts)
        self._buffer = b"" if doubts else self._buffer[count * self._scan_bytes :]
        self._given += count
        return words[:count]

    def flush(self) -> Array:
        words, self._buffer = self._words(self._buffer), b""
        return words

    def _jumps(self, words: Array) -> Iterator[int]:
        """The scans after which the bytes make much better sense when cut elsewhere."""
        # Over two scans, because the one between may be part sound and part shifted.
        eyes = words[:-1, self._eyes]
        jumps = np.abs(eyes[2:] - eyes[:-2]).sum(axis=1)
        before = np.flatnonzero(jumps > JUMP_COUNTS)
        for shift in range(1, self._scan_bytes) if len(before) else ():
            shifted = self._words(self._buffer[shift:])
            misfit = np.abs(shifted[before + 2] - words[before]).sum(axis=1)
            yield from before[misfit < np.minimum(jumps[before] / 4, MATCH_COUNTS)] + 1

    def _words(self, data: bytes) -> Array:
        width = self._scan_bytes // 2
        words = np.frombuffer(data, "<i2", len(data) // self._scan_bytes * width)
        return words.reshape(-1, width).astype(int)
