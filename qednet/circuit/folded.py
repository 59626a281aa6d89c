"""Adds up a heap where a carry chain absorbs logic: small counters are folded into the adders."""

from collections.abc import Iterator

from qednet.circuit import heaps
from qednet.circuit.builder import Builder, padded
from qednet.circuit.functions import FALSE, Function, Number
from qednet.circuit.heaps import Heap, Weighted, tabulated

# A running sum takes six more bits for each three LUTs, the best rate there is, but each link adds delay.
_CHAIN_LINKS = 3


def compressions(builder: Builder, heap: Heap, width: int) -> Iterator[Heap]:
    """Ever smaller heaps with the same sum, down to one bit a column. The sum fits `width` bits."""
    links = _CHAIN_LINKS
    while True:
        yield heap
        tallest = heaps.tallest(heap)
        if tallest <= 1:
            return
        if tallest >= _full_column(builder):
            sums = _count_columns(builder, heap, width, links)
        else:
            sums = [_ripple(builder, heap, width)]
        for lowest, number in sums:
            for i, bit in enumerate(number):
                heap[lowest + i].append(bit)
        links = 1


def _full_column(builder: Builder) -> int:
    """One adder takes the bits of its counter, one as its other operand, and one as its carry."""
    return builder.chain.addend_inputs + 2


def _take_wire(column: list[Function]) -> Function:
    """A bit for a place that has no LUT, where an inverter would cost one."""
    if not column:
        return FALSE
    bit = min(column, key=lambda bit: (not bit.is_wiring, not bit.signals))
    column.remove(bit)
    return bit


def _count_columns(builder: Builder, heap: Heap, width: int, links: int) -> list[tuple[int, Number]]:
    """One round of adders side by side, on every column that fills one."""
    sums = []
    for lowest in range(width):
        column = heap[lowest]
        while len(column) >= _full_column(builder):
            running = [_take_wire(heap[lowest + i]) for i in range(3)]
            most, link = heaps.most(running), 0
            # A few bits left over are cheapest to take here, in one more link.
            while len(column) >= 2 and (link < links or (links > 1 and len(column) < _full_column(builder))):
                carry = _take_wire(column)
                counted = [(column.pop(0), 1) for _ in range(min(builder.chain.addend_inputs, len(column)))]
                most += len(counted) + 1
                count = tabulated(builder, counted, 0, 3)
                running = builder.add(running, count, carry, min(most.bit_length(), width - lowest))
                link += 1
            sums.append((lowest, running))
    return sums


def _ripple(builder: Builder, heap: Heap, width: int) -> tuple[int, Number]:
    """One adder across all columns, whose second operand is a row of small counters."""
    lowest = min(column for column, bits in heap.items() if len(bits) > 1)
    a = [_take_wire(heap[column]) for column in range(lowest, width)]
    carry = _take_wire(heap[lowest]) if len(heap[lowest]) > 1 else FALSE
    most = heaps.most(a) + (carry != FALSE)
    b: Number = []
    while (start := lowest + len(b)) < width:
        span = max(1, len(heap[start]).bit_length())
        counted: Weighted = []
        total = 0
        for i in range(span):
            column = heap[start + i]
            while column and len(counted) < builder.chain.addend_inputs and total + (1 << i) < 1 << span:
                counted.append((column.pop(0), 1 << i))
                total += 1 << i
        most += total << len(b)
        b += padded(tabulated(builder, counted, 0, span), span)
    return lowest, builder.add(a, b, carry, min(most.bit_length(), width - lowest))
