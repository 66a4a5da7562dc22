"""Cleaning spectra, from the choice of channels to normalization."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from benchside.processing.spectra.axis import (
    MIN_CHANNELS,
    RAMAN_SHIFT,
    Resampler,
    as_shifts,
    covering,
    extent,
    require_within,
)
from benchside.processing.spectra.bands import Band
from benchside.processing.spectra.masks import saturated, unmeasured
from benchside.processing.spectra.normalize import normalize
from benchside.processing.spectra.references import read_reference
from benchside.processing.spectra.spikes import despike
from benchside.processing.spectra.treatment import Flattener, Treatment
from benchside.streams import Array, BenchsideError, Block, Constant
from benchside.streams.settings import ConfigPath

LASER_LINE_PER_CM = 30
MAX_RESAMPLED = 2**16


class CleanSpectraSettings(Treatment):
    mask_saturated: bool = Field(True, description="Mask spectra that have a flat top.")
    despike: bool = Field(True, description="Remove cosmic spikes.")
    crop: tuple[float, float] | None = Field(
        None, description="The range to keep, in the unit of the spectral axis."
    )
    resample: tuple[float, float, float] | None = Field(
        None, description="The start, end and step of a new axis, so that maps can be compared."
    )
    subtract: ConfigPath | None = Field(
        None, description="The file of a spectrum to subtract, such as that of the substrate."
    )
    subtract_scale: float = Field(1, description="What to multiply that spectrum by.")
    normalize_band: tuple[float, float] | None = Field(
        None, description='The range whose area becomes 1, with normalize = "band".'
    )

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if (self.normalize == "band") != bool(self.normalize_band):
            raise ValueError('normalize = "band" and normalize_band = [low, high] go together.')
        if self.resample:
            start, end, step = self.resample
            if self.crop:
                raise ValueError("`resample` crops too, so leave out `crop`.")
            if step <= 0 or not MIN_CHANNELS - 1 <= abs(end - start) / step < MAX_RESAMPLED:
                raise ValueError(
                    f"`resample` is [start, end, step], and must give {MIN_CHANNELS} to "
                    f"{MAX_RESAMPLED:,} channels."
                )
        return self

    def subtracted_on(self, axis: Constant) -> Array:
        assert self.subtract
        return self.subtract_scale * read_reference(self.subtract).on(axis, self.laser_nm, 1)


class Cleaner:
    """Crops, despikes, masks, resamples, subtracts, smooths and normalizes, in that order.

    `axis` is that of the cleaned spectra, and `subtracted` what is taken from each of them.
    """

    def __init__(self, settings: CleanSpectraSettings, measured: Constant) -> None:
        self.settings = settings
        self.axis = self._choose_channels(as_shifts(measured, settings.laser_nm))
        self._flattener = Flattener(settings, self.axis)
        self.treatment = self._flattener.treatment
        self._band = None
        if limits := settings.normalize_band:
            chord = not self.treatment.zeroes_the_background
            self._band = Band("`normalize_band`", limits, self.axis, chord=chord)
        self.subtracted: Array = np.zeros(len(self.axis.value), np.float32)
        if settings.subtract:
            self.subtracted = settings.subtracted_on(self.axis)

    def transform(self, spectra: Array, rows: slice = slice(None), *, lone: bool = False) -> Block:
        """`spectra[rows]` cleaned, with their flags. The other rows serve to tell spikes by.

        A `lone` spectrum is wanted for itself, so if it saturated it keeps its values.
        """
        spectra = _channels(spectra, self._kept).astype(np.float32)
        dead = unmeasured(spectra)
        spectra[dead] = 0
        own, dead = spectra[rows], dead[rows]
        spikes = np.zeros(len(own), int)
        if self.settings.despike:
            own, spikes = despike(spectra, rows, self._shifts)

        reason = np.full(len(own), "", object)
        if self.settings.mask_saturated and len(self._off_laser):
            reason[saturated(_channels(own, self._off_laser))] = "saturated"
        reason[dead] = "unmeasured"
        blank = dead if lone else reason != ""
        cleaned = np.empty((len(own), len(self.axis.value)), np.float32)
        background, treated = np.empty(len(own)), ~blank if blank.any() else slice(None)
        cleaned[treated], background[treated] = self._treat(own[treated])
        cleaned[blank] = background[blank] = np.nan
        reason[~blank & np.isnan(background)] = "too weak to normalize"
        spikes[blank] = 0
        return Block(
            spectra=cleaned,
            masked=reason != "",
            reason=reason,
            spikes=spikes,
            background=background,
        )

    def _choose_channels(self, axis: Constant) -> Constant:
        """Returns the axis that they give."""
        settings, values, self._resampler = self.settings, axis.value, None
        if settings.laser_nm and axis.unit != RAMAN_SHIFT:
            raise BenchsideError(f"`laser_nm` needs an axis in nm, not from {extent(axis)}.")
        low, high = sorted(settings.crop or (-np.inf, np.inf))
        if settings.resample:
            low, high = sorted(settings.resample[:2])
            require_within("The range of `resample`", low, high, axis)
            step = settings.resample[2]
            target = low + step * np.arange(int((high - low) / step + 1e-6) + 1)
            low, high = covering(values, low, high)
        self._kept = np.flatnonzero((values >= low) & (values <= high))
        if len(self._kept) < MIN_CHANNELS:
            raise BenchsideError(
                f"The range from {low:g} to {high:g} keeps {len(self._kept)} channels of an axis "
                f"from {extent(axis)}. Widen or move it."
            )
        values = values[self._kept]
        self._shifts = values if axis.unit == RAMAN_SHIFT else None
        # The laser line may saturate without harm to the bands.
        self._off_laser = np.flatnonzero((np.abs(values) > LASER_LINE_PER_CM) | (values.min() >= 0))
        if settings.resample:
            self._resampler, values = Resampler(values, target), target
        return Constant(values, axis.unit, axis.axes, axis.description)

    def _treat(self, spectra: Array) -> tuple[Array, Array]:
        if self._resampler:
            spectra = self._resampler.transform(spectra)
        if self.subtracted.any():
            spectra = spectra - self.subtracted
        spectra, background = self._flattener.transform(spectra)
        areas = np.zeros(len(spectra))
        if self._band:
            measures = self._band.measure(spectra, self.settings.noise(spectra))
            areas[measures.found] = measures.area[measures.found]
        spectra, size = normalize(spectra, self.axis.value, self.settings.normalize, areas)
        return spectra, background / size


def _channels(spectra: Array, rising: Array) -> Array:
    """Not copied if they are neighbours."""
    if rising[-1] - rising[0] == len(rising) - 1:
        return spectra[:, rising[0] : rising[-1] + 1]
    return spectra.take(rising, axis=1)
