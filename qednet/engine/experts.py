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
) -> list[list[Signal]]:
    bits = {i: _sparse_bits(builder, e, q_bits) for i, e in enumerate(experts) if e.nodes is not None}
    for pair, members in _group_by_pairs(experts):
        parts = [_split_table(experts[i], pair, q_bits) for i in members]
        tables = list(
            dict.fromkeys((selects, t) for selects, _, by_bit in parts for ts in by_bit for t in ts)
        )
        inputs = [*(q_bits[unit] for unit in pair), ZERO, ZERO][:2]
        signals = dict(zip(tables, builder.tables(inputs, tables), strict=True))
        for i, (selects, others, by_bit) in zip(members, parts, strict=True):
            bits[i] = [_choose(builder, others, [signals[selects, t] for t in ts]) for ts in by_bit]
    return [bits[i] for i in range(len(experts))]


def _group_by_pairs(experts: Sequence[Expert]) -> Iterator[tuple[Pair, list[int]]]:
    """Gives each dense expert two of its inputs, so that few pairs serve all.

    A six-input table is a choice, by four inputs, among the 16 functions of the other two. Experts with the
    same pair share those functions.
    """
    readers: dict[Pair, set[int]] = defaultdict(set)
    for i, expert in enumerate(experts):
        if expert.nodes is None:
            for pair in combinations(sorted(expert.inputs), min(2, len(expert.inputs))):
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
    expert: Expert, pair: Pair, q_bits: Sequence[Signal]
) -> tuple[tuple[Signal, ...], list[Signal], list[list[bytes]]]:
    """Four selects, any further inputs, and for each output bit the tables that those choose among."""
    rest = [unit for unit in expert.inputs if unit not in pair]
    # In a cube of cells, the last axis is the lowest bit.
    axes = [len(expert.inputs) - 1 - expert.inputs.index(unit) for unit in reversed([*pair, *rest])]
    cube = np.reshape(expert.outputs, (2,) * len(axes)).transpose(axes)
    cells = np.resize(cube, max(64, cube.size)).reshape(-1, 16, 4)
    truths = [(cells >> bit & 1) @ (1, 2, 4, 8) for bit in range(max(expert.outputs).bit_length())]
    signals = [q_bits[unit] for unit in rest]
    return (*signals, *[ZERO] * 4)[:4], signals[4:], [list(map(bytes, t.astype(np.uint8))) for t in truths]


def _choose(builder: ProgramBuilder, selects: Sequence[Signal], choices: list[Signal]) -> Signal:
    for select in selects:
        choices = [builder.mux(select, *pair) for pair in zip(choices[::2], choices[1::2], strict=True)]
    return choices[0]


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
