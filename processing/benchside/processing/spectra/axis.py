"""Spectral axes, which may be uneven, run downward, or repeat where windows were joined."""

import numpy as np

from benchside.streams import Array, BenchsideError, Constant, Layout

MIN_CHANNELS = 5
RAMAN_SHIFT = "1/cm"


def spectral_axis(layout: Layout, field: str) -> tuple[str, Constant]:
    """The name and the values of the axis of `field`. With no name, the channels are numbered."""
    column = layout.column(field)
    if len(column.shape) == 1 and column.shape[0] >= MIN_CHANNELS:
        [name] = column.axes or [""]
        axis = layout.constants.get(name, Constant(np.arange(column.shape[0])))
        if axis.value.dtype != object and "loadings" not in layout.constants:
            return name, axis
    raise BenchsideError(f'"{field}" holds no spectra: its rows have the shape {column.shape}.')


def extent(axis: Constant) -> str:
    return f"{axis.value.min():g} to {axis.value.max():g} {axis.unit}".strip()


def mean_step(axis: Array) -> float:
    return float(np.ptp(axis) / (len(axis) - 1)) or 1.0


def within(values: Array, axis: Array) -> Array:
    """Which `values` the axis reaches, allowing for the rounding of exported numbers."""
    slack = mean_step(axis) / 100
    return np.asarray((values >= axis.min() - slack) & (values <= axis.max() + slack))


def require_within(what: str, low: float, high: float, axis: Constant) -> None:
    if not within(np.array([low, high]), axis.value).all():
        raise BenchsideError(
            f"{what}, from {low:g} to {high:g}, does not lie within the spectral axis, from "
            f"{extent(axis)}. Move or narrow it."
        )


def covering(axis: Array, low: float, high: float) -> tuple[float, float]:
    """The narrowest range between two channels that holds `low` to `high`, as far as it can."""
    return axis[axis <= low].max(initial=axis.min()), axis[axis >= high].min(initial=axis.max())


def as_shifts(axis: Constant, laser_nm: float | None) -> Constant:
    """An axis in nm as Raman shifts, positive on the Stokes side. Any other stays as it is."""
    if not laser_nm or axis.unit != "nm":
        return axis
    return Constant(1e7 / laser_nm - 1e7 / axis.value.astype(float), RAMAN_SHIFT)


def trapezoid_weights(axis: Array) -> Array:
    """The weights whose product with a spectrum is its area."""
    order = np.argsort(axis, kind="stable")
    steps = np.diff(axis[order], prepend=axis.min(), append=axis.max())
    weights = np.empty(len(axis))
    weights[order] = (steps[:-1] + steps[1:]) / 2
    return weights


class Resampler:
    """Linear interpolation from one axis onto another, which the first must cover."""

    def __init__(self, source: Array, target: Array) -> None:
        require_within("The new axis", target.min(), target.max(), Constant(source))
        values, channels = np.unique(source, return_index=True)
        place = np.interp(target, values, np.arange(len(values)))
        below = np.minimum(place.astype(int), len(values) - 2)
        self.below, self.above, self.share = channels[below], channels[below + 1], place - below

    def transform(self, spectra: Array) -> Array:
        below, above = spectra.take(self.below, axis=-1), spectra.take(self.above, axis=-1)
        return np.asarray(below + self.share * (above - below))
