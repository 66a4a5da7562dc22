"""The stages `fuzzy_cmeans` and `kmeans`."""

import dataclasses
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import numpy as np
from pydantic import Field, field_validator

from benchside.processing.clustering.cmeans import FuzzyCMeans
from benchside.processing.clustering.partition import Partition
from benchside.processing.clustering.space import ScoreSpace
from benchside.processing.clustering.validity import CLEAR_SEPARATION, Validity, thin_mixtures
from benchside.processing.sampling import sample_from
from benchside.processing.stage import NoResult
from benchside.processing.threads import in_threads
from benchside.processing.vectors import VectorFit, VectorSettings, axes_of
from benchside.streams import Array, Block, Column, Constant, Segment

RIVAL_SEPARATION = 0.8  # What another distance must reach to replace the first.
FAINT_SEPARATION = 0.2
NOT_SEPARATED = (
    "Not all of these clusters are separate groups: some divide a continuum. "
    "The scores show it better than the labels."
)


class KMeansSettings(VectorSettings):
    clusters: tuple[Annotated[int, Field(ge=2, le=20)], ...] = Field(
        (2, 3, 4, 5), min_length=1, description="The numbers of clusters to try."
    )
    distance: Literal["auto", "balanced", "shape", "euclidean"] = Field(
        "auto",
        description="For the scores of spectra: `balanced` counts brightness a little, `shape` "
        "ignores it, and `auto` takes the one that separates more clusters. `euclidean` takes the "
        "scores as they are, as is always done with other vectors.",
    )

    @field_validator("clusters", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, int) else value


class FuzzyCMeansSettings(KMeansSettings):
    fuzziness: float = Field(2.0, gt=1, le=5, description="The exponent m. Nearer 1 is crisper.")


ClusterSettingsT = TypeVar("ClusterSettingsT", bound=KMeansSettings)


class _Trial(NamedTuple):
    distance: str
    partition: Partition
    validity: Validity

    def materials(self, sample: Array, separation: float = CLEAR_SEPARATION) -> int:
        """How many clusters are so well separated, not counting slices of a border.

        A scan crosses a graded border in steps, with gaps between them that the sample has not.
        """
        finest, space = self.validity.finest(separation), self.partition.space
        if finest < 0 or space is None:
            return 0
        k = self.partition.counts[finest]
        labels = self.partition.assign(sample)[f"label_k{k}"]
        return k - thin_mixtures(space.spectra(sample), labels)


class _Clusters(VectorFit[ClusterSettingsT]):
    @property
    def fuzziness(self) -> float:
        return 1.0

    @classmethod
    def prepare(cls, settings: ClusterSettingsT) -> None:
        FuzzyCMeans(2).fit(np.eye(3))

    def result(self) -> Segment:
        counts = sorted(set(self.settings.clusters))
        self.require_rows(counts[-1] + 1, f"{counts[-1]} clusters")
        sample = sample_from(map(self.vectors, self.replay()), self.usable_rows, self.width)
        if (sample == sample[0]).all():
            raise NoResult("All points are the same, so there are no clusters.")
        trial, *rivals = in_threads(partial(self._trial, sample, counts), self._distances())
        for rival in rivals:
            if rival.materials(sample, RIVAL_SEPARATION) > trial.materials(sample):
                trial = rival
        distance, partition, validity = trial
        suggested = partition.suggested

        block = self.map_rows(partition.assign)
        parts: dict[str, Column | Constant] = {**partition.fields}
        parts |= self._mean_spectra(block, counts)
        parts["k"] = Constant(np.array(counts))
        for name, values in dataclasses.asdict(validity).items():
            parts[name] = Constant(values, axes=("k",))
        self.context.report(f"{suggested} clusters suggested")
        faint = validity.separation[validity.suggested] < FAINT_SEPARATION
        notes = {"note": NOT_SEPARATED} if faint and "note" not in self.layout.attributes else {}
        return self.segment(block, parts, suggested_k=suggested, distance=distance, **notes)

    def _distances(self) -> tuple[str, ...]:
        if not self.has_scores:
            return ("euclidean",)
        if self.settings.distance != "auto":
            return (self.settings.distance,)
        is_spectra = "spectral_axis" in self.layout.constants
        return ("balanced", "shape") if is_spectra else ("half_whitened",)

    def _trial(self, sample: Array, counts: Sequence[int], distance: str) -> _Trial:
        space = ScoreSpace.fit(distance, self.layout, sample)
        return _Trial(distance, *Partition.fit(sample, counts, self.fuzziness, space))

    def _mean_spectra(self, labelled: Block, counts: Sequence[int]) -> dict[str, Constant]:
        """Each cluster's mean in the nearest stream that holds spectra and not their scores."""
        stream, layout, field = self.context.upstream[0], self.layout, self.field
        if self.has_scores:
            for stream in self.context.upstream[1:]:
                field = layout.attributes.get("fitted_field", "")
                layout = self.context.layout(stream)
                if "loadings" not in layout.constants:
                    break
            else:
                return {}
        field = field or layout.signal
        column = layout.column(field)
        members = np.hstack([labelled[f"label_k{k}"][:, None] == np.arange(k) for k in counts])
        means = _means((block[field] for block in self.context.replay(stream)), members)
        axes = ("", *axes_of(column))
        parts = {axis: layout.constants[axis] for axis in axes if axis}
        for k, spectra in zip(counts, np.split(means, np.cumsum(counts)[:-1]), strict=True):
            parts[f"mean_k{k}"] = Constant(spectra.reshape(k, *column.shape), column.unit, axes)
        return parts


class KMeansStage(_Clusters[KMeansSettings]):
    """k-means for several numbers of clusters, with one of them suggested."""


class FuzzyCMeansStage(_Clusters[FuzzyCMeansSettings]):
    """Fuzzy c-means for several numbers of clusters, with one of them suggested."""

    @property
    def fuzziness(self) -> float:
        return self.settings.fuzziness


def _means(blocks: Iterable[Array], members: Array) -> Array:
    """The mean row of each group, where `members` is rows by groups. NaN for an empty group."""
    sums, start = np.zeros(()), 0
    for rows in blocks:
        part = members[start : start + len(rows)]
        used = part.any(axis=1)
        sums = sums + part[used].T @ rows.reshape(len(rows), -1)[used].astype(float)
        start += len(rows)
    sizes = members.sum(axis=0)[:, None]
    return np.asarray(sums / np.where(sizes, sizes, np.nan))
