from pathlib import Path
from typing import Any

import click

from benchside.cli.options import FILE
from benchside.cli.training.options import Request, check_report_path, training_options
from benchside.streams.files import refuse_existing


@click.command()
@click.option(
    "-o",
    "--output",
    metavar="MODEL.h5",
    type=FILE,
    default="model.h5",
    help="Where to write the model. Its report goes beside it.",
)
@training_options
def command(output: Path, **options: Any) -> None:
    """Train a model on your own images or spectra, and say how far to trust it.

    LABELS is a CSV file with the columns file, label and patient, or a folder with a subfolder for
    each class. The method is first tested on patients held out in turn, and then trained on all.
    For spectra, a column sample stands for patient, and points, x or y choose points of a map.
    """
    from benchside.cli.terminal import print_line
    from benchside.cli.training.report import write_evaluation
    from benchside.cli.training.sources import labels_from, new_dataset, recipe_for, study_of
    from benchside.cli.training.summary import print_summary
    from benchside.processing.classification.store import save_model

    request = Request(**options)
    refuse_existing(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    report = request.report or output.with_name(f"{output.stem}-report.html")
    check_report_path(report)
    labels = labels_from(request)
    study = study_of(labels, request)
    dataset, recipe = new_dataset(labels, request), recipe_for(labels, request)
    evaluation = study.cross_validate(dataset, recipe)
    save_model(study.train(dataset, recipe, evaluation), output)
    write_evaluation(evaluation, report)
    print_summary(evaluation)
    print_line(f"Wrote the model to {output}, and the report with the ROC curve to {report}.")
