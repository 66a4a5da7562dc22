from pathlib import Path
from typing import Any

import click

from benchside.cli.training.options import check_report_path, training_options
from benchside.processing.classification.recipe import ClassifierName
from benchside.streams.files import refuse_existing


@click.command()
@click.option(
    "-o",
    "--output",
    metavar="MODEL.h5",
    type=click.Path(dir_okay=False, path_type=Path),
    default="model.h5",
    help="Where to write the model. Its report goes beside it.",
)
@training_options
def command(
    source: Path,
    output: Path,
    features: str | None,
    blocks: int | None,
    backbone: str | None,
    config: Path | None,
    classifier: ClassifierName | None,
    pca: bool,
    label_column: str | None,
    patient_column: str | None,
    report: Path | None,
    **choices: Any,
) -> None:
    """Train a model on your own images or spectra, and say how far to trust it.

    LABELS is a CSV file with the columns file, label and patient, or a folder with a subfolder for
    each class. The method is first tested on patients held out in turn, and then trained on all.
    For spectra, a column sample stands for patient, and points, x or y choose points of a map.
    """
    from benchside.cli.terminal import print_line
    from benchside.cli.training.report import write_report
    from benchside.cli.training.sources import labels_from, new_dataset, recipe_for
    from benchside.cli.training.study import Study
    from benchside.cli.training.summary import print_summary
    from benchside.processing.classification.store import save_model

    refuse_existing(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    report = report or output.with_name(f"{output.stem}-report.html")
    check_report_path(report)
    labels = labels_from(source, label_column, patient_column)
    study = Study.plan(labels, **choices)
    dataset = new_dataset(labels, features, blocks, backbone, config)

    recipe = recipe_for(labels, classifier, pca)
    evaluation = study.cross_validate(dataset, recipe)
    save_model(study.train(dataset, recipe, evaluation), output)
    write_report(evaluation, report)
    print_summary(evaluation)
    print_line(f"Wrote the model to {output}, and the report with the ROC curve to {report}.")
