"""What the spectrometer adds to a sample's bands: focus, fluorescence, noise and cosmic rays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchside.streams import Array

CHANNELS = 1005
DARK_COUNTS = 40
READ_NOISE_COUNTS = 4
BLOCK_ROWS = 512

# A grating's dispersion falls along the detector, so the axis is not evenly spaced.
_PIXEL = np.linspace(0, 1, CHANNELS)
AXIS = np.round(350 + 1580 * _PIXEL - 130 * _PIXEL**2, 2)


@dataclass(frozen=True)
class Conditions:
    counts: float = 600  # Height of the strongest band.
    fluorescence: float = 1.0  # Typical height of the background, relative to that band.
    focus: float = 0.05  # Relative standard deviation of the signal over the map.
    spike_rate: float = 0.02  # Cosmic rays for each spectrum.


@dataclass(frozen=True, eq=False)
class SimulatedMap:
    """A map and its truth. The same seed gives the same counts, however they are asked for."""

    x: Array  # µm, the fast direction.
    y: Array  # µm, growing downward.
    regions: tuple[str, ...]
    labels: Array  # Each point's index into `regions`: the one that fills most of the laser spot.
    materials: tuple[str, ...]
    pure: Array  # Materials by channels, each with a strongest band of 1.
    abundances: Array  # Points by materials.
    conditions: Conditions
    seed: int

    @property
    def axis(self) -> Array:
        """Raman shift in 1/cm."""
        return AXIS

    @property
    def points(self) -> int:
        return len(self.x)

    @cached_property
    def spikes(self) -> Array:
        """Rows of point, channel and added counts, one for each channel that a cosmic ray hit."""
        rng = np.random.default_rng([self.seed, 1])
        hits = []
        for _ in range(round(self.conditions.spike_rate * self.points)):
            point, channel = rng.integers(self.points), rng.integers(CHANNELS - 2)
            height = np.exp(rng.uniform(np.log(400), np.log(20_000)))
            shares = [1, *rng.uniform(0.2, 0.9, rng.choice(3, p=[0.5, 0.35, 0.15]))]
            hits += [(point, channel + i, height * share) for i, share in enumerate(shares)]
        return np.array(hits, dtype=np.int64).reshape(-1, 3)

    @cached_property
    def intensity(self) -> Array:
        """All spectra at once. `blocks` needs less memory."""
        return np.concatenate(list(self.blocks()))

    def blocks(self) -> Iterator[Array]:
        """The spectra in order, some hundreds at a time, as whole counts in float32."""
        rng = np.random.default_rng([self.seed, 2])
        focus = np.exp(self.conditions.focus * self._uneven(rng))
        glow = self.abundances @ rng.uniform(0.6, 1.4, len(self.materials))
        glow *= self.conditions.fluorescence * np.exp(0.3 * self._uneven(rng))
        glow_centre = 1300 + 150 * self._uneven(rng)
        for start in range(0, self.points, BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            hump = np.exp(-0.5 * ((AXIS - glow_centre[rows, None]) / 700) ** 2)
            light = self.abundances[rows] @ self.pure + glow[rows, None] * hump
            counts = rng.poisson(self.conditions.counts * focus[rows, None] * light)
            counts += np.rint(rng.normal(DARK_COUNTS, READ_NOISE_COUNTS, hump.shape)).astype(int)
            in_block = self.spikes[:, 0] // BLOCK_ROWS == start // BLOCK_ROWS
            point, channel, added = self.spikes[in_block].T
            np.add.at(counts, (point - start, channel), added)
            yield counts.astype(np.float32)

    def _uneven(self, rng: np.random.Generator) -> Array:
        """A value for each point, of unit variance: slow waves over the map, and some roughness."""
        size = max(np.ptp(self.x), np.ptp(self.y), 1)
        along_x, along_y = rng.normal(0, 4 / size, (2, 6))
        phase = rng.normal(0, 10, 6)
        waves = np.cos(np.outer(self.x, along_x) + np.outer(self.y, along_y) + phase)
        uneven: Array = 0.9 * waves.sum(axis=1) / np.sqrt(3) + rng.normal(0, 0.44, self.points)
        return uneven
