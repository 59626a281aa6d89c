"""Settling, for training, which columns hold numbers and which hold categories."""

import warnings
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from qednet import limits
from qednet.errors import QedError, QedWarning, require, warn
from qednet.model import Column
from qednet.tables.notation import HEX_CODE, NUMERAL, advice_on
from qednet.tables.table import Cells, Numbers, Table, Text, listed, quoted

_FEW_CATEGORIES = 16


class Feature:
    """One column, gathered block by block and kept as numbers or codes, never as strings."""

    def __init__(self, table: Table, position: int, is_text: bool = False) -> None:
        self._position = position
        self._is_text = is_text or isinstance(table.column(position), Text)
        self._pieces: list[np.ndarray | Text] = []
        self._has_numbers = False
        self._first_word: tuple[str, str] | None = None  # its place, and the word
        self._name = table.flag_value(position)
        self._remedy = (
            f"take the column as categories (--text {self._name}), or leave it out (--drop {self._name})"
        )
        if table.origin == "python":
            self._remedy = "make the column categorical with .astype('category'), or leave it out"

    def add(self, table: Table) -> None:
        cells = table.column(self._position)
        if self._is_text:
            self._add_text(cells.text())
            return
        values, words = cells.numbers()
        has_numbers = not np.isnan(values).all()
        self._has_numbers |= has_numbers
        if words is not None and not self._first_word:
            row = int(words.argmax())
            self._first_word = (table.place(row, self._position), cells.text()[row])
        if self._has_numbers and self._first_word:
            place, word = self._first_word
            raise QedError(
                f"{place}: {quoted(word)} is not a number, though other cells of the column are. "
                f"{advice_on(word, table)}; or {self._remedy}."
            )
        if has_numbers and (at := _first_code(cells, values)) is not None:
            text = cells.text()
            code, is_even = text[at], len(text.values) > 1 and len(set(map(len, text.values))) == 1
            doubt = f"{quoted(code)} may be a hexadecimal code, but would be read as {values[at]:g}"
            if code[0] == "0" or is_even:
                raise QedError(f"{table.place(at, self._position)}: {doubt}. Mend it, {self._remedy}.")
            warn(f"column {self._name}: {doubt}. If it is a code, {self._remedy}")
        if has_numbers:
            self._pieces.append(values)
        else:
            self._add_text(cells.text())

    def _add_text(self, text: Text) -> None:
        self._check_count(text)
        self._pieces.append(text)

    def _check_count(self, text: Text) -> None:
        if len(text.values) > limits.MAX_CATEGORIES:
            raise QedError(
                f"column {self._name} has over {limits.MAX_CATEGORIES:,} different texts "
                f"({listed(text.values[:3])}), the limit for categories. If they are numbers, write them "
                f"plainly. If they are IDs or notes, leave the column out (--drop {self._name})."
            )

    def finish(self) -> Numbers | Text:
        pieces, self._pieces = self._pieces, []
        if self._has_numbers:
            return Numbers(
                join_numbers([piece.numbers()[0] if isinstance(piece, Text) else piece for piece in pieces])
            )
        text = Text.joined([piece for piece in pieces if isinstance(piece, Text)])
        require(
            text.values and (self._is_text or self._first_word),
            f"column {self._name} has no values. Leave it out (--drop {self._name}).",
        )
        self._check_count(text)
        if not self._is_text and 2 * sum(bool(NUMERAL.match(value)) for value in text.values) > len(
            text.values
        ):
            doubt = f"column {self._name} looks like numbers or dates ({listed(text.values[:3])})"
            require(len(text.values) <= _FEW_CATEGORIES, f"{doubt}. Write plain numbers, {self._remedy}.")
            warnings.warn(f"{doubt}, but is taken as categories", QedWarning, stacklevel=2)
        return text


def _first_code(cells: Cells, values: np.ndarray) -> int | None:
    """In a column of whole numbers as they were written, the row of a cell such as 01E2."""
    if isinstance(cells, Numbers | Text) or (values > np.floor(values)).any() or (values < 0).any():
        return None
    from qednet.tables.cells import Written

    assert isinstance(cells, Written)
    return cells.first_match(HEX_CODE)


def join_numbers(pieces: list[np.ndarray]) -> np.ndarray:
    """A block of integers beyond 2^53 comes as int64, and the other blocks must not round it."""
    if len(pieces) == 1:
        return pieces[0]
    if any(piece.dtype == np.int64 for piece in pieces) and all(
        ((piece == np.floor(piece)) & (np.abs(piece) < 2**63)).all()
        for piece in pieces
        if piece.dtype.kind == "f"
    ):
        return np.concatenate(pieces, dtype=np.int64, casting="unsafe")
    return np.concatenate(pieces)


def inputs_of(
    table: Table, names: Sequence[str], positions: dict[int, int], fillable: bool
) -> tuple[Column, ...]:
    """One input for each column of numbers, and one for each category. Any fills are 0 for now."""
    fill = 0.0 if fillable else None
    inputs: list[Column] = []
    for index, position in positions.items():
        cells = table.column(position)
        categories: Collection[str | None] = cells.values if isinstance(cells, Text) else [None]
        inputs += [Column(names[position], index, category, fill) for category in categories]
    for name, count in Counter(names[position] for position in positions.values()).items():
        require(count == 1, f"{count} columns are named {quoted(name)}. Give each its own name.")
    return tuple(inputs)
