"""qed sim"""

from dataclasses import asdict
from pathlib import Path

import click

from qednet._support.errors import require
from qednet.cli.console import console, print_json, progress_bar
from qednet.cli.options import TableCommand, design_argument, file_options, flags, json_option, paths_option
from qednet.data.options import Paths, ReadOptions
from qednet.verify.toolchain.options import FPGA, NETLIST, SIMULATOR, TIMEOUT


@click.command(cls=TableCommand)
@design_argument
@paths_option("--data", help="Run every row or recording of this file, in place of the design's vectors.")
@flags(SIMULATOR, NETLIST, FPGA, TIMEOUT)
@file_options
@json_option
def command(
    folder: Path,
    data: Paths | None,
    simulator: str | None,
    netlist: bool,
    target: str | None,
    timeout: float,
    read_options: ReadOptions,
    as_json: bool,
) -> None:
    """Check in simulation that the Verilog or VHDL in DIR equals its model. Exits with 0 only if it does."""
    from qednet.backends.hdl.folder import read_ports
    from qednet.backends.hdl.rows import read_stimuli
    from qednet.targets import target_of
    from qednet.verify.toolchain.simulation import simulate

    require(netlist or not target, "--target names the family of a netlist; add --netlist")
    ports = read_ports(folder)
    target = (target or target_of(ports.model.net).fpga.name) if netlist else None
    with progress_bar() as progress:
        stimuli = None if data is None else read_stimuli(data, ports, read_options, progress)
        result = simulate(folder, stimuli, simulator, target, timeout, progress)

    if as_json:
        print_json({"passed": result.passed, **asdict(result)})
    else:
        console.print(*result.lines(ports.language.title), sep="\n")
    if not result.passed:
        raise SystemExit(1)
