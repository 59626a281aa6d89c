"""`qed compare`."""

from collections.abc import Sequence
from math import ceil, floor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qednet._support.errors import require
from qednet._support.percent import percent
from qednet.cli.console import console, print_grid, print_json, printable, progress_bar
from qednet.cli.options import (
    TableCommand,
    data_argument,
    flags,
    flags_of,
    json_option,
    table_options,
    test_option,
)
from qednet.data import Paths, ReadOptions
from qednet.data.options import HOLDOUT
from qednet.learn.settings import Settings

if TYPE_CHECKING:
    from qednet.data import Dataset
    from qednet.flow.compare.trial import Result


@click.command("compare", cls=TableCommand)
@data_argument()
@click.option(
    "--only",
    multiple=True,
    metavar="MODELS",
    help="Train only these, with commas between: plain, refined, budget, quantized, slp, polynomial, radial, "
    "mlp, rbf, lvq, vote, weighted, multinomial, boosting.",
)
@click.option(
    "--learning-curve",
    "plot_path",
    type=click.Path(dir_okay=False, path_type=Path),
    is_flag=False,
    flag_value="learning-curve.png",
    metavar="[FILE]",
    help="Also plot error against training rows, beside the bounds, in FILE or learning-curve.png.",
)
@test_option
@flags(HOLDOUT)
@flags_of(
    Settings, "settings", "q_nodes", "bits", "input_bits", "luts", "effort", "ordered", "independent", "seed"
)
@click.option("--window", hidden=True)
@click.option("--output-type", hidden=True)
@table_options
@json_option
def command(
    data: Paths,
    only: tuple[str, ...],
    plot_path: Path | None,
    test_path: Paths | None,
    holdout: float,
    settings: Settings,
    window: str | None,
    output_type: str | None,
    read_options: ReadOptions,
    as_json: bool,
) -> None:
    """Train QED nets and the baselines on one split of DATA, and print their error, size and speed.

    -m shapes the plain and the refined net. --luts (256 unless given) and --effort are for the budgeted one.
    """
    from qednet._support.plots import check_plot_path, save_plot
    from qednet.data import read_labelled
    from qednet.flow.compare.curve import learning_curve, plot_curves
    from qednet.flow.compare.entrants import choose_entrants
    from qednet.flow.compare.trial import for_comparison, run_trial
    from qednet.flow.validation import hold_out

    require(
        not window, "qed compare is for rows of features, and takes no --window. For a stream, try qed sweep."
    )
    require(
        not output_type,
        "qed compare is for classes, and takes no --output-type. For a number, try qed sweep.",
    )
    entrants = choose_entrants(settings, [key.strip().lower() for text in only for key in text.split(",")])
    if plot_path:
        check_plot_path(plot_path, "--learning-curve")
    with progress_bar(log_steps=True) as progress:
        dataset = read_labelled(data, read_options, test_path, progress, settings.independent)
        dataset = hold_out(dataset, holdout, settings)
        split = for_comparison(dataset)
        results = [
            run_trial(e, split, progress, f"{i}/{len(entrants)} {e.name}") for i, e in enumerate(entrants, 1)
        ]
    if not as_json:
        _print_table(results, split)

    curves: dict[str, Any] = {}
    if plot_path:
        with progress_bar(log_steps=True) as progress:
            for entrant, result in zip(entrants, results, strict=True):
                if entrant.on_curve:
                    curves[entrant.name] = learning_curve(entrant, result, split, settings, progress)
    if as_json:
        print_json([result.as_dict() | {"learning_curve": curves.get(result.name)} for result in results])
    require(any(result.failure is None for result in results), "every model failed, for the reasons above")
    if plot_path:
        save_plot(plot_path, plot_curves(curves))
        click.echo(f"Wrote {printable(plot_path)}", err=True)


def _print_table(results: Sequence["Result"], split: "Dataset") -> None:
    console.print(f"{results[0].training_rows:,} training rows, {results[0].test_rows:,} test rows")
    print_grid(
        [("Model", "Error", "95% interval", "Bits", "LUTs", "Fit s", "ns a row"), *map(_cells, results)]
    )
    if split.test_doubt:
        console.print(f"\nThere are no intervals, as {printable(split.test_doubt)}.")
    elif split.test_groups is not None:
        console.print("\nErrors and intervals are for the mean over groups, if those are independent draws.")
    else:
        console.print("\nEach interval holds by itself, if rows are independent draws.")
    for result in results:
        if result.failure is not None:
            console.print(f"\n{result.name} failed: {printable(result.failure)}")


def _cells(result: "Result") -> tuple[str, ...]:
    if result.predict_seconds is None:
        return (result.name, "failed", *["-"] * 5)
    interval = result.error_interval  # rounded outward, so that it stays true
    return (
        result.name,
        percent(result.error, 2),
        f"{floor(1e4 * interval[0]) / 100:.2f}-{ceil(1e4 * interval[1]) / 100:.2f}%" if interval else "-",
        f"{result.parameter_bits:,}",
        "-" if result.luts is None else f"{result.luts:,}",
        f"{result.fit_seconds:.1f}",
        f"{result.predict_seconds / result.test_rows * 1e9:,.0f}",
    )
