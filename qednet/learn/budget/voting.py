"""Compiled steps for a committee whose experts each read six Q bits and cast one vote for one class.

The search maximizes the sum over rows and classes of target * p**q / q, where p is the softmax of the scores
and q = 2**-roots. That runs from the log likelihood (small q) to the expected accuracy (q = 1). For each
row and class it keeps `root`, the q-th power of the softmax's numerator, so that a vote is a multiplication
and no step needs exp or log.
"""

from typing import NamedTuple

import numpy as np

from qednet.jit import kernel
from qednet.learn.budget.units import UnitRules, improve_unit, unit_fires
from qednet.learn.budget.vector import as_integers, importance_sample, sum_by_group, take_columns

FAN_IN = 6
CELLS = 1 << FAN_IN
# Keeps float32 clear of denormals, which are slow.
LEAST_LOG_MASS = -50.0
# Keeps it clear of overflow: the most that the logit of one class may spread by its votes.
SHARPEST = 10.0
_ONE = np.float32(1)
_CANCELLATION = 1e-15


class Experts(NamedTuple):
    inputs: np.ndarray  # (experts, FAN_IN) slots of the market
    tables: np.ndarray  # (experts,) uint64: bit c is the vote of cell c
    classes: np.ndarray
    weights: np.ndarray
    seated: np.ndarray  # until it is first fitted, an expert casts half a vote on every row


class Batch(NamedTuple):
    codes: np.ndarray  # (features, rows)
    targets: np.ndarray  # (classes, rows), with the rows' weights folded in
    fires: np.ndarray  # (slots, rows)
    cells: np.ndarray  # (experts, rows)
    root: np.ndarray  # (classes, rows)
    # These two are float64, so that the share of one class can be taken out again without loss.
    mass: np.ndarray  # (rows,) the sum over classes of root**(1/q)
    reward: np.ndarray  # (rows,) the sum over classes of target * root
    roots: int
    vote: float  # the factor by which one vote multiplies root


@kernel
def _mass(root: float, roots: int) -> float:
    square = root * root if roots > 0 else root
    fourth = square * square if roots > 1 else square
    return fourth * fourth if roots > 2 else fourth


@kernel
def _root(mass: float, roots: int) -> float:
    half = np.sqrt(mass) if roots > 0 else mass
    quarter = np.sqrt(half) if roots > 1 else half
    return np.sqrt(quarter) if roots > 2 else quarter


@kernel
def find_cells(inputs: np.ndarray, fires: np.ndarray, cells: np.ndarray) -> None:
    q0, q1, q2 = fires[inputs[0]], fires[inputs[1]], fires[inputs[2]]
    q3, q4, q5 = fires[inputs[3]], fires[inputs[4]], fires[inputs[5]]
    for row in range(len(cells)):
        cells[row] = q0[row] | q1[row] << 1 | q2[row] << 2 | q3[row] << 3 | q4[row] << 4 | q5[row] << 5


@kernel
def _vote(table: int, cell: int) -> bool:
    half = np.uint32(table >> np.uint64(32)) if cell & 32 else np.uint32(table)
    return np.uint32(half >> np.uint32(cell & 31)) & np.uint32(1) != 0


@kernel
def count_votes(experts: Experts, fires: np.ndarray, cells: np.ndarray, halves: np.ndarray) -> None:
    """Fills `cells`, and `halves` (classes, rows) with twice the scores."""
    halves[:] = 0
    for expert in range(len(cells)):
        own_cells, score = cells[expert], halves[experts.classes[expert]]
        find_cells(experts.inputs[expert], fires, own_cells)
        table, weight = experts.tables[expert], np.int16(experts.weights[expert])
        yes, no = (np.int16(2 * weight), np.int16(0)) if experts.seated[expert] else (weight, weight)
        for row in range(len(score)):
            score[row] += yes if _vote(table, own_cells[row]) else no


@kernel
def total_up(batch: Batch) -> None:
    mass, reward, roots = batch.mass, batch.reward, batch.roots
    mass[:], reward[:] = 0, 0
    for target in range(len(batch.root)):
        root, targets = batch.root[target], batch.targets[target]
        for row in range(len(mass)):
            mass[row] += _mass(root[row], roots)
            reward[row] += targets[row] * root[row]


@kernel
def _utility(root: float, target: float, other_mass: float, other_reward: float, roots: int) -> float:
    return (target * root + other_reward) / _root(_mass(root, roots) + other_mass, roots)


@kernel
def _best_swap(
    firing: np.ndarray,
    totals: np.ndarray,
    inputs: np.ndarray,
    admitted: np.ndarray,
    worth: np.ndarray,
    step: float,
    heat: float,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """The input to give up and the slot to read instead. Adds this expert's share to each unit's worth."""
    slots = firing.shape[1]
    values = np.zeros((FAN_IN, slots), np.int32)
    for place in range(FAN_IN):
        value = values[place]
        for cell in range(CELLS):
            if not cell >> place & 1:
                low, high = firing[cell], firing[cell | 1 << place]
                total = np.int32(totals[cell] + totals[cell | 1 << place])
                for slot in range(slots):
                    inside = np.int32(low[slot] + high[slot])
                    value[slot] += max(inside, np.int32(0)) + max(np.int32(total - inside), np.int32(0))
    best, best_place, best_slot, forced = -1, 0, 0, False
    for place in range(FAN_IN):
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
        for place in range(FAN_IN):
            for slot in range(slots):
                if values[place, slot] > best - 8 * heat and admitted[slot]:
                    lucky = values[place, slot] - heat * np.log(-np.log(rng.random() + 1e-300))
                    if lucky > luckiest:
                        luckiest, best_place, best_slot = lucky, place, slot
    for slot in range(slots):
        if not admitted[slot]:
            promise = best
            for place in range(FAN_IN):
                promise = max(promise, values[place, slot])
            worth[slot] += (promise - best) * step
    return best_place, best_slot


@kernel
def _refit_expert(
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
    swaps = 1 if experts.seated[expert] else FAN_IN
    while True:
        firing, totals = sum_by_group(words, rows, cells, integers, CELLS)
        place, slot = _best_swap(
            firing,
            totals,
            inputs,
            
            admitted,
            worth,
            step if swaps == 1 else 0.0,
            heat / step,
            rng,
        )
        inputs[place] = slot
        word, shift, bit = words[slot >> 6], np.uint64(slot & 63), np.uint8(1 << place)
        for row in range(len(cells)):
            cells[row] = cells[row] | bit if word[row] >> shift & np.uint64(1) else cells[row] & ~bit
        swaps -= 1
        evicted = False
        for other in inputs:
            evicted |= not admitted[other]
        if swaps <= 0 and not evicted:
            break
    table = np.uint64(0)
    for cell in range(CELLS):
        low, high = cell & ~(1 << place), cell | 1 << place
        inside = firing[low, slot] + firing[high, slot]
        gain = inside if cell == high else totals[low] + totals[high] - inside
        table |= np.uint64(gain > 0) << np.uint64(cell)
    experts.tables[expert], experts.seated[expert] = table, True


@kernel
def refit_experts(
    experts: Experts,
    chosen: np.ndarray,
    batch: Batch,
    all_words: np.ndarray,
    admitted: np.ndarray,
    worth: np.ndarray,
    sample_size: int,
    heat: float,
    rng: np.random.Generator,
) -> None:
    """Refits the chosen experts, all of one class, in turn, on the rows where that class is in doubt."""
    roots, vote = batch.roots, np.float32(batch.vote)
    all_root, all_targets = batch.root[experts.classes[chosen[0]]], batch.targets[experts.classes[chosen[0]]]
    all_mass, all_reward = batch.mass, batch.reward
    importance = np.empty(len(all_root), np.float32)
    wide = vote * vote
    for row in range(len(all_root)):
        own = all_root[row]
        all_mass[row] = max(all_mass[row] - _mass(own, roots), _CANCELLATION * all_mass[row])
        all_reward[row] -= all_targets[row] * own
    for row in range(len(all_root)):
        own, target = all_root[row], all_targets[row]
        other_mass, other_reward = np.float32(all_mass[row]), np.float32(all_reward[row])
        now = _utility(own, target, other_mass, other_reward, roots)
        importance[row] = abs(_utility(own * wide, target, other_mass, other_reward, roots) - now) + abs(
            _utility(own / wide, target, other_mass, other_reward, roots) - now
        )
    rows, weights = importance_sample(importance, sample_size, rng.random())
    words = take_columns(all_words, rows)
    count = len(rows)
    root, targets, mass, reward = np.empty((4, count), np.float32)
    for i in range(count):
        row = np.uint32(rows[i])
        root[i], mass[i] = all_root[row], all_mass[row]
        targets[i], reward[i] = all_targets[row] * weights[i], all_reward[row] * weights[i]

    gains, cells = np.empty(count, np.float32), np.empty(count, np.uint8)
    for expert in chosen:
        all_cells, old_table = batch.cells[expert], experts.tables[expert]
        factor = np.float32(batch.vote ** experts.weights[expert])
        undo_yes, undo_no = _ONE / factor, _ONE
        if not experts.seated[expert]:
            undo_yes = undo_no = _ONE / np.sqrt(factor)
        for i in range(count):
            cells[i] = all_cells[np.uint32(rows[i])]
        for i in range(count):
            root[i] *= undo_yes if _vote(old_table, cells[i]) else undo_no
        for i in range(count):
            with_vote = _utility(root[i] * factor, targets[i], mass[i], reward[i], roots)
            gains[i] = with_vote - _utility(root[i], targets[i], mass[i], reward[i], roots)
        _refit_expert(experts, expert, words, gains, cells, admitted, worth, heat, rng)
        table = experts.tables[expert]
        for i in range(count):
            root[i] *= factor if _vote(table, cells[i]) else _ONE
        for row in range(len(all_root)):
            all_root[row] *= undo_yes if _vote(old_table, all_cells[row]) else undo_no
        find_cells(experts.inputs[expert], batch.fires, all_cells)
        for row in range(len(all_root)):
            all_root[row] *= factor if _vote(table, all_cells[row]) else _ONE
    for row in range(len(all_root)):
        all_mass[row] += _mass(all_root[row], roots)
        all_reward[row] += all_targets[row] * all_root[row]


@kernel
def _read_mask(inputs: np.ndarray, slot: int) -> int:
    mask = 0
    for place in range(FAN_IN):
        mask |= (inputs[place] == slot) << place
    return mask


@kernel
def refit_unit(
    experts: Experts,
    readers: np.ndarray,
    slot: int,
    units: np.ndarray,
    batch: Batch,
    rules: UnitRules,
    lut_cost: float,
    tries: int,
    sample_size: int,
    rng: np.random.Generator,
) -> bool:
    """Improves one unit, by the exact gain of each row were its bit to flip. `readers` come by class."""
    roots, fires, count = batch.roots, batch.fires[slot], len(batch.mass)
    mass, reward, flipped = batch.mass.copy(), batch.reward.copy(), np.ones(count, np.float32)
    for position in range(len(readers)):
        expert = readers[position]
        cells, table = batch.cells[expert], experts.tables[expert]
        mask = np.uint8(_read_mask(experts.inputs[expert], slot))
        factor = np.float32(batch.vote ** experts.weights[expert])
        inverse = _ONE / factor
        for row in range(count):
            before = inverse if _vote(table, cells[row]) else _ONE
            flipped[row] *= before * (factor if _vote(table, cells[row] ^ mask) else _ONE)
        target = experts.classes[expert]
        if position + 1 == len(readers) or experts.classes[readers[position + 1]] != target:
            root, targets = batch.root[target], batch.targets[target]
            for row in range(count):
                moved = root[row] * flipped[row]
                mass[row] = mass[row] - _mass(root[row], roots) + _mass(moved, roots)
                reward[row] = reward[row] - targets[row] * root[row] + targets[row] * moved
                flipped[row] = _ONE
    gains, old_mass, old_reward = flipped, batch.mass, batch.reward
    for row in range(count):
        new_mass = np.float32(max(mass[row], _CANCELLATION * old_mass[row]))
        gain = np.float32(reward[row]) / _root(new_mass, roots)
        gain -= np.float32(old_reward[row]) / _root(np.float32(old_mass[row]), roots)
        gains[row] = -gain if fires[row] else gain
    if not improve_unit(units[slot], batch.codes, gains, rules, lut_cost, tries, sample_size, rng):
        return False

    new_fires = np.empty(count, np.uint8)
    unit_fires(units[slot], batch.codes, new_fires)
    changed = np.flatnonzero(new_fires != fires)
    for row in changed:
        fires[row], old_mass[row], old_reward[row] = new_fires[row], 0, 0
    for expert in readers:
        cells, table, root = batch.cells[expert], experts.tables[expert], batch.root[experts.classes[expert]]
        mask = np.uint8(_read_mask(experts.inputs[expert], slot))
        factor = np.float32(batch.vote ** experts.weights[expert])
        for row in changed:
            root[row] /= factor if _vote(table, cells[row]) else _ONE
            cells[row] ^= mask
            root[row] *= factor if _vote(table, cells[row]) else _ONE
    for target in range(len(batch.root)):
        root, targets = batch.root[target], batch.targets[target]
        for row in changed:
            old_mass[row] += _mass(root[row], roots)
            old_reward[row] += targets[row] * root[row]
    return True
