"""What a stream's front end listens to, in words."""

from typing import NamedTuple

from qednet._support.errors import counted
from qednet.model import Model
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
)

_JOINED = {
    (0, 0, 0, 1): "{} and {}",
    (0, 1, 1, 1): "{} or {}",
    (0, 1, 0, 0): "{} and not {}",
    (0, 0, 1, 0): "{1} and not {0}",
    (1, 0, 0, 0): "neither {} nor {}",
    (0, 1, 1, 0): "{} differs from {}",
    (1, 0, 0, 1): "{} agrees with {}",
}
_PARTS = {2: "half", 4: "quarter", 8: "eighth"}
_LONGEST = 200  # characters, since a signal that reads another twice could double at each step


class Stretch(NamedTuple):
    """The register that takes a signal in, and when: for `length` samples, with `later` more to come."""

    register: Register
    later: int
    length: int


def stretch_of(front_end: FrontEnd, number: int) -> Stretch:
    """What a register tells of, through any holds, when a window ends."""
    register, later, hop = front_end.numbered[number], 0, front_end.hop
    while isinstance(register, Hold):
        later += (register.left - later) % hop
        if not isinstance(held := front_end.numbered.get(register.signal), Counter | Extreme | Hold):
            break
        register, later = held, later + 1  # a hold sees a register as the sample before left it
    assert isinstance(register, Register)
    if isinstance(register, Counter | Extreme):
        span, left = register.span, later % hop
        return Stretch(register, later, max(1, min(span - left % span, front_end.longest_block - left)))
    return Stretch(register, later, 1 << register.shift if isinstance(register, Leak) else 1)


def register_name(front_end: FrontEnd, number: int) -> str:
    """As in the design's source."""
    return f"{type(front_end.numbered[number]).__name__.lower()}{number}"


def signal_names(model: Model) -> list[str]:
    """A phrase for each channel and then each signal. Numbers are those that the chip holds."""
    front_end, names = model.front_end, [column.name for column in model.columns.inputs]
    assert front_end
    for number in front_end.numbered:
        name = _phrase(front_end, number, names)
        names.append(name if len(name) <= _LONGEST else f"signal {number}")
    return names


def trigger_words(model: Model) -> str | None:
    if not (model.front_end and (trigger := model.front_end.trigger)):
        return None
    names, text = signal_names(model), "fires when {}"
    text += ", and not again while {}" * (trigger.sustain != trigger.signal)
    text += f"; dead for {counted(trigger.dead, 'sample')}" * bool(trigger.dead)
    text += "; the net may veto it" * (model.veto is not None)
    return text.format(names[trigger.signal], names[trigger.sustain])


def _phrase(front_end: FrontEnd, number: int, names: list[str]) -> str:
    window = front_end.first_window

    def origin(read: int) -> tuple[int, int]:
        """The signal that a chain of plain delays starts from, and their count."""
        lag = 0
        while isinstance(delay := front_end.numbered.get(read), Delay) and not delay.drop:
            read, lag = delay.signal, lag + 1
        return read, lag

    def operand(read: int, drop: int = 0) -> str:
        name = names[read] if read < len(front_end.channels) else f"({names[read]})"
        return f"{name}/{1 << drop}" if drop else name

    def value(read: int, drop: int) -> str:
        return operand(read, drop) if drop else names[read]

    def total(taps: tuple[Tap, ...]) -> str:
        text = ""
        for tap in taps:
            factor = f"{abs(tap.weight)}*" * (abs(tap.weight) > 1)
            text += f" {'-' if tap.weight < 0 else '+'} {factor}{operand(tap.signal, tap.drop)}"
        return text.removeprefix(" +").strip()

    def before(lag: int) -> str:
        return f" {lag} sample{'s' * (lag > 1)} before" * (lag > 0)

    def block(later: int, length: int) -> str:
        if (later, length) == (0, window):
            return "in the gate" if front_end.trigger else "in the window"
        part = _PARTS.get(window // length) if window % length == 0 else None
        if part and 0 < later < window and not later % length:
            return f"in {part} {(window - later) // length} of {window // length}"
        ago = f" before the final {later:,}" * (later > 0)
        return f"in the last {part if part and not later else counted(length, 'sample')}{ago}"

    match signal := front_end.numbered[number]:
        case Filter():
            return total(signal.taps)
        case Comparator():
            return f"{total(signal.taps)} >= {signal.threshold}"
        case Pattern(inputs, outputs):
            parts = list(map(operand, inputs))
            (first, lag), (last, later) = origin(inputs[0]), origin(inputs[-1])
            if (
                outputs in _JOINED
                and first == last
                and lag == 0 < later
                and outputs[1] == outputs[2] != outputs[3] == outputs[0]
            ):
                parts = [names[first], f"itself{before(later)}"]
            if outputs.count(0) <= 1 and outputs[0] == 0 and len(inputs) > 2:
                return " or ".join(parts)
            table = "".join(map(str, outputs))
            return (
                _JOINED[outputs].format(*parts)
                if outputs in _JOINED
                else f"the pattern {table} of {', '.join(parts)}"
            )
        case Delay():
            read, lag = origin(signal.signal)
            return operand(read, signal.drop) + before(lag + 1)
        case Latch():
            return f"{operand(signal.signal, signal.drop)} when the trigger fired"
        case Leak():
            return f"the fading sum of {value(signal.signal, signal.drop)}, over {1 << signal.shift} samples"
    register, later, length = stretch_of(front_end, number)
    taken = value(register.signal, register.drop)
    if isinstance(register, Extreme):
        return f"the {'lowest' if register.lowest else 'highest'} {taken}, {block(later, length)}"
    if isinstance(register, Counter):
        if getattr(front_end.numbered.get(register.signal), "outputs", None) == (1, 1):
            return f"the count of samples {block(later, length)}"
        what = "how often" if register.signal in front_end.bits else "the sum of"
        return f"{what} {taken}, {block(later, length)}"
    return f"{taken}, at sample {window - later:,}"
