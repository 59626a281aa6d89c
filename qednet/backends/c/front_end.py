"""A front end in C, for hdl_templates/c/stream.h: the members of its state, and a statement a signal."""

from collections.abc import Sequence
from typing import assert_never

from qednet.backends.c.text import integer_type, working_type
from qednet.model.front_end import (
    Comparator,
    Counter,
    Delay,
    Extreme,
    Filter,
    FrontEnd,
    Hold,
    Latch,
    Leak,
    Pattern,
    Register,
    Tap,
    reads,
    signals_read,
)


class CFrontEnd:
    """Registers are members of `stream`, with the delayed bits packed in its array `delayed`."""

    def __init__(self, front_end: FrontEnd, design: str) -> None:
        self._front_end, self._design = front_end, design
        signals, used = front_end.numbered, signals_read(front_end)
        registers = {n: s for n, s in signals.items() if n in used and isinstance(s, Register)}
        self._delayed = _in_chains({n: s.signal for n, s in registers.items() if n in front_end.bits})
        self._places = {number: place for place, number in enumerate(self._delayed)}
        self.delayed_bytes = -(-len(self._delayed) // 8)
        words = [number for number in registers if number not in self._places]
        # The widest first, so that none needs padding.
        widest_first = sorted(words, key=lambda number: -front_end.type_of(number).width)
        self.members = [self._member(number) for number in sorted(widest_first, key=self._is_bit_field)]
        self.tables = {
            self._name(n): s.outputs for n, s in signals.items() if n in used and isinstance(s, Pattern)
        }
        spans = sorted({s.span for s in registers.values() if isinstance(s, Counter | Extreme)})
        self.wires = [f"const uint8_t starts{span} = {self._starts_block(span)};" for span in spans]
        self.wires += [self._wire(number) for number in sorted(used - registers.keys())]
        trigger = front_end.trigger
        self.trigger_bits = trigger and (self._value(trigger.signal), self._value(trigger.sustain))
        # Last first, so that each reads the others before they take the sample.
        self.updates = [self._update(number, registers[number]) for number in reversed(words)]
        self.updates += [self._shift(byte) for byte in reversed(range(self.delayed_bytes))]
        self.features = [(self._value(f), -front_end.type_of(f).lowest) for f in front_end.features]

    def _name(self, number: int) -> str:
        signal = self._front_end.numbered.get(number)
        return f"{type(signal).__name__.lower() if signal else 'channel'}{number}"

    def _type(self, number: int) -> str:
        return integer_type(*self._front_end.ranges[number])

    def _is_bit_field(self, number: int) -> bool:
        """A hold is narrow and seldom written, so packing it saves much RAM and costs little time."""
        signal = self._front_end.numbered[number]
        return isinstance(signal, Hold) and signal.bits < 8

    def _member(self, number: int) -> str:
        if self._is_bit_field(number):
            return f"unsigned {self._name(number)} : {self._front_end.type_of(number).width}"
        return f"{self._type(number)} {self._name(number)}"

    def _value(self, number: int, drop: int = 0) -> str:
        if number in self._places:
            return f"(stream->delayed[{self._places[number] // 8}] >> {self._places[number] % 8} & 1)"
        value = "stream->" * isinstance(self._front_end.numbered.get(number), Register) + self._name(number)
        if drop and self._front_end.ranges[number][0] < 0:
            return f"{self._design.upper()}_FLOOR_({value}, {drop})"
        return f"({value} >> {drop})" if drop else value

    def _sum(self, taps: Sequence[Tap], constant: int = 0, compared: int = 0) -> tuple[str, str]:
        """A type that no part of the sum overflows, nor what it is `compared` with; and the sum in it."""
        sizes = (max(abs(end >> tap.drop) for end in self._front_end.ranges[tap.signal]) for tap in taps)
        reach = abs(constant) + sum(abs(tap.weight) * size for tap, size in zip(taps, sizes, strict=True))
        kind = working_type([(-reach, reach), (compared - 1, compared + 1)])
        terms = [f"{tap.weight} * ({kind}){self._value(tap.signal, tap.drop)}" for tap in taps]
        text = " + " + " + ".join(terms + [str(constant)] * (constant != 0))
        return kind, text.replace("+ -", "- ").replace(" 1 * ", " ").removeprefix(" +").lstrip()

    def _starts_block(self, span: int) -> str:
        shortest = min(self._front_end.window, self._front_end.hop)
        if min(span, shortest) == 1:
            return "1"
        return f"left >= {shortest - 1}u" + f" || left % {span}u == {span - 1}u" * (span < shortest)

    def _wire(self, number: int) -> str:
        signal, name, kind = self._front_end.numbered.get(number), self._name(number), self._type(number)
        match signal:
            case Filter(taps):
                return f"const {kind} {name} = ({kind})({self._sum(taps)[1]});"
            case Comparator(taps, threshold):
                wide, level = self._sum(taps, compared=threshold)
                line = f"const {wide} level{number} = {level};"
                return f"{line} const {kind} {name} = level{number} >= {threshold};"
            case Pattern(inputs):
                cell = " | ".join(self._value(bit) + f" << {i}" * (i > 0) for i, bit in enumerate(inputs))
                return f"const {kind} {name} = {self._design}_{name}_((uint8_t)({cell}));"
        low, high = self._front_end.ranges[number]
        level = f"({working_type([(low, high - low)])}){self._design}_read_sample_(row, {number})"
        return f"const {kind} {name} = ({kind})({level}{f' - {-low}' * (low < 0)});"

    def _update(self, number: int, register: Delay | Leak | Latch | Counter | Extreme | Hold) -> str:
        own, kind, tap = self._value(number), self._type(number), Tap(register.signal, 1, register.drop)
        value = f"({kind}){self._value(tap.signal, tap.drop)}"
        match register:
            case Delay():
                return f"{own} = {value};"
            case Latch():
                return f"if (fires) {own} = {value};"
            case Leak(shift):
                return f"{own} = ({kind})({own} - {self._value(number, shift)} + {value});"
            case Counter(span):
                return f"{own} = ({kind})(starts{span} ? 0 : {own} + {value});"
            case Extreme(span, lowest):
                return f"if (starts{span} || {value} {'<' if lowest else '>'} {own}) {own} = {value};"
            case Hold(left, bits, offset):
                top = (1 << bits) - 1
                wide, level = self._sum([tap], -offset, top)
                held = f"{own} = ({kind})(level < 0 ? 0 : level > {top} ? {top} : level) & {top}u;"
                return f"if (left == {left}u) {{ const {wide} level = {level}; {held} }}"
            case _:
                assert_never(register)

    def _shift(self, byte: int) -> str:
        """The bits that follow their neighbours move as one."""
        numbers, own = self._delayed[8 * byte : 8 * byte + 8], f"stream->delayed[{byte}]"
        moved, terms = 0, []
        for place, number in enumerate(numbers):
            [source] = reads(self._front_end.numbered[number])
            if place and source == numbers[place - 1]:
                moved |= 1 << place
            else:
                terms.append(self._value(source) + f" << {place}" * (place > 0))
        return f"{own} = (uint8_t)({' | '.join([f'({own} << 1 & {moved:#x})'] * (moved > 0) + terms)});"


def _in_chains(sources: dict[int, int]) -> list[int]:
    """The delays in such an order that each is after the one it reads, and where it can be, next to it."""
    chains: list[list[int]] = []
    ending_in: dict[int, list[int]] = {}
    for number, source in sources.items():
        if source not in ending_in:
            chains.append([])
        ending_in[number] = ending_in.pop(source, chains[-1])
        ending_in[number].append(number)
    return [number for chain in chains for number in chain]
