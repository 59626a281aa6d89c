"""qed sweep"""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qednet._support.errors import require, warn
from qednet._support.figures import figure, figure_up
from qednet._support.options import MAIN, Between, Option, Values, Whole
from qednet._support.percent import percent, percent_up
from qednet.backends.hdl.names import legal_name
from qednet.cli.console import console, print_grid, print_json, printable, progress_bar
from qednet.cli.options import (
    Decorator,
    Flag,
    TableCommand,
    data_argument,
    flags,
    flags_of,
    folder_option,
    json_option,
    table_options,
    test_option,
)
from qednet.data import Paths, ReadOptions
from qednet.data.options import HOLDOUT, TESTING
from qednet.learn.settings import Settings

if TYPE_CHECKING:
    from qednet.bounds.certificate import Certificate
    from qednet.data import Dataset
    from qednet.data.recordings import Recordings
    from qednet.flow.sweep.pareto import AnyPoint

_WORKERS = "Workers"
_VALIDATION = Option(
    "validation",
    0.2,
    Between(0, 1),
    "Share of the training rows that ranks the designs.",
    (),
    "SHARE",
    TESTING,
)
_JOBS = Option(
    "jobs",
    None,
    Whole(1),
    "Designs to train at once.  [default: one a core]",
    ("-j", "--jobs"),
    "N",
    _WORKERS,
)
_SCHEDULER = Option(
    "scheduler", None, Values(), "Train on the Dask cluster with this scheduler.", (), "ADDRESS", _WORKERS
)


def _numbers(text: str) -> list[int]:
    try:
        return [int(word) for word in text.replace(",", " ").split()]
    except ValueError:
        raise ValueError(f"{text!r} is not a list of whole numbers such as 4,6,8") from None


def _list_option(*names: str, help: str, heading: str = "Training") -> Decorator:
    def join(context: click.Context, option: click.Parameter, lists: tuple[list[int], ...]) -> list[int]:
        return [number for numbers in lists for number in numbers]

    return click.option(
        *names,
        type=_numbers,
        multiple=True,
        callback=join,
        metavar="N,N,...",
        help=help,
        cls=Flag,
        heading=heading,
    )


@click.command("sweep", cls=TableCommand)
@data_argument()
@folder_option("build/NAME-sweep")
@_list_option(
    "--luts",
    "budgets",
    help="Budgets.  [default: 64,128,256,512,1024, if there is no -m or -k]",
    heading=MAIN,
)
@_list_option("-m", "--q-nodes", help="Sizes of the Q-layer, in place of budgets.")
@_list_option("-k", "--bits", help="Bits a weight; under --luts, the most.  [default: 4]")
@test_option
@flags(HOLDOUT, _VALIDATION, _JOBS, _SCHEDULER)
@flags_of(
    Settings,
    "settings",
    "input_bits",
    "refine",
    "input_type",
    "output_type",
    "anomaly",
    "window",
    "hop",
    "events",
    "trigger",
    "target",
    "max_inputs",
    "effort",
    "class_weight",
    "max_fpr",
    "positive",
    "background",
    "ordered",
    "independent",
    "seed",
)
@table_options
@json_option
def command(
    data: Paths,
    folder: Path | None,
    budgets: list[int],
    q_nodes: list[int],
    bits: list[int],
    validation: float,
    test_path: Paths | None,
    holdout: float,
    jobs: int | None,
    scheduler: str | None,
    settings: Settings,
    read_options: ReadOptions,
    as_json: bool,
) -> None:
    """Train many designs on DATA, and show accuracy or RMSE against area.

    Each model is saved as it finishes. After an interruption, the same command trains only the rest.
    """
    from qednet.bounds.certificate import model_certificate
    from qednet.data import read_labelled
    from qednet.data.recordings import read_recordings
    from qednet.flow.streams import hold_out_recordings
    from qednet.flow.sweep.run import design_grid, run_sweep
    from qednet.flow.validation import hold_out

    require(not (jobs and scheduler), "--jobs is for local processes; with --scheduler the cluster decides.")
    require(
        settings.chosen().budget_option == "luts",
        "a sweep counts LUTs. For threshold gates, use qed build --gates N.",
    )
    folder = folder or Path("build", f"{legal_name(data.stem)}-sweep")
    designs = design_grid(settings, budgets, q_nodes, bits)
    with progress_bar(log_steps=True) as progress:
        dataset: Dataset | Recordings
        how = test_path, progress, settings.independent, settings.numeric, settings.normal
        if window := settings.window:
            dataset = read_recordings(data, read_options, window, *how, settings.event_background)
            dataset = hold_out_recordings(dataset, holdout, settings)
        else:
            dataset = read_labelled(data, read_options, *how)
            dataset = hold_out(dataset, holdout, settings)
        points, failures = run_sweep(dataset, designs, folder, validation, jobs, scheduler, progress)
    for name, cause in failures.items():
        warn(f"{name} was not trained: {cause}")
    best = folder / f"{[point for point in points if point.on_front][-1].name}.json"
    # The designs share their test rows, so one certificate tells what all the bounds assume.
    tested = model_certificate(best) if settings.anomaly or points[0].figures[1] is not None else None
    withheld = (None if settings.anomaly else dataset.test_doubt) or (tested.withheld if tested else None)
    certificate = None if withheld else tested
    if as_json:
        rows = [point._asdict() | {"model": str(folder / f"{point.name}.json")} for point in points]
        about = {"withheld": withheld, "assumes": certificate and certificate.assumes}
        print_json({"folder": str(folder), "designs": rows, "failed": failures} | about)
    else:
        _print(points, best, dataset, certificate, withheld)


def _print(
    points: "list[AnyPoint]",
    best: Path,
    dataset: "Dataset | Recordings",
    certificate: "Certificate | None",
    withheld: str | None,
) -> None:
    from qednet.data.recordings import Recordings
    from qednet.flow.sweep.pareto import FIGURES, AnomalyPoint, NumberPoint
    from qednet.flow.sweep.run import PLOT_FILE, TABLE_FILE

    of_anomalies = isinstance(points[0], AnomalyPoint)
    limit = "Error within" if dataset.numeric else "Alarms at most" if of_anomalies else "Error at most"
    grid = [["Design", "LUTs", "Validation", "Pareto", "Test", limit]]
    for point in points:
        if isinstance(point, NumberPoint):
            bound = "-" if point.share is None else f"{figure_up(point.error_within)} on {point.share:.0%}"
            validation, test = map(figure, point.figures)
        elif isinstance(point, AnomalyPoint):
            bound = percent(point.fpr_bound)
            validation, test = ("-" if auc is None else f"{auc:.4f}" for auc in point.figures)
        else:
            bound = "-" if point.error_bound is None else percent_up(point.error_bound)
            validation, test = map(percent, point.figures)
        grid.append([point.name, f"{point.luts:,}", validation, "yes" * point.on_front, test, bound])
    print_grid(grid)
    if isinstance(dataset, Recordings):
        rows, units = "recordings", "groups" if dataset.grouped else "recordings"
        needed = 1 if dataset.numeric else len(dataset.classes)
        is_whole = not (dataset.test and dataset.test.is_cut) and len(set(dataset.units)) > needed
    else:
        rows, units, is_whole = "rows", "groups", dataset.groups is not None
    against = ", against made-up anomalies," * of_anomalies
    console.print(f"\n{FIGURES[type(points[0])]} on the validation {rows}{against} decides the Pareto front.")
    if is_whole and not of_anomalies:
        console.print(f"Whole {units} were set aside, and each figure is a mean over {units}.")
    if dataset.weights is not None:
        console.print("The figures are weighted.")
    if withheld:
        console.print(f"There are no bounds, as {printable(withheld)}.")
    elif certificate and of_anomalies:
        console.print(f"Each bound holds by itself with 95% confidence, if {certificate.condition}.")
    elif certificate:
        console.print(
            f"The bounds are on {'a share of' if dataset.numeric else 'the'} {certificate.subject}. "
            f"They come from the test {rows}, and hold all "
            f"together with 95% confidence if {certificate.condition}."
        )
    console.print(f"Wrote {printable(best.parent)}: {TABLE_FILE}, {PLOT_FILE} and a model for each design.")
    console.print(f"Next: qed export {printable(shlex.quote(str(best)))}")
