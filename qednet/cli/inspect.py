"""`qed inspect`: the facts of report.html, in the terminal."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qednet._support.percent import percent
from qednet.cli.console import console, print_grid, print_json, printable
from qednet.cli.options import json_option

if TYPE_CHECKING:
    from qednet.flow.report.facts import Facts
    from qednet.flow.report.measured import Measured

_MOST_LINES = 30
_MOST_MATRIX_CLASSES = 12


@click.command("inspect")
@click.argument("model_path", metavar="MODEL", type=Path)
@click.option("--all", "in_full", is_flag=True, help="List every class, threshold and feature.")
@json_option
def command(model_path: Path, in_full: bool, as_json: bool) -> None:
    """Describe MODEL: its error and certificate, its area, its features, its cells and its ports.

    MODEL is a model.json or a build folder. Of a folder, the ports are those of the Verilog in it.
    """
    from qednet.backends.hdl.folder import read_ports
    from qednet.flow.report.facts import Facts
    from qednet.flow.report.ports import core_ports
    from qednet.model.storage import read_model

    facts = Facts(read_model(model_path))
    manifest = read_ports(model_path).manifest() if (model_path / "manifest.json").is_file() else {}
    ports = core_ports(facts, manifest)
    if as_json:
        print_json(facts.as_dict() | {"ports": [port._asdict() for port in ports]})
        return
    most = None if in_full else _MOST_LINES
    _print_summary(facts)
    if facts.measured and facts.classes:
        _print_classes(facts, facts.measured, most)
    _print_sizes(facts)
    _print_features(facts, most)
    console.print("\nPorts of the core")
    for port in ports:
        console.print(f"  {port.name:8}{port.direction:4}{port.bits:>6,}  {port.meaning}")


def _print_summary(facts: "Facts") -> None:
    from qednet.cli import results

    lines = [("Model", facts.shape + (f"; {facts.clusters}" if facts.clusters else ""))]
    lines += [(heading, printable(text)) for heading, text in facts.stream.lines()] if facts.stream else []
    lines += [("Size", facts.size)]
    lines += results.event_lines(facts.measured) if facts.measured else []
    order = -1 if facts.output_type else 1  # a number's further figures are of the line above them
    if (measured := facts.measured) and facts.anomaly:
        lines += results.alarm_lines(measured)
    elif measured:
        lines += [
            ("Error", results.error_text(rows)) for rows in (facts.holdout, facts.training)[::order] if rows
        ]
        lines += results.sampling_lines(measured) + results.estimate_lines(facts.cross_validation, measured)
        lines += results.detector_lines(measured) + results.teacher_lines(facts)
    lines += results.curve_lines(facts)
    for heading, text in lines:
        console.print(f"{heading:13}{text}")
    if facts.certificate:
        console.print(f"{'Certificate':13}{printable(facts.certificate.sentence())}")
    if facts.certificate and not facts.certificate.withheld:
        console.print(f"{'':13}a guarantee if {facts.certificate.assumes}")


def _print_classes(facts: "Facts", measured: "Measured", most: int | None) -> None:
    from qednet.cli.results import class_columns, threshold_grid

    head, *more = class_columns(measured)
    labels, confusion = [printable(label) for label in facts.classes], measured.confusion
    shown = measured.weakest_first() if most and len(labels) > most else range(len(labels))
    rates = [
        [labels[i], i, measured.class_sizes[i], percent(measured.recalls[i]), percent(measured.precisions[i])]
        + more[i]
        for i in shown
    ]
    _print_table(
        ["Class", "y", f"{facts.noun.title()}s, {measured.rows_name}", "Recall", "Precision", *head],
        rates,
        most,
    )
    if most is None or len(labels) <= _MOST_MATRIX_CLASSES:
        matrix = [[label, *row] for label, row in zip(labels, confusion, strict=True)]
        _print_table(["True \\ predicted", *labels], matrix)
    else:
        mistakes = [[labels[i], labels[j], rows] for i, j, rows in measured.commonest_mistakes(10)]
        _print_table(["Commonest mistakes", "Taken for", f"{facts.noun.title()}s"], mistakes)
    print_grid(threshold_grid(measured.detector, in_full=most is None))


def _print_sizes(facts: "Facts") -> None:

    _print_table(
        ["Layer", facts.cell_kind[0].upper() + facts.cell_kind[1:]],
        [*facts.area.by_layer.items(), ["Total", facts.area.total]],
    )
    bands = [[band.rows_a_cell, band.cells, percent(band.row_share)] for band in facts.occupancy or []]
    _print_table([f"Training {facts.noun}s in the cell", "Cells", f"Share of {facts.noun}s"], bands)


def _print_features(facts: "Facts", most: int | None) -> None:
    features = [
        [printable(f.name), f.units, f.port_bits, f.shift, f.offset, f"{f.low:.10g} to {f.high:.10g}"]
        for f in sorted(facts.features, key=lambda feature: -feature.units)
    ]
    _print_table(
        [
            "Feature",
            "Q nodes" + " and sum" * bool(facts.output_type),
            "Port bits",
            "Shift",
            "Offset",
            "Range",
        ],
        features,
        most,
    )
    ranges = facts.anomaly.ranges if facts.anomaly else []
    limits = [
        [printable(r.name), *("-" if end is None else f"{end:.10g}" for end in (r.low, r.high))]
        for r in ranges
    ]
    _print_table(["An anomaly if", "Below", "At least"], limits, most)
    _print_table(["Not read"], [[printable(name)] for name in facts.unused_columns], most)


def _print_table(head: list[str], lines: list[Any], most: int | None = None) -> None:
    if lines:
        cells = [[f"{cell:,}" if isinstance(cell, int) else cell for cell in line] for line in lines[:most]]
        print_grid([head, *cells])
    if most and len(lines) > most:
        console.print(f"and {len(lines) - most:,} more; --all lists them")
