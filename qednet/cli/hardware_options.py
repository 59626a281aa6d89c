"""The flags that the hardware commands share."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from qednet.hdl.options import INTERFACES, STYLES, HardwareOptions
from qednet.toolchain.tools import DEFAULT_TIMEOUT

timeout_option = click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    default=DEFAULT_TIMEOUT,
    show_default=True,
    help="How long any one tool may run.",
)

_FLAGS = (
    click.option("--name", metavar="NAME", help="The Verilog module's name.  [default: after the input]"),
    click.option(
        "--style",
        type=click.Choice(STYLES),
        default="lut",
        show_default=True,
        help="Tables and adders for an FPGA, or one threshold cell a node.",
    ),
    click.option(
        "--pipeline",
        metavar="STAGES",
        default=0,
        show_default=True,
        help="Register stages, which is the core's latency in clocks.",
    ),
    click.option(
        "--interface",
        type=click.Choice(INTERFACES),
        default="plain",
        show_default=True,
        help="The bare core, or an AXI4-Stream wrapper around it.",
    ),
    click.option(
        "--bus-width", metavar="BITS", type=int, help="Width of the input stream.  [default: a whole row]"
    ),
    click.option("--scores", is_flag=True, help="Bring the class scores out."),
    click.option(
        "--raw-width", metavar="BITS", type=int, help="Add the encoder, to take integer samples this wide."
    ),
    click.option(
        "--raw-signed/--raw-unsigned",
        default=None,
        help="Whether samples are two's complement.  [default: whichever fits the model's range]",
    ),
)


def hardware_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `hardware`, and `name` apart from it, since each command has its own default."""

    @wraps(command)
    def with_hardware(**arguments: Any) -> None:
        given = {f.name: arguments.pop(f.name) for f in fields(HardwareOptions) if f.name != "name"}
        command(hardware=HardwareOptions(**given), **arguments)

    for flag in reversed(_FLAGS):
        with_hardware = flag(with_hardware)
    return with_hardware
