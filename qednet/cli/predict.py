"""qed predict"""

import json

import click

from qednet.cli.applying import model_and_data, print_by_row
from qednet.cli.console import printable
from qednet.cli.options import TableCommand, json_option
from qednet.data import Paths, ReadOptions


@click.command("predict", cls=TableCommand)
@model_and_data
@json_option
def command(model_path: str, data: Paths, read_options: ReadOptions, part: str, as_json: bool) -> None:
    """Print the label that MODEL gives each row of DATA, one a line.

    MODEL is a model.json or a build folder. A label column in DATA is ignored.
    """
    import numpy as np

    from qednet.backends.engine import Engine
    from qednet.model.storage import read_model

    model = read_model(model_path)
    labels = np.array([json.dumps(c) if as_json else printable(c) for c in model.classes], object)
    engine = Engine(model.net, labels)
    print_by_row(model, data, read_options, part, lambda rows: engine.classify(rows).tolist(), as_json)
