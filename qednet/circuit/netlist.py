"""The netlist. Each node drives one named vector of bits, and reads only the inputs and earlier nodes.

A node's `cells` are the LUTs, or the gates, that it takes. The printed code keeps synthesis from
restructuring across nodes, so their sum needs no outside tool.
"""

from dataclasses import dataclass
from typing import NamedTuple


class Bit(NamedTuple):
    wire: str  # a node's name, one of the netlist's `inputs`, or "" for a constant
    position: int  # for a constant, its value


ZERO = Bit("", 0)
ONE = Bit("", 1)

# An unsigned number, lowest bit first.
Word = tuple[Bit, ...]


class Logic(NamedTuple):
    """A Boolean function: its value is bit i of `truth`, where i is `inputs` read as a Word."""

    inputs: Word
    truth: int

    @property
    def is_wiring(self) -> bool:
        """Whether it is a constant or a plain copy of one bit, and so needs no LUT."""
        return not self.inputs or (len(self.inputs) == 1 and self.truth == 0b10)


@dataclass(frozen=True)
class _Node:
    name: str
    layer: str  # groups nodes in the Verilog and in the account of area
    note: str  # what it computes, for the reader of the Verilog; never holds a user's text


@dataclass(frozen=True)
class Luts(_Node):
    """One LUT for each output bit."""

    outputs: tuple[Logic, ...]  # each fits one LUT of the target

    @property
    def width(self) -> int:
        return len(self.outputs)

    @property
    def cells(self) -> int:
        return sum(not logic.is_wiring for logic in self.outputs)

    @property
    def reads(self) -> Word:
        return tuple(bit for logic in self.outputs for bit in logic.inputs)


@dataclass(frozen=True)
class Add(_Node):
    """a + b + carry, modulo 2**width, where a and b both have `width` bits.

    If its carry chain `absorbs` logic, each bit of b may be a small function. Otherwise the bits of b are all
    wires, or all inverted wires, with constants among them.
    """

    a: Word
    b: tuple[Logic, ...]
    carry: Bit
    absorbs: bool
    cells: int

    @property
    def width(self) -> int:
        return len(self.a)

    @property
    def reads(self) -> Word:
        return (*self.a, *(bit for logic in self.b for bit in logic.inputs), self.carry)

    @property
    def subtracts(self) -> bool:
        return any(len(logic.inputs) == 1 and not logic.is_wiring for logic in self.b)

    @property
    def carries_out(self) -> bool:
        """Whether the top bit of the sum is only the last carry."""
        return self.a[-1] == ZERO and self.b[-1] == Logic((), 0)


@dataclass(frozen=True)
class Ltu(_Node):
    """A linear threshold unit: 1 when the weighted sum of the words is at least the threshold."""

    words: tuple[Word, ...]
    weights: tuple[int, ...]
    threshold: int

    width = cells = 1

    @property
    def reads(self) -> Word:
        return tuple(bit for word in self.words for bit in word)


@dataclass(frozen=True)
class Loadable(_Node):
    """A shift register that a load writes, read as a table. It powers up with `truth`."""

    index: Word
    truth: int
    number: int  # of the bit of the loader's chain that feeds it
    cells: int

    width = 1

    @property
    def reads(self) -> Word:
        return self.index


@dataclass(frozen=True)
class Register(_Node):
    """Its input, one clock later."""

    data: Word

    cells = 0

    @property
    def width(self) -> int:
        return len(self.data)

    @property
    def reads(self) -> Word:
        return self.data


Node = Luts | Add | Ltu | Loadable | Register


@dataclass(frozen=True)
class Netlist:
    inputs: dict[str, int]  # the width of each port
    nodes: tuple[Node, ...]
    outputs: dict[str, tuple[Word, ...]]  # the values on each port, with the first in its low bits
    latency: int = 0

    @property
    def output_bits(self) -> Word:
        return tuple(bit for words in self.outputs.values() for word in words for bit in word)


def bits_of(ports: dict[str, int]) -> Word:
    return tuple(Bit(port, place) for port, width in ports.items() for place in range(width))
