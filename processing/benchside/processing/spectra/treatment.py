"""The cleaning that changes the shape of bands, and that a reference spectrum must so get too."""

from collections.abc import Callable
from functools import partial
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from benchside.processing.spectra.axis import RAMAN_SHIFT, mean_step
from benchside.processing.spectra.baseline import arpls, asls, lam_for
from benchside.processing.spectra.edge import SHUT_SHIFT, filter_shadow
from benchside.processing.spectra.envelopes import modpoly, rubberband
from benchside.processing.spectra.fluorescence import Fluorescence
from benchside.processing.spectra.normalize import Normalization
from benchside.processing.spectra.peaks import noise_level
from benchside.processing.spectra.smoothing import savgol
from benchside.processing.stage import StageSettings
from benchside.streams import Array, BenchsideError, Constant, Layout

ATTRIBUTE = "cleaning"


class Treatment(StageSettings):
    """`clean_spectra` leaves these of its settings in the attribute `cleaning`."""

    laser_nm: float | None = Field(
        default=None, gt=0, description="Turns an axis in nm into Raman shifts from this line."
    )
    baseline: Literal[
        "auto", "fluorescence", "arpls", "asls", "polynomial", "rubberband", "none"
    ] = Field(
        default="auto",
        description="`auto` is `fluorescence` for Raman shifts. On other axes, such as nm, it is "
        "none: there the broad luminescence is what was measured.",
    )
    baseline_width: float = Field(
        default=1000,
        gt=0,
        description="Humps that are this wide or wider, in the unit of the axis, are baseline.",
    )
    baseline_order: int = Field(default=5, ge=0, le=12, description="Of a polynomial baseline.")
    smooth: int | None = Field(
        default=None, ge=3, le=501, description="Channels in the Savitzky-Golay window: odd."
    )
    smooth_order: int = Field(default=2, ge=0, le=8, description="Of its polynomial.")
    derivative: Literal[0, 1, 2] = Field(default=0, description="Along the axis. Needs `smooth`.")
    normalize: Normalization = Field(
        default="none",
        description="Scale each spectrum to a length (`vector`), highest `peak`, `area` or `band` "
        "area of 1, or to a mean of 0 and a deviation of 1 (`snv`).",
    )

    @model_validator(mode="after")
    def _check_smoothing(self) -> Self:
        if self.derivative and not self.smooth:
            raise ValueError("A derivative needs a window, such as smooth = 11.")
        if self.smooth and (self.smooth % 2 == 0 or self.smooth <= self.smooth_order):
            raise ValueError("`smooth` must be an odd number, and larger than `smooth_order`.")
        if self.derivative > self.smooth_order:
            raise ValueError("`smooth_order` must be at least as large as `derivative`.")
        if self.derivative and self.normalize in ("area", "band"):
            raise ValueError('A derivative has no area. Use normalize = "vector" or "snv".')
        return self

    @staticmethod
    def of(layout: Layout) -> "Treatment":
        """What the spectra behind `layout` have been through."""
        return Treatment.model_validate(layout.attributes.get(ATTRIBUTE, {"baseline": "none"}))

    def on(self, axis: Constant) -> "Treatment":
        """With `auto` decided."""
        values = self.model_dump(include=set(Treatment.model_fields))
        if self.baseline == "auto":
            values["baseline"] = "fluorescence" if axis.unit in (RAMAN_SHIFT, "") else "none"
        return Treatment(**values)

    def noise(self, spectra: Array) -> Array:
        """Each row's noise before it was smoothed, which hides noise but leaves it in an area."""
        if not self.smooth:
            return noise_level(spectra)
        white = np.random.default_rng(0).normal(size=(1, 4000))
        hidden = noise_level(savgol(white, self.smooth, self.smooth_order, self.derivative))
        return np.asarray(noise_level(spectra) / hidden)

    @property
    def is_signed(self) -> bool:
        return self.derivative > 0 or self.normalize == "snv"

    @property
    def zeroes_the_background(self) -> bool:
        return self.baseline != "none" and self.normalize != "snv"


class Flattener:
    """Subtracts the baseline and smooths, on one axis."""

    def __init__(self, treatment: Treatment, axis: Constant) -> None:
        self.treatment, self.axis = treatment.on(axis), axis
        self.fit = _baseline_fitter(self.treatment, axis.value)
        if (treatment.smooth or 0) > len(axis.value):
            raise BenchsideError(
                f"smooth = {treatment.smooth} is more than all {len(axis.value)} channels."
            )

    def transform(self, spectra: Array) -> tuple[Array, Array]:
        """The treated rows, and the mean of each one's baseline."""
        treatment, background = self.treatment, np.zeros(len(spectra))
        if self.fit:
            if self.axis.unit == RAMAN_SHIFT and self.axis.value.min() < SHUT_SHIFT:
                shadow = filter_shadow(spectra, self.axis.value)
                baselines = self.fit(spectra + shadow) - shadow
            else:
                baselines = self.fit(spectra)
            background = baselines.mean(axis=1)
            spectra = np.subtract(spectra, baselines, out=baselines)
        if treatment.smooth:
            spectra = savgol(
                spectra, treatment.smooth, treatment.smooth_order, treatment.derivative
            )
            if treatment.derivative:
                steps = savgol(self.axis.value[None], treatment.smooth, 1, 1)
                spectra /= steps**treatment.derivative
        return spectra, background


def _baseline_fitter(treatment: Treatment, axis: Array) -> Callable[[Array], Array] | None:
    lam = lam_for(float(np.clip(treatment.baseline_width / mean_step(axis), 5, 4000)))
    match treatment.baseline:
        case "fluorescence":
            return Fluorescence(axis, treatment.baseline_width).baselines
        case "arpls":
            return partial(arpls, lam=lam)
        case "asls":
            return partial(asls, lam=lam)
        case "polynomial":
            return partial(modpoly, axis=axis, poly_order=treatment.baseline_order)
        case "rubberband":
            return partial(rubberband, axis=axis)
    return None
