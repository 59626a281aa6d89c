"""qed encode"""

import click

from qednet._support.errors import require
from qednet.cli.applying import model_and_data, print_by_row
from qednet.cli.options import TableCommand, json_option
from qednet.data import Paths, ReadOptions


@click.command("encode", cls=TableCommand)
@model_and_data
@json_option
def command(model_path: str, data: Paths, read_options: ReadOptions, part: str, as_json: bool) -> None:
    """Print each row of DATA as the value of the core's input port: one hex word a line, for $readmemh.

    The port is `samples` if the model has input types, and otherwise `x`. MODEL is a model.json or a
    build folder. A label column in DATA is ignored.
    """
    import numpy as np

    from qednet.backends.engine import Engine
    from qednet.backends.engine.words import hex_words
    from qednet.model import oracle
    from qednet.model.storage import read_model

    model = read_model(model_path)
    require(
        not model.front_end,
        "qed encode is for rows. To play recordings into a stream's design, use qed sim --data.",
    )
    engine = Engine(model.net)

    def texts(rows: np.ndarray) -> list[str]:
        values = oracle.port_values(model.net, rows) if model.net.samples else engine.encode(rows)
        words = hex_words(model.net, values)
        return [f'"{word}"' for word in words] if as_json else words

    print_by_row(model, data, read_options, part, texts, as_json)
