"""qed export"""

import shlex
from dataclasses import asdict, replace
from pathlib import Path

import click

from qednet.backends.hdl.options import NAME, HardwareOptions
from qednet.cli.console import console, print_json, progress_bar
from qednet.cli.options import (
    TableCommand,
    file_options,
    flags,
    flags_of,
    folder_option,
    json_option,
    paths_option,
)
from qednet.data.options import Paths, ReadOptions
from qednet.targets import TargetOptions


@click.command(cls=TableCommand)
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@folder_option("export/NAME")
@flags(NAME)
@flags_of(HardwareOptions, "hardware")
@flags_of(TargetOptions, "chip")
@paths_option("--data", help="Real rows or recordings to add to the test vectors.")
@file_options
@json_option
def command(
    model_path: Path,
    folder: Path | None,
    name: str | None,
    hardware: HardwareOptions,
    chip: TargetOptions,
    data: Paths | None,
    read_options: ReadOptions,
    as_json: bool,
) -> None:
    """Write a saved model as Verilog or VHDL, a FuseSoC core, a C header and threshold units in JSON."""
    from qednet.backends.hdl.folder import design_name, read_ports
    from qednet.backends.hdl.ports import has_optional_port
    from qednet.backends.hdl.rows import read_port_values
    from qednet.flow.export import export_design
    from qednet.model.storage import read_model
    from qednet.targets import target_of

    model = read_model(model_path)
    if name is None:
        has_port = has_optional_port(model.net, hardware.threshold_port)
        name = design_name(model_path, has_port, hardware.language, bool(model.net.reloadable))
    hardware = replace(hardware, name=name)
    folder = folder or Path("export", hardware.name)
    with progress_bar() as progress:
        real = None if data is None else read_port_values(data, model, read_options, progress)
        progress("Writing", 0)
        files = export_design(model, folder, hardware, chip, real)

    ports = read_ports(folder)
    target, speed, cells = target_of(ports.model.net), ports.speed(), ports.area().total
    figures = target.figures(ports.graph)
    if as_json:
        size = asdict(figures) if figures else {"luts": cells}
        print_json({"folder": str(folder), "files": list(files), "timing": asdict(speed)} | size)
        return
    console.print(f"Wrote to {folder}:", *files, sep="\n  ")
    parts = "the front end and the core" if ports.front_end else "the core"
    details = figures.details() if figures else f"for {parts} in the lut style"
    console.print(f"Size: {cells:,} {target.cell_kind}, {details}.")
    console.print(f"Speed: {speed.sentence()}.")
    console.print(f"Next: qed sim {shlex.quote(str(folder))}")
