"""Telling a channel that follows an eye from one that is flat or railed."""

import numpy as np

from benchside.streams import Array

FULL_SCALES = np.array([3.3, 5, 10, 255, 1023, 4095, 32767, 65535])
FLAT_VOLTS = 0.001  # Less than the tremor and drift of a fixating eye give at any usable gain.
CLIPPED_LEVELS = 8  # With fewer, a steady signal on a coarse ADC would look clipped.


def channel_fault(eye: str, values: Array, unit: str) -> str:
    """What is wrong with some seconds of one eye's channel and what to try, or nothing."""
    values = values[np.isfinite(values)]
    if not len(values):
        return f"The {eye} channel has no values. Check what the device or the file gives for it."
    level = float(np.median(values))
    at_limit = level in (values.min(), values.max())
    at_full_scale = np.abs(abs(level) / FULL_SCALES - 1).min() < 0.002
    if at_limit and (at_full_scale or len(np.unique(values)) >= CLIPPED_LEVELS):
        return (
            f"The {eye} channel is railed at {level:.4g} {unit}. Centre the sensor on the eye, "
            "or turn down the tracker's gain or offset."
        )
    if values.std(dtype=float) <= (FLAT_VOLTS if unit == "V" else 0):
        return (
            f"The {eye} channel is flat at {level:.4g} {unit}. Check that the tracker is on, and "
            "that its cable goes to the right input."
        )
    return ""
