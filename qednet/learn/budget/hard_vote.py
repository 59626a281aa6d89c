"""Ends a committee's run on the argmax itself.

With few votes a class, many rows are ties, which a softmax shares out and the hardware does not. Here each
class has a whole-number key on each row: its score in the high bits, its rank among ties in the low ones.
The largest key wins, and a move gains what the rows that change hands are worth.
"""

from typing import NamedTuple

import numpy as np

from qednet.jit import kernel
from qednet.learn.budget.committee import BATCH_ROWS, Committee, vote_rule
from qednet.learn.budget.experts import Experts, count_votes, find_cells, read_mask, refit_expert, votes_yes
from qednet.learn.budget.units import UnitRules, improve_unit, unit_fires
from qednet.learn.budget.vector import importance_sample, pack_bits, take_columns

HARD_FROM = 0.55
EXPERT_ROWS = 12_000
# Keeps gains, and so the market's price of a LUT, on the scale of the soft objective that came before.
_TARGET_SCALE = 2


class Contest(NamedTuple):
    codes: np.ndarray  # (features, rows)
    targets: np.ndarray  # (classes, rows), with the rows' weights folded in
    fires: np.ndarray  # (slots, rows)
    cells: np.ndarray  # (experts, rows)
    keys: np.ndarray  # (classes, rows)
    ranked: np.ndarray  # (classes,) the classes, from the one that loses every tie
    vote: int  # what one vote adds to a key: a power of two above every rank


@kernel
def _top_keys(keys: np.ndarray, without: int) -> np.ndarray:
    top = np.full(keys.shape[1], -1, np.int32)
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
    for row in range(len(top)):
        stakes[row] -= contest.targets[contest.ranked[top[row] & contest.vote - 1], row]
    return top, stakes


@kernel
def _add_votes(keys: np.ndarray, table: int, cells: np.ndarray, step: int) -> None:
    for row in range(len(keys)):
        keys[row] += np.int32(step) if votes_yes(table, cells[row]) else np.int32(0)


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
    keys, (rival, stakes) = contest.keys[target], _rivals(contest, target)
    gains = np.zeros(len(contest.keys))
    for row in range(len(keys)):
        if keys[row] ^ rival[row] < contest.vote:
            gains[contest.ranked[rival[row] & contest.vote - 1]] += stakes[row]
    return gains


@kernel
def _flip(experts: Experts, readers: np.ndarray, slot: int, contest: Contest, flipped: np.ndarray) -> None:
    """Flips the slot's bit in the readers' cells on the rows where `flipped` is 1, and moves the keys."""
    for expert in readers:
        cells, keys, table = (
            contest.cells[expert],
            contest.keys[experts.classes[expert]],
            experts.tables[expert],
        )
        mask, step = np.uint8(read_mask(experts.inputs[expert], slot)), contest.vote
        _add_votes(keys, table, cells, -step)
        for row in range(len(cells)):
            cells[row] ^= mask if flipped[row] else np.uint8(0)
        _add_votes(keys, table, cells, step)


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
    fires, targets, ranked, ranks = contest.fires[slot], contest.targets, contest.ranked, contest.vote - 1
    flipped, before = np.ones(len(fires), np.uint8), _top_keys(contest.keys, np.int64(-1))
    _flip(experts, readers, slot, contest, flipped)
    after, gains = _top_keys(contest.keys, np.int64(-1)), np.zeros(len(fires), np.float32)
    for row in range(len(fires)):
        if (before[row] ^ after[row]) & ranks:
            gain = targets[ranked[after[row] & ranks], row] - targets[ranked[before[row] & ranks], row]
            gains[row] = -gain if fires[row] else gain
    if improve_unit(unit, contest.codes, gains, rules, lut_cost, rng):
        old_fires = fires.copy()
        unit_fires(unit, contest.codes, fires)
        for row in range(len(fires)):
            flipped[row] = fires[row] == old_fires[row]
    _flip(experts, readers, slot, contest, flipped)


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
        keys = (halves // 2 + bias[:, None]) * np.int32(vote) + ranked.argsort().astype(np.int32)[:, None]
        contest = Contest(codes, targets, fires, cells, keys, ranked, vote)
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
        keys += (ranked.argsort() - old_ranks).astype(np.int32)[:, None]
