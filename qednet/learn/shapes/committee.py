"""A committee of one-LUT QED experts over one Q-layer, each casting one vote for one class.

Experts and units are refitted alike: the loss tells what each row would gain if that one bit flipped, and
the expert or unit is changed to collect the most of those gains.

A vote costs LUTs in the counters and the argmax, so many classes can afford few each. Advisers let those few
see more than one LUT's worth of the Q-layer: each is a table of Q bits, which experts read as one more Q bit.
"""

from math import prod

import numpy as np
from msgspec.structs import replace

from qednet.learn.kernels.experts import Experts, Shifts, expert_bits, refit_experts, vote_shifts
from qednet.learn.kernels.units import PRICE, SIZE, UnitRules, improve_unit, layer_fires, unit_fires
from qednet.learn.kernels.vector import importance_sample, pack_bits, take_columns
from qednet.learn.shapes.assemble import assemble
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.distillation import WIDE_ROWS, DistillationSet, wideness
from qednet.learn.shapes.learner import Learner, between
from qednet.model import Ballot, BossTable, Expert, Net, oracle

# Pairs are the values at the start of a run and at its end.
BATCH_ROWS = (20_000, 60_000)
EXPERT_ROWS = (5_000, 20_000)
# Over a wide table both grow, as far as a batch stays within this many bytes.
MAX_BATCH_BYTES = 600_000_000
# Two ways out of local optima, which both fade: experts that start afresh, and noise on the choice of inputs.
RESTART_SHARE, RESTARTS_UNTIL = 0.07, 0.7
NOISE_LUTS, NOISE_UNTIL = 0.02, 0.9
MAX_EXPERT_WEIGHT = 18  # no threshold function of six inputs needs more
# The part of a run in which new advisers are proposed, and how many of each origin in a pass.
PROPOSED_BETWEEN = (0.15, 0.9)
GROWN_FROM_UNITS, COPIED_FROM_EXPERTS = 4, 4
MOST_BOSS_CELLS = 256
_EXPERTS_A_SAMPLE = 8  # of one class, which are refitted on the same rows
_BLOCK_ROWS = 8_192
_IMPORTANCE_EVERY = 4


class Committee(Learner):
    """Advisers hold slots of the pool, as units of no terms and one LUT, and compete with the others."""

    def __init__(
        self,
        data: DistillationSet,
        budget: Budget,
        q_luts: int,
        votes: int,
        is_advised: bool,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(data, budget, q_luts, rng)
        wide = wideness(data.n_columns, budget.luts)
        self.criterion = data.loss.vote_criterion(votes, wide)
        self.classes = self.criterion.classes
        self.experts = self._blank_experts(len(self.classes))
        self.experts.tables[np.arange(len(self.classes)) % votes % 2 == 1] = ~np.uint64(0)
        self.advisers = self._blank_experts(len(self.pool.units))  # by slot
        batch_bytes = BATCH_ROWS[1] * (len(data.codes) + len(self.pool.units) + len(self.classes))
        self.more_rows = max(1, min(WIDE_ROWS**wide, MAX_BATCH_BYTES / batch_bytes))
        self.passes, self.is_advised = 0, is_advised

    def _blank_experts(self, count: int) -> Experts:
        inputs, gate = np.zeros((count, self.budget.target.expert_inputs), np.int64), self.data.rules.cell
        max_weight = min(gate.max_weight, MAX_EXPERT_WEIGHT)
        return Experts(inputs, np.zeros(count, np.uint64), inputs.copy(), max_weight, gate.most_squares)

    def _is_adviser(self) -> np.ndarray:
        return (self.pool.units[:, SIZE] == 0) & (self.pool.units[:, PRICE] == 1)

    def _consulted(self) -> np.ndarray:
        """The slots of the advisers that some expert reads."""
        return np.flatnonzero(self._is_adviser() & (self._readers_among(self.experts.inputs) > 0))

    def _readers_among(self, inputs: np.ndarray) -> np.ndarray:
        return np.bincount(inputs.ravel(), minlength=len(self.pool.units))

    def readers(self) -> np.ndarray:
        return self._readers_among(np.vstack([self.experts.inputs, self.advisers.inputs[self._consulted()]]))

    def fires_of(self, slots: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """The bits (slots, rows). The slots are in order, and include all that they read."""
        fires = layer_fires(self.pool.units[slots], codes)
        for place in np.flatnonzero(self._is_adviser()[slots]):
            inputs = np.searchsorted(slots, self.advisers.inputs[slots[place]])
            fires[place] = expert_bits(inputs, self.advisers.tables[slots[place]], fires)
        return fires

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

        def importance(start: int) -> np.ndarray:
            block = slice(start, start + _BLOCK_ROWS)
            scores = self._count_votes(experts, self.fires_of(used, codes[:, block].copy()))[1]
            return self.criterion.importance(scores, self.data.targets[:, block])

        self.importance = np.hstack([importance(start) for start in range(0, codes.shape[1], _BLOCK_ROWS)])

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
            self._refit(self.experts, chosen, afresh[chosen], values, self.pool.active, self.pool.worth)
            self.criterion.shift(self._shifts(chosen, keep=True))
        for slot in self.rng.permutation(self._consulted()):
            self.pool.worth += self._fit_adviser(slot, self.gains_of_firing(slot), afresh=False)
            self._advise(slot)
            self.follow(slot)

    def _refit(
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
        refit_experts(
            tables, chosen, afresh, values, self.words, rows, slots, worth, temperature, 0.0, self.rng
        )

    def _fit_adviser(self, slot: int, gains: np.ndarray, afresh: bool) -> np.ndarray:
        """Returns what each unit is worth to it."""
        is_unit, worth = ~self._is_adviser(), np.zeros_like(self.pool.worth)
        slots = self.pool.active & is_unit
        self._refit(self.advisers, np.array([slot]), np.array([afresh]), gains[None], slots, worth)
        return worth * is_unit

    def _advise(self, slot: int) -> None:
        self.fires[slot] = expert_bits(self.advisers.inputs[slot], self.advisers.tables[slot], self.fires)

    def _shifts(self, experts: np.ndarray, keep: bool) -> Shifts:
        return vote_shifts(self.experts, self.classes, experts, self.fires, self.votes, keep)

    def spread(self, slot: int) -> np.ndarray:
        """After a change to the slot's bits, the experts that it reaches."""
        consulted, is_changed = self._consulted(), np.arange(len(self.pool.units)) == slot
        for adviser in consulted[(self.advisers.inputs[consulted] == slot).any(axis=1)]:
            self._advise(adviser)
            is_changed[adviser] = True
        return np.flatnonzero(is_changed[self.experts.inputs].any(axis=1))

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
        if self._is_adviser()[slot]:
            return
        unit = self.pool.units[slot]
        if improve_unit(unit, self.codes, self.gains_of_firing(slot), rules, lut_cost, self.rng):
            unit_fires(unit, self.codes, self.fires[slot])
            self.follow(slot)

    def propose(self, readers: np.ndarray, progress: float) -> None:
        super().propose(readers, progress)
        if self.is_advised and PROPOSED_BETWEEN[0] < progress < PROPOSED_BETWEEN[1]:
            vacant = self.rng.permutation(np.flatnonzero(~self.pool.active & (readers == 0)))
            self._grow_from_units(vacant[:GROWN_FROM_UNITS])
            self._copy_from_experts(vacant[GROWN_FROM_UNITS:][:COPIED_FROM_EXPERTS])

    def _grow_from_units(self, slots: np.ndarray) -> None:
        """Each takes the inputs that would best serve the readers of some unit, in its place."""
        is_read = self._readers_among(self.experts.inputs) > 0
        in_use = np.flatnonzero(is_read & ~self._is_adviser() & self.pool.active)
        self.words = pack_bits(self.fires)
        for slot, unit in zip(slots, self.rng.permutation(in_use[in_use > 0]), strict=False):
            self._new_adviser(slot)
            self._fit_adviser(slot, self.gains_of_firing(unit), afresh=True)

    def _copy_from_experts(self, slots: np.ndarray) -> None:
        """An expert that takes up such a copy of itself has all its other inputs free."""
        unadvised = np.flatnonzero(~self._is_adviser()[self.experts.inputs].any(axis=1))
        for slot, expert in zip(slots, self.rng.permutation(unadvised), strict=False):
            self._new_adviser(slot)[:] = self.experts.inputs[expert]
            self.advisers.tables[slot] = self.experts.tables[expert]

    def _new_adviser(self, slot: int) -> np.ndarray:
        """Returns its inputs, all unused."""
        self.pool.units[slot], self.advisers.inputs[slot] = 0, 0
        self.pool.units[slot, PRICE] = 1
        return self.advisers.inputs[slot]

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
        advisers = {slot: as_expert(self.advisers, slot) for slot in self._consulted().tolist()}
        return assemble(self.data, self.pool.units, experts, vote, advisers)


def as_expert(experts: Experts, index: int) -> Expert:
    """Without the inputs that repeat, or that are slot 0, which always fires."""
    inputs, table = experts.inputs[index].tolist(), int(experts.tables[index])
    slots = sorted(set(inputs) - {0})
    patterns = np.arange(1 << len(slots))
    bits = [patterns >> slots.index(slot) & 1 if slot else np.ones_like(patterns) for slot in inputs]
    cells = np.array(bits).T @ (1 << np.arange(len(inputs)))
    return Expert(tuple(slots), tuple(table >> cell & 1 for cell in cells.tolist()))


def with_boss_table(net: Net, data: DistillationSet) -> Net | None:
    """Raudys's multinomial boss: the best table of the experts' outputs, or None where it would be large."""
    if not 2 < (n_cells := prod(net.radices)) <= MOST_BOSS_CELLS:
        return None
    cells = oracle.deciding_cells(replace(net, decision=BossTable((0,) * n_cells)), data.codes_for(net))
    table = data.loss.best_table(cells, data.targets, net.radices)
    return replace(net, decision=BossTable(tuple(table.tolist())))
