"""What a threshold unit costs. The search's kernels call this, so it is compiled, and is given a `Cell`."""

import numpy as np

from qednet._support.jit import kernel
from qednet.circuit import cascade
from qednet.targets.target import Cell

_plan_cascade = kernel(cascade.plan_cascade)


@kernel
def unit_cells(weights: np.ndarray, threshold: int, is_cut: bool, cell: Cell) -> int:
    """For bits of positive weights, in a cascade's order. A cut compares one code with the threshold."""
    ones = 0
    for weight in weights:
        while weight:
            ones, weight = ones + 1, weight & (weight - 1)
    if cell.max_weight:
        return cut_gates(threshold, len(weights), cell) if is_cut else _sum_gates(weights, ones, cell)
    # Exactly the LUTs of a cascade, or an estimate for counters where those are fewer.
    plan = np.empty((len(weights) + 1, cascade.PLAN_COLUMNS), np.int64)
    chained = _plan_cascade(weights, threshold, cell.inputs, plan)
    return min(chained, max(3, 2 * ones // 3 if cell.inputs > 4 else 5 * ones // 4 - 5))


@kernel
def cut_gates(level: int, bits: int, gate: Cell) -> int:
    """From the level's lowest 1 up, each bit is ANDed or ORed in, and a gate takes as many as it can."""
    gates, inputs, total, squares, threshold = 0, 0, 0, 0, 1
    for bit in range(bits):
        if inputs or level >> bit & 1:
            is_and = level >> bit & 1 and inputs > 0
            weight = total - threshold + 1 if is_and else threshold
            is_light = weight <= gate.max_weight and squares + weight**2 <= gate.most_squares
            if inputs == 1 or inputs == gate.inputs or not is_light:
                gates, inputs, total, squares, threshold, weight = gates + 1, 1, 1, 1, 1, 1
            inputs, total, squares = inputs + 1, total + weight, squares + weight**2
            threshold += weight if is_and else 0
    return gates


@kernel
def _sum_gates(weights: np.ndarray, ones: int, gate: Cell) -> int:
    """1 if the bits fit a gate as they are, and else an estimate for counters."""
    largest, squares = 0, 0
    for weight in weights:
        largest, squares = max(largest, weight), squares + weight**2
    if len(weights) <= gate.inputs and largest <= gate.max_weight and squares <= gate.most_squares:
        return 1
    # Of the bits that a gate takes, this many go from the heap. Narrow or light gates need whole adders.
    removed = (
        0.3 * gate.inputs if gate.inputs > 3 and gate.max_weight > 3 else 0.5 if gate.inputs > 2 else 0.15
    )
    return max(2, int(np.ceil((ones - 0.7 * gate.inputs) / removed)))
