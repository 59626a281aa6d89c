"""The shared Q-layer as a market: units hold their LUTs only while they are worth more than rivals."""

import numpy as np

from qednet.learn.budget.units import (
    FEATURES,
    PRICE,
    SIZE,
    THRESHOLD,
    UNIT_LENGTH,
    WEIGHTS,
    UnitRules,
    random_unit,
)
from qednet.learn.budget.vector import LANES

TRIAL_SLOTS = 96


class Market:
    """Slots for units. A reader may use the `admitted` ones; the others are on trial.

    Slot 0 always fires, and stands for an unused input. Next comes the top bit of each feature, which is
    free. Readers add to `worth` what they would lose without an admitted unit, or gain with one on trial.
    """

    def __init__(
        self, rules: UnitRules, luts: int, seeds: np.ndarray, codes: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.rules, self.seeds, self.rng = rules, seeds, rng
        features = len(rules.code_bits)
        self.first_paid = 1 + features
        slots = -(-(self.first_paid + luts + TRIAL_SLOTS) // LANES) * LANES
        self.units = np.zeros((slots, UNIT_LENGTH), np.int32)
        free = self.units[1 : self.first_paid]
        free[:, SIZE], free[:, FEATURES], free[:, WEIGHTS] = 1, np.arange(features), 1
        free[:, THRESHOLD] = 1 << (rules.code_bits - 1)
        self.admitted = np.arange(slots) < self.first_paid
        self.worth = np.zeros(slots)
        self.lut_cost = 0.0  # what the last LUT that found a buyer is worth
        self.restock(np.zeros(slots, np.int64), codes)

    def spent(self, readers: np.ndarray) -> int:
        return int(self.units[readers > 0, PRICE].sum())

    def _value(self) -> np.ndarray:
        return self.worth / self.units[:, PRICE].clip(1)

    def evict(self, readers: np.ndarray, luts: float) -> int:
        """Evicts the units of least worth a LUT until the rest fit `luts`; returns what they take."""
        prices, value = self.units[:, PRICE], self._value()
        self.admitted[self.first_paid :] &= readers[self.first_paid :] > 0
        held = np.flatnonzero(self.admitted & (prices > 0))
        held = held[np.argsort(value[held], kind="stable")]
        spent = int(prices[held].sum())
        if len(held):
            marginal = value[held[len(held) // 10]] if spent > 0.9 * luts else 0.9 * self.lut_cost
            self.lut_cost += 0.3 * (marginal - self.lut_cost)
        for slot in held:
            if spent <= luts:
                break
            self.admitted[slot] = False
            spent -= prices[slot]
        return spent

    def trade(self, readers: np.ndarray, luts: float, turnover: float) -> None:
        """Frees a share `turnover` of the LUTs, and admits the most promising units into the room."""
        prices, spent = self.units[:, PRICE], self.evict(readers, luts * (1 - turnover))
        trial = np.flatnonzero(~self.admitted & (readers == 0) & (self.worth > 0))
        # Units admitted together may be near twins, so only a few come in at a time.
        room = min(luts - spent, max(2, luts / 8))
        for slot in trial[np.argsort(-self._value()[trial], kind="stable")]:
            if prices[slot] <= room:
                self.admitted[slot] = True
                room -= prices[slot]

    def restock(self, readers: np.ndarray, codes: np.ndarray) -> None:
        """Puts new units on trial: plain thresholds, mutants of units in use, and mutants of the seeds."""
        in_use = np.flatnonzero(readers)
        for slot in np.flatnonzero(~self.admitted & (readers == 0)):
            source, parent = self.rng.random(), self.units[0]
            if source < 0.5 and len(in_use):
                parent = self.units[in_use[self.rng.integers(len(in_use))]]
            elif source < 0.7 and len(self.seeds):
                parent = self.seeds[self.rng.integers(len(self.seeds))]
            self.units[slot] = random_unit(parent, codes, self.rules, self.rng)
