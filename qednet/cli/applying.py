"""What the commands that apply a model to a file share."""

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from qednet._support.options import Between, Choice, Option, Switch
from qednet._support.progress import Progress, silent
from qednet.cli.console import progress_bar
from qednet.cli.options import data_argument, file_options, flags, together
from qednet.data import Paths, ReadOptions

if TYPE_CHECKING:
    from qednet.model import Model

PART = Option(
    "part",
    "train",
    Choice("train", "test"),
    "Of a file of arrays that has both, read X (train) or X_test (test).",
    heading=ReadOptions.declared["table"].heading,
)
UNSEEN = Option("unseen", False, Switch(), "Certify the error from DATA, which played no part in any choice.")
DELTA = Option("delta", 0.05, Between(0, 1), "The chance allowed that a certificate fails.", metavar="CHANCE")


# Gives `model_path`, `data`, `read_options` and `part`.
model_and_data = together(
    click.argument("model_path", metavar="MODEL"), data_argument(), flags(PART), file_options
)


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

    def batches(progress: Progress) -> Iterable[Iterable[str]]:
        return (texts(rows) for rows, _ in read_chunks(data, model.columns, options, False, progress, part))

    print_batches(batches, as_json)


def print_batches(batches: Callable[[Progress], Iterable[Iterable[str]]], as_json: bool) -> None:
    opening = "[\n"
    with progress_bar() as progress:
        # On a terminal the lines show the progress themselves, and a bar would be drawn over them.
        listener = silent if sys.stdout.isatty() else progress
        for texts in batches(listener):
            if as_json:
                click.echo(opening + ",\n".join(texts), nl=False)
                opening = ",\n"
            else:
                click.echo("\n".join(texts))
    if as_json:
        click.echo("[]" if opening == "[\n" else "\n]")
