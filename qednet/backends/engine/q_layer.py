"""Lowers threshold units on codes to sums of code bytes, or for small units to multiplexers."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from qednet.backends.engine.diagrams import SumTest, cuts_in, diagram_of, is_small, lower_cut, lower_diagram
from qednet.backends.engine.encoding import byte_offset, bytes_in, place_codes
from qednet.backends.engine.instructions import Signal
from qednet.backends.engine.program import ByteTerm, ProgramBuilder, is_plain_byte
from qednet.model import Field, oracle
from qednet.model.graph import Graph, Operand, Threshold

# From this many cuts on one byte, it is quicker to take the byte apart into bits than to compare it.
SLICED_CUTS = 6

# Gives a term as a sum of byte terms, and a constant.
TermReader = Callable[[Operand], tuple[list[ByteTerm], int]]


def code_reader(graph: Graph, fields: tuple[Field, ...]) -> TermReader:
    """Reads terms from the code bytes that the encoder makes of `fields`, which start with the graph's."""
    starts, depth = place_codes(fields)
    places = dict(zip(graph.codes, zip(fields, starts, strict=True), strict=False))

    def read(term: Operand) -> tuple[list[ByteTerm], int]:
        parts, (field, start) = [], places[term.source]
        for byte in range(term.drop // 8, bytes_in(field)):
            offset = byte_offset(field.column, start + byte, depth)
            shift = max(term.drop - 8 * byte, 0)
            largest = min(term.source.high >> 8 * byte, 255) >> shift
            weight = term.weight << max(8 * byte - term.drop, 0)
            parts.append(ByteTerm(offset, shift, 255 >> shift, weight, largest))
        return parts, 0

    return read


def packed_reader(graph: Graph) -> TermReader:
    """Reads terms from bytes that hold eight binary features each, the first in the highest bit."""
    codes = {code: oracle.encode_column(np.arange(2), field).tolist() for code, field in graph.codes.items()}

    def read(term: Operand) -> tuple[list[ByteTerm], int]:
        byte, bit = divmod(graph.codes[term.source].column, 8)
        when_0, when_1 = (term.weight * (code >> term.drop) for code in codes[term.source])
        part = ByteTerm(byte_offset(byte, 0, 1), 7 - bit, 1, when_1 - when_0, 1)
        return [part] if part.weight else [], when_0

    return read


def lower_q_layer(builder: ProgramBuilder, units: Sequence[Threshold], read: TermReader) -> list[Signal]:
    """The Q bits."""
    tests = [_as_test(unit, read) for unit in units]
    diagrams = {test: diagram_of(test) for test in tests if is_small(test)}
    cuts = {cut for diagram in diagrams.values() for cut in cuts_in(diagram)}
    signals = _lower_tests(builder, sorted({*tests, *cuts} - diagrams.keys()))
    signals |= {test: lower_diagram(builder, diagram, signals) for test, diagram in diagrams.items()}
    return [signals[test] for test in tests]


def _as_test(unit: Threshold, read: TermReader) -> SumTest:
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
