"""The stage `unmix`."""

from functools import partial
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from benchside.processing.decomposition.noise import follows_background
from benchside.processing.sampling import sample_from
from benchside.processing.spectra.axis import extent, spectral_axis
from benchside.processing.spectra.treatment import Treatment
from benchside.processing.stage import NoResult
from benchside.processing.unmixing.library import (
    MIN_OVERLAP,
    Library,
    load_library,
    reference_files,
)
from benchside.processing.unmixing.mcr import Method, Unmixer, alike, unmix_distinct
from benchside.processing.unmixing.nnls import nnls
from benchside.processing.vectors import VectorFit, VectorSettings
from benchside.streams import Array, BenchsideError, Block, Column, Constant, Layout, Segment
from benchside.streams.settings import ConfigPath

MAX_COMPONENTS = 30
SAMPLE_VALUES = 2**22  # The spectra are fitted to this much, and then every row is unmixed.
TWINS = 0.9999  # The cosine beyond which two references cannot be told apart.


class UnmixSettings(VectorSettings):
    references: ConfigPath | None = Field(
        default=None, description="A folder of spectra to fit. Without it, they are found."
    )
    method: Method = Field(default="mcr_als", description="How they are found.")
    components: int | None = Field(
        default=None,
        ge=1,
        le=MAX_COMPONENTS,
        description="How many to find. By default, those above the noise, up to five.",
    )

    @model_validator(mode="after")
    def _check_one_way(self) -> Self:
        if self.references and (self.components or self.method != "mcr_als"):
            raise ValueError("With `references`, leave out `components` and `method`.")
        return self


class Unmix(VectorFit[UnmixSettings]):
    """How much of each pure spectrum every point holds, and what is left over."""

    @classmethod
    def prepare(cls, settings: UnmixSettings) -> None:
        nnls(np.eye(2), np.eye(2))
        if settings.references:
            reference_files(settings.references)

    def open(self, layout: Layout) -> None:
        super().open(layout)
        self.axis_name, self.axis = spectral_axis(layout, self.field)
        self.treatment = Treatment.of(layout)
        self.library = None
        if self.settings.references:
            self.library = load_library(self.settings.references, self.axis, self.treatment)
            _check(self.library, self.axis)
        elif self.treatment.is_signed:
            raise BenchsideError(
                "Derivatives and SNV go below zero, so non-negative spectra cannot explain them. "
                "Unmix spectra that were cleaned without, or give `references`."
            )

    def result(self) -> Segment:
        notes, unit = {}, self.column.unit
        if self.library:
            spectra, names, unit = self.library.spectra, "reference", ""
            constants = self.library.constants(self.axis_name)
            covered = np.isfinite(spectra.sum(axis=0))
            if not covered.all():
                used = extent(Constant(self.axis.value[covered], self.axis.unit))
                notes["note"] = f"Only {used} was fitted, of {extent(self.axis)}: a reference ends."
            if not self.usable_rows:
                raise NoResult("All points are masked.")
        else:
            spectra, names = self._found(), "component"
            covered = np.ones(self.width, bool)
            constants = {
                names: Constant(np.array([f"component {i + 1}" for i in range(len(spectra))])),
                "spectra": Constant(spectra, axes=(names, self.axis_name)),
            }
        each = (len(spectra),)
        columns = {
            "abundance": Column("float32", each, unit, (names,), "Multiples of each spectrum"),
            "share": Column("float32", each, "", (names,), "Of the fitted signal; not of the mass"),
            "residual": Column("float32", (), self.column.unit, (), "Root mean square misfit"),
        }
        block = self.map_rows(partial(self._unmix, spectra[:, covered], covered))
        if not self.library and (ripple := _ripple(spectra, block)):
            notes["note"] = (
                f"Component {ripple} may be no material, but ripple on the fluorescence."
            )
        return self.segment(block, {**columns, **constants}, **notes)

    def _found(self) -> Array:
        count = self.settings.components
        self.require_rows((count or 2) + 1, f"{count or 2} components")
        if (count or 0) > self.width:
            raise NoResult(f"{self.width} channels are too few for {count} components.")
        blocks = map(self.vectors, self.replay())
        sample = sample_from(blocks, self.usable_rows, self.width, SAMPLE_VALUES)
        if (sample == sample[0]).all():
            raise NoResult("All points are the same, so there is nothing to unmix.")
        method = self.settings.method
        unmixer = Unmixer(count, method).fit(sample) if count else unmix_distinct(sample, method)
        self.context.report(f"{unmixer.n_components} components in {unmixer.n_iter_} rounds")
        return unmixer.components_

    def _unmix(self, spectra: Array, covered: Array, rows: Array) -> dict[str, Array]:
        rows = rows.compress(covered, axis=1).astype(float)
        if self.treatment.normalize == "snv":
            rows, spectra = (part - part.mean(axis=1, keepdims=True) for part in (rows, spectra))
        abundance = nnls(rows, spectra)
        signal = abundance * np.abs(spectra).sum(axis=1)
        total = signal.sum(axis=1, keepdims=True)
        rows -= abundance @ spectra
        return {
            "abundance": abundance,
            "share": signal / np.where(total > 0, total, np.nan),
            "residual": np.sqrt(np.einsum("ij,ij->i", rows, rows) / rows.shape[1]),
        }


def _ripple(spectra: Array, block: Block) -> str:
    """The numbers of the components that are only what the baseline left."""
    if "background" not in block:
        return ""
    used = block.take(np.isfinite(block["residual"]))
    lengths = np.maximum(np.linalg.norm(spectra, axis=1), 1e-30)
    scores = used["abundance"] * lengths
    is_ripple = follows_background(spectra / lengths[:, None], scores, used["background"])
    return " and ".join(map(str, np.flatnonzero(is_ripple) + 1))


def _check(library: Library, axis: Constant) -> None:
    """Leaving a reference out would hand its signal to the others, so each must be usable."""
    if library.left_out:
        raise BenchsideError(library.left_out[0])
    if len(library.names) > MAX_COMPONENTS:
        raise BenchsideError(
            f"`unmix` fits up to {MAX_COMPONENTS} references, not {len(library.names)}. "
            "Use `match` to find those that the sample holds."
        )
    covered = np.isfinite(library.spectra)
    if covered.all(axis=0).mean() < MIN_OVERLAP:
        ranges = (extent(Constant(axis.value[part])) for part in covered)
        raise BenchsideError(
            f"The references have too little in common of the range {extent(axis)}: "
            + ", ".join(map("{} covers {}".format, library.names, ranges))
            + "."
        )
    if len(twins := alike(library.spectra[:, covered.all(axis=0)], TWINS)):
        one, other = (library.names[i] for i in twins[0])
        raise BenchsideError(f'The references "{one}" and "{other}" are all but equal. Keep one.')
