"""A committee of two layers. An adviser is a table of Q bits, which the experts read as one more Q bit.

A vote costs LUTs in the counters and the argmax, so many classes can afford few each. Advisers let those few
see more than one LUT's worth of the Q-layer.
"""

from functools import cached_property

import numpy as np

from qednet.learn.kernels.experts import Experts, expert_bits
from qednet.learn.kernels.units import PRICE, SIZE, UnitRules
from qednet.learn.kernels.vector import pack_bits
from qednet.learn.shapes.committee import Committee, as_expert
from qednet.model import Expert

# The part of a run in which new advisers are proposed, and how many of each origin in a pass.
PROPOSED_BETWEEN = (0.15, 0.9)
GROWN_FROM_UNITS, COPIED_FROM_EXPERTS = 4, 4


class AdvisedCommittee(Committee):
    """Advisers hold slots of the pool, as units of no terms and one LUT, and compete with the others."""

    @cached_property
    def advisers(self) -> Experts:
        """By slot."""
        return self.blank_experts(len(self.pool.units))

    def _is_adviser(self) -> np.ndarray:
        return (self.pool.units[:, SIZE] == 0) & (self.pool.units[:, PRICE] == 1)

    def _consulted(self) -> np.ndarray:
        """The slots of the advisers that some expert reads."""
        return np.flatnonzero(self._is_adviser() & (super().readers() > 0))

    def readers(self) -> np.ndarray:
        behind = self.advisers.inputs[self._consulted()].ravel()
        return super().readers() + np.bincount(behind, minlength=len(self.pool.units))

    def fires_of(self, slots: np.ndarray, codes: np.ndarray) -> np.ndarray:
        fires, inputs = super().fires_of(slots, codes), np.searchsorted(slots, self.advisers.inputs[slots])
        for place in np.flatnonzero(self._is_adviser()[slots]):
            fires[place] = expert_bits(inputs[place], self.advisers.tables[slots[place]], fires)
        return fires

    def _advise(self, slot: int) -> None:
        self.fires[slot] = expert_bits(self.advisers.inputs[slot], self.advisers.tables[slot], self.fires)

    def spread(self, slot: int) -> np.ndarray:
        consulted, is_changed = self._consulted(), np.arange(len(self.pool.units)) == slot
        for adviser in consulted[(self.advisers.inputs[consulted] == slot).any(axis=1)]:
            self._advise(adviser)
            is_changed[adviser] = True
        return np.flatnonzero(is_changed[self.experts.inputs].any(axis=1))

    def _fit_adviser(self, slot: int, gains: np.ndarray, afresh: bool) -> np.ndarray:
        """Returns what each unit is worth to it."""
        is_unit, worth = ~self._is_adviser(), np.zeros_like(self.pool.worth)
        slots = self.pool.active & is_unit
        self.refit_tables(self.advisers, np.array([slot]), np.array([afresh]), gains[None], slots, worth)
        return worth * is_unit

    def refit_readers(self, progress: float) -> None:
        super().refit_readers(progress)
        for slot in self.rng.permutation(self._consulted()):
            self.pool.worth += self._fit_adviser(slot, self.gains_of_firing(slot), afresh=False)
            self._advise(slot)
            self.follow(slot)

    def refit_unit(self, slot: int, rules: UnitRules, lut_cost: float) -> None:
        if not self._is_adviser()[slot]:
            super().refit_unit(slot, rules, lut_cost)

    def propose(self, readers: np.ndarray, progress: float) -> None:
        super().propose(readers, progress)
        if PROPOSED_BETWEEN[0] < progress < PROPOSED_BETWEEN[1]:
            vacant = self.rng.permutation(np.flatnonzero(~self.pool.active & (readers == 0)))
            self._grow_from_units(vacant[:GROWN_FROM_UNITS])
            self._copy_from_experts(vacant[GROWN_FROM_UNITS:][:COPIED_FROM_EXPERTS])

    def _grow_from_units(self, slots: np.ndarray) -> None:
        """Each takes the inputs that would best serve the readers of some unit, in its place."""
        in_use = np.flatnonzero((super().readers() > 0) & ~self._is_adviser() & self.pool.active)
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

    def adviser_tables(self) -> dict[int, Expert]:
        return {slot: as_expert(self.advisers, slot) for slot in self._consulted().tolist()}
