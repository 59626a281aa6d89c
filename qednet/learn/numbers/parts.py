"""A sum while it is being learned, and the net that it becomes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from qednet.learn.numbers.codes import Codes
from qednet.learn.numbers.terms import Shifted
from qednet.model import Expert, Field, Net, SampleType, Term, Unit, WeightedSum

_WEIGHT_BITS = 3  # a code's bit is a unit with the weights 1 and -2


class Bit(NamedTuple):
    """With a level, the cut `code >> drop >= level`. With None, the lowest bit of `code >> drop`."""

    field: int
    drop: int
    level: int | None = None

    def of(self, codes: np.ndarray) -> np.ndarray:
        kept = codes[self.field] >> self.drop
        return (kept & 1 if self.level is None else kept >= self.level).astype(np.uint8)


ALWAYS = Bit(0, 0, 0)  # stands for an unused input


@dataclass(eq=False)
class Adviser:
    inputs: list[Bit]
    outputs: np.ndarray


@dataclass(eq=False)
class Table:
    """It stands for offset + 2**shift * outputs[cell]. The rest of the sum is fitted around `values`."""

    inputs: list[Bit | Adviser]
    outputs: np.ndarray
    values: np.ndarray
    width: int = 0
    shift: int = 0
    offset: float = 0.0


def assemble(tables: list[Table], terms: list[Shifted], bias: float, codes: Codes, kind: SampleType) -> Net:
    """`bias` leaves out the tables' offsets."""
    read = list(dict.fromkeys(node for table in tables for node in table.inputs))
    advisers = [node for node in read if isinstance(node, Adviser)]
    bits = {node for node in read if isinstance(node, Bit)}.union(*(a.inputs for a in advisers)) - {ALWAYS}
    ordered = sorted(bits, key=lambda bit: (bit.field, -bit.drop, bit.level or 0))
    numbers = {node: i for i, node in enumerate([*ordered, *advisers])}

    readers: list[Bit | Shifted] = [*ordered, *terms]
    fields: list[Field] = []
    places: dict[int, tuple[int, int]] = {}  # each field's new number, and the low bits that it lost
    for field in sorted({reader.field for reader in readers}):
        unread = min(reader.drop for reader in readers if reader.field == field)
        fields.append(_without_low_bits(codes.fields[field], unread))
        places[field] = len(places), codes.fields[field].bits - fields[-1].bits

    def term(reader: Bit | Shifted, weight: int) -> Term:
        return Term(places[reader.field][0], weight, reader.drop - places[reader.field][1])

    def unit(bit: Bit) -> Unit:
        own = term(bit, 1)
        return (
            Unit.of_bit(own.field, own.drop, fields[own.field].bits)
            if bit.level is None
            else Unit((own,), bit.level)
        )

    def expert(table: Table | Adviser) -> Expert:
        used = tuple(1 if node == ALWAYS else slice(None) for node in reversed(table.inputs))
        outputs = table.outputs.reshape((2,) * len(used))[used].ravel().astype(int)
        return Expert(
            tuple(numbers[node] for node in table.inputs if node != ALWAYS), tuple(outputs.tolist())
        )

    shifts = [table.shift for table in tables] + [shifted.shift for shifted in terms]
    fraction = max(0, -min(shifts, default=0))
    rule = WeightedSum(
        kind,
        tuple(1 << table.shift + fraction for table in tables),
        tuple(term(shifted, shifted.sign << shifted.shift + fraction) for shifted in sorted(terms)),
        round((bias + sum(table.offset for table in tables)) * 2**fraction - 0.5 * (fraction > 0))
        + (1 << fraction >> 1),
        fraction,
    )
    return Net(
        0,
        _WEIGHT_BITS,
        tuple(fields),
        tuple(map(unit, ordered)),
        tuple(map(expert, tables)),
        rule,
        codes.types,
        advisers=tuple(map(expert, advisers)),
    )


def _without_low_bits(field: Field, unread: int) -> Field:
    if not field.is_plain:
        return field
    while field.offset % (1 << unread):
        unread -= 1
    return replace(field, bits=field.bits - unread, shift=field.shift - unread, offset=field.offset >> unread)
