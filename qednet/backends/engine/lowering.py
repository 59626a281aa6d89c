"""Lowers a graph to a program, which ends by writing each row's answer or numbers."""

from collections.abc import Iterable, Sequence
from typing import assert_never

import numpy as np

from qednet.backends.engine.arithmetic import Total, at_least, choose, constant, first_largest, padded
from qednet.backends.engine.assembly import Program
from qednet.backends.engine.experts import lower_sparse_table, lower_tables
from qednet.backends.engine.instructions import ZERO, Signal
from qednet.backends.engine.program import Number, ProgramBuilder
from qednet.backends.engine.q_layer import TermReader, lower_q_layer
from qednet.model.graph import (
    Argmax,
    Clip,
    Equals,
    Graph,
    Input,
    Linear,
    Logarithm,
    Node,
    Operand,
    SparseTable,
    Sum,
    Table,
    Threshold,
    as_sum,
    layers,
    with_outputs,
)

# Up to this many inputs, a table of two classes is quicker on planes than row by row.
SLICED_INPUTS = 10


def classifying_program(graph: Graph, answers: np.ndarray, read: TermReader) -> Program:
    """`answers` holds what to write for each class, in items of one of the `ANSWER_SIZES`.

    A number is written as it is, in their type.
    """
    last = graph.y
    if isinstance(last, Sum):
        return numbers_program(graph, [last], answers.dtype, read)
    if isinstance(last, Table) and (
        last.high > 1 or len(last.reads) > SLICED_INPUTS or set(last.radices) != {2}
    ):
        return cell_program(graph, answers[list(last.outputs)], read)
    lowering = _Lowering(graph, [last], read)
    return lowering.builder.finish(lowering.bits(last), answers)


def cell_program(graph: Graph, answers: np.ndarray, read: TermReader) -> Program:
    """For a graph that ends in a table. `answers` holds what to write for each of its cells."""
    last = graph.y
    assert isinstance(last, Table | SparseTable)
    lowering = _Lowering(graph, last.reads, read)
    if isinstance(last, Table):
        digits = map(Operand, last.reads, np.cumprod([1, *last.radices]).tolist())
        cell = lowering.bits(Sum.of(last.role, last.index, digits))
    else:
        cell = lower_sparse_table(lowering.builder, with_outputs(last, range(len(answers))), lowering.bits)
    return lowering.builder.finish(cell, answers)


def numbers_program(graph: Graph, nodes: Sequence[Node], dtype: np.dtype, read: TermReader) -> Program:
    """Writes the value of each of the nodes."""
    lowering = _Lowering(graph, nodes, read)
    return lowering.builder.finish_numbers([lowering.number(node) for node in nodes], dtype)


def ranking_program(graph: Graph, dtype: np.dtype, read: TermReader) -> Program:
    """Writes each score of a vote, with one more for the winner if a class of lower index equals it."""
    lowering = _Lowering(graph, [graph.y], read)
    builder, winner = lowering.builder, lowering.bits(graph.y)
    scores, is_outranked = [lowering.number(score) for score in graph.y.reads], ZERO
    for own, other in zip(winner, first_largest(builder, scores, range(len(scores))), strict=True):
        is_outranked = builder.either(builder.mux(own, other, builder.invert(other)), is_outranked)
    gains = [is_outranked]
    for bit in winner:
        gains = choose(builder, bit, gains, [ZERO] * len(gains) + gains)
    raised = [
        Total(builder, [(score, 1), (Number([gain], 0), 1)])
        for score, gain in zip(scores, gains, strict=False)
    ]
    return builder.finish_numbers([total.number() for total in raised], dtype)


class _Lowering:
    """Lowers all that some nodes depend on, from the codes, which the encoder has left in bytes."""

    def __init__(self, graph: Graph, ends: Iterable[Node], read: TermReader) -> None:
        self.builder, self._codes, self._read = ProgramBuilder(), graph.codes, read
        self._numbers: dict[Node, Number] = {}
        for layer in layers(node for node in graph.cone(ends, stop_at_codes=True) if node not in graph.codes):
            # Units on codes share sums of bytes, and tables share functions of their inputs.
            units = [n for n in layer if isinstance(n, Threshold) and all(s in graph.codes for s in n.reads)]
            tables = [node for node in layer if isinstance(node, Table)]
            shared: dict[Node, list[Signal]] = lower_tables(self.builder, tables, self.bits)
            shared.update(
                (unit, [bit])
                for unit, bit in zip(units, lower_q_layer(self.builder, units, read), strict=True)
            )
            for node in layer:
                if (bits := shared[node] if node in shared else self._lower(node)) is not None:
                    self._numbers[node] = Number(bits, 0)

    def number(self, node: Node) -> Number:
        """Codes and sums are put on planes only when they are asked for."""
        if node not in self._numbers:
            self._numbers[node] = (
                self._code(node) if node in self._codes else self._total(as_sum(node)).number()
            )
        return self._numbers[node]

    def bits(self, node: Node) -> list[Signal]:
        """Its value less its `origin`."""
        number = self.number(node)
        if number.offset != node.origin:
            number = Total(self.builder, [(number, 1)]).number(node.origin)
        return padded(number.bits, node.width)

    def _lower(self, node: Node) -> list[Signal] | None:
        builder = self.builder
        match node:
            case Input() | Table():
                raise AssertionError("an input is read through its code, and tables are lowered together")
            case Sum():
                return None
            case Threshold():
                return [at_least(builder, self._level(node), node.threshold)]
            case Equals():
                reached, passed = (at_least(builder, self._level(node), node.value + step) for step in (0, 1))
                return [builder.mux(passed, reached, ZERO)]
            case Clip():
                level = self._level(node)
                reached, passed = (at_least(builder, level, node.offset + end) for end in (0, node.high))
                inside = Total(
                    builder, [(level, 1)], (level.offset - node.offset) % (node.high + 1) - level.offset
                )
                code = padded(inside.number(0).bits, node.width)
                return [builder.either(builder.mux(reached, ZERO, bit), passed) for bit in code]
            case Logarithm():
                return self._logarithm(node)
            case SparseTable():
                return lower_sparse_table(builder, node, self.bits)
            case Argmax():
                totals = [self._total(as_sum(score)) for score in node.reads]
                offset = min(total.constant for total in totals)
                scores = [total.number(offset) for total in totals]
                self._numbers.update(
                    (n, score) for n, score in zip(node.reads, scores, strict=True) if isinstance(n, Sum)
                )
                return first_largest(builder, scores, node.tie_order)
            case _:
                assert_never(node)

    def _code(self, node: Node) -> Number:
        parts, offset = self._read(Operand(node))
        terms = [
            (Number(self.builder.bits_of(p.offset)[p.shift :][: p.largest.bit_length()], 0), p.weight)
            for p in parts
        ]
        return Total(self.builder, terms, offset).number()

    def _total(self, node: Linear) -> Total:
        terms = [
            (Number(self.bits(source)[drop:], source.origin >> drop), weight)
            for source, weight, drop in node.terms
        ]
        return Total(self.builder, terms, node.bias if isinstance(node, Sum) else 0)

    def _level(self, node: Linear) -> Number:
        return self._total(node).number()

    def _logarithm(self, node: Logarithm) -> list[Signal]:
        [(source, _, drop)] = node.terms
        level = self.bits(source)[drop:]
        magnitude = level[: len(level) - source.signed]
        code = magnitude[: node.mantissa]
        for lost, leading in enumerate(magnitude[node.mantissa :]):
            larger = magnitude[lost : lost + node.mantissa] + constant(lost + 1, node.width - node.mantissa)
            code = choose(self.builder, leading, code, larger)
        return choose(self.builder, level[-1], [], code) if source.signed else code
