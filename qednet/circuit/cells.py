"""What a lowering needs to know of a target's LUTs and carry chains."""

from dataclasses import dataclass
from typing import NamedTuple

from qednet.circuit.functions import MOST_LUT_INPUTS, XOR, Function, Number, compose


@dataclass(frozen=True)
class Chain:
    """A carry chain, as synthesis infers it from a sum. A family whose packer adds cells overrides `luts`."""

    shortest: int  # synthesis gives no chain to a sum of fewer bits
    # Each bit of the second operand may be a function of this many bits, at no further cost.
    # With 0, both operands must be plain wires.
    addend_inputs: int = 0
    subtracts: bool = True  # whether it can invert its second operand, for one more position

    def luts(self, a: Number, b: Number, carry: Function) -> int:
        """One for each position. Where that LUT could do other work, it is saved if a ^ b is only wiring."""
        if not self.addend_inputs:
            return len(a) + any(bit.is_inverter for bit in b)
        differences = (compose(XOR, pair, MOST_LUT_INPUTS) for pair in zip(a, b, strict=True))
        return sum(bit is None or not bit.is_wiring for bit in differences)


class Delays(NamedTuple):
    """In picoseconds, routing included."""

    register: int  # out of one and into the next
    lut: int
    fan_out: int  # each time that a signal's readers double
    chain: int  # into a carry chain and out again
    carry: int  # along it, a position
    gate: int = 0  # a threshold unit, where that is a cell and not built from the others

    @property
    def level(self) -> int:
        """A typical level of logic: a LUT with two readers."""
        return self.lut + self.fan_out

    def times(self, factor: float) -> "Delays":
        return Delays(*(round(factor * delay) for delay in self))


class Cells(NamedTuple):
    lut_inputs: int
    chain: Chain
    delays: Delays
    loadable: tuple[int, ...]  # the cells of a loadable table of one input, of two, and so on
