"""Small units as decision diagrams over cuts of single codes.

Each term of a sum costs several vector operations for each group of rows. Cuts are shared among units, and
after them each step of a unit's boundary is one multiplexer for the whole block.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import NamedTuple

from qednet.backends.engine.instructions import ONE, ZERO, Signal
from qednet.backends.engine.program import ByteTerm, ProgramBuilder, sum_range

# The most combinations of values that a small unit's terms have. Its steps grow with them; a sum does not.
MOST_COMBINATIONS = 64
# Small units mostly read this many top bits of a code, so the cuts of those bits serve the finer ones too.
COARSE_BITS = 3


class SumTest(NamedTuple):
    """Whether the sum of the terms reaches the threshold. A cut is a test of one term."""

    terms: tuple[ByteTerm, ...]
    threshold: int


class Branch(NamedTuple):
    cut: SumTest
    below: "Diagram"
    above: "Diagram"


Diagram = Branch | bool


def is_small(test: SumTest) -> bool:
    return len(test.terms) > 1 and prod(term.largest + 1 for term in test.terms) <= MOST_COMBINATIONS


def diagram_of(test: SumTest) -> Diagram:
    """The widest term comes last, where one cut settles it."""
    return _diagram(sorted(test.terms, key=lambda term: term.largest), test.threshold)


def _diagram(terms: Sequence[ByteTerm], threshold: int) -> Diagram:
    least, most = sum_range(terms)
    if not least < threshold <= most:
        return threshold <= least
    first, *rest = terms
    whole = last = _diagram(rest, threshold)
    for value in range(1, first.largest + 1):
        if (above := _diagram(rest, threshold - first.weight * value)) != last:
            whole, last = Branch(SumTest((first._replace(weight=1),), value), whole, above), above
    return whole


def cuts_in(diagram: Diagram) -> Iterator[SumTest]:
    if isinstance(diagram, Branch):
        yield diagram.cut
        yield from cuts_in(diagram.below)
        yield from cuts_in(diagram.above)


def lower_diagram(builder: ProgramBuilder, diagram: Diagram, cuts: Mapping[SumTest, Signal]) -> Signal:
    if not isinstance(diagram, Branch):
        return ONE if diagram else ZERO
    below, above = (lower_diagram(builder, part, cuts) for part in (diagram.below, diagram.above))
    return builder.mux(cuts[diagram.cut], below, above)


def lower_cut(builder: ProgramBuilder, bits: Sequence[Signal], threshold: int) -> Signal:
    """Whether a number, given from its lowest bit, reaches the threshold."""
    if not 0 < threshold < 1 << len(bits):
        return ONE if threshold <= 0 else ZERO
    if len(bits) == 1:
        return bits[0]
    split = max(1, len(bits) - COARSE_BITS)
    coarse, fine = divmod(threshold, 1 << split)
    passes, reaches = (lower_cut(builder, bits[split:], level) for level in (coarse + 1, coarse))
    return builder.mux(lower_cut(builder, bits[:split], fine), passes, reaches)
