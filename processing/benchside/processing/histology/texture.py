"""The default features: statistics of the local shape of each stain, at several scales."""

import numpy as np
from scipy.ndimage import gaussian_filter

from benchside.streams import Array

STAINS = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]], np.float32)


def texture_features(rgb: Array) -> Array:
    stains = -np.log((rgb + np.float32(1)) / 256) @ np.linalg.pinv(STAINS)
    features = []
    for stain in np.moveaxis(stains, -1, 0):
        for sigma in (1, 2, 4, 8):
            dy, dx = np.gradient(gaussian_filter(stain / (stain.std() + 0.01), sigma))
            (yy, xy), xx = np.gradient(dy), np.gradient(dx, axis=1)
            mean, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
            for values in (mean + spread, mean - spread, np.hypot(dx, dy)):
                features += [values.std(), *np.percentile(values[::2, ::2], [10, 50, 90])]
    return np.array(features, np.float32)
