"""How much error in its weights a gate can bear.

A real gate compares its sum with a trip point half a step below the whole threshold, so that no sum lies
on it. Each weight, and the trip point, is off by its own share of its value.
"""

from functools import lru_cache

import numpy as np

from qednet.circuit.gates.weights import Weighing, patterns
from qednet.model import GateLimits

# Standard deviations between a gate's trip point and the nearest sum, for a gate whose slip decides...
SURE_DEVIATIONS = 3.0
# ...and on typical inputs for one whose slip is a single vote, on a row that is near its boundary anyway.
VOTER_DEVIATIONS = 1.5
_HALF_STEP = 0.5


def trip_point(threshold: int) -> float:
    return threshold - _HALF_STEP


def _gap_over_norm(gate: Weighing, power: int) -> float:
    cells, weights, trip = patterns(len(gate.weights)), np.array(gate.weights), trip_point(gate.threshold)
    norms = (cells @ abs(weights) ** power + abs(trip) ** power) ** (1 / power)
    return float((abs(cells @ weights - trip) / norms).min())


@lru_cache(maxsize=2**14)
def margin(gate: Weighing) -> float:
    """While no weight nor the trip point is off by this share or more, the gate is right on every input."""
    return _gap_over_norm(gate, 1)


@lru_cache(maxsize=2**14)
def deviations(gate: Weighing, mismatch: float) -> float:
    """How many standard deviations of error it takes to flip the gate, on its worst input."""
    return _gap_over_norm(gate, 2) / mismatch


def most_squares(limits: GateLimits) -> int:
    """The most that the squares of a voter's weights may add up to, if half its inputs are 1."""
    most = limits.fan_in * limits.max_weight**2
    if limits.mismatch:
        most = min(most, int(2 * (_HALF_STEP / (VOTER_DEVIATIONS * max(limits.mismatch, 1e-9))) ** 2))
    return max(2, most)


def bears_mismatch(gate: Weighing, limits: GateLimits, is_voter: bool) -> bool:
    """A plain AND or OR of two inputs always passes, since nothing could take its place."""
    squares = sum(weight**2 for weight in gate.weights)
    if not limits.mismatch or squares <= 2:
        return True
    return (
        squares <= most_squares(limits) if is_voter else deviations(gate, limits.mismatch) >= SURE_DEVIATIONS
    )
