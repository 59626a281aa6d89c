"""Builds logic out of LUTs and carry chains.

Values are Functions, and stay symbolic for as long as they fit one LUT. A LUT is spent only when a value
must become a signal. Equal LUTs and equal adders are made once, and those that no output needs cost nothing.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from qednet.circuit.cells import Cells
from qednet.circuit.functions import (
    FALSE,
    MAJORITY,
    OR,
    PARITY,
    Function,
    Number,
    bit_planes,
    compose,
    negate,
    wire,
)

_MUX = 0b1100_1010  # of (low, high, select)
# A sum of more bits is always cheaper on a carry chain than in LUTs.
_LONGEST_RIPPLE = 8
# About how many levels of logic a path has outside the part that is being chosen.
_OTHER_LEVELS = 12


class Role(NamedTuple):
    name: str
    layer: str
    note: str = ""


@dataclass
class Gate:
    role: Role
    function: Function


@dataclass
class Adder:
    role: Role
    first: int  # its sum is the signals from here on
    a: Number
    b: Number
    carry: Function
    luts: int


@dataclass
class ShiftRegister:
    role: Role
    number: int
    truth: int
    index: Number
    luts: int


def _inverted(number: Number) -> Number:
    return [negate(bit) for bit in number]


def constant(value: int) -> Number:
    return [Function((), value >> i & 1) for i in range(value.bit_length())]


def padded(number: Number, width: int) -> Number:
    return [*number, *[FALSE] * width][:width]


class Builder:
    def __init__(self, inputs: dict[str, int], cells: Cells) -> None:
        self.inputs, self.input_width = inputs, sum(inputs.values())
        self.lut_inputs, self.chain, self.delays, self._loadable = cells
        self.role = Role("logic", "logic")  # given to whatever is made next
        self.drivers: dict[
            int, Gate | Adder | ShiftRegister
        ] = {}  # the signals below input_width are the ports
        self._gates: dict[Function, int] = {}
        self._adders: dict[tuple[Function, ...], Adder] = {}
        self._settles = [0] * self.input_width  # for each signal, picoseconds after the port

    @property
    def next_signal(self) -> int:
        return self.input_width + len(self.drivers)

    def settles(self, function: Function) -> int:
        """When the last of the signals that it reads has settled."""
        return max((self._settles[signal] for signal in function.signals), default=0)

    def signal(self, function: Function) -> Function:
        """The same value as a plain wire or constant."""
        if function.is_wiring:
            return function
        if function not in self._gates:
            self._gates[function] = self.next_signal
            self.drivers[self.next_signal] = Gate(self.role, function)
            self._settles.append(self.settles(function) + self.delays.level)
        return wire(self._gates[function])

    def share(self, function: Function) -> Function:
        """For a value with many readers. An inverter is left symbolic, since any LUT absorbs it."""
        return self.signal(function) if len(function.signals) > 1 else function

    def opened(self, function: Function) -> Function:
        """A LUT's output, or its inverse, as a function of that LUT's inputs."""
        driver = self.drivers.get(function.signals[0]) if len(function.signals) == 1 else None
        return self.lookup(function.truth, [driver.function]) if isinstance(driver, Gate) else function

    def lookup(self, truth: int, arguments: Sequence[Function]) -> Function:
        """A table of at most one LUT's inputs. The widest arguments become signals until it fits."""
        arguments = list(arguments)
        while (function := compose(truth, arguments, self.lut_inputs)) is None:
            widest = max(range(len(arguments)), key=lambda i: len(arguments[i].signals))
            arguments[widest] = self.signal(arguments[widest])
        return function

    def tabulate(self, values: tuple[int, ...], arguments: Sequence[Function], width: int) -> Number:
        """values[arguments read as a number], for as many arguments as one LUT has inputs."""
        return [self.lookup(truth, arguments) for truth in bit_planes(values, width)]

    def loadable(self, number: int, truth: int, arguments: Sequence[Function]) -> Function:
        """A table that a load writes. It reads only wires, and nothing merges with it."""
        index, signal = [self.signal(bit) for bit in arguments], self.next_signal
        self.drivers[signal] = ShiftRegister(self.role, number, truth, index, self._loadable[len(index) - 1])
        self._settles.append(max(map(self.settles, index)) + self.delays.level)
        return wire(signal)

    def mux(self, select: Function, low: Function, high: Function) -> Function:
        if low == high:
            return low
        return self._mux_in_two_luts(select, low, high) or self.lookup(_MUX, [low, high, select])

    def _mux_in_two_luts(self, select: Function, low: Function, high: Function) -> Function | None:
        """For sides of three signals that share one, as in a 4:1 multiplexer, with four-input LUTs.

        The first LUT gives `low` if that is chosen, or else passes the shared signal on. The second gives
        what it is passed, or else reads it as that signal of `high`.
        """
        shared = set(low.signals) & set(high.signals)
        if (
            not shared
            or not len(low.signals) == len(high.signals) == self.lut_inputs - 1 == 3
            or len({*low.signals, *high.signals, *select.signals}) <= self.lut_inputs
            or low in self._gates
            or high in self._gates
        ):
            return None
        select, relayed = self.share(select), min(shared)
        first = self.signal(self.lookup(_MUX, [low, wire(relayed), select]))
        arguments = [first if signal == relayed else wire(signal) for signal in high.signals]
        return self.lookup(_MUX, [first, self.lookup(high.truth, arguments), select])

    def any_of(self, functions: Iterable[Function]) -> Function:
        pending = [function for function in functions if function != FALSE]
        while len(pending) > 1:
            merged = pending.pop(0)
            while pending and (wider := compose(OR, [merged, pending[0]], self.lut_inputs)):
                merged = wider
                pending.pop(0)
            pending.append(self.signal(merged) if pending else merged)
        return pending[0] if pending else FALSE

    def add(self, a: Number, b: Number, carry: Function, width: int) -> Number:
        """a + b + carry, modulo 2**width. On some targets, the bits of b may be small functions for free."""
        if free := self.chain.addend_inputs:
            positions = max(width, self.chain.shortest)
            a = [self.signal(bit) for bit in padded(a, positions)]
            b = [bit if len(bit.signals) <= free else self.signal(bit) for bit in padded(b, positions)]
            return self._adder(a, b, self.signal(carry))[:width]
        since = self.next_signal
        a, b = padded(a, width), padded(b, width)
        # A lone full adder on a chain would spend more cells on getting in and out than on adding.
        options = [self._plain_chain(a, b, carry)] if width > 2 else []
        if width <= _LONGEST_RIPPLE:
            options.append(self._ripple(a, b, carry))
        return [self.share(bit) for bit in self.cheapest(options, since)]

    def _plain_chain(self, a: Number, b: Number, carry: Function) -> Number:
        """A chain that reads only wires, in whichever form needs the fewest inverters in front of it."""
        chain, width = self.chain, len(a)

        def inverters(form: tuple[Number, Number, bool, bool]) -> int:
            first, second, dual, subtracts = form
            places = (([*first, carry], dual), (second, dual != subtracts))
            wrong = sum(
                len(bit.signals) == 1 and bit.is_inverter != wanted for bits, wanted in places for bit in bits
            )
            return wrong + subtracts + dual

        forms = [(a, b, False, False), (a, b, True, False)]
        forms += [(a, b, False, True), (b, a, False, True)] if chain.subtracts else []
        a, b, dual, subtracts = min(forms, key=inverters)
        if dual:
            # Inverting all three inputs of an adder inverts its sum and its last carry.
            inner = width - (a[-1] == b[-1] == FALSE)
            a, b, carry = _inverted(a[:inner]), _inverted(b[:inner]), negate(carry)
        positions = max(width, chain.shortest)
        a, b = [self.signal(bit) for bit in padded(a, positions)], padded(b, positions)
        b = [negate(self.signal(negate(bit))) if subtracts else self.signal(bit) for bit in b]
        total = self._adder(a, b, self.signal(carry))[:width]
        return _inverted(total) if dual else total

    def _adder(self, a: Number, b: Number, carry: Function) -> Number:
        key = (*a, *b, carry)
        if key not in self._adders:
            luts = self.chain.luts(a, b, carry)
            adder = self._adders[key] = Adder(self.role, self.next_signal, a, b, carry, luts)
            self.drivers.update(dict.fromkeys(range(adder.first, adder.first + len(a)), adder))
            delays, latest = self.delays, self.settles(carry)
            for pair in zip(a, b, strict=True):
                latest = max(latest + delays.carry, *map(self.settles, pair))
                self._settles.append(latest + delays.chain + delays.fan_out)
        return [wire(self._adders[key].first + i) for i in range(len(a))]

    def _ripple(self, a: Number, b: Number, carry: Function) -> Number:
        total = []
        for pair in zip(a, b, strict=True):
            total.append(self.lookup(PARITY, [carry, *pair]))
            carry = self.lookup(MAJORITY, [carry, *pair])
        return total

    def cheapest(self, options: Iterable[Number], since: int) -> Number:
        """The first of the options that takes the fewest LUTs, leaving out signals older than `since`."""
        return min(options, key=lambda number: self._luts(number, since))

    def best_value(self, options: Iterable[Number], since: int) -> Number:
        """Like `cheapest`, but pays a few more LUTs in a hundred for each level of logic that they save."""

        def area_by_time(number: Number) -> int:
            time = max(map(self.settles, number), default=0) + _OTHER_LEVELS * self.delays.level
            return self._luts(number, since) * time

        return min(options, key=area_by_time)

    def _luts(self, number: Number, since: int) -> int:
        total = sum(len(bit.signals) > 1 for bit in number)
        pending, seen = list(number), set()
        while pending:
            for signal in pending.pop().signals:
                if signal < since or id(driver := self.drivers[signal]) in seen:
                    continue
                seen.add(id(driver))
                if isinstance(driver, Gate):
                    total += 1
                    pending.append(driver.function)
                elif isinstance(driver, Adder):
                    total += driver.luts
                    pending += [*driver.a, *driver.b, driver.carry]
        return total
