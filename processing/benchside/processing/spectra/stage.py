"""The stage `clean_spectra`."""

from collections import Counter
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from benchside.processing.spectra.axis import (
    MIN_CHANNELS,
    RAMAN_SHIFT,
    Resampler,
    extent,
    raman_shift,
    require_within,
    spectral_axis,
)
from benchside.processing.spectra.bands import Band
from benchside.processing.spectra.masks import saturated, unmeasured
from benchside.processing.spectra.normalize import normalize
from benchside.processing.spectra.references import read_reference
from benchside.processing.spectra.spikes import NEIGHBOURS, WINDOW, despike
from benchside.processing.spectra.treatment import ATTRIBUTE, Flattener, Treatment
from benchside.processing.stage import Transform
from benchside.streams import TEXT, Array, BenchsideError, Block, Column, Constant, Layout
from benchside.streams.settings import ConfigPath

BATCH_ROWS = 256
LASER_LINE_PER_CM = 30
MAX_RESAMPLED = 2**16
UNSATURATE = (
    "They are masked. To use them, `crop` the clipped bands away or set mask_saturated = false."
)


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


class CleanSpectra(Transform[CleanSpectraSettings]):
    """Crops, despikes, masks, resamples, subtracts, smooths and normalizes, in that order."""

    @classmethod
    def prepare(cls, settings: CleanSpectraSettings) -> None:
        axis = Constant(np.arange(settings.smooth or MIN_CHANNELS))
        Flattener(settings, axis).transform(np.eye(1, len(axis.value), dtype=np.float32))
        despike(np.eye(1, 2 * WINDOW, dtype=np.float32))
        settings.noise(np.eye(1, len(axis.value)))

    def open(self, layout: Layout) -> Layout:
        settings, self.field = self.settings, layout.signal
        axis_name, measured = spectral_axis(layout, self.field)
        self.axis = axis = self._open_axis(measured)
        self.flattener = Flattener(settings, axis)
        treatment = self.flattener.treatment
        self.band = None
        if limits := settings.normalize_band:
            chord = not treatment.zeroes_the_background
            self.band = Band("`normalize_band`", limits, axis, chord=chord)

        self.held = layout.empty()  # Rows already given out that later ones look back at, then new.
        self.given = 0
        self.tally: Counter[str] = Counter()
        counts = layout.column(self.field).unit if settings.normalize == "none" else ""
        per_step = ("", f" / ({axis.unit})", f" / ({axis.unit})²")[settings.derivative]
        axes = (axis_name or "spectral_axis",)
        parts: dict[str, Column | Constant] = {
            self.field: Column("float32", axis.value.shape, counts and counts + per_step, axes),
            axes[0]: axis,
            "masked": Column("bool", description="Left out of components and clusters"),
            "reason": Column(TEXT, description="Why the spectrum is masked"),
            "spikes": Column("int16", description="Cosmic spikes removed"),
            "background": Column("float32", (), counts, description="Mean of the baseline"),
        }
        self.subtracted: Array = np.zeros(len(axis.value), np.float32)
        if settings.subtract:
            reference = read_reference(settings.subtract)
            self.subtracted = settings.subtracted_on(axis)
            parts["subtracted"] = Constant(self.subtracted, axes=axes)
            layout = layout.with_attributes(
                subtracted_file=reference.file, subtracted_sha256=reference.sha256
            )
        layout = layout.with_attributes(baseline=treatment.baseline)
        return layout.replace(**parts).with_attributes(**{ATTRIBUTE: treatment.model_dump()})

    def process(self, block: Block) -> Block:
        self.held = Block.concatenate([self.held, block])
        return self._release(self.held.rows - NEIGHBOURS)

    def flush(self) -> Block:
        block = self._release(self.held.rows)
        rows, clipped, spikes = (self.tally[name] for name in ("rows", "saturated", "spikes"))
        self.context.report(
            f"{rows} {'spectrum' if rows == 1 else 'spectra'}: "
            f"{self.tally['unmeasured']} unmeasured, {clipped} saturated, "
            f"{spikes} {'spike' if spikes == 1 else 'spikes'} removed"
        )
        if clipped:
            self.context.warn(
                "saturated", f"{clipped} of {rows} spectra saturated the detector. {UNSATURATE}"
            )
        return block

    def _open_axis(self, axis: Constant) -> Constant:
        """Chooses the channels to keep, and returns the output's axis."""
        settings, self.resampler = self.settings, None
        if settings.laser_nm and axis.unit != RAMAN_SHIFT:
            if axis.unit != "nm":
                raise BenchsideError(f"`laser_nm` needs an axis in nm, not from {extent(axis)}.")
            axis = Constant(raman_shift(axis.value, settings.laser_nm), RAMAN_SHIFT)
        values = axis.value
        low, high = sorted(settings.crop or (-np.inf, np.inf))
        if settings.resample:
            low, high = sorted(settings.resample[:2])
            require_within("The range of `resample`", low, high, axis)
            step = settings.resample[2]
            target = low + step * np.arange(int((high - low) / step + 1e-6) + 1)
            low = values[values <= low].max(initial=values.min())
            high = values[values >= high].min(initial=values.max())
        self.kept = np.flatnonzero((values >= low) & (values <= high))
        if len(self.kept) < MIN_CHANNELS:
            raise BenchsideError(
                f"The range from {low:g} to {high:g} keeps {len(self.kept)} channels of an axis "
                f"from {extent(axis)}. Widen or move it."
            )
        values = values[self.kept]
        self.shifts = values if axis.unit == RAMAN_SHIFT else None
        # The laser line may saturate without harm to the bands.
        self.off_laser = (np.abs(values) > LASER_LINE_PER_CM) | (values.min() >= 0)
        if settings.resample:
            self.resampler, values = Resampler(values, target), target
        return Constant(values, axis.unit, axis.axes, axis.description)

    def _release(self, stop: int) -> Block:
        """Cleans the held rows up to `stop`, and keeps those that are still needed."""
        starts = range(self.given, stop, BATCH_ROWS)
        if not starts:
            return Block()
        blocks = [self._clean(start, min(start + BATCH_ROWS, stop)) for start in starts]
        self.given = min(stop, NEIGHBOURS)
        self.held = self.held.take(slice(stop - self.given, None))
        return Block.concatenate(blocks)

    def _clean(self, start: int, stop: int) -> Block:
        first = max(start - NEIGHBOURS, 0)
        own = slice(start - first, stop - first)
        spectra = self.held[self.field][first : stop + NEIGHBOURS].take(self.kept, axis=1)
        spectra = spectra.astype(np.float32, copy=False)
        dead = unmeasured(spectra)
        spectra[dead] = 0
        cleaned, spikes = spectra[own], np.zeros(stop - start, int)
        if self.settings.despike:
            cleaned, spikes = despike(spectra, own, self.shifts)

        reason = np.full(stop - start, "", object)
        if self.settings.mask_saturated and self.off_laser.any():
            reason[saturated(cleaned.compress(self.off_laser, axis=1))] = "saturated"
        reason[dead[own]] = "unmeasured"
        # A lone spectrum is wanted for itself, so it keeps its values and only has the flag.
        blank = dead[own] if self.held.rows == 1 else reason != ""
        intensity = np.full((stop - start, len(self.axis.value)), np.nan, np.float32)
        background = np.full(stop - start, np.nan)
        intensity[~blank], background[~blank] = self._treat(cleaned[~blank])
        reason[~blank & np.isnan(background)] = "too weak to normalize"
        spikes[blank] = 0
        self.tally.update(reason.tolist(), rows=len(reason), spikes=int(spikes.sum()))
        flags = {"masked": reason != "", "reason": reason, "spikes": spikes}
        block = self.held.take(slice(start, stop))
        return block.replace(**{self.field: intensity}, **flags, background=background)

    def _treat(self, spectra: Array) -> tuple[Array, Array]:
        if self.resampler:
            spectra = self.resampler.transform(spectra)
        spectra, background = self.flattener.transform(spectra - self.subtracted)
        areas = np.zeros(len(spectra))
        if self.band:
            measures = self.band.measure(spectra, self.settings.noise(spectra))
            areas[measures.found] = measures.area[measures.found]
        spectra, size = normalize(spectra, self.axis.value, self.settings.normalize, areas)
        return spectra, background / size
