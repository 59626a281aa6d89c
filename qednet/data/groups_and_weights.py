"""The columns that tell how rows were sampled: each row's group, and its weight."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from qednet._support.errors import QedError, quoted, require
from qednet.data.block import Block, Cells, Text, Unusable
from qednet.data.notation import MARKS_FOR_A_GAP, advice_on

_MAX_WEIGHT = 1e100  # sums of weights, and of their squares, then stay finite


def group_name(text: str) -> str:
    """One source may write 7.0 for another's 7."""
    return re.sub(r"^(-?[0-9]+)\.0$", r"\1", text)


class GroupNumbers(dict[str, int]):
    """Numbers groups from 0 as they first appear, so that a group has one number in every block and file."""

    def of(self, block: Block, at: int | None) -> np.ndarray | None:
        """From the column `at`, or else from the groups that the block holds apart, if any."""
        if (cells := block.groups if at is None else block.column(at)) is None:
            return None
        text = spelt(cells)
        is_gap = np.array([*(value.lower() in MARKS_FOR_A_GAP for value in text.values), True])[text.codes]
        if is_gap.any():
            place = _place(block, int(is_gap.argmax()), at, "groups")
            raise QedError(f"{place}: the group is missing. Give the row a group, or leave the row out.")
        return self.of_text(text)

    def of_text(self, text: Text) -> np.ndarray:
        codes, first_rows = np.unique(text.codes, return_index=True)
        names, numbers = [*text.values, ""], np.empty(len(text.values) + 1, np.int64)
        for code in codes[first_rows.argsort()].tolist():
            numbers[code] = self.setdefault(group_name(names[code]), len(self))
        return numbers[text.codes]


def spelt(cells: Cells) -> Text:
    return cells.spelt() if isinstance(cells, Unusable) and cells.spelt else cells.text()


def weights_of(block: Block, at: int | None) -> np.ndarray | None:
    """From the column `at`, or else from the weights that the block holds apart, if any."""
    if (cells := block.weights if at is None else block.column(at)) is None:
        return None
    values, words = cells.numbers()
    weights = values.astype(np.float64)
    if (is_sound := (weights >= 0) & (weights < _MAX_WEIGHT)).all():
        return weights
    row = int(is_sound.argmin())
    fault = f"is {weights[row]:g}, but must be from 0 to below {_MAX_WEIGHT:g}"
    if words is not None and words[row]:
        fault = f"{quoted(cells.text()[row])} is not a number. {advice_on(cells.text()[row], block)}"
    elif np.isnan(weights[row]):
        fault = "is missing. Give the row a weight, or leave the row out"
    raise QedError(f"{_place(block, row, at, 'sample weights')}: the weight {fault}.")


def check_alike(kinds: set[tuple[bool, bool]]) -> None:
    require(len(kinds) == 1, "only some of the files have groups or sample weights. Give all or none.")


def joined(pieces: Sequence[tuple[Any, Any]]) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The groups and the weights of several blocks."""
    check_alike({(groups is None, weights is None) for groups, weights in pieces})
    groups, weights = (None if p[0] is None else np.concatenate(p) for p in zip(*pieces, strict=True))
    require(weights is None or weights.any(), "every sample weight is 0. Give some rows a weight above 0.")
    return groups, weights


def _place(block: Block, row: int, at: int | None, array: str) -> str:
    return f"row {block.start + row + 1} of the {array}" if at is None else block.place(row, at)
