"""A committee of one-LUT QED experts over one Q-layer, each casting one vote for one class.

Experts and units are refitted alike: the loss tells what each row would gain if that one bit flipped, and
the expert or unit is changed to collect the most of those gains.
"""

import numpy as np

from qednet.learn.kernels.experts import Experts, Shifts, refit_experts, vote_shifts
from qednet.learn.kernels.units import UnitRules, improve_unit, layer_fires, unit_fires
from qednet.learn.kernels.vector import importance_sample, pack_bits, take_columns
from qednet.learn.shapes.assemble import assemble
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.distillation import WIDE_ROWS, DistillationSet, wideness
from qednet.learn.shapes.learner import Learner, between
from qednet.model import Ballot, Expert, Net

# Pairs are the values at the start of a run and at its end.
BATCH_ROWS = (20_000, 60_000)
EXPERT_ROWS = (5_000, 20_000)
# Over a wide table both grow, as far as a batch stays within this many bytes.
MAX_BATCH_BYTES = 600_000_000
# Two ways out of local optima, which both fade: experts that start afresh, and noise on the choice of inputs.
RESTART_SHARE, RESTARTS_UNTIL = 0.07, 0.7
NOISE_LUTS, NOISE_UNTIL = 0.02, 0.9
MAX_EXPERT_WEIGHT = 18  # no threshold function of six inputs needs more
_EXPERTS_A_SAMPLE = 8  # of one class, which are refitted on the same rows
_BLOCK_ROWS = 8_192
_IMPORTANCE_EVERY = 4


class Committee(Learner):
    def __init__(
        self, data: DistillationSet, budget: Budget, q_luts: int, votes: int, rng: np.random.Generator
    ) -> None:
        super().__init__(data, budget, q_luts, rng)
        wide = wideness(data.n_columns, budget.luts)
        self.criterion = data.loss.vote_criterion(votes, wide)
        self.classes = self.criterion.classes
        self.experts = self.blank_experts(len(self.classes))
        self.experts.tables[np.arange(len(self.classes)) % votes % 2 == 1] = ~np.uint64(0)
        batch_bytes = BATCH_ROWS[1] * (len(data.codes) + len(self.pool.units) + len(self.classes))
        self.more_rows = max(1, min(WIDE_ROWS**wide, MAX_BATCH_BYTES / batch_bytes))
        self.passes = 0

    def blank_experts(self, count: int) -> Experts:
        inputs, gate = np.zeros((count, self.budget.target.expert_inputs), np.int64), self.data.rules.cell
        max_weight = min(gate.max_weight, MAX_EXPERT_WEIGHT)
        return Experts(inputs, np.zeros(count, np.uint64), inputs.copy(), max_weight, gate.most_squares)

    def readers(self) -> np.ndarray:
        return np.bincount(self.experts.inputs.ravel(), minlength=len(self.pool.units))

    def fires_of(self, slots: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """The bits (slots, rows). The slots are in order, and include all that they read."""
        return layer_fires(self.pool.units[slots], codes)

    def _count_votes(self, experts: Experts, fires: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The votes (experts, rows), and the scores (classes, rows)."""
        votes = np.zeros((len(self.classes), fires.shape[1]), np.uint8)
        scores = np.zeros((len(self.data.targets), fires.shape[1]), np.int16)
        counted = vote_shifts(experts, self.classes, np.arange(len(votes)), fires, votes, True)
        scores[counted.classes] = counted.votes
        return votes, scores

    def _rank_rows(self) -> None:
        used, codes = np.flatnonzero(self.readers()), self.data.codes
        experts = self.experts._replace(inputs=np.searchsorted(used, self.experts.inputs))
        blocks = (codes[:, i : i + _BLOCK_ROWS].copy() for i in range(0, codes.shape[1], _BLOCK_ROWS))
        scores = np.hstack([self._count_votes(experts, self.fires_of(used, block))[1] for block in blocks])
        self.importance = self.criterion.importance(scores, self.data.targets)

    def draw_batch(self, progress: float) -> None:
        """Draws the rows that the committee has most to learn from."""
        if self.passes % _IMPORTANCE_EVERY == 0:
            self._rank_rows()
        self.passes += 1
        size, self.expert_rows = (
            int(self.more_rows * between(*ends, progress**2)) for ends in (BATCH_ROWS, EXPERT_ROWS)
        )
        rows, weights = importance_sample(self.importance, size, self.rng.random())
        self.codes = self.fires = self.votes = self.words = np.empty(0)  # two batches are never held at once
        self.codes = take_columns(self.data.codes, rows)
        self.fires = self.fires_of(np.arange(len(self.pool.units)), self.codes)
        self.words = pack_bits(self.fires)
        self.votes, scores = self._count_votes(self.experts, self.fires)
        targets = take_columns(self.data.targets, rows) * weights
        self.criterion = self.criterion.on_batch(scores, targets, progress)

    def refit_readers(self, progress: float) -> None:
        self.temperature = NOISE_LUTS * self.pool.lut_cost * max(0.0, 1 - progress / NOISE_UNTIL)
        groups = []
        for score in np.unique(self.classes):
            members = self.rng.permutation(np.flatnonzero(self.classes == score))
            groups += np.array_split(members, -(-len(members) // _EXPERTS_A_SAMPLE))
        afresh = self.rng.random(len(self.classes)) < RESTART_SHARE * (1 - progress / RESTARTS_UNTIL)
        afresh |= ~self.experts.inputs.any(axis=1)
        for index in self.rng.permutation(len(groups)):
            chosen = groups[index]
            values = self.criterion.vote_values(self.classes[chosen[0]], min(2, len(chosen)))
            self.refit_tables(self.experts, chosen, afresh[chosen], values, self.pool.active, self.pool.worth)
            self.criterion.shift(self._shifts(chosen, keep=True))

    def refit_tables(
        self,
        tables: Experts,
        chosen: np.ndarray,
        afresh: np.ndarray,
        values: np.ndarray,
        slots: np.ndarray,
        worth: np.ndarray,
    ) -> None:
        """They may read the `slots` of this mask, and add to `worth` what each is worth to them."""
        rows, temperature = self.expert_rows, self.temperature
        refit_experts(tables, chosen, afresh, values, self.words, rows, slots, worth, temperature, self.rng)

    def _shifts(self, experts: np.ndarray, keep: bool) -> Shifts:
        return vote_shifts(self.experts, self.classes, experts, self.fires, self.votes, keep)

    def spread(self, slot: int) -> np.ndarray:
        """After a change to the slot's bits, the experts that it reaches."""
        return np.flatnonzero((self.experts.inputs == slot).any(axis=1))

    def gains_of_firing(self, slot: int) -> np.ndarray:
        """For each row, how much better it is if the slot fires than if it does not."""
        self.fires[slot] ^= 1
        gains = self.criterion.gains(self._shifts(self.spread(slot), keep=False))
        self.fires[slot] ^= 1
        self.spread(slot)
        return gains * (1 - 2 * self.fires[slot].view(np.int8))

    def follow(self, slot: int) -> None:
        """Brings all that depends on the slot into step with its new bits."""
        self.criterion.shift(self._shifts(self.spread(slot), keep=True))

    def refit_unit(self, slot: int, rules: UnitRules, lut_cost: float) -> None:
        unit = self.pool.units[slot]
        if improve_unit(unit, self.codes, self.gains_of_firing(slot), rules, lut_cost, self.rng):
            unit_fires(unit, self.codes, self.fires[slot])
            self.follow(slot)

    def adviser_tables(self) -> dict[int, Expert]:
        return {}

    def net(self) -> Net:
        experts: list[Expert] = []
        ballots, fixed_votes = [], np.zeros(len(self.data.targets))
        for index, target in enumerate(self.classes.tolist()):
            expert = as_expert(self.experts, index)
            if len(set(expert.outputs)) == 1:
                fixed_votes[target] += expert.outputs[0]
            else:
                ballots.append(Ballot(len(experts), target))
                experts.append(expert)
        vote = self.criterion.decision(tuple(ballots), fixed_votes)
        return assemble(self.data, self.pool.units, experts, vote, self.adviser_tables())


def as_expert(experts: Experts, index: int) -> Expert:
    """Without the inputs that repeat, or that are slot 0, which always fires."""
    inputs, table = experts.inputs[index].tolist(), int(experts.tables[index])
    slots = sorted(set(inputs) - {0})
    patterns = np.arange(1 << len(slots))
    bits = [patterns >> slots.index(slot) & 1 if slot else np.ones_like(patterns) for slot in inputs]
    cells = np.array(bits).T @ (1 << np.arange(len(inputs)))
    return Expert(tuple(slots), tuple(table >> cell & 1 for cell in cells.tolist()))
