"""All the signals that a search has thought of, each once, with what it would cost."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from qednet.model import SampleType
from qednet.model.front_end import (
    Comparator,
    Counter,
    Delay,
    Extreme,
    Filter,
    FrontEnd,
    Hold,
    Leak,
    Pattern,
    Register,
    Signal,
    Trigger,
    range_of,
    reads,
    type_holding,
)

# Cells that tell where in a hop a block starts or a hold takes its value.
_DECODER = 2

Piece = int | tuple[str, int]  # a signal's number, or a decoder that several share


class Catalog:
    def __init__(self, window: int, hop: int, channels: tuple[SampleType, ...], lut_inputs: int) -> None:
        self.window, self.hop, self.channels, self.lut_inputs = window, hop, channels, lut_inputs
        self.trigger: Trigger | None = None
        self.is_for_number = False  # then holds are wider, and clip less
        self.signals: dict[int, Signal] = {}
        self.ranges = [(channel.lowest, channel.highest) for channel in channels]
        self._numbers: dict[Signal, int] = {}
        self._parts: list[dict[Piece, int]] = [{} for _ in channels]

    def adopt_trigger(self, front_end: FrontEnd) -> None:
        """Takes its trigger, with all that this reads. Every price then includes them."""
        assert front_end.trigger
        numbers = {channel: channel for channel in range(len(self.channels))}
        for number in range(len(self.channels), front_end.trigger.last_read + 1):
            numbers[number] = self.add(_renumbered(front_end.numbered[number], numbers))
        trigger = _on(front_end.trigger, numbers)
        self.trigger = replace(trigger, dead=min(trigger.dead, self.hop))

    def add(self, signal: Signal) -> int:
        """Its number."""
        if signal not in self._numbers:
            number = self._numbers[signal] = len(self.ranges)
            self.signals[number] = signal
            self.ranges.append(range_of(signal, self.ranges, min(self.window, self.hop)))
            parts = self.parts(reads(signal)) | {number: self._price(signal, self.width(number))}
            if isinstance(signal, Counter | Extreme):
                parts["span", signal.span] = _DECODER
            elif isinstance(signal, Hold):
                parts["left", signal.left] = _DECODER
            self._parts.append(parts)
        return self._numbers[signal]

    def delayed(self, number: int, lag: int) -> int:
        for _ in range(lag):
            number = self.add(Delay(signal=number))
        return number

    def undelayed(self, number: int) -> tuple[int, int]:
        """The inverse of `delayed`."""
        lag = 0
        while isinstance(signal := self.signals.get(number), Delay):
            number, lag = signal.signal, lag + 1
        return number, lag

    def width(self, number: int) -> int:
        low, high = self.ranges[number]
        return max(~low, high).bit_length() + (low < 0)

    def parts(self, numbers: Iterable[int]) -> dict[Piece, int]:
        """All that these signals need, with its price in cells."""
        parts: dict[Piece, int] = {}
        for number in (*numbers, *((self.trigger.signal, self.trigger.sustain) if self.trigger else ())):
            parts |= self._parts[number]
        return parts

    def needed(self, numbers: Iterable[int]) -> list[int]:
        """These signals and all that they read, in order, but for the channels."""
        return sorted(part for part in self.parts(numbers) if isinstance(part, int))

    def _price(self, signal: Signal, width: int) -> int:
        """An estimate, in cells of a LUT and a flip-flop. The target's count has the last word."""
        match signal:
            case Comparator(taps, threshold):
                source = type_holding(*self.ranges[taps[0].signal])
                level = threshold - source.lowest
                compared = source.width - (level & -level).bit_length()
                return -(-compared // (self.lut_inputs - 1))
            case Filter(taps):
                return (len(taps) - 1) * (width + 1) + sum(
                    self.width(t.signal) for t in taps if t.weight < 0
                ) // 2
            case Pattern():
                return 1
            case Leak():
                return width + self.width(signal.signal) * 3 // 2
            case Extreme():
                return 5 * width // 2 + 1
        return width

    def front_end(self, features: Sequence[int], window: int | None = None) -> FrontEnd:
        """A gate is searched as a window of its own length. `window` is then the user's."""
        if self.trigger and not features:  # a net must have some column
            features = [self.delayed(self.trigger.signal, 1)]
        first, needed = len(self.channels), self.needed(features)
        numbers = dict(zip([*range(first), *needed], range(first + len(needed)), strict=True))
        signals = tuple(_renumbered(self.signals[number], numbers) for number in needed)
        trigger, read = self.trigger and _on(self.trigger, numbers), tuple(numbers[f] for f in features)
        return FrontEnd(window or self.window, self.hop, self.channels, signals, read, trigger)


def _on(trigger: Trigger, numbers: dict[int, int]) -> Trigger:
    return replace(trigger, signal=numbers[trigger.signal], sustain=numbers[trigger.sustain])


def _renumbered(signal: Signal, numbers: dict[int, int]) -> Signal:
    if isinstance(signal, Register):
        return replace(signal, signal=numbers[signal.signal])
    if isinstance(signal, Pattern):
        return replace(signal, inputs=tuple(numbers[bit] for bit in signal.inputs))
    return replace(signal, taps=tuple(replace(tap, signal=numbers[tap.signal]) for tap in signal.taps))
