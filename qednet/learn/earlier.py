"""Holds a new model to the classes and the input port of an earlier one."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from qednet._support.errors import listed, require, warn
from qednet.data.labels import class_indices
from qednet.model import Field, Label, Model, Net, Term, Unit, WeightedSum
from qednet.model.samples import CodeType

_MOST_SATURATED = 0.02  # of a column's values


def earlier_labels(classes: tuple[Label, ...], labels: np.ndarray) -> np.ndarray:
    """The labels as the earlier model spells them. They must be its classes, and all of those."""
    y = class_indices(classes, labels)
    new = sorted(set(map(str, labels[y < 0].tolist())))
    require(
        not new,
        f"the classes would change: the earlier design lacks {listed(new)}, and has {listed(classes)}. "
        "Leave those rows out, or build a new design.",
    )
    lost = [classes[index] for index in np.setdiff1d(np.arange(len(classes)), y)]
    require(
        not lost,
        f"the classes would change: the earlier design has {listed(lost)}, of which there is nothing to "
        "learn from. Add some, or build a new design.",
    )
    return np.array(classes)[y]


def code_types(fields: Sequence[Field]) -> tuple[CodeType, ...]:
    """Types under which a trainer takes the codes of these fields as its samples."""
    return tuple(CodeType(field.bits) for field in fields)


def on_samples(net: Net) -> Net:
    """The same net, taking any codes on its port x as samples."""
    slices = tuple(Field(place, field.bits, 0, 0) for place, field in enumerate(net.fields))
    return net if net.samples else replace(net, fields=slices, samples=code_types(net.fields))


def on_port_x(net: Net, fields: tuple[Field, ...]) -> Net:
    """From a net on slices of the codes of `fields`, the same net on those fields, read or not."""

    def moved(term: Term) -> Term:
        own = net.fields[term.field]
        return Term(own.column, term.weight, term.drop - own.shift)

    q_layer = tuple(Unit(tuple(map(moved, unit.terms)), unit.threshold) for unit in net.q_layer)
    rule = net.decision
    rule = replace(rule, terms=tuple(map(moved, rule.terms))) if isinstance(rule, WeightedSum) else rule
    return replace(net, fields=fields, q_layer=q_layer, decision=rule, samples=())


def warn_of_saturation(model: Model, rows: np.ndarray) -> None:
    """Names the columns that have drifted past what the input port can hold."""
    types = model.front_end.channels if model.front_end else model.net.samples
    ranges = [(c, kind.point, kind.lowest, kind.highest) for c, kind in enumerate(types)]
    ranges = ranges or [
        (f.column, f.shift, f.offset, f.offset + f.max_code) for f in model.net.fields if f.is_plain
    ]
    beyond = []
    for column, shift, lowest, highest in ranges:
        low, high = np.ldexp([float(lowest), highest + 1.0], -shift)
        if np.mean((rows[:, column] < low) | (rows[:, column] >= high)) > _MOST_SATURATED:
            beyond.append(model.columns.inputs[column].name)
    if beyond:
        warn(
            f"values of {listed(beyond)} are beyond the range of the design's input port, and saturate. "
            "Check their units. Only a new design can have a wider port."
        )
