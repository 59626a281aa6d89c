"""Instructions on signals, before any signal has a plane. layout.py lists their words."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qednet.backends.engine.layout import ONE_PLANE, ZERO_PLANE


@dataclass(frozen=True, order=True, slots=True)
class Signal:
    """One bit of every row in a block. It is given a plane when the program is assembled."""

    number: int


ZERO, ONE = Signal(ZERO_PLANE), Signal(ONE_PLANE)

Words = list[Signal | int]


class Instruction(NamedTuple):
    operation: int
    results: list[Signal]
    words: Words


def signals_in(words: Words) -> list[Signal]:
    return [word for word in words if isinstance(word, Signal)]


def long_words(value: int) -> list[int]:
    return np.array([value], np.int64).view(np.int32).tolist()
