"""Adds up a heap where a carry chain absorbs no logic: by counters of four-input LUTs, and plain adders.

A column is summed by a running parity, which gives one carry for each two bits. A carry is a function of
only three signals, so it needs no LUT of its own: it joins the running parity of the next column in the
one LUT that this takes anyway. Seven bits are then counted in six LUTs, where full adders take eight.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from qednet.circuit import heaps
from qednet.circuit.builder import Builder
from qednet.circuit.functions import FALSE, TRUE, XOR, Function, Number, compose
from qednet.circuit.heaps import Heap

# The parity of this many wires fills two LUTs.
_RUN = 7
# A running parity is as deep as it is long, so tall columns are counted in groups, which adders then join.
_GROUPS = (7, 15)
_MOST_BITS_IN_LUTS = 32
_SHORTEST_ADDER = 3

# A full adder's five signals, for each value of its inputs: those three, the parity of two, and the sum.
_ADDER_SIGNALS = [(p, a, b, p ^ a, p ^ a ^ b) for b in (0, 1) for a in (0, 1) for p in (0, 1)]

# Each three of those signals that settle the carry, with its table.
_CARRY_FORMS = {
    (i, j, k): sum((sum(row[:3]) // 2) << (row[i] + 2 * row[j] + 4 * row[k]) for row in _ADDER_SIGNALS)
    for i, j, k in ((0, 1, 2), (1, 2, 3), (0, 2, 3), (1, 2, 4), (0, 1, 4), (0, 2, 4), (1, 3, 4), (0, 3, 4))
}


def reductions(builder: Builder, heap: Heap, width: int) -> Iterator[Heap]:
    """Heaps with the same sum, which fits `width` bits. Each is worth finishing in LUTs."""
    if _size(heap) <= _MOST_BITS_IN_LUTS:
        yield _copy(heap)
    starts = [_grouped(builder, heap, group) for group in _GROUPS if heaps.tallest(heap) > group + 1]
    if _widest_stretch(heap, width) or (not starts and _size(heap) > _MOST_BITS_IN_LUTS):
        starts.append(_copy(heap))
    for start in starts:
        while _add_side_by_side(builder, start, width) and _widest_stretch(start, width):
            if heaps.tallest(start) <= 3:
                yield _copy(start)
        yield start


def sum_in_luts(builder: Builder, heap: Heap, width: int) -> Number:
    return [_sum_column(builder, heap, column, keep_sum=True) for column in range(width)]


def shortened(builder: Builder, heap: Heap, threshold: int) -> Iterator[tuple[Heap, int]]:
    """The same comparison with ever fewer columns. Once its carries are out, a column's sum cannot matter."""
    column = 0
    while _size(heap):
        yield heap, threshold
        if threshold >> column & 1:
            heap[column].append(TRUE)
            threshold += 1 << column
        _sum_column(builder, heap, column, keep_sum=False)
        column += 1
        if all(not bit.signals for bits in heap.values() for bit in bits):
            break
    yield heap, threshold


def _size(heap: Heap) -> int:
    return sum(map(len, heap.values()))


def _copy(heap: Heap) -> Heap:
    return defaultdict(list, {column: list(bits) for column, bits in heap.items()})


def _sum_column(builder: Builder, heap: Heap, column: int, keep_sum: bool) -> Function:
    """Empties a column, puts its carries in the next, and returns its bit of the sum."""
    room = builder.lut_inputs
    bits = [builder.signal(bit) if len(bit.signals) >= room else bit for bit in heap.pop(column, [])]
    wires = sorted((bit for bit in bits if len(bit.signals) == 1), key=builder.settles)
    logic = sorted((bit for bit in bits if len(bit.signals) > 1), key=builder.settles)
    while len(wires) > _RUN:
        parity = _run(builder, wires[:_RUN], heap[column + 1], keep_sum=True)
        wires = sorted([*wires[_RUN:], parity], key=builder.settles)
    bits = [bit for bit in bits if bit == TRUE] + wires + logic
    return _run(builder, [FALSE] * (1 - len(bits) % 2) + bits, heap[column + 1], keep_sum)


def _run(builder: Builder, bits: Number, carries: Number, keep_sum: bool) -> Function:
    """The parity of an odd number of bits. The rest of their sum goes to `carries`."""
    room = builder.lut_inputs
    parities = [bits[0]]
    for bit in bits[1:]:
        if (parity := compose(XOR, [parities[-1], bit], room)) is None:
            parities[-1] = builder.share(parities[-1])
            parity = builder.lookup(XOR, [parities[-1], bit])
        parities.append(parity)
    if keep_sum:
        parities[-1] = builder.share(parities[-1])

    for i in range(1, len(bits), 2):
        signals = (parities[i - 1], bits[i], bits[i + 1], parities[i], parities[i + 1])
        form = min(_CARRY_FORMS, key=lambda form: len({s for place in form for s in signals[place].signals}))
        carry = builder.lookup(_CARRY_FORMS[form], [signals[place] for place in form])
        if carry != FALSE:
            carries.append(carry)
    return parities[-1]


def _grouped(builder: Builder, heap: Heap, group: int) -> Heap:
    """Counts each tall column in groups, and keeps a bit back for the carry of each adder that joins two."""
    counted: Heap = defaultdict(list)
    for column, bits in heap.items():
        if len(bits) <= group + 1:
            counted[column] += bits
            continue
        bits = sorted(bits, key=builder.settles)
        while len(bits) >= _SHORTEST_ADDER:
            members, bits = bits[:group], bits[group:]
            count = sum_in_luts(builder, defaultdict(list, {0: members}), len(members).bit_length())
            for i, bit in enumerate(count):
                counted[column + i].append(bit)
            if bits:
                counted[column].append(bits.pop())
        counted[column] += bits
    return counted


def _widest_stretch(heap: Heap, width: int) -> list[int]:
    """The most neighbouring columns that each hold two bits, if they are enough for an adder."""
    runs = groupby(range(width), key=lambda column: len(heap[column]) > 1)
    widest = max((list(columns) for full, columns in runs if full), key=len, default=[])
    return widest if len(widest) >= _SHORTEST_ADDER else []


def _add_side_by_side(builder: Builder, heap: Heap, width: int) -> bool:
    """One round of adders, none of which waits for another. Returns whether there was room for one."""
    for bits in heap.values():
        bits.sort(key=lambda bit: (builder.settles(bit), bit.is_inverter))
    sums = []
    while columns := _widest_stretch(heap, width):
        lowest = columns[0]
        carry = heap[lowest].pop(0) if len(heap[lowest]) > 2 else FALSE
        pairs = [sorted((heap[c].pop(0), heap[c].pop(0)), key=lambda bit: bit.is_inverter) for c in columns]
        a, b = map(list, zip(*pairs, strict=True))
        sums.append((lowest, builder.add(a, b, carry, min(len(columns) + 1, width - lowest))))
    for lowest, number in sums:
        for i, bit in enumerate(number):
            heap[lowest + i].append(bit)
    return bool(sums)
