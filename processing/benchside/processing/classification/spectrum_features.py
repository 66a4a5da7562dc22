"""The features of a spectrum, by which it is classified.

Brightness tells a void or a tubule from its surroundings, but it also follows focus and exposure.
So it counts only against that of the spectra just before, each judged by what is usual for its
shape. A lone spectrum is thus classified by its shape alone.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchside.processing.clustering.cmeans import KMeans
from benchside.processing.spectra.preparation import Preparation, Preparer
from benchside.streams import Array, Block, Layout

MOST_FEATURES = 512
SHAPES = 16
GAIN_ROWS = 101
FOREIGN_COSINE = 0.75


class SpectrumFeatures:
    """The cleaned spectrum, binned, over the gain. `features` is what a model keeps of them."""

    def __init__(self, features: Mapping[str, Any], layout: Layout, model_name: str) -> None:
        self.preparer = Preparer(Preparation(**features["spectra"]), layout, model_name)
        self._shapes, self._lengths = np.array(features["shapes"]), np.array(features["lengths"])
        self._gains = np.full(GAIN_ROWS - 1, np.nan)

    def transform(self, block: Block) -> Block:
        """`features`, and the `reason` where they are NaN."""
        cleaned = self.preparer.transform(block)
        features = binned(cleaned["spectra"])
        lengths = np.linalg.norm(features, axis=1)
        likeness = features @ self._shapes.T
        # Dimmed by the gain, a foreign spectrum could pass as familiar but for this feature.
        cosine = likeness.max(axis=1) / np.where(lengths, lengths, 1)
        strangeness = 1000 * np.maximum(FOREIGN_COSINE - cosine, 0)
        if (usable := lengths > 0).any():
            usual = self._lengths[likeness[usable].argmax(axis=1)]
            gains = np.append(self._gains, lengths[usable] / usual)
            self._gains = gains[1 - GAIN_ROWS :]
            features[usable] /= np.nanmedian(sliding_window_view(gains, GAIN_ROWS), 1)[:, None]
        return Block(features=np.column_stack([features, strangeness]), reason=cleaned["reason"])


def binned(spectra: Array) -> Array:
    starts = np.arange(0, spectra.shape[1], -(-spectra.shape[1] // MOST_FEATURES))
    return np.add.reduceat(spectra, starts, axis=1, dtype=float)


def usual_shapes(vectors: Array) -> dict[str, Any]:
    """The typical `shapes` of binned spectra, and the `lengths` that spectra of each one have."""
    lengths = np.linalg.norm(vectors, axis=1)
    labels = KMeans(min(SHAPES, len(vectors)), n_init=1).fit(vectors / lengths[:, None]).labels_
    members = [labels == label for label in np.unique(labels)]
    sums = np.array([vectors[member].sum(axis=0) for member in members])
    return {
        "shapes": (sums / np.linalg.norm(sums, axis=1, keepdims=True)).round(6).tolist(),
        "lengths": [float(np.median(lengths[member])) for member in members],
    }
