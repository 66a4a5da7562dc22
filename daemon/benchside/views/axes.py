"""The axes of a plot: their values, labels and limits."""

import numpy as np

from benchside.streams import Array, Layout
from benchside.views.panels import label


def axis_of(layout: Layout, name: str, dimension: int = -1) -> tuple[Array, str]:
    """The values and the label along one dimension of a field's rows, or of a constant."""
    part = layout.parts[name]
    called = part.axes[dimension] if part.axes else ""
    if not (axis := layout.constants.get(called)):
        return np.arange(part.shape[dimension]), "channel"
    if (called, axis.unit) == ("spectral_axis", "1/cm"):
        called = "Raman shift"
    elif axis.unit == "nm":
        called = "wavelength"
    elif called == "time_s":
        called = "time"
    return axis.value, label(called, axis.unit)


def usual_range(values: Array) -> tuple[float, float]:
    """Leaves out the extreme hundredth, so that one hot point does not flatten the rest."""
    known = values[np.isfinite(values)].astype(float)
    low, high = np.percentile(known, [0.5, 99.5]) if known.size else (0, 1)
    return float(low), float(high)


def plain_range(values: Array) -> tuple[float, float] | None:
    """Limits for an axis, if a few wild values such as blinks would otherwise flatten the rest."""
    known = values[np.isfinite(values)]
    low, high = np.percentile(known, [2, 98]) if known.size else (0, 0)
    if high == low or np.ptp(known) < 4 * (high - low):
        return None
    return float(low - (high - low) / 2), float(high + (high - low) / 2)


def padded_range(values: Array) -> tuple[float, float] | None:
    """Limits that hold all of `values`, with room to spare."""
    known = values[np.isfinite(values)]
    if not known.size or not np.ptp(known):
        return None
    margin = 0.3 * float(np.ptp(known))
    return float(known.min()) - margin, float(known.max()) + margin
