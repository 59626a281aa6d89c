"""A front end as registers around a graph with no loop, so that no back end knows the kinds of signal."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product
from operator import and_
from typing import NamedTuple, TypeVar, assert_never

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
    Tap,
    Trigger,
)
from qednet.model.graph import Clip, Equals, Graph, Input, Node, Operand, Output, Role, Sum, Table, Threshold
from qednet.model.loadable import Slots

WINDOW_VALID = "window_valid"
_TIMER = "timer"
_LAST_DECODED = 2  # bits of a place in the hop, which fit one LUT with rst and the decoder of the others

AnyNode = TypeVar("AnyNode", bound=Node)


class State(NamedTuple):
    """A register. It takes `initial` if `clear` is high, and else the graph's output `data` if `enable` is.

    It is the graph's input `name`. Its controls are outputs of the graph, or else rst and x_valid.
    """

    name: str  # ends in _n if it holds the complement of each bit
    width: int
    initial: int  # its bits
    enable: str | None
    clear: str
    note: str

    @property
    def data(self) -> str:
        return f"{self.name}_d"


@dataclass(frozen=True, eq=False)
class Machine:
    """The graph reads rst, x_valid, samples and the registers."""

    graph: Graph
    registers: tuple[State, ...]
    features: tuple[State, ...]  # a row for the net, while the register WINDOW_VALID is high
    clear_needs_enable: bool

    @property
    def flip_flops(self) -> int:
        return sum(register.width for register in self.registers)


def name_of(front_end: FrontEnd, number: int) -> str:
    """Its kind and its number, such as counter12."""
    signal = front_end.numbered.get(number)
    return f"{signal.__struct_config__.tag if signal else 'channel'}{number}"


@lru_cache(maxsize=4)
def machine_of(front_end: FrontEnd, subtracts: bool, clear_needs_enable: bool) -> Machine:
    """Where adders cannot subtract, a register that is only subtracted holds its complement.

    Where a flip-flop heeds its clear only while it is enabled, rst raises every enable too.
    """
    return _Flattener(front_end, set() if subtracts else _subtracted(front_end), clear_needs_enable).machine()


def _subtracted(front_end: FrontEnd) -> set[int]:
    taps = [tap for signal in front_end.signals if isinstance(signal, Filter) for tap in signal.taps]
    added = {tap.signal for tap in taps if tap.weight > 0}.union(front_end.features)
    return {t.signal for t in taps if isinstance(front_end.numbered.get(t.signal), Delay | Latch)} - added


class _Flattener:
    def __init__(self, front_end: FrontEnd, complemented: set[int], clear_needs_enable: bool) -> None:
        self.front_end, self.complemented, self.clear_needs_enable = (
            front_end,
            complemented,
            clear_needs_enable,
        )
        self.inputs = {"rst": 1, "x_valid": 1, "samples": 0}
        self.nodes: list[Node] = []
        self.slots = Slots(self.nodes)
        self.outputs: dict[str, Output] = {}
        self.registers: dict[int | str, State] = {}
        self.values: dict[int, Node] = {}
        self._sums: dict[tuple, Sum] = {}
        self._starts: dict[int, Node] = {}
        self.rst, self.x_valid = self._bits("rst", 0, 1), self._bits("x_valid", 0, 1)
        self.step = (
            self._enable("step", "a sample comes", bool, self.x_valid) if clear_needs_enable else "x_valid"
        )
        self.left_bits = (front_end.hop - 1).bit_length()

    def machine(self) -> Machine:
        front_end = self.front_end
        for number, kind in enumerate(front_end.channels):
            lsb, role = self.inputs["samples"], Role(f"channel{number}", "channels", "")
            self.values[number] = self._add(Input(role, None, kind.lowest, kind.highest, "samples", lsb))
            self.inputs["samples"] += kind.width
        if not front_end.trigger:
            self._timer()
        for number, signal in front_end.numbered.items():
            name = name_of(front_end, number)
            match signal:
                case Filter():
                    self.values[number] = self._sum(Role(name, "filters", name), *signal.taps)
                case Comparator():
                    terms, role = tuple(map(self._operand, signal.taps)), Role(name, "comparators", name)
                    unit = Threshold(role, None, 0, 1, terms, signal.threshold)
                    self.values[number] = self.slots.unit(unit) if front_end.reloadable else self._add(unit)
                case Pattern():
                    bits, role = tuple(self.values[n] for n in signal.inputs), Role(name, "patterns", name)
                    self.values[number] = self._add(Table(role, None, 0, 1, bits, signal.outputs))
                case _:
                    self._register(number, signal)
            if front_end.trigger and number == front_end.trigger.last_read:
                self._fires = self._gate(front_end.trigger)
        graph = Graph(self.inputs, tuple(self.nodes), self.outputs, {})
        features = tuple(self.registers[number] for number in front_end.features)
        return Machine(graph, tuple(self.registers.values()), features, self.clear_needs_enable)

    def _register(self, number: int, signal: Delay | Leak | Latch | Counter | Extreme | Hold) -> None:
        (low, high), kind = self.front_end.ranges[number], self.front_end.type_of(number)
        stem, is_complement = name_of(self.front_end, number), number in self.complemented
        name, role = stem + "_n" * is_complement, Role(f"next_{stem}", f"{stem.rstrip('0123456789')}s", stem)
        self.inputs[name], ones = kind.width, kind.lowest + kind.highest
        own: Node
        if is_complement:
            stored = self._add(Input(role, None, ones - high, ones - low, name, 0))
            own = self._add(Sum.of(Role(stem, role.layer, stem), None, [Operand(stored, -1)], ones))
        else:
            own = self._add(Input(Role(stem, role.layer, stem), None, low, high, name, 0))
        self.values[number] = own
        tap, enable, clear = Tap(signal.signal, 1, signal.drop), self.step, "rst"
        value = self._operand(tap)
        data: Node = Sum(role, None, low, high, (value,), 0)
        match signal:
            case Delay():
                note = "the last of"
            case Latch():
                enable = self._enable("take_firing", "the trigger fires", and_, self.x_valid, self._fires)
                note = "when the trigger last fired,"
            case Leak(shift):
                change = self._sum(Role(f"{stem}_change", "filters", stem), tap, Tap(number, -1, shift))
                data = Sum(role, None, low, high, (Operand(own), Operand(change)), 0)
                note = f"2**{shift} times the running mean of"
            case Counter(span):
                # It leaves its range only on a sample that clears it.
                data = Sum(role, None, low, high, (Operand(own), value), 0)
                clear = self._clear(f"clear_span{span}", "a block starts", self._start(span))
                note = f"in blocks of {span}, the sum of"
            case Extreme(span, lowest):
                terms = value._replace(weight=-1 if lowest else 1), Operand(own, 1 if lowest else -1)
                beats = self._add(Threshold(Role(f"beats_{stem}", role.layer, stem), None, 0, 1, terms, 1))
                bits = self.x_valid, self._start(span), beats
                enable = self._enable(f"take_{stem}", f"{stem} moves", lambda v, s, b: v & (s | b), *bits)
                note = f"in blocks of {span}, the {'lowest' if lowest else 'highest'} of"
            case Hold(left, _, offset):
                data, enable = Clip(role, None, low, high, (value,), offset), self._take(left)
                note = f"with {left} left, less {offset} and clipped,"
            case _:
                assert_never(signal)
        self._add(data)
        if is_complement:
            data = self._add(Sum.of(role, None, [Operand(data, -1)], ones))
        note += f" {name_of(self.front_end, signal.signal)}" + f" >> {signal.drop}" * bool(signal.drop)
        initial = ((1 << kind.width) - 1) * is_complement
        self._keep(number, State(name, kind.width, initial, enable, clear, note), data)

    def _timer(self) -> None:
        """Its counts are complements, since counting up is the cheaper on some families."""
        window, hop = self.front_end.window, self.front_end.hop
        hops, left = divmod(window - 1, hop)
        ends: list[Node] = [self.x_valid, self._hop(left, "rst")] if hop > 1 else [self.x_valid]
        if hops:
            width = hops.bit_length()
            role = Role("window_full", _TIMER, "whether the next hop ends a window")
            is_full = self._add(
                Equals(role, None, 0, 1, (Operand(self._bits("hops_n", 0, width)),), 2**width - 1)
            )
            enable = self._enable("skip", "a hop ends early", lambda full, *e: all(e) > full, is_full, *ends)
            one = self._add(Sum.of(role, None, [], 1))
            self._count(
                "hops_n", width, hops, one, enable, "hops that must end before the first window's last"
            )
            ends.append(is_full)
        data = self._logic("window_ends", "whether this sample ends a window", lambda *e: all(e), *ends)
        self._flag(WINDOW_VALID, None, "a window has just ended", data)

    def _gate(self, trigger: Trigger) -> Node:
        """The timer of a front end with a trigger. Returns whether that fires."""
        hop, signal, sustain = self.front_end.hop, self.values[trigger.signal], self.values[trigger.sustain]
        armed, is_open = self._bits("armed", 0, 1), self._bits("gate_open", 0, 1)
        dead: list[Node] = [is_open] * bool(trigger.dead)
        if 0 < trigger.dead < hop:
            dead.append(self._left_reaches("gate_young", hop - trigger.dead))
        note = "whether the trigger fires"
        fires = self._logic("fires", note, lambda s, a, *d: s & a & (not d or 0 in d), signal, armed, *dead)
        last = self._hop(hop - 1, self._clear("restart", "the trigger fires", fires) if hop > 1 else "rst")
        data = self._logic("arms", "next armed", lambda s, k, a: (a or not k) > s, signal, sustain, armed)
        self._flag("armed", self.step, "the trigger waits for its signal", data)
        data = self._logic("opens", "next gate_open", lambda f, o, e: f | (o > e), fires, is_open, last)
        self._flag("gate_open", self.step, "this hop began with a firing", data)
        note, bits = "whether this sample ends a gate", (self.x_valid, is_open, fires, last)
        data = self._logic("window_ends", note, lambda v, o, f, e: v & o & (f | e), *bits)
        self._flag(WINDOW_VALID, None, "a gate has just ended", data)
        return fires

    def _hop(self, left: int, clear: str) -> Node:
        """Counts the samples of a hop, from this many left. Returns whether the next one ends it."""
        hop, last = self.front_end.hop, self._left_is("hop_ends", 0, 0, self.left_bits)
        if hop > 1:
            role, note = Role("stride", _TIMER, "left_n's step"), "samples of the hop after the next"
            stride = self._add(Sum.of(role, None, [Operand(last, -hop)], 1))
            self._count("left_n", self.left_bits, left, stride, self.step, note, clear)
        return last

    def _flag(self, name: str, enable: str | None, note: str, data: Node) -> None:
        self.inputs[name] = 1
        self._keep(name, State(name, 1, 0, enable, "rst", note), data)

    def _count(
        self, name: str, width: int, first: int, stride: Node, enable: str, note: str, clear: str = "rst"
    ) -> None:
        self.inputs[name], own = width, self._bits(name, 0, width)
        data = Sum(Role(f"next_{name}", _TIMER, name), None, 0, own.high, (Operand(own), Operand(stride)), 0)
        self._keep(name, State(name, width, own.high - first, enable, clear, note), self._add(data))

    def _left_is(self, name: str, left: int, lsb: int, width: int) -> Node:
        """Whether these bits of the count of samples left are those of `left`."""
        role, bits = Role(name, _TIMER, "a place in the hop"), self._bits("left_n", lsb, width)
        if not width:
            return self._add(Sum.of(role, None, [], 1))
        return self._add(Equals(role, None, 0, 1, (Operand(bits),), ~left >> lsb & bits.high))

    def _left_reaches(self, name: str, least: int) -> Node:
        left_n, role = self._bits("left_n", 0, self.left_bits), Role(name, _TIMER, name)
        return self._add(Threshold(role, None, 0, 1, (Operand(left_n, -1),), least - left_n.high))

    def _start(self, span: int) -> Node:
        """Whether the next sample starts a block."""
        if span not in self._starts:
            window, hop, name = self.front_end.window, self.front_end.hop, f"starts_span{span}"
            reasons, shortest = [], min(window, hop)
            if span <= shortest or shortest == 1:
                reasons.append(self._left_is(name, -1, 0, min(span, shortest).bit_length() - 1))
            if shortest > 1 and (window < hop or hop % span):
                reasons.append(self._left_reaches(name, shortest - 1))
            self._starts[span] = self._logic(name, "whether a block starts", lambda *r: any(r), *reasons)
        return self._starts[span]

    def _clear(self, name: str, when: str, reason: Node) -> str:
        bits = self.rst, reason, *[self.x_valid] * (not self.clear_needs_enable)
        return self._control(name, f"rst, or {when}", lambda r, *b: r | all(b), *bits)

    def _take(self, left: int) -> str:
        """The enable of holds. They share a decoder of the low bits, in which their places all agree."""
        differences = [s.left ^ left for s in self.front_end.signals if isinstance(s, Hold)]
        shared = min([self.left_bits, *((d & -d).bit_length() - 1 for d in differences if d)])
        top = max(shared, self.left_bits - _LAST_DECODED)
        due: Node = self.x_valid
        for lsb, end in pairwise((0, shared, top)):
            part = self._left_is("hold_place", left, lsb, end - lsb)
            due = self._logic("hold_due", "whether a hold may be due", and_, due, part)
        part = self._left_is("hold_place", left, top, self.left_bits - top)
        return self._enable(f"take_left{left}", f"{left} samples follow this", and_, due, part)

    def _enable(self, name: str, when: str, function: Callable[..., int], *bits: Node) -> str:
        if self.clear_needs_enable:
            return self._control(name, f"rst, or {when}", lambda rst, *b: rst | function(*b), self.rst, *bits)
        return self._control(name, when, function, *bits)

    def _control(self, name: str, note: str, function: Callable[..., int], *bits: Node) -> str:
        if name not in self.outputs:
            self.outputs[name] = Output((self._logic(f"{name}_lut", note, function, *bits),), 1)
        return name

    def _logic(self, name: str, note: str, function: Callable[..., int], *bits: Node) -> Node:
        outputs = tuple(int(function(*cell[::-1])) for cell in product((0, 1), repeat=len(bits)))
        return self._add(Table(Role(name, _TIMER, note), None, 0, 1, bits, outputs))

    def _sum(self, role: Role, *taps: Tap) -> Sum:
        """Made once, so that a leak and a filter share their difference."""
        terms = tuple(map(self._operand, taps))
        key = tuple(sorted((tap.signal, tap.weight, tap.drop) for tap in taps))
        if key not in self._sums:
            self._sums[key] = self._add(Sum.of(role, None, terms))
        return self._sums[key]

    def _operand(self, tap: Tap) -> Operand:
        return Operand(self.values[tap.signal], tap.weight, tap.drop)

    def _bits(self, port: str, lsb: int, width: int) -> Input:
        return self._add(Input(Role(port, _TIMER, port), None, 0, (1 << width) - 1, port, lsb))

    def _keep(self, key: int | str, register: State, data: Node) -> None:
        self.registers[key] = register
        self.outputs[register.data] = Output((data,), register.width)

    def _add(self, node: AnyNode) -> AnyNode:
        self.nodes.append(node)
        return node
