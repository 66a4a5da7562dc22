"""The stage `classify`."""

import dataclasses
import json
from collections import Counter

import numpy as np
from pydantic import Field

from benchside.processing.classification.model import Prediction, takes_spectra
from benchside.processing.classification.spectrum_features import SpectrumFeatures
from benchside.processing.classification.store import load_model
from benchside.processing.classification.wording import describe_label
from benchside.processing.stage import NoResult, StageSettings, Transform
from benchside.processing.store import model_attributes
from benchside.processing.vectors import axes_of, results_layout
from benchside.streams import TEXT, BenchsideError, Block, Column, Constant, Layout
from benchside.streams.settings import ConfigPath

FIELDS = {
    "label": Column(TEXT, description="The most probable class; empty if there were no features"),
    "probability": Column("float32", description="That the label is right"),
    "unfamiliar": Column("bool", description="Unlike the training set: do not trust the label"),
    "novelty": Column(
        "float32", description="Distance from the training set; over 1 is unfamiliar"
    ),
    "reason": Column(TEXT, description="Why there is no label, or why not to trust it"),
}


class ClassifySettings(StageSettings):
    model: ConfigPath | None = Field(None, description="A file that `benchside train` wrote.")


class Classify(Transform[ClassifySettings]):
    """Labels each row. Its signal is a spectrum, a vector, or a grid of them for a map."""

    stateless = True

    @classmethod
    def prepare(cls, settings: ClassifySettings) -> None:
        if settings.model and settings.model.exists():
            model = load_model(settings.model)
            model.predict_proba(model.scaling.mean[None])

    def open(self, layout: Layout) -> Layout:
        path = self.settings.model
        if path is None or not path.exists():
            where = f" at {path}" if path else ""
            raise NoResult(
                f"There is no model{where} yet, so nothing is labelled. "
                "Make one with `benchside train`; it is used from the next run on."
            )
        self.model = load_model(path)
        self.spectra: SpectrumFeatures | None = None
        self.tally, self.unfamiliar = Counter[str](), 0
        if takes_spectra(self.model.metadata):
            layout = self._open_spectra(layout, path.name)
        self._check_features(layout, path.name)
        self.signal = layout.signal
        column = layout.column(self.signal)
        self.grid, grid_axes = column.shape[:-1], axes_of(column)[:-1]

        n_classes = len(self.model.classes)
        fields = {**FIELDS, "probabilities": Column("float32", (n_classes,), axes=("classes",))}
        if self.grid:
            map_shape = (*self.grid, n_classes)
            fields["probability_map"] = Column("float32", map_shape, axes=(*grid_axes, "classes"))
            fields["unfamiliar_map"] = Column("bool", self.grid, axes=grid_axes)
        classes = Constant(np.array(self.model.classes))
        layout = layout.replace(self.signal, classes=classes, **fields)
        layout = layout.with_attributes(**model_attributes(path))
        return dataclasses.replace(layout, signal="probabilities")

    def process(self, block: Block) -> Block:
        if self.spectra:
            scalars = {name: values for name, values in block.items() if values.ndim == 1}
            block = Block(scalars, **self.spectra.transform(block))
        prediction = self.model.assess(
            block[self.signal].reshape(block.rows, -1, self.model.n_features)
        )
        probability = prediction.probabilities.max(axis=1)
        names = np.array(self.model.classes, object)[prediction.probabilities.argmax(axis=1)]
        fields = {
            "label": np.where(np.isnan(probability), "", names),
            "probability": probability,
            "unfamiliar": prediction.unfamiliar,
            "novelty": prediction.novelty,
            "reason": _reasons(block, prediction),
            "probabilities": prediction.probabilities,
        }
        if self.grid:
            shape = (block.rows, *self.grid)
            fields["probability_map"] = prediction.tile_probabilities.reshape(*shape, -1)
            fields["unfamiliar_map"] = ~(prediction.tile_novelty <= 1).reshape(shape)
        result = block.replace(self.signal, **fields)
        self._tell(result)
        return result

    def _open_spectra(self, layout: Layout, model_name: str) -> Layout:
        """Returns the layout of their features."""
        self.spectra = SpectrumFeatures(self.model.metadata["features"], layout, model_name)
        self.stateless = False  # type: ignore[misc]  # Spikes are judged by the rows before.
        if doubt := self.spectra.preparer.doubt:
            self.context.warn("axis", doubt)
        return results_layout(layout, {"features": Column("float64", (self.model.n_features,))})

    def _check_features(self, layout: Layout, model_name: str) -> None:
        wanted = self.model.metadata.get("features")
        given = json.loads(json.dumps(layout.attributes.get("feature_settings")))
        if wanted and given and wanted != given:
            key = next(key for key in (*wanted, *given) if wanted.get(key) != given.get(key))
            raise BenchsideError(
                f"{model_name} was trained on other features: its {key} is "
                f"{json.dumps(wanted.get(key))}, and the input's is {json.dumps(given.get(key))}. "
                f'Give the stage "{self.context.upstream[0]}" the same `model`.'
            )
        shape = layout.column(layout.signal).shape
        if shape[-1:] != (self.model.n_features,):
            raise BenchsideError(
                f"{model_name} was trained on vectors of {self.model.n_features} features, but "
                f'"{layout.signal}" has rows of shape {shape}. Is the stage\'s input right?'
            )

    def _tell(self, result: Block) -> None:
        """A line for each file or, since other rows come by the thousand, a tally."""
        if "file" not in result or self.spectra:
            self.tally.update(label or "no label" for label in result["label"])
            self.unfamiliar += int(result["unfamiliar"].sum())
            tally = ", ".join(f"{count} {label}" for label, count in self.tally.most_common())
            self.context.report(f"{tally}; {self.unfamiliar} unfamiliar")
            return
        told = (result[name] for name in ("file", "label", "probability", "reason"))
        for message in map(describe_label, *told):
            self.context.report(message)


def _reasons(block: Block, prediction: Prediction) -> list[str]:
    reasons = [""] * block.rows
    for row in np.flatnonzero(prediction.unfamiliar):
        if np.isnan(prediction.novelty[row]):
            given = block["reason"][row] if "reason" in block else ""
            reasons[row] = given or "Some of its values are missing."
        else:
            reasons[row] = "It is unlike the training set, so do not trust the label."
    return reasons
