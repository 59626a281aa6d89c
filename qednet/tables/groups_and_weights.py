"""The columns that tell how rows were sampled: each row's group, and its weight."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from qednet.errors import QedError, require
from qednet.tables.dataset import Dataset
from qednet.tables.matching import Roles
from qednet.tables.notation import MARKS_FOR_A_GAP, advice_on
from qednet.tables.table import Cells, Table, Text, Unusable, quoted

# Sums of weights, and of their squares, then stay finite.
_MAX_WEIGHT = 1e100
_MOST_DROPPED, _MOST_DROPPED_VALUES = 8, 2**16
_WHOLE_AS_FLOAT = re.compile(r"^(-?[0-9]+)\.0$")


def group_name(text: str) -> str:
    """One source may write 7.0 for another's 7."""
    return _WHOLE_AS_FLOAT.sub(r"\1", text)


class GroupNumbers:
    """Numbers groups from 0 as they first appear, so that a group has one number in every block and file."""

    def __init__(self, names: tuple[str, ...] = ()) -> None:
        self._numbers = {name: number for number, name in enumerate(names)}

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._numbers)

    def of(self, table: Table, position: int | None) -> np.ndarray | None:
        """From the column at `position`, or else from the groups that the table holds apart, if any."""
        cells = table.groups if position is None else table.column(position)
        if cells is None:
            return None
        text = _text(cells)
        is_gap = np.array([*(value.lower() in MARKS_FOR_A_GAP for value in text.values), True])[text.codes]
        if is_gap.any():
            raise QedError(
                f"{_place(table, int(is_gap.argmax()), position, 'groups')}: the group is missing. "
                "Give the row a group, or leave the row out."
            )
        return self.of_text(text)

    def of_text(self, text: Text) -> np.ndarray:
        codes, first_rows = np.unique(text.codes, return_index=True)
        names, numbers = [*text.values, ""], np.empty(len(text.values) + 1, np.int64)
        for code in codes[first_rows.argsort()].tolist():
            numbers[code] = self._numbers.setdefault(group_name(names[code]), len(self._numbers))
        return numbers[text.codes]


class GroupsAndWeights:
    """Gathers groups and weights for training, and the dropped columns, which may hold groups unannounced."""

    def __init__(self, roles: Roles, dropped: Mapping[int, str]) -> None:
        self._roles, self._numbers = roles, GroupNumbers()
        self._groups: list[np.ndarray | None] = []
        self._weights: list[np.ndarray | None] = []
        self._dropped: dict[int, tuple[str, GroupNumbers, list[np.ndarray]]] = {
            position: (name, GroupNumbers(), []) for position, name in islice(dropped.items(), _MOST_DROPPED)
        }

    def add(self, table: Table) -> None:
        self._groups.append(self._numbers.of(table, self._roles.group))
        self._weights.append(weights_of(table, self._roles.weight))
        for position, (_, numbers, pieces) in list(self._dropped.items()):
            try:
                text = _text(table.column(position))
            except QedError:  # a dropped column may hold anything
                text = None
            if text is None or len(numbers) + len(text.values) > _MOST_DROPPED_VALUES:
                del self._dropped[position]
            else:
                pieces.append(numbers.of_text(text))

    def attach(self, dataset: Dataset) -> Dataset:
        return replace(
            dataset,
            groups=joined(self._groups, "groups"),
            group_names=self._numbers.names,
            weights=joined_weights(self._weights),
            dropped={name: np.concatenate(pieces) for name, _, pieces in self._dropped.values()},
        )


def joined(pieces: Sequence[np.ndarray | None], what: str) -> np.ndarray | None:
    present = [piece for piece in pieces if piece is not None]
    require(len(present) in (0, len(pieces)), f"only some of the files have {what}. Give all or none.")
    return np.concatenate(present) if present else None


def joined_weights(pieces: Sequence[np.ndarray | None]) -> np.ndarray | None:
    weights = joined(pieces, "sample weights")
    require(weights is None or weights.any(), "every sample weight is 0. Give some rows a weight above 0.")
    return weights


def weights_of(table: Table, position: int | None) -> np.ndarray | None:
    """From the column at `position`, or else from the weights that the table holds apart, if any."""
    cells = table.weights if position is None else table.column(position)
    if cells is None:
        return None
    weights = cells.numbers()[0].astype(np.float64)
    if (wrong := ~((weights >= 0) & (weights < _MAX_WEIGHT))).any():
        row = int(wrong.argmax())
        raise QedError(f"{_place(table, row, position, 'sample weights')}: {_fault(cells, row, table)}.")
    return weights


def _text(cells: Cells) -> Text:
    return cells.spelt() if isinstance(cells, Unusable) and cells.spelt else cells.text()


def _fault(cells: Cells, row: int, table: Table) -> str:
    values, words = cells.numbers()
    if words is not None and words[row]:
        word = cells.text()[row]
        return f"the weight {quoted(word)} is not a number. {advice_on(word, table)}"
    if np.isnan(values[row]):
        return "the weight is missing. Give the row a weight, or leave the row out"
    return f"the weight is {values[row]:g}, but must be from 0 to below {_MAX_WEIGHT:g}"


def _place(table: Table, row: int, position: int | None, array: str) -> str:
    return f"row {table.start + row + 1} of the {array}" if position is None else table.place(row, position)
