"""The stage `match`."""

import re
from typing import NamedTuple

import numpy as np
from pydantic import Field

from benchside.processing.spectra.axis import spectral_axis
from benchside.processing.spectra.treatment import Flattener, Treatment
from benchside.processing.stage import NoResult
from benchside.processing.unmixing.library import load_library, reference_files
from benchside.processing.unmixing.similarity import Matcher
from benchside.processing.vectors import VectorFit, VectorSettings
from benchside.streams import TEXT, Array, BenchsideError, Block, Column, Constant, Layout, Segment
from benchside.streams.settings import ConfigPath

UNKNOWN = "unknown"
CLUSTER_LABEL = re.compile(r"label(_k\d+)?")


class MatchSettings(VectorSettings):
    references: ConfigPath = Field(description="A folder of spectra, each named for what it is.")
    min_score: float = Field(
        default=0.6, ge=0, le=1, description="Below this correlation, the answer is `unknown`."
    )
    clusters: int | None = Field(
        default=None, description="Which number of clusters to name. By default, the suggested one."
    )


class _Targets(NamedTuple):
    """The spectra of an input that has clusters or components."""

    kind: str
    spectra: Constant
    labels: str = ""  # The field that says which of them each row belongs to.


class Match(VectorFit[MatchSettings]):
    """Names clusters, components or single spectra after the references that they resemble."""

    @classmethod
    def prepare(cls, settings: MatchSettings) -> None:
        reference_files(settings.references)

    def open(self, layout: Layout) -> None:
        super().open(layout)
        self.targets = _targets(layout, self.settings.clusters)
        if self.targets:
            self.axis_name = self.targets.spectra.axes[-1]
            self.axis = layout.constants[self.axis_name]
        else:
            self.axis_name, self.axis = spectral_axis(layout, self.field)
        # Fluorescence says nothing of what a material is, so both sides lose theirs in any case.
        treatment, self.flattener = Treatment.of(layout), None
        if treatment.baseline == "none" and not treatment.derivative:
            treatment = treatment.model_copy(update={"baseline": "auto"})
            if not (self.targets and self.targets.kind == "loading"):
                self.flattener = Flattener(Treatment(), self.axis)
        self.library = load_library(self.settings.references, self.axis, treatment)
        self.matcher = Matcher(self.library.spectra, self.axis)
        self.scalars = [name for name in self.scalars if not CLUSTER_LABEL.fullmatch(name)]

    def result(self) -> Segment:
        if not self.usable_rows:
            raise NoResult("All points are masked." if self.rows else "")
        if self.targets:
            kind, spectra, labels = self.targets
            first = 0 if kind == "cluster" else 1
            names = [f"{kind} {first + i}" for i in range(len(spectra.value))]
            targets = self._flat(np.nan_to_num(spectra.value))
            kept = [*self.scalars, labels] if labels else self.scalars
            block = Block.concatenate([Block({n: b[n] for n in kept}) for b in self.replay()])
        else:
            kind, labels, names = "", "", ["mean spectrum" if self.rows > 1 else "spectrum"]
            total = sum(self.vectors(block).sum(axis=0, dtype=float) for block in self.replay())
            targets = self._flat(np.atleast_2d(total / self.usable_rows))
            block = self.map_rows(lambda rows: _best(self.matcher.scores(self._flat(rows))))
        scores = self.matcher.scores(targets)
        # Which way up a loading is means nothing.
        best = _best(np.abs(scores) if kind == "loading" else scores)
        if labels:
            of_row = block[labels]
            score = np.where(of_row < 0, np.nan, best["score"][of_row])
            block = block.replace(labels, best=best["best"][of_row], score=score)

        parts: dict[str, Column | Constant] = {}
        if "best" in block:
            block = block.replace("best", label=self._names(block["best"], block["score"]))
            parts["label"] = Column(TEXT, description="The best match; empty where masked")
            parts["score"] = Column("float32", description="Correlation with the best match")
        parts |= self.library.constants(self.axis_name) | {
            "target": Constant(np.array(names)),
            "target_spectra": Constant(targets, axes=("target", self.axis_name)),
            "scores": Constant(scores, axes=("target", "reference"), description="Correlation"),
            "match": Constant(self._names(**best), axes=("target",)),
        }
        return self.segment(block, parts, signed=kind == "loading", **self._notes())

    def _flat(self, spectra: Array) -> Array:
        return self.flattener.transform(spectra)[0] if self.flattener else spectra

    def _names(self, best: Array, score: Array) -> Array:
        names = np.array(self.library.names, object)[best]
        names[score < self.settings.min_score] = UNKNOWN
        names[np.isnan(score)] = ""
        return names

    def _notes(self) -> dict[str, str]:
        if not (reasons := self.library.left_out):
            return {}
        note = f"{len(reasons)} of the references could not be compared. {reasons[0]}"
        self.context.warn("references", note)
        return {"note": note}


def _targets(layout: Layout, clusters: int | None) -> _Targets | None:
    constants = layout.constants
    if "k" in constants:
        k = clusters or layout.attributes["suggested_k"]
        if k not in constants["k"].value:
            tried = ", ".join(map(str, constants["k"].value))
            raise BenchsideError(f"`clusters` is {k}, but the input has only {tried} clusters.")
        name, kind, labels = f"mean_k{k}", "cluster", f"label_k{k}"
    elif "spectra" in constants:
        name, kind, labels = "spectra", "component", ""
    elif "loadings" in constants:
        name, kind, labels = "loadings", "loading", ""
    else:
        return None
    if name not in constants or constants[name].axes[1:] != ("spectral_axis",):
        raise BenchsideError(f"The input's {kind}s are not spectra, so they cannot be matched.")
    return _Targets(kind, constants[name], labels)


def _best(scores: Array) -> dict[str, Array]:
    return {"best": scores.argmax(axis=1), "score": scores.max(axis=1)}
