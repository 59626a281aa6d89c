"""The flags that the hardware commands share."""

import click

from qednet.backends.hdl.options import HardwareOptions
from qednet.cli.options import Command, flags_of
from qednet.verify.toolchain.tools import DEFAULT_TIMEOUT

timeout_option = click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    default=DEFAULT_TIMEOUT,
    show_default=True,
    help="How long any one tool may run.",
)


def hardware_options(command: Command) -> Command:
    """Gives the command `hardware`, and `name` apart from it, since each command has its own default."""
    name = click.option("--name", metavar="NAME", help="The module's name.  [default: after the input]")
    return name(flags_of(HardwareOptions, "hardware")(command))
