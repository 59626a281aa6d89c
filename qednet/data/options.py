"""What a user may say about a data file."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from qednet._support.errors import QedError, require
from qednet._support.options import (
    MAIN,
    Between,
    Choice,
    Option,
    Options,
    Parsed,
    Several,
    Switch,
    Values,
    Whole,
    option,
)

if TYPE_CHECKING:
    from qednet.model import Columns

Fill = Literal["median", "mean"] | float | None

# A file, a folder or a pattern such as runs/*.csv, or several of them, which hold one table.
Source = str | PathLike[str] | Sequence[str | PathLike[str]]

TESTING = "Testing and the guarantee"
HOLDOUT = Option(
    "holdout",
    0.2,
    Between(0, 1, "[)"),
    "Share of the rows kept out of training to measure the error, if there are no test rows.",
    metavar="SHARE",
    heading=TESTING,
)

# The options that only training takes, since a model fixes its columns.
TRAINING_ONLY = ("drop", "text", "fill")


class Paths(tuple[Path, ...]):
    """A `Source` in one form. As text, it is what messages call the table."""

    @classmethod
    def of(cls, source: Source) -> "Paths":
        paths = cls(map(Path, [source] if isinstance(source, str | PathLike) else source))
        require(paths, "no file was given")
        return paths

    def __str__(self) -> str:
        return f"{self[0]} and {len(self) - 1:,} more" if len(self) > 1 else str(self[0])

    @property
    def stem(self) -> str:
        """A name for what is built from the table: that of its file, or of the folder of its files."""
        path = Path(os.path.commonpath([os.path.abspath(path) for path in self]))
        return next((part.stem for part in (path, *path.parents) if not is_pattern(part)), "")


def is_pattern(path: Path) -> bool:
    return any(mark in str(path) for mark in "*?[") and not os.path.lexists(path)


def _fill(text: str) -> float | str:
    if text.lower() in ("median", "mean"):
        return text.lower()
    if not math.isfinite(number := float(text)):
        raise ValueError
    return number


def _separator(text: str) -> str:
    return {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}.get(text.lower(), text)


def _lines(text: str) -> tuple[range, ...]:
    spans = [[int(end) for end in span.split("-", 1)] for span in text.split(",")]
    return tuple(range(min(span), max(span) + 1) for span in spans)


@dataclass(frozen=True)
class ReadOptions(Options, heading="Reading the table"):
    """Columns are given by name, or by number from 1. What is None is found from the file."""

    label: str | None = option(
        None,
        Values(),
        "The label's column, by name or number from 1.  [default: the last]",
        metavar="COLUMN",
        heading=MAIN,
    )
    label_file: str | None = option(None, Values(), "An .npy of labels for an .npy of rows.", metavar="FILE")
    separator: str | None = option(  # a space stands for any run of spaces and tabs
        None, Parsed(_separator, "text"), "One character, tab or space.  [default: found]", metavar="CHAR"
    )
    decimal: str | None = option(
        None, Choice(".", ","), "The decimal mark. It also allows marks between thousands.  [default: found]"
    )
    encoding: str = option("utf-8", Values(), "Of a text file.", metavar="NAME")
    header: bool | None = option(
        None, Switch(), "Whether the table names its columns.  [default: found]", "--header/--no-header"
    )
    skip_lines: tuple[range, ...] | None = option(
        None,
        Parsed(_lines, "a list of line numbers such as 1-3,5"),
        "Lines of the file to ignore, such as 1-3,5.",
        metavar="LINES",
    )
    sheet: str | None = option(None, Values(), "The sheet of a workbook, by name or number.", metavar="NAME")
    drop: tuple[str, ...] = option(
        (), Several(), "Columns to leave out. Repeat it, or use commas.", metavar="COLUMNS"
    )
    text: tuple[str, ...] = option(
        (), Several(), "Columns of categories, though they look like numbers.", metavar="COLUMNS"
    )
    fill: Literal["median", "mean"] | float | None = option(
        None,
        Parsed(_fill, "median, mean or a finite number"),
        "Fill missing values, and store the fills in the model.  [default: refuse them]",
        "--fill-missing",
        metavar="median|mean|NUMBER",
    )
    group: str | None = option(
        None,
        Values(),
        "The column that tells which rows belong together, as of a patient.",
        metavar="COLUMN",
        heading=TESTING,
        argument="groups",
    )
    sample_weight: str | None = option(
        None, Values(), "The column that tells how much each row counts.", metavar="COLUMN"
    )
    label_from: str | None = option(
        None,
        Values(),
        "Label rows by the name of their file, folder or ROOT tree, or by the {} of a pattern like '{}_*'.",
        metavar="file|folder|tree|PATTERN",
    )
    group_from: str | None = option(
        None,
        Values(),
        "Group rows by name, as --label-from labels them.",
        metavar="file|folder|PATTERN",
        heading=TESTING,
    )
    recording: str | None = option(
        None,
        Values(),
        "The column that tells which recording a sample is of.",
        metavar="COLUMN",
        heading="Recordings",
    )
    time: str | None = option(
        None,
        Values(),
        "The time's column; none ignores it.  [default: found]",
        metavar="COLUMN",
        heading="Recordings",
    )
    intervals: str | None = option(
        None, Values(), "The labels as rows of start, end and label.", metavar="FILE", heading="Recordings"
    )
    table: str | None = option(
        None, Values(), "The tree, array or member to read, of a file that has several.", metavar="NAME"
    )
    first_index: int | None = option(
        None, Whole(0, 1), "The index of the first feature in a libsvm file.  [default: found]", metavar="0|1"
    )

    earlier: "Columns | None" = None  # those of an earlier design, which are then the table's only features

    def __post_init__(self) -> None:
        super().__post_init__()
        for misplaced in self.given("text", "fill") if self.earlier else ():
            raise QedError(
                f"the earlier design has settled its categories and fills, so leave out {misplaced}"
            )
        if self.label_from and (self.label or self.label_file):
            raise QedError("--label-from gives the labels, so leave out --label and --label-file")
        if self.intervals and (self.label or self.label_file or self.label_from):
            raise QedError(
                "--intervals gives the labels, so leave out --label, --label-file and --label-from"
            )
        require(not (self.group_from and self.group), "--group-from gives the groups, so leave out --group")
        for role, words in (("label", ("file", "folder", "tree")), ("group", ("file", "folder"))):
            if (given := getattr(self, f"{role}_from")) not in (None, *words) and given.count("{}") != 1:
                raise QedError(
                    f"--{role}-from takes {', '.join(words)}, or a pattern such as '{{}}_*', not {given!r}"
                )
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise QedError(f"--separator takes one character, tab or space, not {self.separator!r}")
        try:
            "a".encode(self.encoding)
        except (LookupError, ValueError):
            raise QedError(f"--encoding {self.encoding!r} is unknown. Try utf-8, utf-16 or cp1252.") from None

    def skips(self, line: int) -> bool:
        return any(line in span for span in self.skip_lines or ())
