"""How the columns of a user's table become the numeric rows that the encoder reads."""

from collections.abc import Sequence

from qednet._support import limits
from qednet._support.errors import require
from qednet.model.part import Part


class Column(Part, frozen=True):
    """One column of the numeric rows."""

    name: str
    index: int  # in the user's table, with the label column left out
    category: str | None = None  # if set, the value is 1 where the cell holds this text, else 0
    fill: float | None = None  # stands in for a missing value; without it, one is an error


class Columns(Part, frozen=True):
    inputs: tuple[Column, ...]
    count: int  # columns in the user's table, dropped ones included and the label left out
    named: bool = False  # whether the names came from the user, so that columns match by name
    label: str | None = None
    label_index: int | None = None  # where the label stood in the user's table
    group: Column | None = None  # the columns that held each row's group and weight, which no input reads
    weight: Column | None = None
    # Of a stream: the columns of the time and of the recording's name, by name or else by number from 1. They
    # are not among the `count`. `period` is the time between samples, in seconds or as that column has it.
    time: str | None = None
    recording: str | None = None
    period: float | None = None

    def __post_init__(self) -> None:
        require(
            1 <= len(self.inputs) <= limits.MAX_FEATURES,
            f"a model reads 1 to {limits.MAX_FEATURES:,} features, not {len(self.inputs):,}",
        )
        unread = [column for column in (self.group, self.weight) if column]
        require(
            all(0 <= c.index < self.count for c in (*self.inputs, *unread)), "a column lies outside the table"
        )
        require(
            len({c.index for c in unread} - {c.index for c in self.inputs}) == len(unread),
            "the group and the weight must each have a column of their own",
        )
        require(self.period is None or self.period > 0, "the time between samples must be above 0")
        require(0 <= self.label_position <= self.count, "the label lies outside the table")

    @property
    def label_position(self) -> int:
        """Where a table without names has its label, if it has one."""
        return self.count if self.label_index is None else self.label_index

    @classmethod
    def numeric(cls, count: int, names: Sequence[str] | None = None) -> "Columns":
        """The columns of a table that holds only numbers."""
        inputs = tuple(Column(f"x{i}" if names is None else str(names[i]), i) for i in range(count))
        return cls(inputs, count, named=names is not None)
