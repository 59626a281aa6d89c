"""Boolean functions that fit one LUT, in a canonical form, so that equal functions compare equal."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

MOST_LUT_INPUTS = 6
_PATTERNS = 1 << MOST_LUT_INPUTS
_ALL = (1 << _PATTERNS) - 1
_VARIABLES = tuple(sum(1 << p for p in range(_PATTERNS) if p >> i & 1) for i in range(MOST_LUT_INPUTS))


class Function(NamedTuple):
    signals: tuple[int, ...]  # ascending, and each one matters
    truth: int  # 2**len(signals) bits

    @property
    def is_wiring(self) -> bool:
        return not self.signals or (len(self.signals) == 1 and self.truth == 0b10)

    @property
    def is_inverter(self) -> bool:
        return len(self.signals) == 1 and self.truth == 0b01


# An unsigned number, lowest bit first.
Number = list[Function]

FALSE = Function((), 0)
TRUE = Function((), 1)

XOR = 0b0110
AND = 0b1000
OR = 0b1110
PARITY = 0b1001_0110  # of three
MAJORITY = 0b1110_1000


def wire(signal: int) -> Function:
    return Function((signal,), 0b10)


def negate(function: Function) -> Function:
    return Function(function.signals, function.truth ^ ((1 << (1 << len(function.signals))) - 1))


@lru_cache(maxsize=1 << 12)
def bit_planes(values: tuple[int, ...], width: int) -> tuple[int, ...]:
    """The truth table of each bit of a table of numbers."""
    return tuple(sum((v >> bit & 1) << pattern for pattern, v in enumerate(values)) for bit in range(width))


def compose(truth: int, arguments: Sequence[Function], most_signals: int) -> Function | None:
    """The table `truth` applied to the arguments, or None if together they read too many signals."""
    signals = sorted({signal for argument in arguments for signal in argument.signals})
    if len(signals) > most_signals:
        return None
    columns = tuple(
        _apply(argument.truth, tuple(_VARIABLES[signals.index(s)] for s in argument.signals))
        for argument in arguments
    )
    kept, reduced = _drop_unused(_apply(truth, columns), len(signals))
    return Function(tuple(signals[i] for i in kept), reduced)


@lru_cache(maxsize=1 << 16)
def _apply(truth: int, columns: tuple[int, ...]) -> int:
    """Looks `truth` up for all patterns at once; each column holds one input's value in each pattern."""
    if not columns:
        return _ALL if truth else 0
    high, low = divmod(truth, 1 << (1 << (len(columns) - 1)))
    return _apply(high, columns[:-1]) & columns[-1] | _apply(low, columns[:-1]) & ~columns[-1]


@lru_cache(maxsize=1 << 16)
def _drop_unused(truth: int, inputs: int) -> tuple[tuple[int, ...], int]:
    kept = tuple(i for i in range(inputs) if (truth & _VARIABLES[i]) >> (1 << i) != truth & ~_VARIABLES[i])
    columns = tuple(_VARIABLES[kept.index(i)] if i in kept else 0 for i in range(inputs))
    reduced = _apply(truth & ((1 << (1 << inputs)) - 1), columns)
    return kept, reduced & ((1 << (1 << len(kept))) - 1)
