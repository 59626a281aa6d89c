"""Lowers the Q-layer to sums of code bytes, or for small units to multiplexers."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from qednet.engine.diagrams import SumTest, cuts_in, diagram_of, is_small, lower_cut, lower_diagram
from qednet.engine.encoding import byte_offset, bytes_in, depth_of
from qednet.engine.program import ZERO, ByteTerm, ProgramBuilder, Signal, is_plain_byte
from qednet.model import Net, Term, Unit, oracle

# From this many cuts on one byte, it is quicker to take the byte apart into bits than to compare it.
SLICED_CUTS = 6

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
    """The Q bits."""
    used = sorted({unit for expert in net.experts for unit in expert.inputs})
    tests = {i: _as_test(net.q_layer[i], read) for i in used}
    diagrams = {test: diagram_of(test) for test in tests.values() if is_small(test)}
    cuts = {cut for diagram in diagrams.values() for cut in cuts_in(diagram)}
    signals = _lower_tests(builder, sorted({*tests.values(), *cuts} - diagrams.keys()))
    signals |= {test: lower_diagram(builder, diagram, signals) for test, diagram in diagrams.items()}
    return [signals[tests[i]] if i in tests else ZERO for i in range(len(net.q_layer))]


def _as_test(unit: Unit, read: TermReader) -> SumTest:
    terms, threshold = [], unit.threshold
    for parts, constant in map(read, unit.terms):
        terms += parts
        threshold -= constant
    return SumTest(tuple(sorted(terms)), threshold)


def _lower_tests(builder: ProgramBuilder, tests: Sequence[SumTest]) -> dict[SumTest, Signal]:
    """Tests that differ only in threshold or sign share one sum."""
    sharing: dict[tuple[ByteTerm, ...], dict[SumTest, tuple[int, bool]]] = defaultdict(dict)
    for test in tests:
        terms, threshold = test
        if inverted := bool(terms) and terms[0].weight < 0:
            terms, threshold = tuple(term._replace(weight=-term.weight) for term in terms), 1 - threshold
        if len(terms) == 1 and terms[0].mask == 255 >> terms[0].shift:
            # Comparing the whole byte lets all the thresholds on a code share one instruction.
            offset, shift, _, weight, largest = terms[0]
            whole_byte = ByteTerm(offset, 0, 255, 1, (largest + 1 << shift) - 1)
            terms, threshold = (whole_byte,), -(-threshold // weight) << shift
        sharing[terms][test] = threshold, inverted

    signals: dict[SumTest, Signal] = {}
    for terms, members in sharing.items():
        if is_plain_byte(terms) and len(members) >= SLICED_CUTS:
            bits = builder.bits_of(terms[0].offset)[: terms[0].largest.bit_length()]
            for test, (threshold, inverted) in members.items():
                reached = lower_cut(builder, bits, threshold)
                signals[test] = builder.invert(reached) if inverted else reached
        else:
            signals.update(zip(members, builder.compare(terms, list(members.values())), strict=True))
    return signals
