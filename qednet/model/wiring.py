"""What a load can change in a reloadable net, and what is its wiring."""

import hashlib
from enum import Enum
from typing import Any

import msgspec
from msgspec.structs import replace

from qednet._support.limits import LOADED_TABLE_INPUTS
from qednet.model.fields import Field
from qednet.model.front_end import Comparator, FrontEnd
from qednet.model.net import Net, Room, Unit, WeightedSum


class UnitKind(Enum):
    WIRE = "one bit of a code, of which nothing is loaded"
    CUT = "a whole code of one sample or one difference, whose weight and threshold are loaded"
    TABLE = "a function of a few bits, whose weights and threshold are loaded"
    SUM = "a wider sum, whose threshold alone is loaded"


def kind_of(net: Net, unit: Unit) -> UnitKind:
    bits = sum(net.fields[term.field].bits - term.drop for term in unit.terms)
    if len(unit.terms) == 1 and not unit.terms[0].drop and not is_slice(net, net.fields[unit.terms[0].field]):
        return UnitKind.CUT
    if bits <= 1 or unit.code_bit:
        return UnitKind.WIRE
    return UnitKind.TABLE if bits <= LOADED_TABLE_INPUTS or len(unit.terms) == 1 else UnitKind.SUM


def is_slice(net: Net, field: Field) -> bool:
    """Whether the code is only wires: the top bits of a sample, or a part of the port x."""
    return not net.samples or (field.is_plain and len(field.levels(net.samples)) == 1 << field.bits)


def coded_fields(net: Net) -> list[int]:
    """Those whose codes the chip makes. A cut needs no code."""
    units = (unit for unit in net.q_layer if kind_of(net, unit) is not UnitKind.CUT)
    added = net.decision.terms if isinstance(net.decision, WeightedSum) else ()
    return sorted({term.field for terms in (added, *(unit.terms for unit in units)) for term in terms})


def offset_range(net: Net, field: Field) -> range:
    """The offsets that a load can give a field of a net with input types."""
    if field.mantissa is not None:
        return range(1)
    levels = field.levels(net.samples)
    return levels[: len(levels) - field.max_code] if field.is_plain else levels


def with_room(net: Net, bias_bits: int | tuple[int, ...]) -> Net:
    """The same net, reloadable. Each bias gets a range of that many bits about its present value."""
    biases = net.biases
    widths = (bias_bits,) * len(biases) if isinstance(bias_bits, int) else bias_bits
    lowest = tuple(bias - (1 << bits) // 2 for bias, bits in zip(biases, widths, strict=True))
    outputs = tuple(max(1, max(expert.outputs).bit_length()) for expert in net.experts)
    return replace(net, reloadable=Room(outputs, lowest, widths))


def wiring(net: Net, front_end: FrontEnd | None = None) -> dict[str, Any]:
    """All that no load can change, as JSON. It leaves out the chip and its options, which no load needs."""
    keys = msgspec.to_builtins(net)
    for key in ("weight_bits", "target", "device", "threshold_port"):
        keys.pop(key, None)
    for field in keys["fields"]:
        del field["offset"]
        if not net.samples:  # then software encodes
            del field["shift"]
    for unit, entry in zip(net.q_layer, keys["q_layer"], strict=True):
        kind = kind_of(net, unit)
        if kind is not UnitKind.WIRE:
            del entry["threshold"]
        if kind in (UnitKind.CUT, UnitKind.TABLE):
            entry["terms"] = [(term.field, term.drop) for term in unit.terms]
    for table in (*keys.get("advisers", ()), *keys["experts"]):
        del table["outputs"]
    del keys["decision"]["bias"]
    if front_end:
        signals = tuple(
            replace(s, threshold=0) if isinstance(s, Comparator) else s for s in front_end.signals
        )
        keys["front_end"] = msgspec.to_builtins(replace(front_end, signals=signals))
    return keys


def wiring_digest(net: Net, front_end: FrontEnd | None = None) -> str:
    """The SHA-256 of the wiring, in hex. Two models can share a design just if theirs are equal."""
    return hashlib.sha256(msgspec.json.encode(wiring(net, front_end), order="sorted")).hexdigest()
