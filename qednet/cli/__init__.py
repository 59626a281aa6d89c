"""The `qed` command. Each subcommand is the `command` of the module of its name."""

import warnings
from importlib import import_module
from typing import Any

import click

from qednet._support.errors import QedError, QedWarning
from qednet._support.wording import command_line

# Listed here so that `qed --help` imports none of them.
COMMANDS = {
    "build": "Train a classifier on a table, and write its Verilog.",
    "retrain": "Learn a new model for a reloadable design, with the same Verilog.",
    "predict": "Print the label of each row.",
    "encode": "Print each row as the value of the core's input port.",
    "eval": "Measure a model on labelled rows.",
    "inspect": "Describe a model.",
    "sim": "Check in simulation that the Verilog equals the model.",
    "prove": "Prove that the Verilog equals the model on every input.",
    "synth": "Count LUTs and flip-flops, and time the routed core.",
    "export": "Write Verilog, C or JSON from a saved model.",
    "bounds": "Sample sizes and error certificates.",
    "compare": "Set the QED net beside perceptrons and other baselines.",
    "sweep": "Trace accuracy against area over many designs.",
}


class _Qed(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"qednet.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        with command_line(), warnings.catch_warnings():
            warnings.simplefilter("default", QedWarning)
            warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
            try:
                return super().invoke(ctx)
            except QedError as error:
                raise click.ClickException(str(error)) from None
            except BrokenPipeError:
                raise  # click ends quietly on this one
            except OSError as error:
                raise click.ClickException(str(error)) from None


@click.group(cls=_Qed, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="qednet")
def main() -> None:
    """Turn a labelled table into a tiny classifier, Verilog that equals it, and a bound on its error."""
