"""The step that the laser filter cuts into the background, which no smooth baseline can follow."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchside.streams import Array

# In 1/cm. The usual filters are shut below the first and open above the second. The background's
# level is read from there to the third.
SHUT_SHIFT, OPEN_SHIFT, LEVEL_SHIFT = 60, 150, 400
WIDEST_BAND = 40


def filter_shadow(spectra: Array, shifts: Array) -> Array:
    """The counts that the filter took from each spectrum's background, near the laser line.

    `shifts` reach below `SHUT_SHIFT`. Adding the counts fills the step. Bands that lie in the
    shadow keep their height.
    """
    shadow = np.zeros_like(spectra)
    near, beyond = shifts < OPEN_SHIFT, (shifts >= OPEN_SHIFT) & (shifts < LEVEL_SHIFT)
    if beyond.sum() > 1:
        lower_half = np.sort(spectra.compress(beyond, axis=1))[:, : beyond.sum() // 2]
        noise = np.abs(np.diff(spectra.compress(beyond, axis=1))).mean(axis=1, keepdims=True)
        level = lower_half.mean(axis=1, keepdims=True) - noise
        reach = int(np.count_nonzero(beyond) / max(np.ptp(shifts[beyond]), 1) * WIDEST_BAND / 2)
        # Erosion and then dilation removes peaks, but leaves a step as it is.
        floor = np.minimum(spectra[:, near], level)
        for extreme in np.min, np.max:
            padded = np.pad(floor, ((0, 0), (reach, reach)), mode="edge")
            floor = extreme(sliding_window_view(padded, floor.shape[1], axis=1), axis=1)
        shadow[:, near] = level - floor
    return shadow
