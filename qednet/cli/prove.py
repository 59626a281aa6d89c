"""qed prove"""

from dataclasses import asdict
from pathlib import Path

import click

from qednet.cli.console import console, print_json, printable, progress_bar
from qednet.cli.options import design_argument, flags, json_option
from qednet.verify.toolchain.options import NETLIST, TIMEOUT


@click.command()
@design_argument
@flags(TIMEOUT, NETLIST)
@json_option
def command(folder: Path, timeout: float, netlist: bool, as_json: bool) -> None:
    """Prove that the Verilog or VHDL in DIR equals its model on every input. Exits with 0 only if it does.

    The other answers are a counterexample, which replays in simulation, and undecided, with its cause.
    """
    from qednet.verify.toolchain.proving import prove

    with progress_bar() as progress:
        proof = prove(folder, timeout, progress, netlist)
    if as_json:
        print_json({"proved": proof.proved, **asdict(proof)})
    else:
        console.print(*map(printable, proof.lines()), sep="\n")
    if not proof.proved:
        raise SystemExit(1)
