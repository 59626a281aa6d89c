"""The range of each argument of the calculator. Within them, no term overflows a double."""

from numbers import Integral, Real

from qednet._support import limits
from qednet._support.errors import require
from qednet._support.wording import arg

MAX_DENSE_WIDTH = 512
MAX_COUNTED_ROWS = 10**12

_WHOLE = {
    "samples": (1, 10**200),
    "vc_dim": (1, 10**170),
    "q_nodes": (1, limits.MAX_UNITS),
    "features": (1, 10**12),
    "bits": (1, 64),
    "classes": (2, 10**6),
    "clusters": (1, 10**160),
    "experts": (1, 10**9),
    "expert_inputs": (1, 64),
    "vote_bits": (1, 64),
    "candidates": (1, 10**18),
    "cells": (1, 2**MAX_DENSE_WIDTH),
}
_REAL = {"epsilon": (1e-12, 1), "delta": (1e-300, 1), "model_bits": (0, 1e18)}


def check(**arguments: float | None) -> None:
    """Checks each argument that is given against the range of its name."""
    for name, value in arguments.items():
        if value is not None and name in _WHOLE:
            check_whole(name, value, *_WHOLE[name])
        elif value is not None:
            low, high = _REAL[name]
            require(
                isinstance(value, Real) and low <= float(value) <= high,
                f"{arg(name)} must be a number from {low:g} to {high:g}, not {value}",
            )


def check_whole(name: str, value: float, low: int, high: int) -> None:
    largest = f"{high:,}" if high < 10**12 else f"{high:.3g}"
    require(
        isinstance(value, Integral) and low <= int(value) <= high,
        f"{arg(name)} must be a whole number from {low} to {largest}, not {value}",
    )
