"""Compiled steps for experts: tables that each read one LUT's worth of Q bits, and give one bit."""

from typing import NamedTuple

import numpy as np

from qednet._support.jit import kernel
from qednet.learn.kernels.gate_experts import fit_gate, gate_values
from qednet.learn.kernels.vector import as_integers, importance_sample, sum_by_group, take_columns


class Experts(NamedTuple):
    inputs: np.ndarray  # (experts, 2 to 6) slots of the unit pool
    tables: np.ndarray  # (experts,) uint64: bit c is the output of cell c
    # If each expert is a threshold gate: its weights, their limit, and the limit on the sum of their squares.
    weights: np.ndarray
    max_weight: int = 0
    most_squares: int = 0


class Shifts(NamedTuple):
    """A change to the scores of some classes."""

    classes: np.ndarray  # in order
    votes: np.ndarray  # (those classes, rows), int16


@kernel
def _find_cells(inputs: np.ndarray, fires: np.ndarray) -> np.ndarray:
    # One pass serves every fan-in: an expert of fewer inputs reads its last again, and masks it off.
    last = len(inputs) - 1
    q0, q1, q2 = fires[inputs[0]], fires[inputs[1]], fires[inputs[min(2, last)]]
    q3, q4, q5 = fires[inputs[min(3, last)]], fires[inputs[min(4, last)]], fires[inputs[last]]
    cells, mask = np.empty(len(q0), np.uint8), np.uint8((1 << len(inputs)) - 1)
    for row in range(len(cells)):
        cell = q0[row] | q1[row] << 1 | q2[row] << 2 | q3[row] << 3 | q4[row] << 4 | q5[row] << 5
        cells[row] = np.uint8(cell) & mask
    return cells


@kernel
def expert_bits(inputs: np.ndarray, table: int, fires: np.ndarray) -> np.ndarray:
    """An expert's output on each row of `fires` (slots, rows)."""
    bits = _find_cells(inputs, fires)
    # In halves, so that the loop stays in 32-bit lanes.
    low, high = np.uint32(table), np.uint32(np.uint64(table) >> np.uint64(32))
    for row in range(len(bits)):
        cell = bits[row]
        bits[row] = np.uint32((high if cell & 32 else low) >> np.uint32(cell & 31)) & np.uint32(1)
    return bits


@kernel
def vote_shifts(
    experts: Experts,
    classes: np.ndarray,
    chosen: np.ndarray,
    fires: np.ndarray,
    votes: np.ndarray,
    keep: bool,
) -> Shifts:
    """How far the votes of the chosen experts on `fires` are from `votes`, which with `keep` are replaced.

    The experts must come in the order of their `classes`.
    """
    shifted, count = np.empty(len(chosen), np.int64), 0
    for expert in chosen:
        if not count or shifted[count - 1] != classes[expert]:
            shifted[count], count = classes[expert], count + 1
    shifts, place = np.zeros((count, fires.shape[1]), np.int16), 0
    for expert in chosen:
        place += shifted[place] != classes[expert]
        new = expert_bits(experts.inputs[expert], experts.tables[expert], fires)
        old, shift = votes[expert], shifts[place]
        for row in range(len(shift)):
            shift[row] += np.int16(new[row]) - np.int16(old[row])
        for row in range(len(old) * keep):
            old[row] = new[row]
    return Shifts(shifted[:count], shifts)


@kernel
def _table_values(firing: np.ndarray, totals: np.ndarray, n_inputs: int) -> np.ndarray:
    """(places, slots): the gain of the best table that reads this slot in this place."""
    slots = firing.shape[1]
    values = np.zeros((n_inputs, slots), np.int32)
    for place in range(n_inputs):
        value = values[place]
        for cell in range(1 << n_inputs):
            if not cell >> place & 1:
                low, high = firing[cell], firing[cell | 1 << place]
                total = np.int32(totals[cell] + totals[cell | 1 << place])
                for slot in range(slots):
                    inside = np.int32(low[slot] + high[slot])
                    value[slot] += max(inside, np.int32(0)) + max(np.int32(total - inside), np.int32(0))
    return values


@kernel
def _best_swap(
    values: np.ndarray,
    inputs: np.ndarray,
    active: np.ndarray,
    worth: np.ndarray,
    step: float,
    temperature: float,
    inertia: int,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """The input to give up and the slot to read instead. Adds this expert's share to each unit's worth."""
    slots = values.shape[1]
    best, best_place, best_slot, forced = -1, 0, 0, False
    for place in range(len(inputs)):
        rival, rival_slot, own = values[place, 0], 0, inputs[place]
        for slot in range(slots):
            if values[place, slot] > rival and active[slot] and slot != own:
                rival, rival_slot = values[place, slot], slot
        worth[own] += max(0, values[place, own] - rival) * step
        values[place, own] += inertia
        if not active[own]:
            best, best_place, best_slot, forced = rival, place, rival_slot, True
        elif not forced:
            if values[place, own] > rival:
                rival, rival_slot = values[place, own], own
            if rival > best:
                best, best_place, best_slot = rival, place, rival_slot
    if temperature > 0 and not forced:
        luckiest = -np.inf
        for place in range(len(inputs)):
            for slot in range(slots):
                if values[place, slot] > best - 8 * temperature and active[slot]:
                    lucky = values[place, slot] - temperature * np.log(-np.log(rng.random() + 1e-300))
                    if lucky > luckiest:
                        luckiest, best_place, best_slot = lucky, place, slot
    for slot in range(slots):
        if not active[slot]:
            promise = best
            for place in range(len(inputs)):
                promise = max(promise, values[place, slot])
            worth[slot] += (promise - best) * step
    return best_place, best_slot


@kernel
def _packed_cells(inputs: np.ndarray, words: np.ndarray) -> np.ndarray:
    cells = np.zeros(words.shape[1], np.uint32)
    for place, slot in enumerate(inputs):
        word, shift = words[slot >> 6], np.uint64(slot & 63)
        for row in range(len(cells)):
            cells[row] |= np.uint32(word[row] >> shift & np.uint64(1)) << np.uint32(place)
    return cells


@kernel
def refit_experts(
    experts: Experts,
    chosen: np.ndarray,
    afresh: np.ndarray,
    values: np.ndarray,
    words: np.ndarray,
    most_rows: int,
    active: np.ndarray,
    worth: np.ndarray,
    temperature: float,
    inertia: float,
    rng: np.random.Generator,
) -> None:
    """Refits experts that add to one score, in turn, on a sample of the rows. `words` are the packed Q bits.

    `values` (steps, rows) has the worth of each vote near the score as it is, which lies after half of them.
    An expert swaps one input, or all if it starts `afresh`, and more until it reads only `active` slots.
    A change must gain more than `inertia` times the standard error of all the gains.
    """
    importance = np.zeros_like(values[0])
    for step in range(len(values)):
        value = values[step]
        for row in range(len(value)):
            importance[row] += abs(value[row])
    rows, weights = importance_sample(importance, most_rows, rng.random())
    words, values = take_columns(words, rows), take_columns(values, rows)
    rows, steps = np.arange(len(rows)).astype(np.int32), np.full(len(rows), len(values) // 2, np.int32)
    gains, cell_gains = np.empty_like(weights), np.empty(1 << experts.inputs.shape[1], np.int64)
    for turn, expert in enumerate(chosen):
        inputs, table, swaps = experts.inputs[expert], experts.tables[expert], 1
        cells = _packed_cells(inputs, words)
        for row in range(len(rows)):
            steps[row] -= np.int32(table >> cells[row] & np.uint64(1))
        for step in range(len(values)):
            value, last = values[step], len(values) - 1
            for row in range(len(rows)):
                gains[row] = (
                    value[row] * weights[row] if min(max(steps[row], 0), last) == step else gains[row]
                )
        integers, unit = as_integers(gains)
        squares = 0
        for gain in integers:
            squares += np.int64(gain) * gain
        chance = inertia * np.sqrt(squares) * (not afresh[turn])
        if afresh[turn]:
            inputs[:], cells[:], swaps = 0, len(cell_gains) - 1, len(inputs)
        while swaps > 0:
            firing, totals = sum_by_group(words, rows, cells, integers, len(cell_gains))
            if experts.max_weight:
                merits = gate_values(firing, totals, experts.weights[expert])
            else:
                merits = _table_values(firing, totals, len(inputs))
            place, slot = _best_swap(
                merits, inputs, active, worth, unit * (swaps == 1), temperature / unit, int(chance), rng
            )
            is_same, before = inputs[place] == slot, np.int64(table)
            inputs[place], table, swaps = slot, np.uint64(0), swaps - 1
            for cell in range(len(cell_gains)):
                low, high = cell & ~(1 << place), cell | 1 << place
                inside = firing[low, slot] + firing[high, slot]
                cell_gains[cell] = inside if cell == high else totals[low] + totals[high] - inside
                low, high = (cell, cell) if is_same else (low, high)
                habit = (before >> low & 1) + (before >> high & 1) - 1
                table |= np.uint64(cell_gains[cell] + habit * chance / 4 > 0) << np.uint64(cell)
            if experts.max_weight:
                limits = experts.max_weight, experts.most_squares
                table = fit_gate(cell_gains, experts.weights[expert], place, *limits)
            cells = _packed_cells(inputs, words)
            for other in inputs:
                swaps = max(swaps, int(not active[other]))
        experts.tables[expert] = table
        for row in range(len(rows)):
            steps[row] += np.int32(table >> cells[row] & np.uint64(1))
