"""Compiled steps for experts that are each one threshold gate.

Take one input from a gate, and the others give each cell a partial sum. Whatever bit takes the free place,
and with whatever weight, the gate fires from one partial sum up where that bit is 0, and from another where
it is 1. So the best gate for a bit is two independent cuts through the partial sums.
"""

import numpy as np

from qednet._support.jit import kernel

_SWEEPS = 2


@kernel
def _partial_sums(weights: np.ndarray, place: int) -> np.ndarray:
    sums = np.zeros(1 << len(weights), np.int64)
    for cell in range(len(sums)):
        for other in range(len(weights)):
            sums[cell] += weights[other] * (cell >> other & 1) * (other != place)
    return sums


@kernel
def gate_values(firing: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(places, slots): the gain of the best gate that reads this slot in this place."""
    slots = firing.shape[1]
    values = np.zeros((len(weights), slots), np.int32)
    for place in range(len(weights)):
        sums = _partial_sums(weights, place)
        # The running gain and the best so far, on the rows where the slot fires and where it does not.
        on, best_on = np.zeros(slots, np.int32), np.zeros(slots, np.int32)
        best_off, total = np.zeros(slots, np.int32), np.int32(0)
        for level in range(sums.max(), sums.min() - 1, -1):
            is_reached = False
            for cell in range(len(sums)):
                if sums[cell] == level:
                    is_reached, gains, total = True, firing[cell], np.int32(total + totals[cell])
                    for slot in range(slots):
                        on[slot] += gains[slot]
            if is_reached:
                for slot in range(slots):
                    best_on[slot] = max(best_on[slot], on[slot])
                    best_off[slot] = max(best_off[slot], np.int32(total - on[slot]))
        for slot in range(slots):
            values[place, slot] = best_on[slot] + best_off[slot]
    return values


@kernel
def _refit_weight(gains: np.ndarray, weights: np.ndarray, place: int, most: int) -> int:
    """Sets the lightest weight of most gain, up to `most`, and returns the threshold that goes with it."""
    sums = _partial_sums(weights, place)
    low, span = sums.min() - most, sums.max() - sums.min() + 2 * most + 2
    above = np.zeros((2, span), np.int64)  # by the bit in this place: the gain from each partial sum up
    for cell in range(len(gains)):
        above[cell >> place & 1, sums[cell] - low] += gains[cell]
    for level in range(span - 2, -1, -1):
        above[0, level] += above[0, level + 1]
        above[1, level] += above[1, level + 1]
    best, threshold = -1, 0
    for step in range(2 * most + 1):
        weight = (step + 1) // 2 * (1 - 2 * (step & 1))
        for level in range(span):
            gain = above[0, level] + above[1, min(max(level - weight, 0), span - 1)]
            if gain > best:
                best, weights[place], threshold = gain, weight, level + low
    return threshold


@kernel
def fit_gate(
    gains: np.ndarray, weights: np.ndarray, first: int, max_weight: int, most_squares: int
) -> np.uint64:
    """Refits each weight in turn, from the place `first`, to the cells' gains. Returns the truth table."""
    threshold, weights[first] = 0, 0
    for turn in range(_SWEEPS * len(weights)):
        place = (first + turn) % len(weights)
        spare = most_squares + weights[place] ** 2
        for weight in weights:
            spare -= weight**2
        threshold = _refit_weight(gains, weights, place, min(max_weight, int(np.sqrt(spare))))
    sums, table = _partial_sums(weights, -1), np.uint64(0)
    for cell in range(len(gains)):
        table |= np.uint64(sums[cell] >= threshold) << np.uint64(cell)
    return table
