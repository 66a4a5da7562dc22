"""Whether labels are of images or of spectra, and the dataset for either."""

from pathlib import Path

from benchside.cli.training import images, spectra
from benchside.cli.training.dataset import Dataset
from benchside.cli.training.labels import Labels, read_labels
from benchside.cli.training.options import Request
from benchside.cli.training.study import Study
from benchside.drivers.hr800.export import is_export
from benchside.processing.classification.model import Model, takes_spectra
from benchside.processing.classification.recipe import Recipe
from benchside.streams import BenchsideError


def labels_from(request: Request) -> Labels:
    source, columns = request.source, (request.label_column, request.patient_column)
    if source.suffix.lower() == ".csv" and is_export(source):
        return spectra.labels_within(source, *columns)
    # Pictures are often saved beside spectra, and notes beside pictures.
    exports = (path for path in sorted(source.glob("*/**/*")) if is_export(path))
    accepts = is_export if any(map(_reads_as_spectra, exports)) else images.is_image
    labels = read_labels(source, accepts, *columns)
    are_spectra = sum(is_export(path) for path in {entry.path for entry in labels.entries})
    return spectra.by_sample(labels) if are_spectra else labels


def study_of(labels: Labels, request: Request, model: Model | None = None) -> Study:
    return Study.plan(
        labels,
        model,
        positive=request.positive,
        by=request.by,
        folds=request.folds,
        seed=request.seed,
    )


def new_dataset(labels: Labels, request: Request) -> Dataset:
    for_images = request.features, request.blocks, request.backbone
    if labels.words != spectra.SPECTRA:
        if request.config:
            raise BenchsideError("--config chooses how spectra are cleaned, and these are images.")
        return images.read_images(labels, images.feature_settings(*for_images))
    if any(for_images):
        raise BenchsideError("--features, --blocks and --backbone are for images, not spectra.")
    features = spectra.features_for(labels, spectra.cleaning_of(request.config))
    return spectra.read_spectra(labels, features)


def recipe_for(labels: Labels, request: Request) -> Recipe:
    """LDA puts a border midway between materials even where no mixed point was labelled."""
    usual = "lda" if labels.words == spectra.SPECTRA else Recipe.classifier
    return Recipe(request.classifier or usual, request.pca)


def dataset_for(labels: Labels, model: Model, name: str) -> Dataset:
    if takes_spectra(model.metadata) != (labels.words == spectra.SPECTRA):
        raise BenchsideError(f"{name} was not trained on {labels.words.items}.")
    if takes_spectra(model.metadata):
        return spectra.read_spectra(labels, model.metadata["features"])
    return images.read_images(labels, images.settings_of(model, name))


def _reads_as_spectra(path: Path) -> bool:
    try:
        return is_export(path) and spectra.read_file(path, path.name).rows > 0
    except (OSError, BenchsideError):
        return False
