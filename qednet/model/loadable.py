"""Turns the nodes that hold a model's parameters into tables and settings that a load can write.

The order in which they are made is that of the load file, so it is part of that format.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from qednet._support.limits import LOADED_TABLE_INPUTS
from qednet.model.graph import (
    Clip,
    Linear,
    LoadedTable,
    Logarithm,
    Node,
    Operand,
    Role,
    Setting,
    Sum,
    Threshold,
)

SETTINGS = "load_settings"  # the input of a reloadable graph that holds its offsets and biases

AnyNode = TypeVar("AnyNode", bound=Node)
Index = Sequence[tuple[Node, int]]


class _Level(NamedTuple):
    """A value that is `lowest` plus the bits of `source` from `drop` up."""

    source: Node
    drop: int
    lowest: int

    @property
    def bits(self) -> Index:
        return [(self.source, place) for place in range(self.drop, self.source.width)]


class Slots:
    """Numbers the tables and the settings of one graph. It appends each node that it makes to `nodes`."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes, self.tables, self.setting_bits = nodes, 0, 0
        self._levels: dict[Linear, _Level] = {}

    def add(self, node: AnyNode) -> AnyNode:
        self.nodes.append(node)
        return node

    def setting(self, role: Role, index: int, bits: int, value: int) -> Node:
        self.setting_bits += bits
        return self.add(Setting(role, index, 0, (1 << bits) - 1, SETTINGS, self.setting_bits - bits, value))

    def table(self, like: Node, index: Index, outputs: Iterable[int], bits: int = 1) -> Node:
        reads = tuple(dict.fromkeys(source for source, _ in index))
        head = like.role, like.index, 0, (1 << bits) - 1, reads, tuple(map(int, outputs))
        table = self.add(LoadedTable(*head, tuple(index), self.tables))
        self.tables += len(table.truths)
        return table

    def window(self, code: Clip) -> Node:
        level = self._level(code)
        start, width = code.offset - level.lowest, len(level.bits)
        if width <= LOADED_TABLE_INPUTS:
            return self.table(
                code, level.bits, (np.arange(1 << width) - start).clip(0, code.high), code.width
            )
        offset = self.setting(code.role._replace(stem="offset"), code.index or 0, width, start)
        terms = Operand(level.source, 1, level.drop), Operand(offset, -1)
        return self.add(replace(code, terms=terms, offset=level.source.origin >> level.drop))

    def cut(self, unit: Threshold, code: Clip | Logarithm) -> Node:
        """It compares the level itself, so it needs none of the encoder."""
        (least, falls), level = unit.cut, self._level(code)
        first = 1 << len(level.bits) if least > code.high else 0
        first = code.first_level(least) - level.lowest if 0 < least <= code.high else first
        return self._comparison(unit, level.bits, first, falls)

    def unit(self, unit: Threshold) -> Node:
        levels = [_Level(source, drop, source.origin >> drop) for source, _, drop in unit.terms]
        index = [bit for level in levels for bit in level.bits]
        if len(index) <= LOADED_TABLE_INPUTS:
            cells, total = np.arange(1 << len(index)), np.zeros(1 << len(index), np.int64)
            for term, level in zip(unit.terms, levels, strict=True):
                cells, digits = np.divmod(cells, 1 << len(level.bits))
                total += term.weight * (digits + level.lowest)
            return self.table(unit, index, total >= unit.threshold)
        if len(levels) == 1:
            least, falls = unit.cut
            return self._comparison(unit, index, (least >> levels[0].drop) - levels[0].lowest, falls)
        level = self._level(unit)
        return self._comparison(unit, level.bits, unit.threshold - level.lowest, False)

    def _level(self, node: Linear) -> _Level:
        """Made once, so that the cuts of a difference share its subtractor."""
        if len(node.terms) == 1:
            [(source, _, drop)] = node.terms
            return _Level(source, drop, source.origin >> drop)
        if node not in self._levels:
            role = node.role._replace(stem=f"{node.name}_level", title=f"the level of {node.name}")
            lowest = node.level_range[0]
            self._levels[node] = _Level(self.add(Sum.of(role, None, node.terms, -lowest)), 0, lowest)
        return self._levels[node]

    def _comparison(self, unit: Threshold, bits: Index, first: int, falls: bool) -> Node:
        """Whether the bits reach `first`. Each table reads the verdict on the lower bits, and a few more."""
        first, lower = min(max(first, 0), 1 << len(bits)), list[tuple[Node, int]]()
        while True:
            count = LOADED_TABLE_INPUTS - len(lower)
            index, bits = [*lower, *bits[:count]], bits[count:]
            first, part = divmod(first, 1 << count) if bits else (0, first)
            reached = np.arange(1 << len(index)) >= (2 * part + 1 if lower else part)
            table = self.table(unit, index, reached ^ (falls and not bits))
            if not bits:
                return table
            lower = [(table, 0)]
