import json
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from benchside.cli.training.options import (
    METHOD_OPTIONS,
    Request,
    check_report_path,
    training_options,
)


@click.command()
@click.option(
    "--model",
    "model_path",
    metavar="MODEL.h5",
    type=click.Path(path_type=Path),
    help="Score this saved model on new images or spectra.",
)
@click.option(
    "--compare",
    is_flag=True,
    help="Print the table of features against classifiers of Rathore et al. (2013). Takes minutes.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with measures as fractions.")
@training_options
def command(model_path: Path | None, compare: bool, as_json: bool, **options: Any) -> None:
    """Test a method on patients held out in turn, or a saved model on new images or spectra.

    LABELS is a CSV file with the columns file, label and patient, or a folder with a subfolder for
    each class.
    """
    from benchside.cli.training import comparison, sources, summary
    from benchside.cli.training.labels import IMAGES
    from benchside.processing.classification.store import load_model

    request = Request(**options)
    report = request.report
    if model_path:
        _refuse_beside("--model", "compare", *METHOD_OPTIONS)
    if compare:
        _refuse_beside("--compare", "features", "backbone", "classifier", "pca", "report")
    elif report is None and not as_json:
        report = Path(f"{request.source.resolve().stem}-evaluation.html")
    if report:
        check_report_path(report)
    labels = sources.labels_from(request)
    model = load_model(model_path) if model_path else None
    study = sources.study_of(labels, request, model)

    if compare:
        if labels.words != IMAGES:
            raise click.UsageError("--compare is for images, not spectra.")
        comparison.print_comparison(labels, study, request.blocks, as_json=as_json)
        return
    if model and model_path:
        dataset = sources.dataset_for(labels, model, model_path.name)
        evaluation = study.score(dataset, model, model_path.name)
    else:
        dataset = sources.new_dataset(labels, request)
        evaluation = study.cross_validate(dataset, sources.recipe_for(labels, request))

    if report:
        from benchside.cli.training.report import write_evaluation

        write_evaluation(evaluation, report)
    if as_json:
        click.echo(json.dumps(evaluation.as_json(), indent=2))
    else:
        summary.print_summary(evaluation)
    if report:
        click.echo(f"Wrote the report with the ROC curve to {report}.", err=as_json)


def _refuse_beside(option: str, *others: str) -> None:
    context = click.get_current_context()
    for other in others:
        if context.get_parameter_source(other) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"{option} settles the method, so --{other} cannot go with it.")
