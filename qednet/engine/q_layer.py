"""Lowers the Q-layer to sums of code bytes."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from qednet.engine.encoding import byte_offset, bytes_in, depth_of
from qednet.engine.program import ZERO, ByteTerm, ProgramBuilder, Signal
from qednet.model import Net, Term, oracle

# Gives a term as a sum of byte terms, and a constant.
TermReader = Callable[[Term], tuple[list[ByteTerm], int]]


def code_reader(net: Net) -> TermReader:
    """Reads terms from the encoder's code bytes."""
    depth = depth_of(net.fields)

    def read(term: Term) -> tuple[list[ByteTerm], int]:
        field, parts = net.fields[term.field], []
        for byte in range(term.drop // 8, bytes_in(field)):
            shift = max(term.drop - 8 * byte, 0)
            largest = min(field.max_code >> 8 * byte, 255) >> shift
            weight = term.weight << max(8 * byte - term.drop, 0)
            offset = byte_offset(field.column, byte, depth)
            parts.append(ByteTerm(offset, shift, 255 >> shift, weight, largest))
        return parts, 0

    return read


def packed_reader(net: Net) -> TermReader:
    """Reads terms from bytes that hold eight binary features each, the first in the highest bit."""
    codes = [oracle.encode_column(np.arange(2), field).tolist() for field in net.fields]

    def read(term: Term) -> tuple[list[ByteTerm], int]:
        byte, bit = divmod(net.fields[term.field].column, 8)
        when_0, when_1 = (term.weight * (code >> term.drop) for code in codes[term.field])
        part = ByteTerm(byte_offset(byte, 0, 1), 7 - bit, 1, when_1 - when_0, 1)
        return [part] if part.weight else [], when_0

    return read


def lower_q_layer(builder: ProgramBuilder, net: Net, read: TermReader) -> list[Signal]:
    """The Q bits. Units that differ only in threshold or sign share one sum."""
    tests: dict[tuple[ByteTerm, ...], dict[int, tuple[int, bool]]] = defaultdict(dict)
    for i in sorted({unit for expert in net.experts for unit in expert.inputs}):
        terms, threshold = [], net.q_layer[i].threshold
        for parts, constant in map(read, net.q_layer[i].terms):
            terms += parts
            threshold -= constant
        terms.sort()
        if inverted := bool(terms) and terms[0].weight < 0:
            terms, threshold = [term._replace(weight=-term.weight) for term in terms], 1 - threshold
        if len(terms) == 1 and terms[0].mask == 255 >> terms[0].shift:
            # Comparing the whole byte lets all the thresholds on a code share one instruction.
            offset, shift, _, weight, _ = terms[0]
            terms, threshold = [ByteTerm(offset, 0, 255, 1, 255)], -(-threshold // weight) << shift
        tests[tuple(terms)][i] = threshold, inverted

    q_bits = [ZERO] * len(net.q_layer)
    for shared, units in tests.items():
        for i, signal in zip(units, builder.compare(shared, list(units.values())), strict=True):
            q_bits[i] = signal
    return q_bits
