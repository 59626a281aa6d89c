"""Joining the blocks of a table for training, and settling which columns hold numbers or categories."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from qednet._support import limits
from qednet._support.errors import QedError, listed, quoted, require, warn
from qednet.data.block import Block, Numbers, Request, Text
from qednet.data.labels import label_cells, numbers_of_column, typed_labels
from qednet.data.notation import HEX_CODE, NUMERAL, advice_on
from qednet.data.rows import exact_type
from qednet.data.sources import naming
from qednet.model import Column

_FEW_CATEGORIES = 16


class Feature:
    """One column, gathered block by block and kept as numbers or codes, never as strings."""

    def __init__(self, block: Block, at: int, is_text: bool = False) -> None:
        self._at, self._name = at, block.flag_value(at)
        self._is_text, self._has_numbers = is_text or isinstance(block.column(at), Text), False
        self._pieces: list[Numbers | Text] = []
        self._first_word: tuple[str, str] | None = None  # its place, and the word
        self._drop = f" (--drop {self._name})"
        self._remedy = f"take it as categories (--text {self._name}), or leave it out{self._drop}"
        if block.origin == "python":
            self._drop = ""
            self._remedy = "make the column categorical with .astype('category'), or leave it out"

    def add(self, block: Block) -> "Feature":
        cells, has_numbers = block.column(self._at), False
        if not self._is_text:
            values, words = cells.numbers()
            self._has_numbers |= (has_numbers := not np.isnan(values).all())
            if words is not None and not self._first_word:
                row = int(words.argmax())
                self._first_word = (block.place(row, self._at), cells.text()[row])
        if self._has_numbers and self._first_word:
            place, word = self._first_word
            fault = f"{place}: {quoted(word)} is not a number, though other cells of the column are"
            raise QedError(f"{fault}. {advice_on(word, block)}; or {self._remedy}.")
        if has_numbers:
            self._doubt_codes(block, values)
        self._pieces.append(Numbers(values) if has_numbers else self._counted(cells.text()))
        return self

    def _doubt_codes(self, block: Block, values: np.ndarray) -> None:
        """Among whole numbers as they were written, 01E2 is no way to write 100."""
        cells = block.column(self._at)
        if not hasattr(cells, "first_match") or (values > np.floor(values)).any() or (values < 0).any():
            return
        if (row := cells.first_match(HEX_CODE)) >= 0:
            text = cells.text()
            doubt = f"{quoted(text[row])} may be a hexadecimal code, but would be read as {values[row]:g}"
            if text[row][0] == "0" or len(text.values) > len(set(map(len, text.values))) == 1:
                raise QedError(f"{block.place(row, self._at)}: {doubt}. Mend it, {self._remedy}.")
            warn(f"column {self._name}: {doubt}. If it is a code, {self._remedy}")

    def _counted(self, text: Text) -> Text:
        require(
            len(text.values) <= limits.MAX_CATEGORIES,
            f"column {self._name} has over {limits.MAX_CATEGORIES:,} different texts "
            f"({listed(text.values[:3])}), the limit for categories. If they are numbers, write them "
            f"plainly. If they are IDs or notes, leave the column out{self._drop}.",
        )
        return text

    def finish(self) -> Numbers | Text:
        pieces, self._pieces = self._pieces, []
        if self._has_numbers:
            return Numbers(_joined([piece.numbers()[0] for piece in pieces]))
        text = self._counted(Text.joined([piece.text() for piece in pieces]))
        if not (text.values and (self._is_text or self._first_word)):
            raise QedError(f"column {self._name} has no values. Leave it out{self._drop}.")
        if not self._is_text and 2 * len(list(filter(NUMERAL.match, text.values))) > len(text.values):
            doubt = f"column {self._name} looks like numbers or dates ({listed(text.values[:3])})"
            require(len(text.values) <= _FEW_CATEGORIES, f"{doubt}. Write plain numbers, {self._remedy}.")
            warn(f"{doubt}, but is taken as categories")
        return text


def _joined(pieces: list[np.ndarray]) -> np.ndarray:
    if len(pieces) == 1:
        return pieces[0]
    return np.concatenate(pieces, dtype=exact_type(pieces), casting="unsafe")


def gather(
    first: Block, blocks: Iterable[Block], read: set, text: set, label_at: int | None, request: Request
) -> Block:
    """All blocks as one, with its labels apart. Each column that is `read` is `Numbers` or `Text`."""
    is_matrix = isinstance(first.cells, np.ndarray) and not text
    features = {} if is_matrix else {at: Feature(first, at, at in text) for at in sorted(read)}
    matrices, lines, length = [], [], 0
    labels: list = []
    files: list[tuple[int, Path]] = []
    notes: dict[str, None] = {}
    read_labels = numbers_of_column if request.numeric else label_cells
    for block in blocks:
        with naming(block.path):
            files += [(length, block.path)] * (block.start == 0)
            notes |= dict.fromkeys(block.notes)
            request.check_size(length := length + block.length, block.width)
            labels.append(block.labels if label_at is None else read_labels(block, label_at))
            matrices += [np.asarray(block.cells)] if is_matrix else []
            lines += [] if block.lines is None else [block.lines]
            for feature in features.values():
                feature.add(block)
    whole = replace(first, length=length, notes=tuple(notes), files=tuple(files))
    whole = replace(whole, lines=np.concatenate(lines) if lines else None)
    if label_at is None or request.numeric:
        kinds = {piece.dtype.kind == "U" for piece in labels}
        require(len(kinds) == 1, "some files have numbers as labels, and others text. Save all alike.")
        y = np.concatenate(labels)
    elif all(isinstance(piece, Numbers) for piece in labels):
        y = typed_labels(Numbers(np.concatenate([piece.values for piece in labels])), whole, label_at)
    else:
        y = typed_labels(Text.joined([piece.text() for piece in labels]), whole, label_at)
    cells = [features[at].finish() if at in features else Numbers(np.empty(0)) for at in range(first.width)]
    return replace(whole, cells=_joined(matrices) if is_matrix else cells, labels=y)


def in_order_of(first: Block, block: Block) -> Block:
    """The files of one table have the same columns, but may order them differently."""
    kinds = {(isinstance(b.cells, np.ndarray), b.labels is None, b.lines is None) for b in (first, block)}
    require(len(kinds) == 1, f"it holds its table in another form than {first.path}. Save all alike.")
    if first.names is None or block.names is None:
        require(first.names is block.names, f"only one of it and {first.path} seems to have a header")
        require(block.width == first.width, f"it has {block.width} columns; {first.path} has {first.width}")
        return block
    if list(block.names) == list(first.names):
        return block
    wanted, given = ([name.casefold() for name in names] for names in (first.names, block.names))
    if sorted(wanted) != sorted(given) or len(set(given)) < len(given):
        odd = set(wanted) ^ set(given)
        names = listed([name for name in (*first.names, *block.names) if name.casefold() in odd])
        fault = f"its columns are not those of {first.path}: they differ in {names or 'repeated names'}"
        raise QedError(f"{fault}. Give all files the same columns.")
    order = list(map({name: at for at, name in enumerate(given)}.__getitem__, wanted))
    cells = block.cells[:, order] if isinstance(block.cells, np.ndarray) else [block.cells[i] for i in order]
    return replace(block, cells=cells, names=first.names)


def inputs_of(
    block: Block, names: Sequence[str], positions: dict[int, int], fill: float | None
) -> tuple[Column, ...]:
    """One input for each column of numbers, and one for each category."""
    for name, count in Counter(names[at] for at in positions.values()).items():
        require(count == 1, f"{count} columns are named {quoted(name)}. Give each its own name.")
    inputs: list[Column] = []
    for index, at in positions.items():
        cells = block.column(at)
        categories: Sequence[str | None] = cells.values if isinstance(cells, Text) else [None]
        inputs += [Column(names[at], index, category, fill) for category in categories]
    return tuple(inputs)
