"""Whether labels are of images or of spectra, and the dataset for either."""

from pathlib import Path

from benchside.cli.training import images, spectra
from benchside.cli.training.dataset import Dataset
from benchside.cli.training.labels import Labels, read_labels
from benchside.drivers.hr800.export import is_export
from benchside.processing.classification.model import Model
from benchside.processing.classification.recipe import ClassifierName, Recipe
from benchside.streams import BenchsideError


def labels_from(source: Path, label_column: str | None, patient_column: str | None) -> Labels:
    if source.suffix.lower() == ".csv" and is_export(source):
        return spectra.labels_within(source, label_column, patient_column)
    # Pictures are often saved beside spectra, and notes beside pictures.
    exports = (path for path in sorted(source.glob("*/**/*")) if is_export(path))
    accepts = is_export if any(map(_reads_as_spectra, exports)) else images.is_image
    labels = read_labels(source, accepts, label_column, patient_column)
    are_spectra = sum(is_export(path) for path in {entry.path for entry in labels.entries})
    return spectra.by_sample(labels) if are_spectra else labels


def new_dataset(
    labels: Labels,
    features: str | None,
    blocks: int | None,
    backbone: str | None,
    config: Path | None,
) -> Dataset:
    if labels.words != spectra.SPECTRA:
        if config:
            raise BenchsideError("--config chooses how spectra are cleaned, and these are images.")
        return images.read_images(labels, images.feature_settings(features, blocks, backbone))
    if features or blocks or backbone:
        raise BenchsideError("--features, --blocks and --backbone are for images, not spectra.")
    return spectra.read_spectra(labels, spectra.features_for(labels, spectra.cleaning_of(config)))


def recipe_for(labels: Labels, classifier: ClassifierName | None, pca: bool) -> Recipe:
    """LDA puts a border midway between materials even where no mixed point was labelled."""
    usual = "lda" if labels.words == spectra.SPECTRA else Recipe.classifier
    return Recipe(classifier or usual, pca)


def dataset_for(labels: Labels, model: Model, name: str) -> Dataset:
    features = model.metadata.get("features") or {}
    if ("spectra" in features) != (labels.words == spectra.SPECTRA):
        raise BenchsideError(f"{name} was not trained on {labels.words.items}.")
    if "spectra" in features:
        return spectra.read_spectra(labels, features)
    return images.read_images(labels, images.settings_of(model, name))


def _reads_as_spectra(path: Path) -> bool:
    try:
        return is_export(path) and spectra.read_file(path, path.name).rows > 0
    except (OSError, BenchsideError):
        return False
