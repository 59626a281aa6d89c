"""Lowers experts to multiplexers on planes. Each gives the bits of its output, from the lowest."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations
from operator import and_

import numpy as np

from qednet.engine.program import ONE, ZERO, ProgramBuilder, Signal
from qednet.model import Expert

Pair = tuple[int, ...]


def lower_experts(
    builder: ProgramBuilder, experts: Sequence[Expert], q_bits: Sequence[Signal]
) -> Iterator[tuple[int, list[Signal]]]:
    """Yields each expert's number and bits as it is lowered, so that few planes are in use at once."""
    for i, pair in _order_by_shared_pairs(experts):
        expert = experts[i]
        if expert.nodes is not None:
            yield i, _sparse_bits(builder, expert, q_bits)
            continue
        inputs = [*pair, *(unit for unit in expert.inputs if unit not in pair)]
        # In a cube of cells, the last axis is the lowest bit.
        axes = [len(inputs) - 1 - expert.inputs.index(unit) for unit in reversed(inputs)]
        outputs = np.reshape(expert.outputs, (2,) * len(inputs)).transpose(axes).ravel()
        selects = [q_bits[unit] for unit in inputs]
        tables = [(outputs >> bit & 1).astype(np.uint8) for bit in range(max(expert.outputs).bit_length())]
        yield i, [_table(builder, selects, table.tobytes()) for table in tables]


def _order_by_shared_pairs(experts: Sequence[Expert]) -> Iterator[tuple[int, Pair]]:
    """Gives each dense expert two of its inputs, so that few pairs serve all.

    A six-input table is a choice, by four inputs, among the 16 functions of the other two. Experts with the
    same pair share those functions.
    """
    readers: dict[Pair, set[int]] = defaultdict(set)
    for i, expert in enumerate(experts):
        if expert.nodes is None and len(expert.inputs) >= 2:
            for pair in combinations(sorted(expert.inputs), 2):
                readers[pair].add(i)
        else:
            yield i, ()
    done: set[int] = set()
    queue = sorted((-len(members), pair) for pair, members in readers.items())
    while queue:
        counted, pair = heapq.heappop(queue)
        members = readers[pair] - done
        if len(members) == -counted:
            done |= members
            yield from ((i, pair) for i in sorted(members))
        elif members:
            heapq.heappush(queue, (-len(members), pair))


def _table(builder: ProgramBuilder, selects: Sequence[Signal], table: bytes) -> Signal:
    if not (0 in table and 1 in table):
        return ONE if table[0] else ZERO
    taken = 4 if len(selects) > 4 else 1
    size = len(table) >> taken
    parts = [_table(builder, selects[:-taken], table[i : i + size]) for i in range(0, len(table), size)]
    return builder.mux16(selects[-4:], parts) if taken == 4 else builder.mux(selects[-1], *parts)


def _sparse_bits(builder: ProgramBuilder, expert: Expert, q_bits: Sequence[Signal]) -> list[Signal]:
    """Splits the nodes on Q bits that they all read, which recovers the tree if they are its leaves."""
    assert expert.nodes is not None
    default, width = expert.outputs[-1], max(expert.outputs).bit_length()
    place = {unit: 1 << i for i, unit in enumerate(expert.inputs)}
    high = [sum(place[unit] for unit in node.high) for node in expert.nodes]
    reads = [sum(place[unit] for unit in node.high + node.low) for node in expert.nodes]

    # A value is the bits in which the output differs from the default. Trees may be too deep for recursion,
    # so a task is either a set of nodes with the inputs settled so far, or a select that joins three values.
    values: list[list[Signal]] = []
    tasks: list[tuple[list[int], int] | Signal] = [(list(range(len(reads))), 0)]
    while tasks:
        task = tasks.pop()
        if isinstance(task, Signal):
            parts = zip(values.pop(), values.pop(), values.pop(), strict=True)
            values.append([builder.either(builder.mux(task, off, on), rest) for off, on, rest in parts])
            continue
        nodes, settled = task
        if not nodes or not reads[nodes[0]] & ~settled:
            change = expert.outputs[nodes[0]] ^ default if nodes else 0
            values.append([ONE if change >> bit & 1 else ZERO for bit in range(width)])
            continue
        candidates = reduce(and_, (reads[j] for j in nodes), ~settled) or reads[nodes[0]] & ~settled
        split = candidates & -candidates
        tasks.append(q_bits[expert.inputs[split.bit_length() - 1]])
        tasks.append(([j for j in nodes if reads[j] & split and not high[j] & split], settled | split))
        tasks.append(([j for j in nodes if high[j] & split], settled | split))
        tasks.append(([j for j in nodes if not reads[j] & split], settled | split))
    return [builder.invert(signal) if default >> bit & 1 else signal for bit, signal in enumerate(values[0])]
