"""A committee of two layers. An adviser is a table of Q bits, which the experts read as one more Q bit.

A vote costs LUTs in the counters and the argmax, so many classes can afford few each. Advisers let those few
see more than one LUT's worth of the Q-layer.
"""

import numpy as np

from qednet.jit import kernel
from qednet.learn.kernels.experts import Experts, Shifts, find_cells, refit_expert, votes_yes
from qednet.learn.kernels.units import PRICE, SIZE, UnitRules, improve_unit, unit_fires
from qednet.learn.kernels.vector import importance_sample, pack_bits, take_columns
from qednet.learn.shapes import hard_vote, soft_vote
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.committee import as_expert
from qednet.learn.shapes.distillation import Pool
from qednet.learn.shapes.hard_vote import Contest, SmallCommittee
from qednet.learn.shapes.soft_vote import Batch
from qednet.model import Expert

# The part of a run in which advisers are put on trial, and how many of each origin in a pass.
PROPOSED_BETWEEN = (0.15, 0.9)
GROWN_FROM_UNITS, COPIED_FROM_EXPERTS = 4, 4
_ADVISER_ROWS = 12_000


@kernel
def _advise(advisers: Experts, slots: np.ndarray, fires: np.ndarray) -> None:
    cells = np.empty(fires.shape[1], np.uint8)
    for slot in slots:
        find_cells(advisers.inputs[slot], fires, cells)
        advice, table = fires[slot], advisers.tables[slot]
        for row in range(len(cells)):
            advice[row] = votes_yes(table, cells[row])


@kernel
def _shifts(experts: Experts, readers: np.ndarray, cells: np.ndarray, fires: np.ndarray) -> Shifts:
    """How far the readers' votes on `fires` are from those that their `cells` give."""
    classes, new_cells = np.unique(experts.classes[readers]), np.empty(fires.shape[1], np.uint8)
    votes = np.zeros((len(classes), len(new_cells)), np.int8)
    for expert in readers:
        find_cells(experts.inputs[expert], fires, new_cells)
        shift = votes[np.searchsorted(classes, experts.classes[expert])]
        table, old_cells = experts.tables[expert], cells[expert]
        for row in range(len(shift)):
            shift[row] += np.int8(votes_yes(table, new_cells[row])) - np.int8(
                votes_yes(table, old_cells[row])
            )
    return Shifts(classes, votes)


class AdvisedCommittee(SmallCommittee):
    """Advisers hold slots of the market, as units of no terms and one LUT, and compete with the others."""

    def __init__(self, pool: Pool, budget: Budget, q_luts: int, votes: int, rng: np.random.Generator) -> None:
        super().__init__(pool, budget, q_luts, votes, rng)
        slots = len(self.market.units)
        inputs, tables = np.zeros((slots, budget.target.expert_inputs), np.int64), np.zeros(slots, np.uint64)
        classes, seated = np.zeros(slots, np.int64), np.ones(slots, bool)
        self.advisers = Experts(inputs, tables, classes, seated, np.zeros_like(inputs), 0, 0)  # by slot

    @property
    def _rows(self) -> Batch | Contest:
        return self.batch if self.contest is None else self.contest

    def _is_adviser(self) -> np.ndarray:
        return (self.market.units[:, SIZE] == 0) & (self.market.units[:, PRICE] == 1)

    def _consulted(self) -> np.ndarray:
        """The slots of the advisers that some expert reads."""
        return np.flatnonzero(self._is_adviser() & (super().readers() > 0))

    def _advised_by(self, slot: int) -> np.ndarray:
        consulted = self._consulted()
        return consulted[(self.advisers.inputs[consulted] == slot).any(axis=1)]

    def readers(self) -> np.ndarray:
        behind = self.advisers.inputs[self._consulted()].ravel()
        return super().readers() + np.bincount(behind, minlength=len(self.market.units))

    def fires_of(self, slots: np.ndarray, codes: np.ndarray) -> np.ndarray:
        fires = super().fires_of(slots, codes)
        inputs = np.searchsorted(slots, self.advisers.inputs[slots])
        advisers = self.advisers._replace(inputs=inputs, tables=self.advisers.tables[slots])
        _advise(advisers, np.flatnonzero(self._is_adviser()[slots]), fires)
        return fires

    def _spread_from(self, slot: int, advisers: np.ndarray) -> tuple[np.ndarray, Shifts]:
        """After a change to the slot's bits: updates its advisers, and finds the experts that it reaches."""
        rows, is_moved = self._rows, np.zeros(len(self.market.units), bool)
        _advise(self.advisers, advisers, rows.fires)
        is_moved[slot] = is_moved[advisers] = True
        readers = np.flatnonzero(is_moved[self.experts.inputs].any(axis=1))
        return readers, _shifts(self.experts, readers, rows.cells, rows.fires)

    def _gains_of_firing(self, slot: int) -> np.ndarray:
        """For each row, how much better it is if the slot fires than if it does not."""
        rows, advisers = self._rows, self._advised_by(slot)
        advice = rows.fires[advisers]
        rows.fires[slot] ^= 1
        _, shifts = self._spread_from(slot, advisers)
        rows.fires[slot] ^= 1
        rows.fires[advisers] = advice
        gains_of = hard_vote.gains_of if isinstance(rows, Contest) else soft_vote.gains_of
        return gains_of(shifts, rows) * (1 - 2 * rows.fires[slot].view(np.int8))

    def _follow(self, slot: int) -> None:
        """Brings all that depends on the slot into step with its new bits."""
        rows = self._rows
        readers, shifts = self._spread_from(slot, self._advised_by(slot))
        for expert in readers:
            find_cells(self.experts.inputs[expert], rows.fires, rows.cells[expert])
        (hard_vote.shift_votes if isinstance(rows, Contest) else soft_vote.shift_votes)(shifts, rows)

    def _fit_adviser(
        self, slot: int, gains: np.ndarray, words: np.ndarray, swaps: int, heat: float
    ) -> np.ndarray:
        """Returns what each unit is worth to it."""
        drawn, weights = importance_sample(gains, _ADVISER_ROWS, self.rng.random())
        cells, is_unit = np.empty(len(gains), np.uint8), ~self._is_adviser()
        find_cells(self.advisers.inputs[slot], self._rows.fires, cells)
        sample = take_columns(words, drawn), weights * gains[drawn], cells[drawn]
        worth = np.zeros(len(is_unit))
        for _ in range(swaps):
            refit_expert(self.advisers, slot, *sample, self.market.admitted & is_unit, worth, heat, self.rng)
        return worth * is_unit

    def refit_readers(self, progress: float) -> None:
        super().refit_readers(progress)
        market, consulted, words = self.market, self._consulted(), pack_bits(self._rows.fires)
        for slot in self.rng.permutation(consulted):
            market.worth += self._fit_adviser(
                slot, self._gains_of_firing(slot), words, 1, self.heat(progress)
            )
            _advise(self.advisers, np.array([slot]), self._rows.fires)
            self._follow(slot)

    def refit_unit(self, slot: int, rules: UnitRules, lut_cost: float) -> None:
        unit, rows = self.market.units[slot], self._rows
        if self._is_adviser()[slot]:
            return
        if not len(self._advised_by(slot)):
            super().refit_unit(slot, rules, lut_cost)
        elif improve_unit(unit, rows.codes, self._gains_of_firing(slot), rules, lut_cost, self.rng):
            unit_fires(unit, rows.codes, rows.fires[slot])
            self._follow(slot)

    def restock(self, readers: np.ndarray, progress: float) -> None:
        super().restock(readers, progress)
        if PROPOSED_BETWEEN[0] < progress < PROPOSED_BETWEEN[1]:
            vacant = self.rng.permutation(np.flatnonzero(~self.market.admitted & (readers == 0)))
            self._grow_from_units(vacant[:GROWN_FROM_UNITS])
            self._copy_from_experts(vacant[GROWN_FROM_UNITS:][:COPIED_FROM_EXPERTS])

    def _grow_from_units(self, slots: np.ndarray) -> None:
        """Each starts as a unit in use, and takes the inputs that would serve that unit's readers best."""
        in_use = np.flatnonzero((super().readers() > 0) & ~self._is_adviser() & self.market.admitted)
        words = pack_bits(self._rows.fires)
        for slot, unit in zip(slots, self.rng.permutation(in_use[in_use > 0]), strict=False):
            inputs = self._seat_adviser(slot)
            inputs[0] = unit
            self._fit_adviser(slot, self._gains_of_firing(unit), words, len(inputs) - 1, 0.0)

    def _copy_from_experts(self, slots: np.ndarray) -> None:
        """An expert that takes up such a copy of itself has all its other inputs free."""
        unadvised = np.flatnonzero(~self._is_adviser()[self.experts.inputs].any(axis=1))
        for slot, expert in zip(slots, self.rng.permutation(unadvised), strict=False):
            self._seat_adviser(slot)[:] = self.experts.inputs[expert]
            self.advisers.tables[slot] = self.experts.tables[expert]

    def _seat_adviser(self, slot: int) -> np.ndarray:
        """Returns its inputs, all unused."""
        self.market.units[slot], self.advisers.inputs[slot] = 0, 0
        self.market.units[slot, PRICE] = 1
        return self.advisers.inputs[slot]

    def adviser_tables(self) -> dict[int, Expert]:
        inputs, tables = self.advisers.inputs, self.advisers.tables
        return {s: as_expert(inputs[s].tolist(), int(tables[s])) for s in self._consulted().tolist()}
