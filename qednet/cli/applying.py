"""What the commands that apply a model to a file share."""

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from qednet._support.progress import silent
from qednet.cli.console import progress_bar
from qednet.cli.options import Command, data_argument, file_options
from qednet.data import Paths, ReadOptions

if TYPE_CHECKING:
    from qednet.model import Model


part_option = click.option(
    "--part",
    type=click.Choice(["train", "test"]),
    default="train",
    help="Of a file of arrays that has both, read X (train) or X_test (test).  [default: train]",
)


def model_and_data(command: Command) -> Command:
    """Gives `model_path`, `data`, `read_options` and `part`."""
    command = data_argument()(part_option(file_options(command)))
    return click.argument("model_path", metavar="MODEL")(command)


def print_by_row(
    model: "Model",
    data: Paths,
    options: ReadOptions,
    part: Any,
    texts: Callable[[Any], Iterable[str]],
    as_json: bool,
) -> None:
    """Prints the texts of each chunk of rows as it is read: one a line, or as the items of a JSON list."""
    from qednet.data import read_chunks

    opening = "[\n"
    with progress_bar() as progress:
        # On a terminal the lines show the progress themselves, and a bar would be drawn over them.
        listener = silent if sys.stdout.isatty() else progress
        for rows, _ in read_chunks(data, model.columns, options, False, listener, part):
            if as_json:
                click.echo(opening + ",\n".join(texts(rows)), nl=False)
                opening = ",\n"
            else:
                click.echo("\n".join(texts(rows)))
    if as_json:
        click.echo("\n]")
