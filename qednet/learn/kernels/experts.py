"""Compiled steps for experts that each read one LUT's worth of Q bits, and cast one vote for one class."""

from typing import NamedTuple

import numpy as np

from qednet.jit import kernel
from qednet.learn.kernels.gate_experts import fit_gate, gate_values
from qednet.learn.kernels.vector import as_integers, sum_by_group


class Experts(NamedTuple):
    inputs: np.ndarray  # (experts, 2 to 6) slots of the market
    tables: np.ndarray  # (experts,) uint64: bit c is the vote of cell c
    classes: np.ndarray
    seated: np.ndarray  # until it is first fitted, an expert casts half a vote on every row
    # If each expert is a threshold gate: its weights, their limit, and the limit on the sum of their squares.
    weights: np.ndarray
    max_weight: int = 0
    most_squares: int = 0


class Shifts(NamedTuple):
    """A change to the scores of some classes."""

    classes: np.ndarray  # in order
    votes: np.ndarray  # (those classes, rows), int8


@kernel
def find_cells(inputs: np.ndarray, fires: np.ndarray, cells: np.ndarray) -> None:
    # One pass serves every fan-in: an expert of fewer inputs reads its last again, and masks it off.
    last = len(inputs) - 1
    q0, q1, q2 = fires[inputs[0]], fires[inputs[1]], fires[inputs[min(2, last)]]
    q3, q4, q5 = fires[inputs[min(3, last)]], fires[inputs[min(4, last)]], fires[inputs[last]]
    mask = np.uint8((1 << len(inputs)) - 1)
    for row in range(len(cells)):
        cell = q0[row] | q1[row] << 1 | q2[row] << 2 | q3[row] << 3 | q4[row] << 4 | q5[row] << 5
        cells[row] = np.uint8(cell) & mask


@kernel
def votes_yes(table: int, cell: int) -> bool:
    half = np.uint32(table >> np.uint64(32)) if cell & 32 else np.uint32(table)
    return np.uint32(half >> np.uint32(cell & 31)) & np.uint32(1) != 0


@kernel
def count_votes(experts: Experts, fires: np.ndarray, cells: np.ndarray, halves: np.ndarray) -> None:
    """Fills `cells`, and `halves` (classes, rows) with twice the scores."""
    halves[:] = 0
    for expert in range(len(cells)):
        own_cells, score = cells[expert], halves[experts.classes[expert]]
        find_cells(experts.inputs[expert], fires, own_cells)
        table = experts.tables[expert]
        yes, no = (np.int16(2), np.int16(0)) if experts.seated[expert] else (np.int16(1), np.int16(1))
        for row in range(len(score)):
            score[row] += yes if votes_yes(table, own_cells[row]) else no


@kernel
def read_mask(inputs: np.ndarray, slot: int) -> int:
    """The bits of an expert's cell that flip with this slot."""
    mask = 0
    for place in range(len(inputs)):
        mask |= (inputs[place] == slot) << place
    return mask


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
    admitted: np.ndarray,
    worth: np.ndarray,
    step: float,
    heat: float,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """The input to give up and the slot to read instead. Adds this expert's share to each unit's worth."""
    slots = values.shape[1]
    best, best_place, best_slot, forced = -1, 0, 0, False
    for place in range(len(inputs)):
        rival, rival_slot, own = values[place, 0], 0, inputs[place]
        for slot in range(slots):
            if values[place, slot] > rival and admitted[slot] and slot != own:
                rival, rival_slot = values[place, slot], slot
        worth[own] += max(0, values[place, own] - rival) * step
        if not admitted[own]:
            best, best_place, best_slot, forced = rival, place, rival_slot, True
        elif not forced:
            if values[place, own] > rival:
                rival, rival_slot = values[place, own], own
            if rival > best:
                best, best_place, best_slot = rival, place, rival_slot
    if heat > 0 and not forced:
        luckiest = -np.inf
        for place in range(len(inputs)):
            for slot in range(slots):
                if values[place, slot] > best - 8 * heat and admitted[slot]:
                    lucky = values[place, slot] - heat * np.log(-np.log(rng.random() + 1e-300))
                    if lucky > luckiest:
                        luckiest, best_place, best_slot = lucky, place, slot
    for slot in range(slots):
        if not admitted[slot]:
            promise = best
            for place in range(len(inputs)):
                promise = max(promise, values[place, slot])
            worth[slot] += (promise - best) * step
    return best_place, best_slot


@kernel
def refit_expert(
    experts: Experts,
    expert: int,
    words: np.ndarray,
    gains: np.ndarray,
    cells: np.ndarray,
    admitted: np.ndarray,
    worth: np.ndarray,
    heat: float,
    rng: np.random.Generator,
) -> None:
    """Swaps inputs and sets the table, for the most `gains` over the rows that it votes on."""
    integers, step = as_integers(gains)
    rows, inputs = np.arange(len(gains)).astype(np.int32), experts.inputs[expert]
    swaps, weights = 1 if experts.seated[expert] else len(inputs), experts.weights[expert]
    cell_gains = np.empty(1 << len(inputs), np.int64)
    while True:
        firing, totals = sum_by_group(words, rows, cells, integers, 1 << len(inputs))
        credit = step if swaps == 1 else 0.0
        if experts.max_weight:
            values = gate_values(firing, totals, weights)
        else:
            values = _table_values(firing, totals, len(inputs))
        place, slot = _best_swap(values, inputs, admitted, worth, credit, heat / step, rng)
        inputs[place] = slot
        for cell in range(len(cell_gains)):
            low, high = cell & ~(1 << place), cell | 1 << place
            inside = firing[low, slot] + firing[high, slot]
            cell_gains[cell] = inside if cell == high else totals[low] + totals[high] - inside
        if experts.max_weight:
            experts.tables[expert] = fit_gate(
                cell_gains, weights, place, experts.max_weight, experts.most_squares
            )
        word, shift, bit = words[slot >> 6], np.uint64(slot & 63), np.uint8(1 << place)
        for row in range(len(cells)):
            cells[row] = cells[row] | bit if word[row] >> shift & np.uint64(1) else cells[row] & ~bit
        swaps -= 1
        evicted = False
        for other in inputs:
            evicted |= not admitted[other]
        if swaps <= 0 and not evicted:
            break
    experts.seated[expert] = True
    if not experts.max_weight:
        table = np.uint64(0)
        for cell in range(len(cell_gains)):
            table |= np.uint64(cell_gains[cell] > 0) << np.uint64(cell)
        experts.tables[expert] = table
