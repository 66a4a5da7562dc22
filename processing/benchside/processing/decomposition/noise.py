"""Which principal components stand above the noise."""

import numpy as np

from benchside.processing.decomposition.pca import PCA
from benchside.streams import Array

MARGIN = 2.0
WIDE_MARGIN = 20.0
FEW_CHANNELS = 5
MIN_CURVE_CHANNELS = 32
PEAKED_KURTOSIS = 6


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
    from channel to channel, as no band does. So can the shot noise of one strong, sharp band, whose
    loading lies in a few channels. Both kinds need a much wider margin.
    """
    loadings = pca.components_
    autocorrelation = (loadings[:, 1:] * loadings[:, :-1]).sum(axis=1)
    doubtful = (autocorrelation < 0.5) | ((loadings**4).sum(axis=1) > 1 / FEW_CHANNELS)
    margin = np.where(doubtful & (loadings.shape[1] >= MIN_CURVE_CHANNELS), WIDE_MARGIN, MARGIN)
    return np.asarray(pca.explained_variance_ > margin * noise_variance(pca))


def signal_components(verdicts: Array) -> Array:
    """The numbers of the components above the noise or, if there is none, of the first."""
    return np.flatnonzero(verdicts) if verdicts.any() else np.arange(1)


def follows_background(loadings: Array, scores: Array, background: Array) -> Array:
    """Whether each component is only what a baseline leaves of the fluorescence.

    Filters and detectors print a ripple of a percent or so on it. Such a component has no peaks,
    and is small beside the changes of `background`, the mean of each row's baseline.
    """
    if not background.std():
        return np.zeros(len(loadings), bool)
    spread = scores.std(axis=0)
    covariance = (background - background.mean()) @ scores / len(scores)
    in_step = np.abs(covariance) > 0.9 * spread * background.std()
    size = spread / np.sqrt(loadings.shape[1]) / background.std()
    centred = loadings - loadings.mean(axis=1, keepdims=True)
    peakless = (centred**4).mean(axis=1) < PEAKED_KURTOSIS * (centred**2).mean(axis=1) ** 2
    return np.asarray(peakless & (size < np.where(in_step, 0.05, 0.01)))
