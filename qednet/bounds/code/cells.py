"""Codes a table of cells. Neighbouring cells mostly agree, so each is guessed from those before it."""

from collections.abc import Sequence
from itertools import accumulate
from math import prod
from operator import mul

from qednet.bounds.code.arithmetic import Encoder

_LANE = 5  # bits that hold a count of axes; a table has at most 16 axes longer than 1
_CONFIDENCE_LEVELS = 6


def code_cells(coder: Encoder, radices: Sequence[int], size: int, values: Sequence[int] = ()) -> list[int]:
    """A table of values below `size`, indexed in mixed radix with the first axis lowest."""
    strides = accumulate(radices, mul, initial=1)
    long_axes = [(stride, radix) for stride, radix in zip(strides, radices, strict=False) if radix > 1]
    axes = [(i * _LANE, stride, radix) for i, (stride, radix) in enumerate(long_axes)]
    table: list[int] = []
    flat: list[int] = []  # for each cell, a lane an axis: 1 if a step back along it changes nothing
    for cell in range(prod(radices)):
        neighbours = [(lane, cell - stride) for lane, stride, radix in axes if cell // stride % radix]
        flat_nearby = sum(flat[neighbour] for _, neighbour in neighbours)
        support: dict[int, int] = {}
        for lane, neighbour in neighbours:
            # An axis that made no difference on the parallel edges is likely to make none here.
            trust = (1 + (flat_nearby >> lane) % (1 << _LANE)) ** 2
            support[table[neighbour]] = support.get(table[neighbour], 0) + trust
        value = _code_cell(coder, support, size, values[cell] if values else 0)
        table.append(value)
        flat.append(sum(1 << lane for lane, neighbour in neighbours if table[neighbour] == value))
    return table


def _code_cell(coder: Encoder, support: dict[int, int], size: int, value: int) -> int:
    """Tries the neighbours' values, best supported first, before it spells one out."""
    remaining = sum(support.values())
    for rank, guess in enumerate(sorted(support, key=support.__getitem__, reverse=True)):
        level = _CONFIDENCE_LEVELS * support[guess] // remaining
        if rank == size - 1 or coder.flag(("cell", min(rank, 2), level), value == guess):
            return guess
        remaining -= support[guess]
    place = coder.symbol("new cell", size - len(support), value - sum(guess < value for guess in support))
    for guess in sorted(support):
        place += guess <= place
    return place
