"""Holds a new model to the classes and the input port of an earlier one."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from qednet._support.errors import listed, require
from qednet.data.labels import class_indices
from qednet.model import Field, Label, Net, Term, Unit
from qednet.model.samples import CodeType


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


def on_port_x(net: Net, fields: tuple[Field, ...]) -> Net:
    """From a net on slices of the codes of `fields`, the same net on those fields, read or not."""

    def moved(term: Term) -> Term:
        own = net.fields[term.field]
        return Term(own.column, term.weight, term.drop - own.shift)

    q_layer = tuple(Unit(tuple(map(moved, unit.terms)), unit.threshold) for unit in net.q_layer)
    return replace(net, fields=fields, q_layer=q_layer, samples=())
