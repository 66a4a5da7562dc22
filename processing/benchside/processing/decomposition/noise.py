"""Which principal components stand above the noise."""

import numpy as np

from benchside.processing.decomposition.pca import PCA
from benchside.streams import Array

MARGIN = 2.0
ROUGH_MARGIN = 20.0
MIN_CURVE_CHANNELS = 32


def noise_variance(pca: PCA) -> Array:
    """For each component, the most variance that noise alone would give it.

    This is the upper edge of the Marchenko-Pastur law. The noise is what the components leave over,
    channel by channel, since shot noise is strongest under the bands.
    """
    degrees, (count, width) = pca.n_samples_seen_ - 1, pca.components_.shape
    if count >= width:
        return np.zeros(count)
    fitted = min(count, degrees // 2)
    shares = pca.components_**2
    left = np.maximum(pca.var_ - pca.explained_variance_[:fitted] @ shares[:fitted], 0)
    left *= degrees / (degrees - fitted) * width / (width - fitted)
    return np.asarray((np.sqrt(shares @ left) + np.sqrt(left.sum() / degrees)) ** 2)


def above_noise(pca: PCA) -> Array:
    """Whether each component clears the noise by a safe margin.

    One bright, noisy spectrum or the detector's pixel pattern can clear it too. Their loadings jump
    from channel to channel, as no band does, so such loadings need a much wider margin.
    """
    loadings = pca.components_
    autocorrelation = (loadings[:, 1:] * loadings[:, :-1]).sum(axis=1)
    rough = (autocorrelation < 0.5) & (loadings.shape[1] >= MIN_CURVE_CHANNELS)
    margin = np.where(rough, ROUGH_MARGIN, MARGIN)
    return np.asarray(pca.explained_variance_ > margin * noise_variance(pca))


def signal_components(verdicts: Array) -> Array:
    """The numbers of the components above the noise or, if there is none, of the first."""
    return np.flatnonzero(verdicts) if verdicts.any() else np.arange(1)
