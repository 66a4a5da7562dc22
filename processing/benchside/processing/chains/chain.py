"""A fitted chain: what it takes to give a later spectrum the scores and labels of a run."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchside.processing.clustering.partition import Partition
from benchside.processing.clustering.space import ScoreSpace
from benchside.processing.sampling import sample_from
from benchside.processing.spectra.preparation import Preparation
from benchside.processing.store import Format
from benchside.streams import Array, BenchsideError, Layout, Segment

# A spectrum fits badly if it is so many times as far off as all but 1% of those that were fitted.
MARGIN = 2.0


@dataclass(frozen=True, eq=False)
class Chain:
    preparation: Preparation
    mean: Array
    pca: Array | None  # Loadings.
    ica: Array | None
    partition: Partition
    cluster_means: Array  # For each number of clusters, one after another.
    limits: Array  # Of the residual, and of the distance from the nearest centre.

    @staticmethod
    def of(
        preparation: Preparation,
        components: Mapping[str, Layout],
        scores: Array,
        clusters: Segment,
        fuzziness: float,
        spectra: Iterable[Array],
    ) -> "Chain":
        """From a run's results. `components` are by type, and `scores` are those of the last.

        The centres are found again as the stage found them, since a run holds only what they gave.
        """
        *_, last = components.values()
        usable = clusters["label"] >= 0
        sample = sample_from([scores[usable]], int(usable.sum()), scores.shape[1])
        space = ScoreSpace.fit(clusters.layout.attributes["distance"], last, sample)
        counts = clusters["k"].tolist()
        partition, _ = Partition.fit(sample, counts, fuzziness, space)
        if (partition.assign(scores[usable])["label"] != clusters["label"][usable]).mean() > 1e-3:
            raise BenchsideError("This version gives the run other clusters. Analyze it again.")
        loadings = {kind: layout.constants["loadings"].value for kind, layout in components.items()}
        pca, ica = loadings.get("pca"), loadings.get("ica")
        means = np.vstack([clusters[f"mean_k{k}"] for k in counts])
        mean = last.constants["mean"].value
        chain = Chain(preparation, mean, pca, ica, partition, means, np.ones(2))
        offsets = np.vstack([chain._offsets(rows) for rows in spectra])
        limits = MARGIN * np.nanquantile(offsets, 0.99, axis=0) + 1e-30
        return dataclasses.replace(chain, limits=limits)

    @property
    def loadings(self) -> dict[str, Array]:
        """By the name of their scores. The last were clustered."""
        both = {"pca_scores": self.pca, "ica_scores": self.ica}
        return {name: loadings for name, loadings in both.items() if loadings is not None}

    def transform(self, spectra: Array) -> dict[str, Array]:
        """Labels, scores and `misfit` for cleaned, finite spectra."""
        scores = self._scores(spectra)
        misfit = (self._offsets(spectra) / self.limits).max(axis=1)
        return {**self.partition.assign([*scores.values()][-1]), **scores, "misfit": misfit}

    @cached_property
    def _projections(self) -> dict[str, Array]:
        return {name: np.linalg.pinv(loadings) for name, loadings in self.loadings.items()}

    def _scores(self, spectra: Array) -> dict[str, Array]:
        return {name: (spectra - self.mean) @ onto for name, onto in self._projections.items()}

    def _offsets(self, spectra: Array) -> Array:
        *_, (name, scores) = self._scores(spectra).items()
        residual = np.linalg.norm(spectra - self.mean - scores @ self.loadings[name], axis=1)
        return np.column_stack([residual, self.partition.distance(scores)])


CHAIN_FILE = Format(
    "chain",
    1,
    (Chain, Preparation, Partition, ScoreSpace),
    "Make one with: benchside save-chain RUN.h5 -o {name}",
)
