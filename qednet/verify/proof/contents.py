"""What a load leaves in a design: the entries of each table, and the settings."""

from collections.abc import Sequence
from typing import NamedTuple

from qednet._support.limits import LOADED_TABLE_INPUTS
from qednet.verify.proof.logic import Logic, Word

# The inputs that stand for a reloadable design's own registers, once its loader is proved.
CONTENTS, READY = "the contents", "whether it is ready"


class Contents(NamedTuple):
    """Its bits are `depth` entries of each table, and then the settings. With no `values`, they are free."""

    tables: int
    depth: int
    setting_bits: int
    values: tuple[int, ...] | None = None

    def word(self, logic: Logic) -> Word:
        if self.values is not None:
            return list(self.values)
        return [logic.variable() for _ in range(self.tables * self.depth + self.setting_bits)]

    def parts(self, word: Word) -> "Loaded | None":
        """For a reference with free tables. One for given values reads its model instead."""
        if self.values is not None:
            return None
        end = self.tables * self.depth
        return Loaded([word[start : start + self.depth] for start in range(0, end, self.depth)], word[end:])


class Loaded(NamedTuple):
    tables: Sequence[Word]
    settings: Word


class Reader:
    """Takes tables and settings in the order that a load has them."""

    def __init__(self, logic: Logic, loaded: Loaded, first_table: int = 0) -> None:
        self._logic, self._tables, self._settings = logic, iter(loaded.tables[first_table:]), loaded.settings

    def setting(self, bits: int) -> Word:
        word, self._settings = self._settings[:bits], self._settings[bits:]
        return word

    def look_up(self, index: Word) -> int:
        size = min(1 << len(index), 1 << LOADED_TABLE_INPUTS)
        entries = [entry for _ in range((1 << len(index)) // size) for entry in next(self._tables)[:size]]
        return self._logic.look_up(entries, index)

    def cascade(self, bits: Word) -> int:
        """A table of the lowest bits. Each further one reads the last, and the next few."""
        verdict = self.look_up(bits[:LOADED_TABLE_INPUTS])
        for start in _further_starts(len(bits)):
            verdict = self.look_up([verdict, *bits[start : start + LOADED_TABLE_INPUTS - 1]])
        return verdict


def cascade_tables(bits: int) -> int:
    return 1 + len(_further_starts(bits))


def _further_starts(bits: int) -> range:
    return range(LOADED_TABLE_INPUTS, bits, LOADED_TABLE_INPUTS - 1)
