"""The codes that a net reads, as a reader of the report needs them."""

from collections import Counter
from dataclasses import dataclass
from math import ldexp

from qednet.flow.report.signals import register_name, signal_names
from qednet.model import Column, ENode, Field, Model, Net, WeightedSum


@dataclass(frozen=True)
class Feature:
    """One field. Without input types it is a part of the port; with them, it is made from a sample."""

    name: str
    lsb: int  # of the field or of its sample, in the input port
    bits: int
    shift: int
    offset: int
    low: float  # the code saturates outside [low, high)
    high: float
    fill: float | None
    units: int  # how many read it
    port_bits: str
    mantissa: int | None  # of a logarithm


def features_of(model: Model) -> list[Feature]:
    net, features = model.net, []
    readers = readers_of(net)
    words = signal_names(model) if model.front_end else None
    lsbs, types = net.port_lsbs, net.port_types
    for i, field in enumerate(net.fields):
        places = field.columns if net.samples else (i,)
        port_bits = ", ".join(f"{net.port}[{lsbs[p] + types[p].width - 1}:{lsbs[p]}]" for p in places)
        if model.front_end:
            port_bits = "front end"
        levels = field.offset, field.offset + field.max_level + 1
        if net.samples and field.mantissa is not None:
            sample = types[field.column]
            levels = 0, sample.highest + 1 >> sample.point - field.shift
        low, high = (ldexp(level, -field.shift) for level in levels)
        code = field.bits, field.shift, field.offset, low, high
        fill = None if model.front_end else model.columns.inputs[field.column].fill
        features.append(
            Feature(
                field_name(model, field, words),
                lsbs[places[0]],
                *code,
                fill,
                readers[i],
                port_bits,
                field.mantissa,
            )
        )
    return features


def readers_of(net: Net) -> Counter[int]:
    """By field, the Q nodes that read it. A sum that reads it directly counts as one more."""
    readers = [unit.terms for unit in net.q_layer]
    readers += [net.decision.terms] if isinstance(net.decision, WeightedSum) else []
    return Counter(field for terms in readers for field in {term.field for term in terms})


@dataclass(frozen=True)
class Range:
    """A value below `low`, or from `high` up, makes its row an anomaly. None is no limit."""

    name: str
    low: float | None
    high: float | None


def ranges_of(model: Model) -> list[Range]:
    """What a detector's range check lets pass. Of a stream, they are ranges of the front end's features."""
    net, words = model.net, signal_names(model) if model.front_end else None
    limits: dict[int, list[float | None]] = {}
    # A reloadable check has advisers. Each wants those of its bits that are the same in all that it passes.
    nodes = [node for expert in net.experts for node in expert.nodes or ()]
    for adviser in net.advisers:
        cells = [cell for cell, fails in enumerate(adviser.outputs) if not fails]
        same = [
            tuple(bit for i, bit in enumerate(adviser.inputs) if {c >> i & 1 for c in cells} == {v})
            for v in (1, 0)
        ]
        nodes.append(ENode(*same))
    for node in nodes:
        for side, bits in enumerate((node.high, node.low)):
            for unit in (net.q_layer[bit] for bit in bits):
                field = net.fields[place := unit.terms[0].field]
                limits.setdefault(place, [None, None])[side] = ldexp(
                    unit.threshold + field.offset, -field.shift
                )
    return [Range(field_name(model, net.fields[place], words), *limits[place]) for place in sorted(limits)]


def field_name(model: Model, field: Field, words: list[str] | None = None) -> str:
    """A stream's registers are told by `words`, or else by their short names."""
    if front_end := model.front_end:
        numbers = [front_end.features[column] for column in field.columns]
        names = [words[number] if words else register_name(front_end, number) for number in numbers]
        name = " - ".join(f"({name})" if words and len(names) > 1 else name for name in names)
    else:
        name = " - ".join(column_name(model.columns.inputs[column]) for column in field.columns)
    return name if field.mantissa is None else f"log({name})"


def column_name(column: Column) -> str:
    return column.name if column.category is None else f"{column.name} = {column.category}"
