"""Clusterings for several numbers of clusters, in the form that assigns further rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchside.processing.clustering.cmeans import FuzzyCMeans
from benchside.processing.clustering.space import ScoreSpace
from benchside.processing.clustering.validity import Validity
from benchside.streams import Array, Column

LABEL = Column("int16", description="From 0 for the largest cluster; -1 where masked")


@dataclass(frozen=True, eq=False)
class Partition:
    counts: Sequence[int]  # Rising.
    suggested: int
    fuzziness: float
    centres: Array  # Those for each count, one after another.
    space: ScoreSpace | None

    @staticmethod
    def fit(
        sample: Array, counts: Sequence[int], fuzziness: float, space: ScoreSpace | None
    ) -> tuple["Partition", Validity]:
        points = space.transform(sample) if space else sample
        models = [FuzzyCMeans(k, fuzziness).fit(points) for k in counts]
        validity = Validity.of(points, models)
        centres = np.vstack([model.cluster_centers_ for model in models])
        return Partition(counts, counts[validity.suggested], fuzziness, centres, space), validity

    @property
    def fields(self) -> dict[str, Column]:
        """What `assign` gives."""
        fields = {"label": LABEL}
        for k in self.counts:
            fields[f"label_k{k}"] = LABEL
            if self.fuzziness > 1:
                fields[f"membership_k{k}"] = Column("float32", (k,))
        return fields

    def assign(self, rows: Array) -> dict[str, Array]:
        points, fields = self._place(rows), {}
        for centres in np.split(self.centres, np.cumsum(self.counts)[:-1]):
            k = len(centres)
            model = FuzzyCMeans(k, self.fuzziness)
            model.cluster_centers_ = centres
            membership = model.predict_proba(points)
            fields[f"label_k{k}"] = membership.argmax(axis=1).astype(np.int16)
            if self.fuzziness > 1:
                fields[f"membership_k{k}"] = membership.astype(np.float32)
        return {"label": fields[f"label_k{self.suggested}"], **fields}

    def distance(self, rows: Array) -> Array:
        """From the nearest centre."""
        offsets = self._place(rows)[:, None] - self.centres
        return np.asarray(np.linalg.norm(offsets, axis=2).min(axis=1))

    def _place(self, rows: Array) -> Array:
        return self.space.transform(rows) if self.space else rows
