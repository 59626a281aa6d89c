"""`qed retrain`."""

from dataclasses import replace
from pathlib import Path

import click

from qednet.backends.hdl.options import FOLDER
from qednet.cli.build import print_build
from qednet.cli.console import progress_bar
from qednet.cli.options import (
    TableCommand,
    data_argument,
    design_argument,
    flags,
    flags_of,
    json_option,
    test_option,
)
from qednet.data import Paths, ReadOptions
from qednet.data.options import HOLDOUT
from qednet.learn.settings import RETRAINING, RETRAINING_EFFORT, Settings

_READING = [name for name in ReadOptions.declared if name not in ("text", "fill")]


@click.command("retrain", cls=TableCommand)
@design_argument
@data_argument()
@flags(replace(FOLDER, name="output", help="The folder to write. It must not be DIR.", metavar="NEW"))
@test_option
@flags(HOLDOUT, RETRAINING_EFFORT)
@flags_of(Settings, "settings", *RETRAINING)
@flags_of(ReadOptions, "read_options", *_READING)
@json_option
def command(
    folder: Path,
    data: Paths,
    output: Path | None,
    test_path: Paths | None,
    holdout: float,
    effort: float | None,
    settings: Settings,
    read_options: ReadOptions,
    as_json: bool,
) -> None:
    """Learn a new model from DATA for the reloadable design in DIR, whose RTL stays as it is.

    It writes the model, its load file and its report to NEW, and gives the old and the new model's error on
    the same held-out rows. Class weights and --max-fpr are those of DIR unless one is given.
    """
    if output is None:
        raise click.UsageError("Name the folder to write with -o NEW.")

    from qednet.flow.retrain import Wiring, retrain

    wiring = Wiring(folder, effort)
    with progress_bar(log_steps=True) as progress:
        result = retrain(wiring, data, output, read_options, settings, holdout, test_path, progress)
    print_build(result, data, output, as_json)
