"""Ends a committee's run on the argmax itself.

With few votes a class, many rows are ties, which a softmax shares out and the hardware does not. Here each
class has a whole-number key on each row: its score in the high bits, its rank among ties in the low ones.
The largest key wins, and a move gains what the rows that change hands are worth.
"""

from typing import NamedTuple

import numpy as np

from qednet.circuit.functions import MOST_LUT_INPUTS
from qednet.jit import kernel
from qednet.learn.kernels.experts import (
    Experts,
    Shifts,
    count_votes,
    find_cells,
    read_mask,
    refit_expert,
    votes_yes,
)
from qednet.learn.kernels.units import UnitRules, improve_unit, unit_fires
from qednet.learn.kernels.vector import differing, importance_sample, pack_bits, take_columns
from qednet.learn.shapes.committee import BATCH_ROWS, Committee, vote_rule

HARD_FROM = 0.55
EXPERT_ROWS = 12_000
# Keeps gains, and so the market's price of a LUT, on the scale of the soft objective that came before.
_TARGET_SCALE = 2


class Contest(NamedTuple):
    codes: np.ndarray  # (features, rows)
    targets: np.ndarray  # (classes, rows), with the rows' weights folded in
    fires: np.ndarray  # (slots, rows)
    cells: np.ndarray  # (experts, rows)
    keys: np.ndarray  # (classes, rows), int16
    top: np.ndarray  # (rows,) the largest key; it is kept true while units are refitted, not experts
    ranked: np.ndarray  # (classes,) the classes, from the one that loses every tie
    vote: int  # what one vote adds to a key: a power of two above every rank


@kernel
def _top_keys(keys: np.ndarray, without: int) -> np.ndarray:
    top = np.full(keys.shape[1], -1, np.int16)
    for target in range(len(keys)):
        if target != without:
            own = keys[target]
            for row in range(len(top)):
                top[row] = max(top[row], own[row])
    return top


@kernel
def _rivals(contest: Contest, target: int) -> tuple[np.ndarray, np.ndarray]:
    """On each row, the best key of the other classes, and the gain if `target` wins in its place."""
    top, stakes = _top_keys(contest.keys, target), contest.targets[target].copy()
    targets, ranked, ranks = contest.targets, contest.ranked, contest.vote - 1
    for row in range(len(top)):
        stakes[row] -= targets[np.uint32(ranked[np.uint32(top[row] & ranks)]), row]
    return top, stakes


@kernel
def _add_votes(keys: np.ndarray, table: int, cells: np.ndarray, step: int) -> None:
    for row in range(len(keys)):
        keys[row] += np.int16(step) if votes_yes(table, cells[row]) else np.int16(0)


@kernel
def _refit_class(
    experts: Experts,
    members: np.ndarray,
    contest: Contest,
    words: np.ndarray,
    admitted: np.ndarray,
    worth: np.ndarray,
    heat: float,
    rng: np.random.Generator,
) -> None:
    """Refits each expert of one class on the rows that its vote decides."""
    target = experts.classes[members[0]]
    keys, (rival, stakes) = contest.keys[target], _rivals(contest, target)
    gains = np.empty(len(keys), np.float32)
    for expert in members:
        cells, step = contest.cells[expert], contest.vote
        _add_votes(keys, experts.tables[expert], cells, -step)
        for row in range(len(keys)):
            gains[row] = stakes[row] if (keys[row] < rival[row]) & (rival[row] < keys[row] + step) else 0
        rows, weights = importance_sample(gains, EXPERT_ROWS, rng.random())
        sampled_cells = np.empty(len(rows), np.uint8)
        for i in range(len(rows)):
            weights[i] *= gains[rows[i]]
            sampled_cells[i] = cells[rows[i]]
        refit_expert(
            experts, expert, take_columns(words, rows), weights, sampled_cells, admitted, worth, heat, rng
        )
        find_cells(experts.inputs[expert], contest.fires, cells)
        _add_votes(keys, experts.tables[expert], cells, step)


@kernel
def _tie_gains(contest: Contest, target: int) -> np.ndarray:
    """For each class, the gain if `target` wins the rows on which the two tie for first."""
    keys, rival, targets = contest.keys[target], _top_keys(contest.keys, target), contest.targets
    gains = np.zeros(len(contest.keys))
    for row in range(len(keys)):
        if keys[row] ^ rival[row] < contest.vote:
            other = contest.ranked[rival[row] & contest.vote - 1]
            gains[other] += targets[target, row] - targets[other, row]
    return gains


@kernel
def _flipped_table(table: int, mask: int) -> np.uint64:
    flipped = np.uint64(0)
    for cell in range(1 << MOST_LUT_INPUTS):
        flipped |= np.uint64(votes_yes(table, cell ^ mask)) << np.uint64(cell)
    return flipped


@kernel
def _top_if_flipped(experts: Experts, readers: np.ndarray, slot: int, contest: Contest) -> np.ndarray:
    """The largest key of each row, were the slot's bit to flip on it."""
    top = np.full_like(contest.top, -1)
    for target in range(len(contest.keys)):
        members = readers[experts.classes[readers] == target]
        keys = contest.keys[target].copy() if len(members) else contest.keys[target]
        for expert in members:
            cells, table = contest.cells[expert], experts.tables[expert]
            flipped = _flipped_table(table, read_mask(experts.inputs[expert], slot))
            _add_votes(keys, table, cells, -contest.vote)
            _add_votes(keys, flipped, cells, contest.vote)
        for row in range(len(top)):
            top[row] = max(top[row], keys[row])
    return top


@kernel
def _gains(top: np.ndarray, contest: Contest) -> np.ndarray:
    """What each row would gain with these largest keys in place of the contest's."""
    targets, ranked, ranks, before = contest.targets, contest.ranked, contest.vote - 1, contest.top
    gains = np.zeros(len(top), np.float32)
    for row in differing(before, top, ranks):
        gains[row] = targets[ranked[top[row] & ranks], row] - targets[ranked[before[row] & ranks], row]
    return gains


@kernel
def gains_of(shifts: Shifts, contest: Contest) -> np.ndarray:
    """What each row would gain."""
    top, vote, place = np.full_like(contest.top, -1), np.int16(contest.vote), 0
    for target in range(len(contest.keys)):
        keys = contest.keys[target]
        if place < len(shifts.classes) and shifts.classes[place] == target:
            keys, place = _shifted(keys, shifts.votes[place], vote), place + 1
        for row in range(len(top)):
            top[row] = max(top[row], keys[row])
    return _gains(top, contest)


@kernel
def _shifted(keys: np.ndarray, votes: np.ndarray, vote: int) -> np.ndarray:
    shifted = np.empty_like(keys)
    for row in range(len(keys)):
        shifted[row] = keys[row] + vote * votes[row]
    return shifted


@kernel
def shift_votes(shifts: Shifts, contest: Contest) -> None:
    for place, target in enumerate(shifts.classes):
        keys, votes, vote = contest.keys[target], shifts.votes[place], np.int16(contest.vote)
        for row in range(len(keys)):
            keys[row] += vote * votes[row]
    top, new_top = contest.top, _top_keys(contest.keys, -1)
    for row in range(len(top)):
        top[row] = new_top[row]


@kernel
def _refit_unit(
    experts: Experts,
    readers: np.ndarray,
    slot: int,
    unit: np.ndarray,
    contest: Contest,
    rules: UnitRules,
    lut_cost: float,
    rng: np.random.Generator,
) -> None:
    fires, before, after = contest.fires[slot], contest.top, _top_if_flipped(experts, readers, slot, contest)
    gains = _gains(after, contest)
    for row in range(len(gains)):
        gains[row] = -gains[row] if fires[row] else gains[row]
    if not improve_unit(unit, contest.codes, gains, rules, lut_cost, rng):
        return

    old_fires = fires.copy()
    unit_fires(unit, contest.codes, fires)
    changed = differing(old_fires, fires, 1)
    before[changed] = after[changed]
    for expert in readers:
        cells, table = contest.cells[expert], experts.tables[expert]
        keys, mask = contest.keys[experts.classes[expert]], np.uint8(read_mask(experts.inputs[expert], slot))
        for row in changed:
            keys[row] -= contest.vote * votes_yes(table, cells[row])
            cells[row] ^= mask
            keys[row] += contest.vote * votes_yes(table, cells[row])


class SmallCommittee(Committee):
    """A committee of few votes a class."""

    contest: Contest | None = None

    def _draw_contest(self) -> Contest:
        codes, targets, fires = self.draw_rows(BATCH_ROWS[1], _TARGET_SCALE)
        cells, halves = (
            np.empty((len(self.experts.tables), fires.shape[1]), np.uint8),
            np.empty_like(targets, np.int16),
        )
        count_votes(self.experts, fires, cells, halves)
        rule, vote = vote_rule((), self.offsets), 1 << (len(targets) - 1).bit_length()
        bias, ranked = np.array(rule.bias, np.int32), np.array(rule.tie_order[::-1])
        # A class that trails by more than all its votes loses at any distance, so keys stay small.
        lead = (bias - max(0, bias.max() - self.votes - 1)).clip(0)
        keys = halves // 2 * np.int16(vote) + (lead * vote + ranked.argsort()).astype(np.int16)[:, None]
        contest = Contest(codes, targets, fires, cells, keys, np.empty_like(keys[0]), ranked, vote)
        for target in self.rng.permutation(len(ranked)):
            _refit_rank(contest, target)
        self.offsets = bias + ranked.argsort() / len(ranked)
        return contest

    def refit_readers(self, progress: float) -> None:
        if progress < HARD_FROM:
            return super().refit_readers(progress)
        experts, market, rng = self.experts, self.market, self.rng
        contest = self.contest = self._draw_contest()
        words, heat = pack_bits(contest.fires), self.heat(progress)
        market.worth[:] = 0
        for target in rng.permutation(np.unique(experts.classes)):
            members = rng.permutation(np.flatnonzero(experts.classes == target))
            _refit_class(experts, members, contest, words, market.admitted, market.worth, heat, rng)
        contest.keys.max(axis=0, out=contest.top)

    def refit_unit(self, slot: int, rules: UnitRules, lut_cost: float) -> None:
        if self.contest is None:
            return super().refit_unit(slot, rules, lut_cost)
        unit = self.market.units[slot]
        _refit_unit(self.experts, self.readers_of(slot), slot, unit, self.contest, rules, lut_cost, self.rng)


def _refit_rank(contest: Contest, target: int) -> None:
    """Moves one class to its best place in the order of ties."""
    ranked, keys = contest.ranked, contest.keys
    old_ranks, others = ranked.argsort(), ranked[ranked != target]
    gains = np.append(0, _tie_gains(contest, target)[others].cumsum())
    if gains.max() > gains[old_ranks[target]]:
        ranked[:] = np.insert(others, gains.argmax(), target)
        keys += (ranked.argsort() - old_ranks).astype(np.int16)[:, None]
