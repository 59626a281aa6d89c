"""What a reader is asked for, and what it gives: blocks of rows, whose columns have no meaning yet."""

import unicodedata
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Literal, Protocol

import numpy as np

from qednet._support import limits
from qednet._support.errors import QedError, quoted, require
from qednet._support.wording import flag_hint
from qednet.data.options import ReadOptions
from qednet.model import Anomaly, Columns

# Cells in a block: enough to hide the cost of a call, and few enough to stay small as Python strings.
_BLOCK_CELLS = 2**19

# What kind of source a block has. Text and sheets spell their values, and the rest state types. In
# "features" no column is the label, and "npy" and "array" are bare matrices, which may hold one.
Origin = Literal["text", "sheet", "typed", "features", "npy", "array", "python"]
Part = Literal["train", "test"]
Record = tuple[int, list[str]]  # a line's number, and its cells


class Cells(Protocol):
    """One column of a block."""

    def numbers(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The values, with NaN where there is none; and a mask of the cells that hold text, if any do."""

    def text(self) -> "Text": ...


@dataclass(frozen=True)
class Text:
    values: list[str]  # the categories that occur
    codes: np.ndarray  # indices into `values`, and -1 for an empty cell

    @classmethod
    def tidied(cls, values: Sequence[str], codes: np.ndarray) -> "Text":
        """Merges the values that differ only in surrounding space or in how an accent is stored."""
        tidy, used = cls(list(map(tidy_text, values)), codes), np.flatnonzero(np.bincount(codes[codes >= 0]))
        distinct = sorted({tidy.values[code] for code in used} - {""})
        return cls(distinct, tidy.codes_in(distinct))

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
        return Text.tidied(["" if v != v else str(v).removesuffix(".0") for v in distinct], codes)


@dataclass(frozen=True)
class Unusable:
    """A column that is an error only if somebody reads it."""

    name: str
    kind: str
    spelt: Callable[[], Text] | None = None  # dates are no features, but they may name groups

    def numbers(self) -> tuple[np.ndarray, np.ndarray | None]:
        return self.text().numbers()

    def text(self) -> Text:
        fault = f"column {quoted(self.name)} holds {self.kind} values, which qednet does not read"
        raise QedError(f"{fault}. Convert it, or leave it out{flag_hint('drop')}.")


@dataclass(frozen=True)
class Block:
    cells: np.ndarray | Sequence[Cells]  # a matrix of numbers, or a list of columns
    length: int
    names: Sequence[str] | None = None
    origin: Origin = "python"
    start: int = 0  # rows in its file's blocks before this one
    lines: np.ndarray | None = None  # each row's line in a text file or row in a sheet
    done: float = 1.0  # the share of the file that has been read
    notes: tuple[str, ...] = ()  # what the reader concluded about the file
    labels: np.ndarray | None = None  # these three only if they are stored apart from the columns
    groups: Cells | None = None
    weights: Cells | None = None
    recordings: Cells | None = None  # likewise, which recording each sample is of
    period: float | None = None  # the seconds between samples, if the file states them
    index: tuple[int, ...] = ()  # the columns of a pandas index, which are left out unless asked for
    ordered: bool = True  # whether the user ordered the columns, so that the last may be the label
    found_label: bool = False  # whether `labels` is the array that --label names
    sparse: bool = False  # whether its file leaves the zeros out
    has_test_rows: bool = False  # in other arrays of its file
    path: Path = Path()
    files: tuple[tuple[int, Path], ...] = ()  # if it joins several: each one's first row

    @property
    def width(self) -> int:
        return self.cells.shape[1] if isinstance(self.cells, np.ndarray) else len(self.cells)

    def column(self, at: int) -> Cells:
        return Numbers(self.cells[:, at]) if isinstance(self.cells, np.ndarray) else self.cells[at]

    def flag_value(self, at: int) -> str:
        """How a message, and a flag, refer to a column."""
        return quoted(self.names[at]) if self.names else str(at + 1)

    def place(self, row: int, at: int) -> str:
        column, number = f"column {self.flag_value(at)}", self.start + row + 1
        if len(self.files) > 1:
            first, path = self.files[bisect(self.files, row, key=lambda file: file[0]) - 1]
            column, number = f"{column} of {path}", number - first
        if self.lines is None or self.origin == "sheet":
            return f"row {number if self.lines is None else self.lines[row]}, {column}"
        return f"line {self.lines[row]} (data row {number}), {column}"


@dataclass(frozen=True)
class Request:
    options: ReadOptions
    expected: Columns | None = None  # what a trained model looks for, and None in training
    labelled: bool = True
    part: Part = "train"  # chooses between X and X_test, in a file that has both
    independent: bool = False  # the user's word that the rows of one file are unrelated
    files: tuple[Path, ...] = ()  # all that make up the table
    window: int | None = None  # with one, the rows are samples in time
    numeric: bool = False  # whether the label is a number, which is then read as a float64
    anomaly: Anomaly | None = None  # for a detector of anomalies, whose rows may have one label or none
    background: object = None  # with one, other labels mark events, and a sample with none has this

    def block_length(self, width: int) -> int:
        """One-hot bits can make a model's rows much wider than the file's."""
        return max(1, _BLOCK_CELLS // max(width, len(self.expected.inputs) if self.expected else 1))

    def check_size(self, length: int, width: int) -> None:
        require(
            width <= limits.MAX_FEATURES + 1,
            f"it has {width:,} columns, and the limit is {limits.MAX_FEATURES:,} features. "
            "Give one sample a row, with fewer features.",
        )
        require(
            self.expected or length * width <= limits.MAX_TRAINING_VALUES,
            f"{length:,} rows of {width:,} values are over the limit of {limits.MAX_TRAINING_VALUES:,} "
            "values for training. Train on a sample, and measure on all rows with `qed eval`.",
        )

    def sliced(
        self, read: Callable[[slice], Block], total: int, width: int, step: int = 0
    ) -> Iterator[Block]:
        """The blocks of a file that states its size."""
        self.check_size(total, width)
        for start in range(0, total, step := step or self.block_length(width)):
            stop = min(start + step, total)
            yield replace(read(slice(start, stop)), start=start, done=stop / total)

    def batched(self, records: Iterator[Record], width: int) -> Iterator[tuple[int, np.ndarray, tuple]]:
        """For each block of a file that does not: its start, its line numbers and its rows."""
        start = 0
        while batch := list(islice(records, self.block_length(width))):
            lines, rows = zip(*batch, strict=True)
            yield start, np.array(lines), rows
            start += len(rows)


class NoRows(QedError):
    """A sound file without data, which does no harm among others."""


def plain_numbers(values: np.ndarray) -> np.ndarray:
    """The same numbers as native integers, float32 or float64."""
    if values.dtype.kind == "f":
        return values.astype(np.float32 if values.dtype.itemsize <= 4 else np.float64, copy=False)
    return values.astype(np.uint8 if values.dtype == bool else values.dtype.newbyteorder("="), copy=False)


def whole_if_possible(numbers: np.ndarray) -> np.ndarray:
    are_whole = numbers.dtype.kind == "f" and (numbers == np.floor(numbers)).all()
    return numbers.astype(np.int64) if are_whole and float(abs(numbers).max()) < 2**53 else numbers


def tidy_text(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip().strip("\0").strip())
