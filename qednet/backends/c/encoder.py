"""The constants of the C header's encoder, hdl_templates/c/encoder.h.

A *reading* turns one value of a row into a level. Without input types each field is one, and its level is
its code. With them each column is one, its level is its sample less the type's lowest, and codes follow.
A stream's codes follow from the registers of its front end instead.
"""

from typing import NamedTuple

import numpy as np

from qednet.backends.c.text import type_bits
from qednet.model import Model, oracle
from qednet.model.front_end import signals_read
from qednet.model.graph import Clip, Graph, Logarithm, Node


class Reading(NamedTuple):
    """clip(floor(row[column] * 2**shift) - offset, 0, top), with any logarithm taken before `top` applies."""

    column: int
    shift: int
    offset: int
    top: int
    fill: int  # the level of a missing value
    refuses_nan: bool
    octave: int = 0  # the codes for each doubling of a logarithm, or else 0


class Derivation(NamedTuple):
    """clip(start + (level >> drop) - (minus's level >> minus_drop), 0, ceiling), and then its logarithm."""

    source: int
    drop: int
    minus: int  # one more than the reading, or 0 for none
    minus_drop: int
    start: int
    ceiling: int
    octave: int  # the codes for each doubling of a logarithm, or else 0


class CEncoder:
    def __init__(self, model: Model, graph: Graph) -> None:
        front_end, columns = model.front_end, model.columns.inputs
        self.types = types = front_end.channels if front_end else model.net.samples
        self.fields = list(graph.codes.values())
        self.read_columns = {column for field in self.fields for column in field.columns}
        if front_end:
            self.read_columns = signals_read(front_end).intersection(range(len(types)))

        def reading(column: int, shift: int, offset: int, top: int, fill: int) -> Reading:
            refuses_nan = column in self.read_columns and columns[column].fill is None
            return Reading(column, shift, offset, top, fill, refuses_nan)

        fills = np.array([[column.fill or 0.0 for column in columns]])
        if types:
            filled = [oracle.sample_column(fills, types, i).item() for i in range(len(types))]
            self.readings = [
                reading(i, t.point, t.lowest, t.highest - t.lowest, filled[i] - t.lowest)
                for i, t in enumerate(types)
            ]
        else:
            filled = oracle.port_values(model.net, fills)[0].tolist()
            tops = oracle.port_values(model.net, np.full(fills.shape, np.inf))[0].tolist()
            self.readings = [
                reading(f.column, f.shift, f.offset, top, fill)._replace(
                    octave=0 if f.mantissa is None else 1 << f.mantissa
                )
                for f, top, fill in zip(self.fields, tops, filled, strict=True)
            ]
        self.reads_logarithms = model.net.has_logarithms_at_port
        self.derivations = [_derivation(code) for code in graph.codes] if types else []

        low, high = min((t.lowest for t in types), default=0), max((t.highest for t in types), default=0)
        # No type of 32 bits holds both u32 and a negative sample. That is then given as its two's complement.
        self.samples_are_signed = low < 0 and high < 2**31
        self.sample_bits = min(32, type_bits(low, high))
        self.level_bits = max(
            16, self.sample_bits, *(type_bits(t.lowest, t.highest) for t in model.net.samples)
        )
        reach = max((abs(r.offset) + r.top for r in self.readings), default=0)
        # The width of the arithmetic that floors a float.
        self.float_bits = 32 if reach <= 2**30 and not self.reads_logarithms else 64


def _derivation(code: Node) -> Derivation:
    assert isinstance(code, Clip | Logarithm)
    (source, _, drop), *others = code.terms
    head, start = (source.index or 0, drop), source.low >> drop
    if isinstance(code, Logarithm):
        return Derivation(*head, 0, 0, start, source.high >> drop, 1 << code.mantissa)
    for minus, _, minus_drop in others:
        start -= minus.low >> minus_drop
        return Derivation(*head, (minus.index or 0) + 1, minus_drop, start - code.offset, code.high, 0)
    return Derivation(*head, 0, 0, start - code.offset, code.high, 0)
