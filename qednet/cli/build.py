"""`qed build`."""

import shlex
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qednet._support.errors import counted, listed
from qednet._support.wording import arg
from qednet.backends.hdl.names import legal_name
from qednet.backends.hdl.options import NAME, SOCKET, HardwareOptions
from qednet.cli.console import console, print_json, printable, progress_bar
from qednet.cli.options import (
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
from qednet.data.options import HOLDOUT
from qednet.learn.settings import Settings

if TYPE_CHECKING:
    from qednet.flow.build import Build
    from qednet.flow.report.facts import Facts


@click.command("build", cls=TableCommand)
@data_argument()
@folder_option("build/NAME")
@test_option
@flags_of(Settings, "settings")
@flags(HOLDOUT, NAME, SOCKET)
@flags_of(HardwareOptions, "hardware")
@table_options
@json_option
def command(
    data: Paths,
    folder: Path | None,
    test_path: Paths | None,
    holdout: float,
    settings: Settings,
    name: str | None,
    socket: Path | None,
    hardware: HardwareOptions,
    read_options: ReadOptions,
    as_json: bool,
) -> None:
    """Train a model on DATA, measure it, and write its Verilog, test bench and report.

    DATA is a table: CSV or other text, xlsx, Parquet, ARFF, libsvm, ROOT, or arrays X and y in an .npz,
    MATLAB or HDF5 file. Several files, or a folder, are one table. With --window, the rows are samples in
    time, each file is a recording, and WAV, .ts and UCR files are read too.
    """
    from qednet.flow.socket import Socket

    earlier = Socket(socket) if socket else None
    if name is None and earlier:
        name = earlier.name
    elif name is None:
        has_port = bool(settings.input_type or hardware.threshold_port)
        name = legal_name(data.stem, has_port, hardware.language, settings.reloadable)
    hardware = replace(hardware, name=name)
    folder = folder or Path("build", hardware.name)

    from qednet.flow.build import build

    with progress_bar(log_steps=True) as progress:
        result = build(data, folder, read_options, settings, hardware, holdout, test_path, progress, earlier)
    print_build(result, data, folder, as_json)


def print_build(result: "Build", data: Paths, folder: Path, as_json: bool) -> None:
    from qednet.cli.results import comparison_lines, curve_lines, summary
    from qednet.flow.report.facts import Facts

    facts, settings, hardware = Facts(result.model, result.area), result.settings, result.hardware
    # A leading dash would make the folder a flag.
    next_command = f"qed sim {shlex.quote('./' * str(folder).startswith('-') + str(folder))}"
    if as_json:
        about = {"name": hardware.name, "folder": str(folder), "files": result.files, "next": next_command}
        print_json(about | _results(result, facts))
        return
    auto = f"--{settings.chosen().budget_option}"
    for heading, text in [
        *_about_data(data, result, facts),
        *(_about_stream(result, facts, settings) if facts.stream else []),
        *_about_types(facts, settings),
        *_about_model(facts, hardware, result),
        *curve_lines(facts),
        *summary(facts),
        *comparison_lines(result.compared),
        ("Wrote", f"{printable(folder)}: {_file_list(result.files)}"),
        ("Next", printable(next_command)),
        *[("", f"To search for a smaller or better net, add {auto} auto.")]
        * (settings.budget is None and not (result.compared or facts.anomaly)),
    ]:
        console.print(f"{heading:9}{text}")
    assert facts.certificate
    console.print(f"\nCertificate: {printable(facts.certificate.sentence())}.")


def _results(result: "Build", facts: "Facts") -> dict[str, Any]:
    measured = facts.measured
    assert measured
    of_classes = {"error": measured.error, "accuracy": 1 - measured.error, "recalls": measured.recalls}
    compared = {
        name: {"error": own.headline, **own.as_dict(), **own.further_figures()}
        for name, own in zip(("old", "new"), result.compared or (), strict=False)
    }
    return (
        compared
        | {
            "label": result.model.columns.label,
            "measured_on": measured.rows_name,
            **({} if measured.residuals else of_classes),
            "timing": asdict(result.speed),
        }
        | facts.as_dict()
    )


def _about_data(data: Paths, result: "Build", facts: "Facts") -> list[tuple[str, str]]:
    columns = result.model.columns
    assert facts.training
    rows = f"{facts.training.samples:,} training {facts.noun}s"
    if facts.holdout:
        rows += f" and {facts.holdout.samples:,} held out"
    read = {column.index for column in columns.inputs}
    categories = {column.name: None for column in columns.inputs if column.category is not None}
    features = f"{len(read):,}" + (
        f", and {columns.count - len(read):,} dropped" * (len(read) < columns.count)
    )
    if categories:
        features += f"; as one-hot bits: {listed(list(categories), printable)}"
    if facts.stream:
        features += f": {listed([column.name for column in columns.inputs], printable)}" * columns.named
        features += f"; the time is column {printable(columns.time)}" * bool(columns.time)
    label = "array y" if columns.label is None else printable(columns.label)
    if facts.stream and columns.label is None:
        label = "given apart from the channels"
    if columns.named and columns.label is not None:
        label = f"column '{label}'"
    if anomaly := result.model.anomaly:
        known = "none" if anomaly.background is None else f"'{printable(anomaly.background)}' is normal"
        label = f"{known}; y is {facts.output}"
    else:
        label += (
            f", as {facts.output}"
            if facts.output_type
            else f", with {counted(len(facts.classes), 'class', 'es')}"
        )
    return [
        ("Data", f"{printable(data)}: {rows}" + (f" ({'; '.join(result.notes)})" if result.notes else "")),
        ("Label", label),
        ("Channels" if facts.stream else "Features", features),
    ]


def _about_stream(result: "Build", facts: "Facts", settings: Settings) -> list[tuple[str, str]]:
    from qednet.learn.streams.auto_budget import smallest_good
    from qednet.learn.streams.fit import default_luts

    assert facts.stream
    lines = [(heading, printable(text)) for heading, text in facts.stream.lines()]
    if settings.luts is None and not result.compared:
        budget = settings.for_one_trainer().luts or default_luts(len(facts.classes))
        kind = "a number" if facts.output_type else f"{len(facts.classes):,} classes"
        kind = "anomalies" if facts.anomaly else kind
        lines.append(("Budget", f"{budget:,} LUTs, the default for {kind}; --luts gives another"))
    elif curve := result.model.evidence.curve:
        budget = smallest_good(curve)
        lines.append(("Budget", f"{budget:,} LUTs, the smallest that did about as well as any"))
    return lines


def _about_types(facts: "Facts", settings: Settings) -> list[tuple[str, str]]:
    if "auto" not in str(settings.input_type).lower():
        return []
    return [("Types", f"to keep this port in later builds, give {arg('input_type', facts.input_type)}")]


def _about_model(facts: "Facts", hardware: HardwareOptions, result: "Build") -> list[tuple[str, str]]:
    lines = [("Unused", listed(facts.unused_columns, printable))] if facts.unused_columns else []
    lines.append(("Model", facts.shape + (f"; {facts.clusters}" if facts.clusters else "")))
    size = facts.size
    if hardware.given("style", "interface"):
        size += ", for the bare core" + " in the lut style" * (facts.gates is None)
    lines.append(("Size", f"{size}; {facts.input_width:,} bits in, {facts.output_width} out"))
    if not facts.from_pins:
        flag = "--input-type auto" if result.could_be_typed else "--input-type, such as u8"
        lines.append(("", f"The encoder is not counted. To build and count it, give {flag}."))
    lines.append(("Speed", result.speed.sentence()))
    return lines


def _file_list(files: list[str]) -> str:
    shown = (name if not name.startswith("sim/") else "sim/" for name in files)
    return ", ".join(dict.fromkeys(shown))
