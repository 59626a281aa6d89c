"""What turns samples into rows for a net: a Q-layer that slides over time, and counters behind it.

A signal has one whole number for each sample. The channels are the first signals, and each later one reads
earlier ones. A register is 0 when a recording starts, and what it takes from a sample shows at the next.
"""

from collections.abc import Sequence
from functools import cached_property

from qednet._support import limits
from qednet._support.errors import QedError, require
from qednet.model.part import Part
from qednet.model.samples import SampleType


class Tap(Part, frozen=True, array_like=True):
    """weight * (signal >> drop)"""

    signal: int
    weight: int = 1
    drop: int = 0


class Filter(Part, frozen=True, tag="filter", tag_field="kind"):
    """The sum of its taps."""

    taps: tuple[Tap, ...]


class Comparator(Part, frozen=True, tag="comparator", tag_field="kind"):
    """A threshold unit: 1 if the sum of its taps is at least the threshold."""

    taps: tuple[Tap, ...]
    threshold: int


class Pattern(Part, frozen=True, tag="pattern", tag_field="kind"):
    """outputs[cell], where bit i of the cell is the signal inputs[i]."""

    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


class Register(Part, frozen=True, tag_field="kind", kw_only=True):
    """Each kind reads one value: signal >> drop."""

    signal: int
    drop: int = 0


class Delay(Register, frozen=True, tag="delay"):
    """Takes the value."""


class Leak(Register, frozen=True, tag="leak"):
    """A leaky integrator. It adds the value less itself >> shift, so that this follows the value's mean."""

    shift: int


class Latch(Register, frozen=True, tag="latch"):
    """Takes the value when the trigger fires. So it keeps the baseline that a pulse rose from."""


class Counter(Register, frozen=True, tag="counter"):
    """Adds the value. The first sample of a block only clears it, which spares a bit and a multiplexer."""

    span: int


class Extreme(Register, frozen=True, tag="extreme"):
    """Takes the value if that is higher, or with `lowest` lower, and from the first sample of a block."""

    span: int
    lowest: bool = False


class Hold(Register, frozen=True, tag="hold"):
    """Takes clip(value - offset, 0, 2**bits - 1) from the sample that has `left` more after it in its hop."""

    left: int
    bits: int
    offset: int = 0


Signal = Filter | Comparator | Pattern | Delay | Leak | Latch | Counter | Extreme | Hold
Range = tuple[int, int]


class Trigger(Part, frozen=True):
    """A Schmitt trigger. A sample at which both its bits are 0 arms it, and one with `signal` 1 disarms it.

    It fires as it is disarmed, unless it has fired within the last `dead` samples. It starts disarmed.
    """

    signal: int
    sustain: int
    dead: int = 0

    @property
    def last_read(self) -> int:
        return max(self.signal, self.sustain)


class FrontEnd(Part, frozen=True, dict=True):
    """After `window` samples, and then after every `hop`, the registers in `features` are a row for the net.

    A hop is the run of samples that ends with a window's last. It is cut into blocks of `span` from its end.

    With a trigger, each firing starts a hop afresh with the next sample, and only such a hop, a *gate*, gives
    a row: at its end, or at the next firing if that comes first. `window` is then how late a row may be.
    """

    window: int
    hop: int
    channels: tuple[SampleType, ...]
    signals: tuple[Signal, ...]  # numbered after the channels
    features: tuple[int, ...]
    trigger: Trigger | None = None
    reloadable: bool = False  # whether a load writes the thresholds of its comparators

    def __post_init__(self) -> None:
        most = limits.MAX_WINDOW
        require(
            1 <= min(self.window, self.hop) <= max(self.window, self.hop) <= most,
            f"a window and a hop are 1 to {most:,} samples",
        )
        require(1 <= len(self.channels) <= limits.MAX_CHANNELS, f"1 to {limits.MAX_CHANNELS} channels fit")
        count = max(len(self.signals), len(self.features))
        require(count <= limits.MAX_SIGNALS, f"a front end has at most {limits.MAX_SIGNALS:,} signals")
        require(
            self.features and all(isinstance(self.numbered.get(f), Register) for f in self.features),
            "the net must read registers of the front end",
        )
        _ = self.ranges  # finding them checks each signal
        if trigger := self.trigger:
            require({trigger.signal, trigger.sustain} <= self.bits, "a trigger reads a signal that is no bit")
            require(0 <= trigger.dead <= self.hop <= self.window, "the dead time or the gate is too long")

    def _check(self, number: int, signal: Signal) -> None:
        require(all(0 <= read < number for read in reads(signal)), "it can read only earlier signals")
        require(
            isinstance(signal, Hold)
            or not any(isinstance(self.numbered.get(n), Counter | Extreme | Hold) for n in reads(signal)),
            "only a hold can read a counter, an extreme or a hold",
        )
        match signal:
            case Pattern(inputs, outputs):
                most = limits.MAX_PATTERN_INPUTS
                require(1 <= len(inputs) <= most, f"a pattern has 1 to {most} inputs")
                require(self.bits.issuperset(inputs), "a pattern reads a signal that is no bit")
                require(len(outputs) == 1 << len(inputs) and {*outputs} <= {0, 1}, "a pattern's table is bad")
            case Comparator():
                require(abs(signal.threshold) <= limits.MAX_THRESHOLD, "a threshold is beyond 2^50")
            case Latch():
                require(self.trigger and self.trigger.last_read < number, "a latch must follow a trigger")
            case Counter() | Extreme():
                is_usable = 0 < signal.span <= limits.MAX_WINDOW and signal.span.bit_count() == 1
                require(is_usable, f"a span is a power of two, up to {limits.MAX_WINDOW:,}")
            case Hold():
                require(0 <= signal.left < self.hop, "a hold waits for a sample that no hop has")
                require(abs(signal.offset) <= 1 << limits.MAX_RAW_WIDTH, "a hold's offset is too large")

    @cached_property
    def numbered(self) -> dict[int, Signal]:
        return dict(enumerate(self.signals, len(self.channels)))

    @cached_property
    def bits(self) -> frozenset[int]:
        """The signals that a pattern may read: comparators, patterns, and delays of those."""
        bits: set[int] = set()
        for number, signal in self.numbered.items():
            if isinstance(signal, Comparator | Pattern) or (
                isinstance(signal, Delay) and signal.signal in bits
            ):
                bits.add(number)
        return frozenset(bits)

    @cached_property
    def ranges(self) -> list[Range]:
        ranges = [(channel.lowest, channel.highest) for channel in self.channels]
        for number, signal in self.numbered.items():
            try:
                self._check(number, signal)
                ranges.append(range_of(signal, ranges, self.longest_block))
                type_holding(*ranges[-1])
            except QedError as error:
                raise QedError(f"signal {number} of the front end: {error}") from None
        return ranges

    def type_of(self, signal: int) -> SampleType:
        return type_holding(*self.ranges[signal])

    @property
    def feature_types(self) -> tuple[SampleType, ...]:
        return tuple(map(self.type_of, self.features))

    @property
    def longest_block(self) -> int:
        return min(self.window, self.hop)

    @property
    def first_window(self) -> int:
        """The samples that a recording needs for a row, or with a trigger for a hop that gives none."""
        return self.hop if self.trigger else self.window

    @property
    def least_spacing(self) -> int:
        """Of two rows, in samples. A trigger needs one between firings, to arm it."""
        return max(2, min(self.hop, self.trigger.dead + 1)) if self.trigger else self.hop

    def starts_block(self, span: int, left: int) -> bool:
        """Whether a sample that has `left` more after it in its hop does. All do that lie between windows."""
        return left % span == span - 1 or left >= self.longest_block - 1


def reads(signal: Signal) -> tuple[int, ...]:
    if isinstance(signal, Register):
        return (signal.signal,)
    return signal.inputs if isinstance(signal, Pattern) else tuple(tap.signal for tap in signal.taps)


def signals_read(front_end: FrontEnd) -> set[int]:
    """The features and the trigger's bits, and every channel and signal that they depend on."""
    numbers, trigger = set(front_end.features), front_end.trigger
    numbers.update((trigger.signal, trigger.sustain) if trigger else ())
    for number, signal in reversed(front_end.numbered.items()):
        if number in numbers:
            numbers.update(reads(signal))
    return numbers


def range_of(signal: Signal, ranges: Sequence[Range], longest_block: int) -> Range:
    """Limits that it never leaves, given those of the signals before it. They always hold 0."""

    def tapped(tap: Tap) -> list[int]:
        require(
            0 <= tap.drop < type_holding(*ranges[tap.signal]).width, "it must keep a bit of what it reads"
        )
        require(1 <= abs(tap.weight) <= limits.MAX_TAP_WEIGHT, "a tap's weight is zero or too large")
        return sorted(tap.weight * (end >> tap.drop) for end in ranges[tap.signal])

    if isinstance(signal, Pattern):
        return 0, 1
    taps = [Tap(signal.signal, 1, signal.drop)] if isinstance(signal, Register) else signal.taps
    require(1 <= len(taps) <= limits.MAX_TAPS, f"a sum has 1 to {limits.MAX_TAPS} taps")
    low, high = map(sum, zip(*map(tapped, taps), strict=True))
    match signal:
        case Comparator():
            return 0, 1
        case Leak():
            require(1 <= signal.shift < limits.MAX_RAW_WIDTH, "a leak's shift is out of range")
            return low << signal.shift, (high + 1 << signal.shift) - 1
        case Counter():
            added = max(1, min(signal.span, longest_block) - 1)
            return low * added, high * added
        case Hold():
            require(1 <= signal.bits <= limits.MAX_INPUT_BITS, "a hold has too many bits, or none")
            return 0, (1 << signal.bits) - 1
    return low, high


def type_holding(low: int, high: int) -> SampleType:
    """Refuses a range that is too wide for a sample."""
    width = max(~low, high).bit_length() + 1 if low < 0 else max(1, high.bit_length())
    require(width <= limits.MAX_RAW_WIDTH, f"it needs {width} bits, and at most {limits.MAX_RAW_WIDTH} fit")
    return SampleType(width, low < 0)
