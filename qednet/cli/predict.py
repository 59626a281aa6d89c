"""qed predict"""

import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import click

from qednet._support.errors import require
from qednet._support.progress import Progress
from qednet.cli.applying import model_and_data, print_batches, print_by_row
from qednet.cli.console import printable
from qednet.cli.options import TableCommand, json_option
from qednet.data import Paths, ReadOptions

if TYPE_CHECKING:
    from qednet.model import Model


@click.command("predict", cls=TableCommand)
@model_and_data
@click.option(
    "--positions",
    is_flag=True,
    help="For a stream, first the recording and the index in it of the last sample read.",
)
@click.option(
    "--scores", is_flag=True, help="Print each margin, which is above 0 for the second of two classes."
)
@json_option
def command(
    model_path: str,
    data: Paths,
    read_options: ReadOptions,
    part: Any,
    positions: bool,
    scores: bool,
    as_json: bool,
) -> None:
    """Print the label or number that MODEL gives each row, window or event of DATA, one a line.

    MODEL is a model.json or a build folder. A label column in DATA is ignored.
    """
    from qednet.model.storage import read_model

    model = read_model(model_path)
    texts = _scorer(model) if scores else _answerer(model, as_json)
    if not model.front_end:
        require(not positions, "--positions is for a stream's model, which is built with --window")
        print_by_row(model, data, read_options, part, texts, as_json)
        return

    from qednet.backends.engine.windows import windows_of
    from qednet.data.block import Request
    from qednet.data.pieces import PieceReader

    request = Request(read_options, model.columns, False, part, window=model.front_end.window)
    key = "margin" if scores else "label"
    line = '{{"recording": {}, "sample": {}, "' + key + '": {}}}' if as_json else "{}\t{}\t{}"

    def batches(progress: Progress) -> Iterator[list[str]]:
        for rows, ends in windows_of(model, PieceReader(data, request, progress)):
            answers = texts(rows)
            if positions:
                named = [
                    (json.dumps(p.recording) if as_json else printable(p.recording), p.start + at)
                    for p, at in ends
                ]
                places = ((name, index) for name, indices in named for index in indices.tolist())
                answers = [line.format(*place, answer) for place, answer in zip(places, answers, strict=True)]
            yield answers

    print_batches(batches, as_json)


def _scorer(model: "Model") -> Callable[[Any], list[str]]:
    from qednet.backends.engine import Scorer

    require(len(model.classes) == 2, "--scores prints a margin, which only a model of two classes has")
    scorer = Scorer(model)
    return lambda rows: list(map(str, scorer.margins(rows).tolist()))


def _answerer(model: "Model", as_json: bool) -> Callable[[Any], list[str]]:
    """From numeric rows to their answers as text. A number has every digit of the value that y stands for."""
    import numpy as np

    from qednet.backends.engine import Engine, Scorer

    if not model.net.output_type:
        labels = np.array([json.dumps(c) if as_json else printable(c) for c in model.classes], object)
        engine = Engine(model.net, labels)
        return lambda rows: engine.classify(rows).tolist()
    scorer = Scorer(model)

    def numbers(rows: np.ndarray) -> list[str]:
        values, places = np.unique(scorer.numbers(rows), return_inverse=True)
        return np.array([f"{Decimal(value):f}" for value in values.tolist()], object)[places].tolist()

    return numbers
