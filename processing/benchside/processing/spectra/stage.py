"""The stage `clean_spectra`."""

from collections import Counter
from functools import partial
from typing import Literal

import numpy as np
from pydantic import Field

from benchside.processing.spectra.baseline import arpls, asls, lam_for
from benchside.processing.spectra.edge import filter_shadow
from benchside.processing.spectra.masks import saturated, unmeasured
from benchside.processing.spectra.normalize import Normalization, sizes
from benchside.processing.spectra.spikes import NEIGHBOURS, despike
from benchside.processing.stage import StageSettings, Transform
from benchside.streams import TEXT, Array, BenchsideError, Block, Column, Constant, Layout

MIN_CHANNELS = 5
BATCH_ROWS = 256
LASER_LINE_PER_CM = 30
RAMAN_UNITS = ("1/cm", "")
# Left to converge, arPLS creeps under broad humps at a pace that the noise sets. Equal spectra then
# get different baselines, and the difference becomes a component.
ARPLS_ROUNDS = 5


class CleanSpectraSettings(StageSettings):
    mask_saturated: bool = Field(True, description="Mask spectra that have a flat top.")
    despike: bool = Field(True, description="Remove cosmic spikes.")
    crop: tuple[float, float] | None = Field(
        None, description="The range to keep, in the unit of the spectral axis."
    )
    baseline: Literal["auto", "arpls", "asls", "none"] = Field(
        "auto",
        description="`auto` is arPLS for Raman shifts. On other axes, such as nm, it is none: "
        "there the broad luminescence is what was measured.",
    )
    baseline_width: float = Field(
        300,
        gt=0,
        description="The period, in the unit of the axis, of the quickest wave that the baseline "
        "follows. Raise it to keep broader bands.",
    )
    normalize: Normalization = Field(
        "none", description="Scale each spectrum to a length (`vector`) or a highest `peak` of 1."
    )


class CleanSpectra(Transform[CleanSpectraSettings]):
    """Crops, despikes, masks, subtracts a baseline and normalizes, in that order."""

    @classmethod
    def prepare(cls, settings: CleanSpectraSettings) -> None:
        if settings.baseline != "none":
            arpls(np.eye(1, MIN_CHANNELS))

    def open(self, layout: Layout) -> Layout:
        self.field = layout.signal
        column = layout.column(self.field)
        if len(column.shape) != 1 or column.shape[0] < MIN_CHANNELS:
            raise BenchsideError(
                f'"{self.field}" holds no spectra: its rows have the shape {column.shape}.'
            )
        [axis_name] = column.axes or [""]
        axis = layout.constants.get(axis_name, Constant(np.arange(column.shape[0]), "channel"))
        self.kept = self._cropped(axis)
        values = axis.value[self.kept]
        is_raman = not axis_name or axis.unit in RAMAN_UNITS
        self.shifts = values if axis.unit == "1/cm" else None
        # The laser line may saturate without harm to the bands.
        self.off_laser = (np.abs(values) > LASER_LINE_PER_CM) | (values.min() >= 0)
        self.baseline = self.settings.baseline
        if self.baseline == "auto":
            self.baseline = "arpls" if is_raman else "none"
        step = np.ptp(values) / (len(values) - 1) or 1
        self.lam = lam_for(float(np.clip(self.settings.baseline_width / step, 5, 4000)))

        self.held = layout.empty()  # Rows already given out that later ones look back at, then new.
        self.given = 0
        self.tally: Counter[str] = Counter()
        unit = column.unit if self.settings.normalize == "none" else ""
        parts: dict[str, Column | Constant] = {
            self.field: Column("float32", values.shape, unit, column.axes),
            "masked": Column("bool", description="Left out of components and clusters"),
            "reason": Column(TEXT, description="Why the spectrum is masked"),
            "spikes": Column("int16", description="Cosmic spikes removed"),
            "background": Column("float32", (), unit, description="Mean of the baseline"),
        }
        if axis_name:
            parts[axis_name] = Constant(values, axis.unit, axis.axes, axis.description)
        return layout.replace(**parts).with_attributes(baseline=self.baseline)

    def process(self, block: Block) -> Block:
        self.held = Block.concatenate([self.held, block])
        return self._release(self.held.rows - NEIGHBOURS)

    def flush(self) -> Block:
        block = self._release(self.held.rows)
        rows, clipped = self.tally["rows"], self.tally["saturated"]
        self.context.report(
            f"{rows} spectra: {self.tally['unmeasured']} unmeasured, {clipped} saturated, "
            f"{self.tally['spikes']} spikes removed"
        )
        if clipped:
            self.context.warn("saturated", f"{clipped} of {rows} spectra saturated the detector.")
        return block

    def _cropped(self, axis: Constant) -> Array:
        low, high = sorted(self.settings.crop or (-np.inf, np.inf))
        kept = np.flatnonzero((axis.value >= low) & (axis.value <= high))
        if len(kept) < MIN_CHANNELS:
            raise BenchsideError(
                f"The crop from {low:g} to {high:g} keeps {len(kept)} channels of an axis from "
                f"{axis.value.min():g} to {axis.value.max():g} {axis.unit}. Widen or move it."
            )
        return kept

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
        spectra = spectra.astype(np.float32)
        dead = unmeasured(spectra)
        spectra[dead] = 0
        cleaned, spikes = spectra[own], np.zeros(stop - start, int)
        if self.settings.despike:
            cleaned, spikes = despike(spectra, own)

        reason = np.full(stop - start, "", object)
        if self.settings.mask_saturated and self.off_laser.any():
            reason[saturated(cleaned[:, self.off_laser])] = "saturated"
        reason[dead[own]] = "unmeasured"
        masked = reason != ""
        # A lone spectrum is wanted for itself, so it keeps its values and only has the flag.
        blank = dead[own] if self.held.rows == 1 else masked
        background = np.full(stop - start, np.nan)
        baselines = self._baselines(cleaned[~blank])
        cleaned[~blank] -= baselines
        background[~blank] = baselines.mean(axis=1)
        size = sizes(cleaned, self.settings.normalize)
        cleaned /= size[:, None]
        background /= size
        cleaned[blank], spikes[blank] = np.nan, 0
        self.tally.update(reason.tolist(), rows=len(reason), spikes=int(spikes.sum()))
        flags = {"masked": masked, "reason": reason, "spikes": spikes, "background": background}
        return self.held.take(slice(start, stop)).replace(**{self.field: cleaned}, **flags)

    def _baselines(self, spectra: Array) -> Array:
        if self.baseline == "none":
            return np.zeros_like(spectra)
        fit = asls if self.baseline == "asls" else partial(arpls, max_iter=ARPLS_ROUNDS)
        shadow = 0 if self.shifts is None else filter_shadow(spectra, self.shifts)
        return fit(spectra + shadow, self.lam) - shadow
