"""A front end as gates, made from its signals alone and as plainly as the oracle steps them.

Every word here is two's complement, so that of a value which is never negative ends in FALSE.
"""

from collections import defaultdict
from functools import cache
from itertools import groupby
from typing import assert_never

from qednet._support.limits import LOADED_TABLE_INPUTS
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
    Range,
    Register,
    Trigger,
    reads,
)
from qednet.verify.proof.contents import Loaded, Reader, cascade_tables
from qednet.verify.proof.linear import Linear, binary, not_negative, weighted
from qednet.verify.proof.logic import FALSE, Logic, Word, constant
from qednet.verify.proof.reference import Layers, Part

# The timer: how many samples of this hop follow the next one, how many hops must end before the one that ends
# the first window, and whether the last clock ended a window.
LEFT, HOPS, WINDOW_VALID = "left", "hops", "window_valid"
# With a trigger: whether it waits for its signal, and whether this hop began with a firing.
ARMED, OPEN = "armed", "gate_open"


def limits_of(front_end: FrontEnd) -> list[Range]:
    """What no signal leaves, by induction on intervals. The model's own ranges are the lowering's premise."""

    @cache
    def most_added(span: int) -> int:
        """The first sample of a hop starts a block, so no run of others goes from one hop into the next."""
        runs = groupby(front_end.starts_block(span, left) for left in range(front_end.hop))
        return max((len(list(run)) for starts, run in runs if not starts), default=0)

    limits = [(channel.lowest, channel.highest) for channel in front_end.channels]
    for signal in front_end.signals:
        low, high = (
            (end >> signal.drop for end in limits[signal.signal]) if isinstance(signal, Register) else (0, 1)
        )
        match signal:
            case Filter():
                ends = [[tap.weight * (end >> tap.drop) for end in limits[tap.signal]] for tap in signal.taps]
                low, high = sum(map(min, ends)), sum(map(max, ends))
            case Leak(shift):
                # own - (own >> shift) never falls as own rises, and neither of these ends steps outside.
                low, high = low << shift, (high << shift) + (1 << shift) - 1
            case Counter(span):
                low, high = low * most_added(span), high * most_added(span)
            case Hold():
                low, high = 0, (1 << signal.bits) - 1
        assert low <= 0 <= high  # where a register starts
        limits.append((low, high))
    return limits


def extended(word: Word, width: int) -> Word:
    return (word + word[-1:] * width)[:width]


class FrontEndReference:
    """`state` has each register by its name. It takes every value within its limits, and no other."""

    def __init__(self, logic: Logic, front_end: FrontEnd) -> None:
        self._logic, self._front_end, self._limits = logic, front_end, limits_of(front_end)
        self._names = {n: f"{type(signal).__name__.lower()}{n}" for n, signal in front_end.numbered.items()}
        self._registers = {n: s for n, s in front_end.numbered.items() if isinstance(s, Register)}
        self.features = [self._names[number] for number in front_end.features]
        hops, left = divmod((front_end.hop if front_end.trigger else front_end.window) - 1, front_end.hop)
        self.limits = {LEFT: (0, front_end.hop - 1), HOPS: (0, hops), WINDOW_VALID: (0, 1)}
        self.limits |= {ARMED: (0, 1), OPEN: (0, 1)} if front_end.trigger else {}
        self.limits |= {self._names[number]: self._limits[number] for number in self._registers}
        self.initial = dict.fromkeys(self.limits, 0) | {LEFT: left, HOPS: hops}
        self.variables = {
            name: [logic.variable() for _ in range(_width(ends))] + [FALSE] * (ends[0] == 0)
            for name, ends in self.limits.items()
        }
        self.state = {
            name: self._choose(self.is_within(name, word), [FALSE], word)
            for name, word in self.variables.items()
        }

    def is_within(self, name: str, word: Word) -> int:
        low, high = self.limits[name]
        return self._logic.all_of([self._reaches(word, low), self._reaches(word, high + 1) ^ 1])

    def row(self) -> Word:
        """The features, as the net takes them."""
        types = self._front_end.feature_types
        words = (
            extended(self.state[name], kind.width) for name, kind in zip(self.features, types, strict=True)
        )
        return [bit for word in words for bit in word]

    def step(
        self, x_valid: int, samples: Word, layers: Layers, loaded: Loaded | None = None
    ) -> dict[str, Word]:
        """The state after a clock with no reset. No word wraps, even from a state that is never reached."""
        logic, left, hops = self._logic, self.state[LEFT], self.state[HOPS]
        values = self._signals(samples, layers, loaded)
        ends, is_full = logic.any_of(left) ^ 1, logic.any_of(hops) ^ 1
        fires, answers, after = FALSE, logic.all_of([ends, is_full]), dict[str, Word]()
        if trigger := self._front_end.trigger:
            fires, answers, after = self._gate(trigger, values, ends)
        restarts, first = logic.any_of([ends, fires]), constant(self._front_end.hop - 1, len(left))
        after |= {
            LEFT: self._choose(restarts, self._word(_sum(left).plus(-1)), first),
            HOPS: self._choose(logic.all_of([ends, is_full ^ 1]), hops, self._word(_sum(hops).plus(-1))),
        }
        for number, signal in self._registers.items():
            value = _dropped(values[signal.signal], signal.drop)
            after[self._names[number]] = self._next(signal, values[number], value, fires)
        after = {name: self._choose(x_valid, self.state[name], word) for name, word in after.items()}
        return after | {WINDOW_VALID: [logic.all_of([x_valid, answers]), FALSE]}

    def _gate(self, trigger: Trigger, values: dict[int, Word], ends: int) -> tuple[int, int, dict[str, Word]]:
        """Whether the trigger fires, whether a gate ends, and the next state of both."""
        logic, is_armed, is_open = self._logic, self.state[ARMED][0], self.state[OPEN][0]
        is_high, is_sustained = values[trigger.signal][0], values[trigger.sustain][0]
        is_dead = logic.all_of([is_open, self._reaches(self.state[LEFT], self._front_end.hop - trigger.dead)])
        fires = logic.all_of([is_high, is_armed, is_dead ^ 1])
        after = {
            ARMED: [logic.all_of([is_high ^ 1, logic.any_of([is_armed, is_sustained ^ 1])]), FALSE],
            OPEN: [logic.any_of([fires, logic.all_of([is_open, ends ^ 1])]), FALSE],
        }
        return fires, logic.all_of([is_open, logic.any_of([fires, ends])]), after

    def _signals(self, samples: Word, layers: Layers, loaded: Loaded | None) -> dict[int, Word]:
        values = {number: self.state[self._names[number]] for number in self._registers}
        for number, kind in enumerate(self._front_end.channels):
            values[number], samples = (
                samples[: kind.width] + [FALSE] * (not kind.signed),
                samples[kind.width :],
            )
        depths = dict.fromkeys(values, 0)
        by_depth: defaultdict[int, dict[int, Filter | Comparator | Pattern]] = defaultdict(dict)
        for number, signal in self._front_end.numbered.items():
            if not isinstance(signal, Register):
                depths[number] = 1 + max(depths[read] for read in reads(signal))
                by_depth[depths[number]][number] = signal
        for depth, signals in sorted(by_depth.items()):
            parts = [
                self._loaded_part(number, signal, values, layers, loaded)
                if loaded and isinstance(signal, Comparator)
                else self._part(number, signal, values)
                for number, signal in signals.items()
            ]
            for number, word in zip(
                signals, layers.settle(f"the signals of depth {depth}", parts), strict=True
            ):
                values[number] = word + [FALSE] * (self._limits[number][0] == 0)
        return values

    def _loaded_part(
        self, number: int, signal: Comparator, values: dict[int, Word], layers: Layers, loaded: Loaded
    ) -> Part:
        """Its tables are the last of a load, but for those of later comparators."""
        rest = (s for n, s in self._front_end.numbered.items() if n >= number and isinstance(s, Comparator))
        first = len(loaded.tables) - sum(cascade_tables(self._compared(s)[1]) for s in rest)
        lowest, width = self._compared(signal)
        if lowest is None:
            bits = []
            for tap in signal.taps:
                limits = self._limits[tap.signal]
                *lower, top = values[tap.signal][tap.drop : _width(limits)]
                bits += [*lower, top ^ (limits[0] < 0)]
        else:
            level = _level(signal, values).plus(-lowest)
            part = Part(f"the level of {self._names[number]}", binary(self._logic, level, width), total=level)
            [bits] = layers.settle("the levels", [part])
        return Part(self._names[number], [Reader(self._logic, loaded, first).cascade(bits)])

    def _compared(self, signal: Comparator) -> tuple[int | None, int]:
        """If its tables read a sum, the lowest that this can be; and how many bits they read."""
        width = sum(_width(self._limits[tap.signal]) - tap.drop for tap in signal.taps)
        if width <= LOADED_TABLE_INPUTS or len(signal.taps) == 1:
            return None, width
        ends = [[tap.weight * (end >> tap.drop) for end in self._limits[tap.signal]] for tap in signal.taps]
        return sum(map(min, ends)), sum(abs(a - b) for a, b in ends).bit_length()

    def _part(self, number: int, signal: Filter | Comparator | Pattern, values: dict[int, Word]) -> Part:
        logic, name = self._logic, self._names[number]
        if isinstance(signal, Pattern):
            return Part(
                name, [logic.look_up(list(signal.outputs), [values[bit][0] for bit in signal.inputs])]
            )
        level = _level(signal, values)
        if isinstance(signal, Filter):
            return Part(name, binary(logic, level, _width(self._limits[number])), total=level)
        lead = level.plus(-signal.threshold)
        return Part(name, [not_negative(logic, lead)], lead=lead)

    def _next(
        self, signal: Delay | Leak | Latch | Counter | Extreme | Hold, own: Word, value: Word, fires: int
    ) -> Word:
        logic, left = self._logic, self.state[LEFT]
        match signal:
            case Delay():
                return value
            case Latch():
                return self._choose(fires, own, value)
            case Leak(shift):
                return self._word(_sum(own, value).minus(_sum(_dropped(own, shift))))
            case Counter(span):
                return self._choose(self._starts_block(span), self._word(_sum(own, value)), [FALSE])
            case Extreme(span, lowest):
                rises = not_negative(logic, _sum(value).minus(_sum(own)))
                return self._choose(logic.any_of([self._starts_block(span), rises ^ lowest]), own, value)
            case Hold(due, bits, offset):
                code = [*binary(logic, _sum(value).plus(-offset), bits), FALSE]
                code = self._choose(self._reaches(value, offset), [FALSE], code)
                full = constant((1 << bits) - 1, bits + 1)
                code = self._choose(self._reaches(value, offset + (1 << bits)), code, full)
                return self._choose(logic.differ(left, constant(due, len(left))), code, own)
            case _:
                assert_never(signal)

    def _starts_block(self, span: int) -> int:
        left, shortest = self.state[LEFT], min(self._front_end.window, self._front_end.hop)
        is_aligned = self._logic.all_of(extended(left, span.bit_length() - 1))
        return self._logic.any_of([is_aligned, self._reaches(left, shortest - 1)])

    def _reaches(self, word: Word, least: int) -> int:
        return not_negative(self._logic, _sum(word).plus(-least))

    def _word(self, total: Linear) -> Word:
        return binary(self._logic, total, _width((total.low, total.high)) + (total.low >= 0))

    def _choose(self, select: int, low: Word, high: Word) -> Word:
        width = max(len(low), len(high))
        pairs = zip(extended(low, width), extended(high, width), strict=True)
        return [self._logic.mux(select, *pair) for pair in pairs]


def _width(ends: Range) -> int:
    """With a sign only if one is needed."""
    return max(~ends[0], ends[1]).bit_length() + (ends[0] < 0)


def _level(signal: Filter | Comparator, values: dict[int, Word]) -> Linear:
    taps = (weighted(_dropped(values[tap.signal], tap.drop), tap.weight, True) for tap in signal.taps)
    return Linear.of(term for terms in taps for term in terms)


def _dropped(word: Word, drop: int) -> Word:
    return word[drop:] or word[-1:]


def _sum(*words: Word) -> Linear:
    return Linear.of(term for word in words for term in weighted(word, signed=True))
