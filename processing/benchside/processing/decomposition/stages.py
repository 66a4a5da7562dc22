"""The stages `pca` and `ica`."""

from typing import Literal

import numpy as np
from pydantic import Field

from benchside.processing.decomposition.ica import ICA, MAX_COMPONENTS
from benchside.processing.decomposition.noise import (
    above_noise,
    follows_background,
    noise_variance,
    signal_components,
)
from benchside.processing.decomposition.pca import PCA, leading_signs
from benchside.processing.stage import NoResult
from benchside.processing.vectors import VectorFit, VectorSettings, axes_of
from benchside.streams import Array, Block, Column, Constant, Layout, Segment

ONLY_NOISE = (
    "No component stands above the noise: the points differ by noise alone, so clusters of them "
    "mean nothing. The sample is uniform, or needs a longer exposure."
)
ONLY_BACKGROUND = (
    "No band varies above the noise: the points differ in their fluorescence alone, which the "
    "field `background` maps. Clusters of them are not materials."
)


class PCASettings(VectorSettings):
    components: int = Field(5, ge=1, le=100, description="How many components to find.")
    method: Literal["exact", "nipals"] = Field(
        "exact", description="An exact eigensolver, or NIPALS, which iterates towards the same."
    )


class PCAStage(VectorFit[PCASettings]):
    """Principal components, with a verdict on which of them stand above the noise."""

    @classmethod
    def prepare(cls, settings: PCASettings) -> None:
        PCA(1, settings.method).fit(rows := np.eye(3, dtype=np.float32)).transform(rows)

    def open(self, layout: Layout) -> None:
        super().open(layout)
        self.pca = PCA(min(self.settings.components, self.width), self.settings.method)

    def update(self, block: Block) -> None:
        super().update(block)
        self.pca.partial_fit(self.vectors(block))

    def result(self) -> Segment:
        pca, count = self.pca, self.pca.n_components
        self.require_rows(count + 1, f"{count} components")
        if not pca.explained_variance_.any():
            raise NoResult("All points are the same, so there are no components.")
        unit, axes, shape = self.column.unit, axes_of(self.column), self.column.shape
        block = self.map_rows(lambda rows: {"scores": pca.transform(rows)})
        clear, ripple = above_noise(pca), self._ripple(block)
        signal = clear & ~ripple
        parts: dict[str, Column | Constant] = {
            "scores": Column("float32", (count,), unit),
            "loadings": Constant(pca.components_.reshape(count, *shape), axes=("", *axes)),
            "mean": Constant(pca.mean_.reshape(shape), unit, axes),
            "explained_variance": Constant(pca.explained_variance_),
            "explained_variance_ratio": Constant(pca.explained_variance_ratio_),
            "noise_variance": Constant(
                noise_variance(pca), description="The variance that noise alone would give"
            ),
            "above_noise": Constant(signal, description="Neither noise nor background ripple"),
        }
        notes = {}
        if not signal.any():
            notes["note"] = ONLY_BACKGROUND if clear.any() else ONLY_NOISE
            self.context.warn("no-structure", notes["note"])
        return self.segment(block, parts, fitted_field=self.field, **notes)

    def _ripple(self, scored: Block) -> Array:
        if "background" not in scored or "baseline" not in self.layout.attributes:
            return np.zeros(self.pca.n_components, bool)
        used = scored.take(np.isfinite(scored["scores"][:, 0]))
        return follows_background(self.pca.components_, used["scores"], used["background"])


class ICASettings(VectorSettings):
    components: int | None = Field(
        None,
        ge=1,
        le=MAX_COMPONENTS,
        description="How many principal components to rotate. By default, those above the noise.",
    )
    method: Literal["jade", "fastica"] = Field("jade", description="How the rotation is found.")


class ICAStage(VectorFit[ICASettings]):
    """Independent components. The input is a `pca` stage, or else gets a PCA of its own."""

    @classmethod
    def prepare(cls, settings: ICASettings) -> None:
        ICA(settings.method).fit(np.eye(3, 2))

    def open(self, layout: Layout) -> None:
        super().open(layout)
        self.own_pca = None
        if not (self.has_scores and "above_noise" in layout.constants):
            given = self.settings.model_dump(include={"field", "components"}, exclude_none=True)
            self.own_pca = PCAStage(PCASettings(**given), self.context)
            self.own_pca.open(layout)

    def update(self, block: Block) -> None:
        super().update(block)
        if self.own_pca:
            self.own_pca.update(block)

    def result(self) -> Segment:
        if self.own_pca:
            pca = self.own_pca.result()
        else:
            self.require_rows(self.width + 1, f"{self.width} components")
            pca = Segment(self.layout, Block.concatenate(list(self.replay())))
        chosen = self._chosen(pca)
        inputs = pca["scores"][:, chosen].astype(float)
        usable = np.isfinite(inputs).all(axis=1)
        if np.linalg.matrix_rank(inputs[usable] - inputs[usable][0]) < len(chosen):
            raise NoResult(f"The scores do not vary in {len(chosen)} independent ways.")
        ica = ICA(self.settings.method).fit(inputs[usable])
        loadings = np.tensordot(ica.mixing_.T, pca["loadings"][chosen], axes=1)
        flat = loadings.reshape(len(chosen), -1)
        signs = leading_signs(flat)
        parts: dict[str, Column | Constant] = {
            "scores": Column("float32", (len(chosen),), description="Of unit variance"),
            "loadings": Constant(
                (flat * signs[:, None]).reshape(loadings.shape),
                self.column.unit,
                pca.layout.constants["loadings"].axes,
                "What a score of 1 adds to the mean",
            ),
            "mean": pca.layout.constants["mean"],
            "explained_variance": Constant((flat**2).sum(axis=1)),
        }
        block = pca.block.replace(scores=ica.transform(inputs) * signs)
        return self.segment(block, parts, **pca.layout.attributes)

    def _chosen(self, pca: Segment) -> Array:
        asked = self.settings.components
        if asked is None:
            return signal_components(pca["above_noise"])[:MAX_COMPONENTS]
        if asked > (found := np.count_nonzero(pca["explained_variance"])):
            raise NoResult(f"ICA is set to {asked} components, but PCA found only {found}.")
        return np.arange(asked)
