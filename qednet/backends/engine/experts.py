"""Lowers tables to multiplexers on planes. Each gives the bits of its output, from the lowest."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import combinations

import numpy as np

from qednet.backends.engine.instructions import ONE, ZERO, Signal
from qednet.backends.engine.program import ProgramBuilder
from qednet.model.graph import Branch, Node, RuleTree, SparseTable, Table

BitsOf = Callable[[Node], list[Signal]]
Pair = tuple[Signal, ...]


def lower_tables(
    builder: ProgramBuilder, tables: Sequence[Table], bits_of: BitsOf
) -> dict[Node, list[Signal]]:
    indexes = [[bit for source in table.reads for bit in bits_of(source)] for table in tables]
    bits: dict[Node, list[Signal]] = {}
    for pair, members in _group_by_pairs(indexes):
        parts = [_split_table(tables[i], indexes[i], pair) for i in members]
        distinct = list(
            dict.fromkeys((selects, t) for selects, _, by_bit in parts for ts in by_bit for t in ts)
        )
        signals = dict(zip(distinct, builder.tables([*pair, ZERO, ZERO][:2], distinct), strict=True))
        for i, (selects, others, by_bit) in zip(members, parts, strict=True):
            bits[tables[i]] = [_choose(builder, others, [signals[selects, t] for t in ts]) for ts in by_bit]
    return bits


def _group_by_pairs(indexes: Sequence[list[Signal]]) -> Iterator[tuple[Pair, list[int]]]:
    """Gives each table two of its inputs, so that few pairs serve all.

    A six-input table is a choice, by four inputs, among the 16 functions of the other two. Tables with the
    same pair share those functions.
    """
    readers: dict[Pair, set[int]] = defaultdict(set)
    for i, index in enumerate(indexes):
        for pair in combinations(sorted(index), min(2, len(index))):
            readers[pair].add(i)
    done: set[int] = set()
    queue = sorted((-len(members), pair) for pair, members in readers.items())
    while queue:
        counted, pair = heapq.heappop(queue)
        members = readers[pair] - done
        if len(members) == -counted:
            done |= members
            yield pair, sorted(members)
        elif members:
            heapq.heappush(queue, (-len(members), pair))


def _split_table(
    table: Table, index: list[Signal], pair: Pair
) -> tuple[tuple[Signal, ...], list[Signal], list[list[bytes]]]:
    """Four selects, any further inputs, and for each output bit the tables that those choose among."""
    rest, first = list(range(len(index))), []
    for signal in pair:
        first.append(rest.pop([index[place] for place in rest].index(signal)))
    # In a cube of cells, the last axis is the lowest bit.
    axes = [len(index) - 1 - place for place in reversed(first + rest)]
    cube = table.outputs_by_bits.reshape((2,) * len(axes)).transpose(axes)
    cells = np.resize(cube, max(64, cube.size)).reshape(-1, 16, 4)
    truths = [(cells >> bit & 1) @ (1, 2, 4, 8) for bit in range(table.width)]
    signals = [index[place] for place in rest]
    return (*signals, *[ZERO] * 4)[:4], signals[4:], [list(map(bytes, t.astype(np.uint8))) for t in truths]


def _choose(builder: ProgramBuilder, selects: Sequence[Signal], choices: list[Signal]) -> Signal:
    for select in selects:
        choices = [builder.mux(select, *pair) for pair in zip(choices[::2], choices[1::2], strict=True)]
    return choices[0]


def lower_sparse_table(builder: ProgramBuilder, table: SparseTable, bits_of: BitsOf) -> list[Signal]:
    def matched(wants: dict[Node, bool]) -> Signal:
        signal = ONE
        for source, high in wants.items():
            signal = builder.mux(bits_of(source)[0], *((ZERO, signal) if high else (signal, ZERO)))
        return signal

    def changes(tree: RuleTree) -> list[Signal]:
        """The bits in which the output differs from the default."""
        if isinstance(tree, Branch):
            sides = zip(changes(tree.low), changes(tree.high), strict=True)
            return [builder.mux(bits_of(tree.question)[0], *pair) for pair in sides]
        fired = [(matched(wants), output ^ table.default) for wants, output in tree]
        return [
            reduce(builder.either, (signal for signal, change in fired if change >> bit & 1), ZERO)
            for bit in range(table.width)
        ]

    return [builder.invert(s) if table.default >> bit & 1 else s for bit, s in enumerate(changes(table.tree))]
