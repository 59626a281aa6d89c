"""What a reader is asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from qednet.errors import QedError
from qednet.model import Columns
from qednet.tables.options import ReadOptions

Part = Literal["train", "test"]


@dataclass(frozen=True)
class Request:
    options: ReadOptions
    expected: Columns | None = None  # what a trained model looks for, and None in training
    labelled: bool = True
    part: Part = "train"  # chooses between X and X_test, in a file that has both
    independent: bool = False  # the user's word that the rows of one file are unrelated
    files: tuple[Path, ...] = ()  # all that make up the table


class NoRows(QedError):
    """A sound file without data, which does no harm among others."""
