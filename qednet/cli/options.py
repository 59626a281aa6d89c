"""The flags that several commands share."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import click

from qednet import limits
from qednet.learn.settings import Settings
from qednet.tables.options import DEFAULT_HOLDOUT, ReadOptions

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def _bundle(name: str, make: Callable[..., Any], flags: Mapping[str, Decorator]) -> Decorator:
    """Adds `flags` to a command, which receives `make(**their values)` as its one argument `name`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def bundled(*args: Any, **values: Any) -> Any:
            bundle = make(**{flag: values.pop(flag) for flag in flags})
            return command(*args, **values, **{name: bundle})

        decorated: Command = bundled
        for option in reversed(list(flags.values())):
            decorated = option(decorated)
        return decorated

    return decorate


def _q_nodes(text: str) -> int | str:
    if text.lower() == "auto":
        return "auto"
    if not text.isdecimal():
        raise ValueError(f"{text!r} is neither auto nor a count of Q nodes")
    return int(text)


def _class_weight(text: str) -> dict[str, float] | str | None:
    if text.lower() in ("balanced", "none"):
        return "balanced" if text.lower() == "balanced" else None
    try:
        pairs = (pair.rsplit("=", 1) for pair in text.split(","))
        return {label.strip(): float(weight) for label, weight in pairs}
    except ValueError:
        raise ValueError(f"{text!r} is neither balanced nor a list such as signal=5,noise=1") from None


def _fill(text: str) -> float | str:
    if text.lower() in ("median", "mean"):
        return text.lower()
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not median, mean or a finite number")


def _separator(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(text.lower(), text)


def _lines(text: str) -> tuple[range, ...]:
    try:
        spans = [[int(end) for end in span.split("-", 1)] for span in text.split(",")]
    except ValueError:
        raise ValueError(f"{text!r} is not a list of line numbers such as 1-3,5") from None
    return tuple(range(min(span), max(span) + 1) for span in spans)


json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

test_option = click.option(
    "--test", "test_path", metavar="FILE", help="Labelled rows to measure on, in place of held-out ones."
)

holdout_option = click.option(
    "--holdout",
    type=click.FloatRange(0, 1, max_open=True),
    default=DEFAULT_HOLDOUT,
    show_default=True,
    help="Share of the rows kept out of training to measure the error, if there are no test rows.",
)

_FILE_FLAGS = {
    "label": click.option(
        "--label", metavar="COLUMN", help="The label's column, by name or number from 1.  [default: the last]"
    ),
    "label_file": click.option("--label-file", metavar="FILE", help="An .npy of labels for an .npy of rows."),
    "separator": click.option(
        "--separator", type=_separator, metavar="CHAR", help="One character, tab or space.  [default: found]"
    ),
    "decimal": click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark. Giving it also allows marks between thousands.  [default: found]",
    ),
    "encoding": click.option(
        "--encoding", default="utf-8", show_default=True, metavar="NAME", help="Of a text file."
    ),
    "header": click.option(
        "--header/--no-header", default=None, help="Whether the table names its columns.  [default: found]"
    ),
    "skip_lines": click.option(
        "--skip-lines", type=_lines, metavar="LINES", help="Lines of the file to ignore, such as 1-3,5."
    ),
    "sheet": click.option("--sheet", metavar="NAME", help="The sheet of a workbook, by name or number."),
}

_COLUMN_FLAGS = {
    "drop": click.option(
        "--drop", multiple=True, metavar="COLUMNS", help="Columns to leave out. Repeat it, or use commas."
    ),
    "text": click.option(
        "--text",
        multiple=True,
        metavar="COLUMNS",
        help="Columns of categories, though they look like numbers.",
    ),
    "fill": click.option(
        "--fill-missing",
        "fill",
        type=_fill,
        metavar="median|mean|NUMBER",
        help="Fill missing values, and store the fills in the model.  [default: refuse them]",
    ),
}

# Both give `read_options`. A command that applies a model takes the first, since the model fixes the columns.
file_options = _bundle("read_options", ReadOptions, _FILE_FLAGS)
table_options = _bundle("read_options", ReadOptions, _FILE_FLAGS | _COLUMN_FLAGS)

_TRAINING_FLAGS = {
    "q_nodes": click.option(
        "-m",
        "--q-nodes",
        type=_q_nodes,
        default="auto",
        show_default=True,
        metavar="M",
        help="Threshold units in the Q-layer.",
    ),
    "bits": click.option(
        "-k",
        "--bits",
        type=click.IntRange(1, limits.MAX_WEIGHT_BITS),
        default=Settings.bits,
        show_default=True,
        help="Bits a weight; under --luts, the most.",
    ),
    "input_bits": click.option(
        "--input-bits",
        type=click.IntRange(1, limits.MAX_INPUT_BITS),
        default=Settings.input_bits,
        show_default=True,
        help="The most bits a feature.",
    ),
    "refine": click.option(
        "--refine/--no-refine", default=True, help="Refine the k-means Q-layer against the labels."
    ),
    "clusters": click.option(
        "--clusters", type=int, metavar="C", help="Form C clusters a class, and keep boundaries out of them."
    ),
    "luts": click.option(
        "--luts", type=int, metavar="N", help="Find the most accurate net within N six-input LUTs."
    ),
    "effort": click.option(
        "--effort",
        type=float,
        default=Settings.effort,
        show_default=True,
        help="Multiplies the work of the search under --luts.",
    ),
    "class_weight": click.option(
        "--class-weight",
        type=_class_weight,
        metavar="balanced|LABEL=W,...",
        help="How much an error on each class counts.",
    ),
    "max_fpr": click.option(
        "--max-fpr",
        type=float,
        metavar="RATE",
        help="With two classes, the false-positive rate to aim under.",
    ),
    "seed": click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        default=Settings.seed,
        show_default=True,
        help="Seeds the hold-out and the training.",
    ),
}


def some_training_options(*names: str) -> Decorator:
    """Gives `settings`, with flags for only these of its fields."""
    return _bundle("settings", Settings, {name: _TRAINING_FLAGS[name] for name in names})


training_options = some_training_options(*_TRAINING_FLAGS)
