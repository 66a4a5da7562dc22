"""What `train` and `evaluate` do with a table of labels."""

import dataclasses
import importlib.metadata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from benchside.cli.terminal import progress_bar
from benchside.cli.training.dataset import Dataset
from benchside.cli.training.evaluation import MEASURES, Evaluation
from benchside.cli.training.labels import Labels, plain
from benchside.processing.classification import training
from benchside.processing.classification.examples import Examples
from benchside.processing.classification.model import Model
from benchside.processing.classification.recipe import Recipe
from benchside.streams import BenchsideError
from benchside.streams.errors import suggest

POSITIVE_WORDS = (
    *("malignant", "cancer", "carcinoma", "adenocarcinoma", "tumour", "tumor"),
    *("abnormal", "diseased", "positive", "yes", "true"),
)
NEGATIVE_WORDS = ("benign", "normal", "healthy", "control", "negative")


@dataclass(frozen=True)
class Study:
    """The user's choices. Making one checks them, before any slow work."""

    classes: tuple[str, ...]
    positive: int | None
    columns: tuple[str, ...]
    folds: int
    seed: int

    @staticmethod
    def plan(
        labels: Labels,
        model: Model | None = None,
        *,
        positive: str | None = None,
        by: Sequence[str] = (),
        folds: int = 10,
        seed: int = 0,
    ) -> "Study":
        classes = model.classes if model else classes_of(labels)
        headings = list(labels.entries[0].others)
        columns = tuple(headings[_position(name, headings, "other column")] for name in by)
        if model and not positive:
            positive = model.metadata.get("positive")
        chosen = _position(positive, classes, "label") if positive else likely_positive(classes)
        return Study(classes, chosen, columns, folds, seed)

    def cross_validate(
        self, dataset: Dataset, recipe: Recipe, *, calibrated: bool = True
    ) -> Evaluation:
        examples = dataset.examples(self.classes)
        folds = examples.folds(self.folds, self.seed)
        name = f"features: {dataset.features_name}; classifier: {recipe}"
        with progress_bar() as bar:
            task = bar.add_task(f"Testing ({name})", total=len(folds))

            def fit(seen: Examples) -> Model:
                model = training.train(seen, recipe, calibrated=calibrated)
                bar.advance(task)
                return model

            predictions = training.cross_validate(examples, folds, fit)
        words = dataset.labels.words
        unit = words.group if dataset.labels.patients_from else words.item
        method = f"{len(folds)}-fold cross-validation by {unit} ({name})."
        return Evaluation(dataset, examples, *predictions, self.positive, method, self.columns)

    def score(self, dataset: Dataset, model: Model, name: str) -> Evaluation:
        """Tests a saved model on the patients who had nothing in its training set."""
        _, items, group = dataset.labels.words
        trained_on = set(model.metadata.get("trained_on", ()))
        known = {item.patient for item in dataset.items if item.digest in trained_on}
        new = [item for item in dataset.items if item.patient not in known]
        if known and not new:
            note = (
                f"These {items}, or others of the same {group}s, trained {name}. Scoring it on "
                "them would flatter it, so its method was cross-validated on them instead."
            )
            recipe = Recipe(**model.metadata["recipe"])
            return self.cross_validate(dataset.keep(dataset.items, note), recipe)
        if known:
            note = (
                f"Left out {len(dataset.items) - len(new)} {items}: their {group}s trained {name}."
            )
            dataset = dataset.keep(new, note)
        examples = dataset.examples(self.classes)
        predictions = training.predict(model, examples.items)
        method = f"The model {name}, on {items} that it was not trained on."
        return Evaluation(dataset, examples, *predictions, self.positive, method, self.columns)

    def train(self, dataset: Dataset, recipe: Recipe, test: Evaluation | None = None) -> Model:
        """A model of all the items. It names no file and no patient, so it can be passed on."""
        model = training.train(dataset.examples(self.classes), recipe)
        metadata = {
            "features": dataset.features,
            "recipe": dataclasses.asdict(recipe),
            "positive": None if self.positive is None else self.classes[self.positive],
            "trained_on": [item.digest for item in dataset.items],
            "created": datetime.now(UTC).isoformat(timespec="seconds"),
            "benchside": importlib.metadata.version("benchside"),
        }
        if test:
            figures = test.as_json()
            metadata["test"] = {key: figures[key] for key in (*MEASURES, "intervals", "method")}
        return dataclasses.replace(model, metadata=metadata)


def classes_of(labels: Labels) -> tuple[str, ...]:
    classes = tuple(sorted({entry.label for entry in labels.entries}, key=plain))
    if len(classes) < 2:
        raise BenchsideError(
            f'{labels.source.name} has only one class, "{classes[0]}". '
            "A classifier needs examples of at least two."
        )
    return classes


def likely_positive(classes: Sequence[str]) -> int | None:
    """The class that sensitivity is about. Of three or more, none is singled out."""
    if len(classes) > 2:
        return None
    first, second = (
        (name in POSITIVE_WORDS) - (name in NEGATIVE_WORDS) for name in map(plain, classes)
    )
    return 0 if first > second else 1


def _position(name: str, choices: Sequence[str], what: str) -> int:
    for position, choice in enumerate(choices):
        if plain(choice) == plain(name):
            return position
    raise BenchsideError(f'There is no {what} "{name}". {suggest(name, choices)}')
