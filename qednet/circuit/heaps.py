"""A sum as a heap of bits, in columns by their weight."""

from collections import defaultdict
from collections.abc import Sequence

from qednet.circuit.builder import Builder
from qednet.circuit.functions import FALSE, Function, Number

Weighted = list[tuple[Function, int]]

# Bits by the exponent of their weight, the earliest to settle first.
Heap = defaultdict[int, list[Function]]


def heap_of(terms: Weighted) -> Heap:
    """The weights are positive."""
    heap: Heap = defaultdict(list)
    for bit, weight in terms:
        for column in range(weight.bit_length()):
            if weight >> column & 1 and bit != FALSE:
                heap[column].append(bit)
    return heap


def terms_of(heap: Heap) -> Weighted:
    return [(bit, 1 << column) for column, members in heap.items() for bit in members]


def tallest(heap: Heap) -> int:
    return max(map(len, heap.values()), default=0)


def most(number: Number) -> int:
    return sum(1 << i for i, bit in enumerate(number) if bit != FALSE)


def subset_sums(weights: Sequence[int]) -> list[int]:
    """The weighted sum for each pattern of bits."""
    sums = [0]
    for weight in weights:
        sums += [total + weight for total in sums]
    return sums


def tabulated(builder: Builder, terms: Weighted, offset: int, width: int) -> Number:
    sums = subset_sums([weight for _, weight in terms])
    return builder.tabulate(tuple(offset + total for total in sums), [bit for bit, _ in terms], width)
