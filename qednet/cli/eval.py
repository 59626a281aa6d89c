"""qed eval"""

from typing import TYPE_CHECKING, Any

import click

from qednet._support.errors import counted, warn
from qednet._support.percent import percent
from qednet.cli.applying import DELTA, UNSEEN, model_and_data
from qednet.cli.console import console, print_grid, print_json, printable, progress_bar
from qednet.cli.options import TableCommand, flags, flags_of, json_option
from qednet.data import Paths, ReadOptions
from qednet.flow.mismatch import ChipOptions
from qednet.learn.settings import Settings

if TYPE_CHECKING:
    from qednet.flow.evaluate import Evaluation


@click.command("eval", cls=TableCommand)
@model_and_data
@flags(UNSEEN, DELTA)
@flags_of(Settings, "settings", "positive", "background", "ordered", "independent")
@flags_of(ChipOptions, "drawn")
@json_option
def command(
    model_path: str,
    data: Paths,
    read_options: ReadOptions,
    part: Any,
    unseen: bool,
    delta: float,
    settings: Settings,
    drawn: ChipOptions,
    as_json: bool,
) -> None:
    """Measure MODEL on the labelled rows or recordings of DATA, however many there are.

    MODEL is a model.json or a build folder.
    """
    from qednet.flow.evaluate import evaluate_file
    from qednet.model.storage import read_model

    model = read_model(model_path)
    with progress_bar() as progress:
        evaluation = evaluate_file(model, data, read_options, unseen, delta, part, progress, settings, drawn)
    if as_json:
        print_json(evaluation.as_dict())
        if evaluation.contradiction:
            warn(_contradiction(evaluation))
    else:
        _print(evaluation, unseen)


def _print(evaluation: "Evaluation", unseen: bool) -> None:
    from qednet.cli import results

    measured = evaluation.measured
    for heading, text in results.event_lines(measured):
        console.print(f"{heading:9}{text}")
    if measured.residuals:
        for heading, text in [("Error", results.error_text(measured)), *results.sampling_lines(measured)]:
            console.print(f"{heading:9}{text}")
    elif measured.of_anomalies:
        for heading, text in results.alarm_lines(measured) + (
            evaluation.spread.lines() if evaluation.spread else []
        ):
            console.print(f"{heading:9}{text}")
        print_grid(results.threshold_grid(measured.detector))
    elif measured.samples and evaluation.classes:
        _print_classes(evaluation)
    given = "rows" if measured.noun == "row" else "recordings"
    if evaluation.certificate:
        source = f"from these {given}" if evaluation.certified_here else "from the build"
        console.print(f"\nCertificate {source}: {printable(evaluation.certificate.sentence())}.")
    if evaluation.contradiction:
        console.print(f"But {_contradiction(evaluation)}")
    if not unseen:
        console.print(
            f"If these {given} played no part in making or choosing the model, --unseen certifies on them."
        )


def _print_classes(evaluation: "Evaluation") -> None:
    from qednet.cli import results

    measured, labels = evaluation.measured, [printable(label) for label in evaluation.classes]
    errors, rows = counted(measured.errors, "error"), counted(measured.samples, measured.noun)
    if not measured.events:
        console.print(f"Accuracy {percent(1 - measured.error, 2)}: {errors} in {rows}.")
    if measured.unknown:
        console.print(
            f"The errors include {counted(measured.unknown, measured.noun)} of classes new to the model."
        )
    chips = evaluation.spread.lines() if evaluation.spread else []
    for heading, text in results.sampling_lines(measured) + results.detector_lines(measured) + chips:
        console.print(f"{heading:9}{text}")

    rates = [["Class", f"{measured.noun.title()}s", "Recall", "Precision"]]
    for label, size, *shares in zip(
        labels, measured.class_sizes, measured.recalls, measured.precisions, strict=True
    ):
        rates.append([label, f"{size:,}", *map(percent, shares)])
    matrix = [
        [label, *(f"{n:,}" for n in counts)] for label, counts in zip(labels, measured.confusion, strict=True)
    ]
    print_grid([line + more for line, more in zip(rates, results.class_columns(measured), strict=True)])
    print_grid([["True \\ predicted", *labels], *matrix])
    print_grid(results.threshold_grid(measured.detector))


def _contradiction(evaluation: "Evaluation") -> str:
    if evaluation.measured.noun != "row":
        return (
            f"these recordings contradict the build's certificate: {evaluation.contradiction}. They come "
            "from another source, or the build's came in groups, such as by person; then build with --group."
        )
    return (
        f"these rows contradict the build's certificate: {evaluation.contradiction}. They come from another "
        "source, or the build's rows were not independent; if those came in groups or in time order, build "
        "with --group or --ordered."
    )
