"""A flat module as Yosys writes it in JSON, and its gates over several clocks."""

import re
from collections import defaultdict

import msgspec

from qednet.verify.proof import cells
from qednet.verify.proof.equivalence import Undecided
from qednet.verify.proof.logic import FALSE, TRUE, Logic, Word

Net = int | str  # a wire's number, or "0", "1", "x" or "z", or else a name for an input that drives nothing

_REGISTER = "$dff"


class Port(msgspec.Struct):
    direction: str
    bits: list[Net]


class _Parameters(msgspec.Struct, rename="upper"):
    a_signed: str = "0"
    b_signed: str = "0"
    clk_polarity: str = "1"


class _Attributes(msgspec.Struct):
    src: str = ""


class _Cell(msgspec.Struct):
    type: str
    parameters: _Parameters
    attributes: _Attributes
    connections: dict[str, list[Net]]

    @property
    def output(self) -> str:
        return "Q" if self.type == _REGISTER else "Y"

    @property
    def place(self) -> str:
        """Where the Verilog has it."""
        found = re.search(r"(?:^|\|)((?:rtl/[^|]*|translated)\.v):([1-9]\d*)", self.attributes.src)
        return f"{found[1]}, line {found[2]}" if found else "the design"


class _WireAttributes(msgspec.Struct):
    init: str = ""  # its top bit first


class _Wire(msgspec.Struct):
    bits: list[Net]
    attributes: _WireAttributes = msgspec.field(default_factory=_WireAttributes)


class Module(msgspec.Struct):
    ports: dict[str, Port]
    cells: dict[str, _Cell]
    netnames: dict[str, _Wire]

    def registers(self) -> dict[Net, str]:
        """The output of each flip-flop, and where it is."""
        return {
            net: c.place for c in self.cells.values() if c.type == _REGISTER for net in c.connections["Q"]
        }

    def first_values(self) -> dict[Net, int]:
        """Of the registers that have one at power-up, on which all their names agree."""
        digits = defaultdict(set)
        for wire in self.netnames.values():
            for net, digit in zip(wire.bits, reversed(wire.attributes.init), strict=False):
                if digit in "01":
                    digits[net].add(int(digit))
        return {net: values.pop() for net, values in digits.items() if len(values) == 1}

    def with_inputs(self, registers: list[Net], inputs: dict[str, list[Net]]) -> "Module":
        """These flip-flops become inputs, some under these names. The ports that had the names stay free."""
        freed, kept = set(registers), {}
        for name, cell in self.cells.items():
            if cell.type == _REGISTER:
                places = [i for i, net in enumerate(cell.connections["Q"]) if net not in freed]
                ends = {end: [cell.connections[end][i] for i in places] for end in "DQ"}
                cell = msgspec.structs.replace(cell, connections=cell.connections | ends)
            kept[name] = cell
        named = {net for nets in inputs.values() for net in nets}
        replaced = (self.ports[port].bits for port in (*inputs, "the others") if port in self.ports)
        others = [net for net in registers if net not in named] + [net for nets in replaced for net in nets]
        ports = {name: Port("input", nets) for name, nets in (inputs | {"the others": others}).items()}
        return Module(self.ports | ports, kept, self.netnames)


class _File(msgspec.Struct):
    modules: dict[str, msgspec.Raw]


def read_module(text: bytes, name: str) -> Module:
    return msgspec.json.decode(msgspec.json.decode(text, type=_File).modules[name], type=Module)


class Unrolling:
    """The value of each wire at each clock from `start` on, when the registers may hold anything.

    `fixed` gives some one-bit inputs their values at some clocks. Every other input bit is a variable.

    A simulator has a third value, x, for what nothing drives and for a register at the start. Each such
    source is a variable here, and a wire that it reaches has a taint: a literal that is 1 wherever a
    simulator might show x, if the sources are all 1.
    """

    def __init__(self, logic: Logic, module: Module, start: int, fixed: dict[tuple[str, int], int]) -> None:
        self._logic, self.module, self._start = logic, module, start
        self.inputs: dict[tuple[str, int], Word] = {key: [value] for key, value in fixed.items()}
        self.held: dict[str, Word] = {}  # the inputs that are the same on every clock
        self.unknown: dict[int, str] = {}  # the nodes that stand for undefined values, and what each is
        self.state: dict[int, str] = {}  # those that stand for registers at the start, and where each is
        self._values: dict[tuple[Net, int], int] = {}
        self._taints: dict[tuple[Net, int], int] = {}
        self._clock = module.ports["clk"].bits if "clk" in module.ports else None
        self._drivers: dict[Net, tuple[_Cell | str, int]] = {}
        driven: list[tuple[_Cell | str, list[Net]]] = [
            (name, port.bits) for name, port in module.ports.items() if port.direction == "input"
        ]
        for cell in module.cells.values():
            if cell.type != _REGISTER and cell.type not in cells.KINDS:
                kind = cell.type.split("\\")[-1]
                raise Undecided(
                    f"{cell.place} needs a cell of the kind {kind}, which the proof does not model"
                )
            driven.append((cell, cell.connections[cell.output]))
        for driver, nets in driven:
            for position, net in enumerate(nets):
                # A net may read one register as two of its features.
                is_repeat = isinstance(driver, str) and self._drivers.get(net, (None,))[0] == driver
                if net in ("0", "1", "x", "z") or (net in self._drivers and not is_repeat):
                    raise Undecided("a wire has two drivers")
                self._drivers[net] = driver, position

    def input(self, port: str, clock: int) -> Word:
        if port in self.held:
            return self.held[port]
        if (port, clock) not in self.inputs:
            nets = self.module.ports[port].bits
            variables = {net: self._logic.variable() for net in nets}
            self.inputs[port, clock] = [variables[net] for net in nets]
        return self.inputs[port, clock]

    def output(self, port: str, clock: int) -> Word:
        return self.values(self.module.ports[port].bits, clock)

    def values(self, nets: list[Net], clock: int) -> Word:
        return [self._value(net, clock) for net in nets]

    def assume(self, registers: list[Net], word: Word) -> None:
        """What these hold at the start."""
        self._values.update(zip(((net, self._start) for net in registers), word, strict=True))

    def named(self) -> dict[tuple[str, int], int]:
        """Each bit that has been computed, by its name and clock. A bit of a vector is called `a[3]`."""
        names = defaultdict(list)
        for name, wire in self.module.netnames.items():
            for place, net in enumerate(wire.bits * (name[0] != "$")):
                names[net].append(f"{name}[{place}]" if len(wire.bits) > 1 else name)
        return {(name, clock): value for (net, clock), value in self._values.items() for name in names[net]}

    def taint(self, nets: list[Net], clock: int) -> int:
        self.values(nets, clock)
        return self._logic.any_of(self._taints.get((net, clock), FALSE) for net in nets)

    def _value(self, net: Net, clock: int) -> int:
        values, pending, entered = self._values, [(net, clock)], set()
        while pending:
            if (key := pending[-1]) in values:
                pending.pop()
            elif lacking := [source for source in self._sources(*key) if source not in values]:
                if key in entered:
                    raise Undecided("the design has a loop with no register in it")
                entered.add(key)
                pending += reversed(lacking)
            else:
                self._compute(*key)
        return values[net, clock]

    def _sources(self, net: Net, clock: int) -> list[tuple[Net, int]]:
        cell, position = self._drivers.get(net, (None, 0))
        if not isinstance(cell, _Cell):
            return []
        if cell.type == _REGISTER:
            return [(cell.connections["D"][position], clock - 1)] if clock > self._start else []
        return [(n, clock) for port, nets in cell.connections.items() if port != "Y" for n in nets]

    def _compute(self, net: Net, clock: int) -> None:
        values, (driver, position) = self._values, self._drivers.get(net, (None, 0))
        if net in ("0", "1"):
            values[net, clock] = TRUE if net == "1" else FALSE
        elif driver is None:
            self._stand_in(net, clock, self.unknown, "a value that is x or z, or that nothing drives")
        elif [net] == self._clock:
            self._stand_in(net, clock, self.unknown, "the level of the clock")
        elif isinstance(driver, str):
            values[net, clock] = self.input(driver, clock)[position]
        elif driver.type == _REGISTER:
            if driver.connections["CLK"] != self._clock or not int(driver.parameters.clk_polarity, 2):
                raise Undecided(f"a register in {driver.place} is not on the rising edge of the port clk")
            if sources := self._sources(net, clock):
                values[net, clock] = values[sources[0]]
                if sources[0] in self._taints:
                    self._taints[net, clock] = self._taints[sources[0]]
            else:
                self._stand_in(net, clock, self.state, driver.place)
        else:
            self._compute_cell(driver, clock, position)

    def _compute_cell(self, cell: _Cell, clock: int, position: int) -> None:
        values, nets = self._values, cell.connections["Y"]
        inputs = {
            port: [values[n, clock] for n in of] for port, of in cell.connections.items() if port != "Y"
        }
        a_signed, b_signed = ("1" in flag for flag in (cell.parameters.a_signed, cell.parameters.b_signed))
        if cell.type == "$shr":  # most of its bits are never read
            word, nets = (
                [cells.shifted_bit(self._logic, inputs, a_signed, len(nets), position)],
                [nets[position]],
            )
        else:
            word = cells.evaluate(self._logic, cell.type, inputs, a_signed and b_signed, len(nets))
        values.update(zip(((net, clock) for net in nets), word, strict=True))
        if self._taints and not self._taints.keys().isdisjoint(self._sources(nets[0], clock)):
            taints = {p: [self._taints.get((n, clock), FALSE) for n in cell.connections[p]] for p in inputs}
            if taint := cells.taint(self._logic, cell.type, inputs, taints):
                self._taints.update(((net, clock), taint) for net in nets)

    def _stand_in(self, net: Net, clock: int, kind: dict[int, str], what: str) -> None:
        self._values[net, clock] = self._taints[net, clock] = literal = self._logic.variable()
        kind[literal >> 1] = what
