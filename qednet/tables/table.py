"""A block of rows from any source, before anyone has said what its columns mean."""

import unicodedata
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from qednet import limits
from qednet.errors import QedError, require
from qednet.model import Columns

# Cells in a block: enough to hide the cost of a call, and few enough to stay small as Python strings.
_BLOCK_CELLS = 2**19

# What kind of source a table has. Text and sheets spell their values, and the rest state types. In
# "features" no column is the label, and "npy" and "array" are bare matrices, which may hold one.
Origin = Literal["text", "sheet", "typed", "features", "npy", "array", "python"]


class Cells(Protocol):
    """One column of a block."""

    def numbers(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The values, with NaN where there is none; and a mask of the cells that hold text, if any do."""

    def text(self) -> "Text": ...


@dataclass(frozen=True)
class Text:
    """A column of categories."""

    values: list[str]  # distinct
    codes: np.ndarray  # indices into `values`, and -1 for an empty cell

    @classmethod
    def tidied(cls, values: Sequence[str], codes: np.ndarray) -> "Text":
        """Merges the values that differ only in surrounding space or in how an accent is stored."""
        tidy = [tidy_text(value) for value in values]
        index = {value: i for i, value in enumerate(sorted(set(tidy) - {""}))}
        return cls(list(index), np.array([*(index.get(value, -1) for value in tidy), -1], np.int32)[codes])

    @classmethod
    def joined(cls, pieces: Sequence["Text"]) -> "Text":
        values = sorted({value for piece in pieces for value in piece.values})
        return cls(values, np.concatenate([piece.codes_in(values) for piece in pieces]))

    def codes_in(self, values: Sequence[str]) -> np.ndarray:
        """Each cell's index in `values`, and -1 if it is empty or not there."""
        index = {value: i for i, value in enumerate(values)}
        return np.array([*(index.get(value, -1) for value in self.values), -1], np.int32)[self.codes]

    def __getitem__(self, row: int) -> str:
        return self.values[self.codes[row]] if self.codes[row] >= 0 else ""

    def numbers(self) -> tuple[np.ndarray, np.ndarray | None]:
        return np.full(len(self.codes), np.nan), (self.codes >= 0 if self.values else None)

    def text(self) -> "Text":
        return self


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray

    def numbers(self) -> tuple[np.ndarray, np.ndarray | None]:
        return plain_numbers(self.values), None

    def text(self) -> Text:
        distinct, codes = np.unique(self.values, return_inverse=True)
        words = ["" if value != value else str(value).removesuffix(".0") for value in distinct]
        return Text.tidied(words, codes)


@dataclass(frozen=True)
class Unusable:
    """A column that is an error only if somebody reads it."""

    name: str
    kind: str
    remedy: str = "Convert it"
    spelt: Callable[[], Text] | None = None  # dates are no features, but they may name groups

    def numbers(self) -> tuple[np.ndarray, np.ndarray | None]:
        return self.text().numbers()

    def text(self) -> Text:
        raise QedError(
            f"column {quoted(self.name)} holds {self.kind} values, which qednet does not read. "
            f"{self.remedy}, or leave it out (--drop)."
        )


@dataclass(frozen=True)
class Table:
    cells: np.ndarray | Sequence[Cells]  # a matrix of numbers, or a list of columns
    length: int
    names: Sequence[str] | None = None
    origin: Origin = "python"
    start: int = 0  # rows in its file's blocks before this one
    lines: np.ndarray | None = None  # each row's line in a text file or row in a sheet
    labels: np.ndarray | None = None  # if they are stored apart from the columns
    done: float = 1.0  # the share of the file that has been read
    notes: tuple[str, ...] = ()  # what the reader concluded about the file
    groups: Cells | None = None  # like the labels, if they are stored apart
    weights: Cells | None = None
    index: tuple[int, ...] = ()  # the columns of a pandas index, which are left out unless asked for
    ordered: bool = True  # whether the user ordered the columns, so that the last may be the label
    found_label: bool = False  # whether `labels` is the array that --label names
    sparse: bool = False  # whether its file leaves the zeros out
    has_test_rows: bool = False  # in other arrays of its file
    path: Path | None = None
    files: tuple[tuple[int, Path | None], ...] = ()  # if it joins several: each one's first row

    @property
    def width(self) -> int:
        return self.cells.shape[1] if isinstance(self.cells, np.ndarray) else len(self.cells)

    def column(self, position: int) -> Cells:
        return (
            Numbers(self.cells[:, position]) if isinstance(self.cells, np.ndarray) else self.cells[position]
        )

    def flag_value(self, position: int) -> str:
        """How a message, and a flag, refer to a column."""
        return quoted(self.names[position]) if self.names else str(position + 1)

    def place(self, row: int, position: int) -> str:
        column, number = f"column {self.flag_value(position)}", self.start + row + 1
        if self.files:
            first, path = self.files[bisect(self.files, row, key=lambda file: file[0]) - 1]
            column, number = f"{column} of {path}", number - first
        if self.lines is None:
            return f"row {number}, {column}"
        if self.origin == "sheet":
            return f"row {self.lines[row]}, {column}"
        return f"line {self.lines[row]} (data row {number}), {column}"


def plain_numbers(values: np.ndarray) -> np.ndarray:
    """The same numbers as native integers, float32 or float64."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "b":
        return values.astype(np.uint8)
    if kind == "f":
        return values.astype(np.float32 if size <= 4 else np.float64, copy=False)
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def tidy_text(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().strip("\0").strip())


def quoted(text: object) -> str:
    """A user's text, made short and safe for a message."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Sequence[object]) -> str:
    more = f" and {len(texts) - 8:,} more" if len(texts) > 8 else ""
    return ", ".join(map(quoted, texts[:8])) + more


def block_length(width: int, expected: Columns | None) -> int:
    """Rows in a block. One-hot bits can make a model's rows much wider than the file's."""
    return max(1, _BLOCK_CELLS // max(width, len(expected.inputs) if expected else 1))


def check_width(width: int) -> None:
    require(
        width <= limits.MAX_FEATURES + 1,
        f"it has {width:,} columns, and the limit is {limits.MAX_FEATURES:,} features. "
        "Give one sample a row, with fewer features.",
    )


def check_training_size(length: int, width: int) -> None:
    require(
        length * width <= limits.MAX_TRAINING_VALUES,
        f"{length:,} rows of {width:,} values are over the limit of {limits.MAX_TRAINING_VALUES:,} values "
        "for training. Train on a sample, and measure on all rows with `qed eval`.",
    )
