"""Bringing spectra to the state that a model was fitted to, each one as soon as it comes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchside.processing.spectra.axis import (
    RAMAN_SHIFT,
    Resampler,
    as_shifts,
    covering,
    extent,
    spectral_axis,
    within,
)
from benchside.processing.spectra.cleaning import Cleaner, CleanSpectraSettings
from benchside.processing.spectra.masks import unmeasured
from benchside.processing.spectra.spikes import NEIGHBOURS, despike
from benchside.processing.spectra.treatment import ATTRIBUTE, Treatment
from benchside.streams import Array, BenchsideError, Block, Constant, Layout

# A new calibration moves an axis by a few channels, which must not make a model useless.
LEAST_COVERED = 0.98
BATCH_ROWS = 128
SAME_SPECTRUM = 0.05  # What resampling may change of one.
GIVE_RAW = "Give the stage the raw spectra, and it cleans them."


@dataclass(frozen=True, eq=False)
class Preparation:
    """`cleaning` holds settings of `clean_spectra`. `axis` is that of the cleaned spectra.

    `subtracted` is the spectrum that `subtract` names, on that axis, so its file is not needed.
    """

    cleaning: Mapping[str, Any]
    axis: Array | Sequence[float]
    unit: str
    subtracted: Array | Sequence[float] | None = None


class Preparer:
    """Cleans raw spectra, judging spikes by the spectra before. Cleaned ones are only resampled."""

    def __init__(self, preparation: Preparation, layout: Layout, model_name: str) -> None:
        settings = CleanSpectraSettings.model_validate({**preparation.cleaning, "subtract": None})
        self.field = layout.signal
        self.axis = Constant(np.asarray(preparation.axis), preparation.unit)
        given = as_shifts(spectral_axis(layout, self.field)[1], settings.laser_nm)
        self._choose_channels(given, model_name)
        self._before = np.zeros((NEIGHBOURS, len(self._kept)), np.float32)
        self._despikes, self._cleaner = False, None
        if ATTRIBUTE in layout.attributes:
            _check_treatment(Treatment.of(layout), settings.on(self.axis), model_name)
            self._check_subtracted(layout, preparation, model_name)
            return
        self._despikes = settings.despike
        rest = settings.model_copy(update={"despike": False, "crop": None, "resample": None})
        self._cleaner = Cleaner(rest, self.axis)
        if preparation.subtracted is not None:
            self._cleaner.subtracted = np.asarray(preparation.subtracted)

    def transform(self, block: Block) -> Block:
        """`spectra`, which are NaN where masked, `masked` and `reason`."""
        starts = range(0, block.rows, BATCH_ROWS)
        return Block.concatenate(
            [self._batch(block.take(slice(i, i + BATCH_ROWS))) for i in starts]
        )

    def _choose_channels(self, given: Constant, model_name: str) -> None:
        values, wanted = given.value, self.axis.value
        covered = within(wanted, values)
        ranges = f"{model_name} is for an axis from {extent(self.axis)}, and these spectra run "
        ranges += f"from {extent(given)}."
        if covered.mean() < LEAST_COVERED or given.unit != self.axis.unit:
            raise BenchsideError(f"{ranges} Make a model for a range that they cover.")
        self.doubt = ""
        if missing := np.count_nonzero(~covered):
            self.doubt = f"{ranges} Their last value stands in for {missing} of its channels."
        low, high = covering(values, wanted.min(), wanted.max())
        self._kept = np.flatnonzero((values >= low) & (values <= high))
        self._shifts = values[self._kept] if given.unit == RAMAN_SHIFT else None
        self._resampler = None
        if not np.array_equal(values[self._kept], wanted):
            self._resampler = Resampler(values[self._kept], np.clip(wanted, low, high))

    def _check_subtracted(self, layout: Layout, preparation: Preparation, model_name: str) -> None:
        wanted = np.asarray(0 if preparation.subtracted is None else preparation.subtracted)
        given = np.zeros(len(self.axis.value))
        if "subtracted" in layout.constants:
            given = layout.constants["subtracted"].value[self._kept]
            given = self._resampler.transform(given) if self._resampler else given
        if np.linalg.norm(given - wanted) > SAME_SPECTRUM * np.linalg.norm(wanted):
            raise BenchsideError(
                f"{model_name} is for spectra cleaned with another `subtract`. {GIVE_RAW}"
            )

    def _batch(self, block: Block) -> Block:
        spectra = block[self.field].take(self._kept, axis=1).astype(np.float32)
        dead = unmeasured(spectra)
        spectra[dead] = 0
        if self._despikes:
            spectra = self._despiked(spectra)
        if self._resampler:
            spectra = self._resampler.transform(spectra).astype(np.float32)
        if self._cleaner:
            block = self._cleaner.transform(spectra)
            spectra = block["spectra"]
        masked = block["masked"] | dead
        spectra[masked] = np.nan
        return Block(spectra=spectra, masked=masked, reason=block["reason"])

    def _despiked(self, spectra: Array) -> Array:
        """Each row is set behind those before it and ahead of zeros, which `despike` ignores."""
        history = np.vstack([self._before, spectra])
        self._before = history[-NEIGHBOURS:]
        groups = np.zeros((len(spectra), 2 * NEIGHBOURS + 1, spectra.shape[1]), np.float32)
        for place in range(NEIGHBOURS + 1):
            groups[:, place] = history[place : place + len(spectra)]
        own = slice(NEIGHBOURS, None, groups.shape[1])
        return despike(groups.reshape(-1, spectra.shape[1]), own, self._shifts)[0]


def _check_treatment(given: Treatment, wanted: Treatment, model_name: str) -> None:
    for name, value in wanted:
        if getattr(given, name) != value:
            raise BenchsideError(
                f"{model_name} is for spectra cleaned with {name} = {value!r}, and these have "
                f"{getattr(given, name)!r}. {GIVE_RAW}"
            )
