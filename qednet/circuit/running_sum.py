"""Adds up shifted codes and the words of tables.

Where a carry chain absorbs logic, a small table rides in the LUTs of the adder that takes it, and so costs
one LUT for each bit of its word, all told. Tables are therefore added one after another to a running sum.
"""

from typing import NamedTuple

from qednet.circuit import heaps
from qednet.circuit.builder import Builder, padded
from qednet.circuit.counters import positive, total, weighted
from qednet.circuit.functions import AND, FALSE, XOR, Number


class Addend(NamedTuple):
    bits: Number
    weight: int
    is_table: bool


class _Word(NamedTuple):
    bits: Number
    most: int


def running_sum(builder: Builder, addends: list[Addend], bias: int, width: int, links: int) -> Number:
    """Modulo 2**width. At most `links` tables are added in a row, and such rows are joined in pairs."""
    terms: heaps.Weighted = []
    tables: list[_Word] = []
    for bits, weight, is_table in addends:
        if is_table and builder.chain.addend_inputs and weight > 0 and weight.bit_count() == 1:
            word = [FALSE] * (weight.bit_length() - 1) + bits
            tables.append(_Word(word, heaps.most(word)))
        else:
            # One at a time, since a bit's weights 8 and -1 are two in the heap, and their sum is three.
            own, least = positive(weighted(bits, weight))
            terms, bias = terms + own, bias + least
    if not builder.chain.addend_inputs:
        return _in_heaps(builder, terms, bias % (1 << width), width)
    start = total(builder, terms, bias % (1 << width))
    # Joining a row costs its width. The first is wide anyway, so it takes the widest tables.
    pending = [_Word(start, heaps.most(start)), *sorted(tables, key=lambda word: -word.most)]
    rows = []
    for first in range(0, len(pending), links):
        row, *rest = pending[first : first + links][:: -1 if first else 1]
        for table in rest:
            row = _add(builder, row, table, width)
        rows.append(row)
    while len(rows) > 1:
        joined = [_add(builder, a, b, width) for a, b in zip(rows[::2], rows[1::2], strict=False)]
        rows = joined + rows[2 * len(joined) :]
    return padded(rows[0].bits, width)


def _in_heaps(builder: Builder, terms: heaps.Weighted, bias: int, width: int) -> Number:
    """The proof follows a sum's bits through its counters, so none of them may be left out.

    A bit above the width keeps every carry below it, and a last adder puts each bit of the sum on a wire.
    """
    above = 1 << width
    terms = sorted(heaps.terms_of(heaps.heap_of(terms)), key=lambda term: term[1])
    halves = total(builder, terms[::2], above + bias), total(builder, terms[1::2], above)
    return _add(builder, _Word(halves[0], above), _Word(halves[1], above), width).bits


def _add(builder: Builder, a: _Word, b: _Word, width: int) -> _Word:
    width = min(width, (a.most + b.most).bit_length())
    pairs = list(zip(padded(a.bits, width), padded(b.bits, width), strict=True))
    bits: Number = []
    while (low := len(bits)) < width:
        if FALSE in pairs[low]:  # no carry comes in, so the sum is only wiring
            bits.append(pairs[low][pairs[low][0] == FALSE])
            continue
        # Synthesis ends a chain where neither has a bit, and gives a single position no chain at all.
        end = next((i + 1 for i in range(low, width) if pairs[i] == (FALSE, FALSE)), width)
        if pairs[low + 1 : end] == [(FALSE, FALSE)]:
            bits += [builder.share(builder.lookup(truth, pairs[low])) for truth in (XOR, AND)]
        else:
            bits += builder.add(a.bits[low:end], b.bits[low:end], FALSE, end - low)
    return _Word(bits, a.most + b.most)
