"""Compiled steps that improve a committee by the softmax of its scores.

The search maximizes the sum over rows and classes of target * p**q / q, where p is the softmax of the scores
and q = 2**-roots. That runs from the log likelihood (small q) to the expected accuracy (q = 1). For each
row and class it keeps `root`, the q-th power of the softmax's numerator, so that a vote is a multiplication
and no step needs exp or log.
"""

from typing import NamedTuple

import numpy as np

from qednet.jit import kernel
from qednet.learn.kernels.experts import Experts, Shifts, find_cells, read_mask, refit_expert, votes_yes
from qednet.learn.kernels.units import UnitRules, improve_unit, unit_fires
from qednet.learn.kernels.vector import differing, importance_sample, take_columns

# Keeps float32 clear of denormals, which are slow.
LEAST_LOG_MASS = -50.0
# Keeps it clear of overflow: the most that the logit of one class may spread by its votes.
SHARPEST = 16.0
_ONE = np.float32(1)
_CANCELLATION = 1e-15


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
        drawn = np.uint32(rows[i])
        root[i], mass[i] = all_root[drawn], all_mass[drawn]
        targets[i], reward[i] = all_targets[drawn] * weights[i], all_reward[drawn] * weights[i]

    gains, cells = np.empty(count, np.float32), np.empty(count, np.uint8)
    factor = np.float32(batch.vote)
    for expert in chosen:
        all_cells, old_table = batch.cells[expert], experts.tables[expert]
        undo_yes, undo_no = _ONE / factor, _ONE
        if not experts.seated[expert]:
            undo_yes = undo_no = _ONE / np.sqrt(factor)
        for i in range(count):
            cells[i] = all_cells[np.uint32(rows[i])]
        for i in range(count):
            root[i] *= undo_yes if votes_yes(old_table, cells[i]) else undo_no
        for i in range(count):
            with_vote = _utility(root[i] * factor, targets[i], mass[i], reward[i], roots)
            gains[i] = with_vote - _utility(root[i], targets[i], mass[i], reward[i], roots)
        refit_expert(experts, expert, words, gains, cells, admitted, worth, heat, rng)
        table = experts.tables[expert]
        for i in range(count):
            root[i] *= factor if votes_yes(table, cells[i]) else _ONE
        for row in range(len(all_root)):
            all_root[row] *= undo_yes if votes_yes(old_table, all_cells[row]) else undo_no
        find_cells(experts.inputs[expert], batch.fires, all_cells)
        for row in range(len(all_root)):
            all_root[row] *= factor if votes_yes(table, all_cells[row]) else _ONE
    for row in range(len(all_root)):
        all_mass[row] += _mass(all_root[row], roots)
        all_reward[row] += all_targets[row] * all_root[row]


@kernel
def _gains(mass: np.ndarray, reward: np.ndarray, batch: Batch) -> np.ndarray:
    """What each row would gain with these totals in place of the batch's."""
    old_mass, old_reward, roots = batch.mass, batch.reward, batch.roots
    gains = np.empty(len(mass), np.float32)
    for row in range(len(mass)):
        new_mass = np.float32(max(mass[row], _CANCELLATION * old_mass[row]))
        gains[row] = np.float32(reward[row]) / _root(new_mass, roots)
        gains[row] -= np.float32(old_reward[row]) / _root(np.float32(old_mass[row]), roots)
    return gains


@kernel
def gains_of(shifts: Shifts, batch: Batch) -> np.ndarray:
    """What each row would gain."""
    mass, reward, roots, factor = batch.mass.copy(), batch.reward.copy(), batch.roots, np.float32(batch.vote)
    inverse = _ONE / factor
    for place, target in enumerate(shifts.classes):
        root, targets, votes = batch.root[target], batch.targets[target], shifts.votes[place]
        moved = root.copy()
        for step in range(np.abs(votes).max()):
            for row in range(len(root)):
                moved[row] *= factor if votes[row] > step else (inverse if votes[row] < -step else _ONE)
        for row in range(len(root)):
            mass[row] = mass[row] - _mass(root[row], roots) + _mass(moved[row], roots)
            reward[row] = reward[row] - targets[row] * root[row] + targets[row] * moved[row]
    return _gains(mass, reward, batch)


@kernel
def shift_votes(shifts: Shifts, batch: Batch) -> None:
    mass, reward, roots = batch.mass, batch.reward, batch.roots
    unmoved = np.zeros(len(mass), np.int8)
    for place, target in enumerate(shifts.classes):
        root, targets, votes = batch.root[target], batch.targets[target], shifts.votes[place]
        for row in differing(votes, unmoved, -1):
            before = root[row]
            root[row] *= batch.vote ** np.int64(votes[row])
            others = max(mass[row] - _mass(before, roots), _CANCELLATION * mass[row])
            mass[row] = others + _mass(root[row], roots)
            reward[row] = reward[row] - targets[row] * before + targets[row] * root[row]


@kernel
def refit_unit(
    experts: Experts,
    readers: np.ndarray,
    slot: int,
    units: np.ndarray,
    batch: Batch,
    rules: UnitRules,
    lut_cost: float,
    rng: np.random.Generator,
) -> None:
    """Improves one unit, by the exact gain of each row were its bit to flip. `readers` come by class."""
    roots, fires, count = batch.roots, batch.fires[slot], len(batch.mass)
    mass, reward, flipped = batch.mass.copy(), batch.reward.copy(), np.ones(count, np.float32)
    factor = np.float32(batch.vote)
    inverse = _ONE / factor
    for position in range(len(readers)):
        expert = readers[position]
        cells, table = batch.cells[expert], experts.tables[expert]
        mask = np.uint8(read_mask(experts.inputs[expert], slot))
        for row in range(count):
            before = inverse if votes_yes(table, cells[row]) else _ONE
            flipped[row] *= before * (factor if votes_yes(table, cells[row] ^ mask) else _ONE)
        target = experts.classes[expert]
        if position + 1 == len(readers) or experts.classes[readers[position + 1]] != target:
            root, targets = batch.root[target], batch.targets[target]
            for row in range(count):
                moved = root[row] * flipped[row]
                mass[row] = mass[row] - _mass(root[row], roots) + _mass(moved, roots)
                reward[row] = reward[row] - targets[row] * root[row] + targets[row] * moved
                flipped[row] = _ONE
    gains, old_mass, old_reward = _gains(mass, reward, batch), batch.mass, batch.reward
    for row in range(count):
        gains[row] = -gains[row] if fires[row] else gains[row]
    if not improve_unit(units[slot], batch.codes, gains, rules, lut_cost, rng):
        return

    new_fires = np.empty(count, np.uint8)
    unit_fires(units[slot], batch.codes, new_fires)
    changed = differing(new_fires, fires, 1)
    for row in changed:
        fires[row], old_mass[row], old_reward[row] = new_fires[row], 0, 0
    for expert in readers:
        cells, table, root = batch.cells[expert], experts.tables[expert], batch.root[experts.classes[expert]]
        mask = np.uint8(read_mask(experts.inputs[expert], slot))
        for row in changed:
            root[row] /= factor if votes_yes(table, cells[row]) else _ONE
            cells[row] ^= mask
            root[row] *= factor if votes_yes(table, cells[row]) else _ONE
    for target in range(len(batch.root)):
        root, targets = batch.root[target], batch.targets[target]
        for row in changed:
            old_mass[row] += _mass(root[row], roots)
            old_reward[row] += targets[row] * root[row]
