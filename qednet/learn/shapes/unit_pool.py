"""The shared Q-layer as a market: units hold their LUTs only while they are worth more than rivals."""

import numpy as np

from qednet.learn.kernels.units import (
    FEATURES,
    PRICE,
    SIZE,
    THRESHOLD,
    UNIT_LENGTH,
    WEIGHTS,
    random_unit,
    unit_costs,
)
from qednet.learn.kernels.vector import LANES
from qednet.learn.shapes.distillation import Pool
from qednet.learn.shapes.encoder_cost import Tolls

TRIAL_SLOTS = 96


class Market:
    """Slots for units. A reader may use the `admitted` ones; the others are on trial.

    Slot 0 always fires, and stands for an unused input. Next come the codes' top bits that are free, and
    the pool's planes. Readers add to `worth` what they would lose without an admitted unit, or gain with one
    on trial.
    """

    def __init__(self, pool: Pool, luts: int, rng: np.random.Generator) -> None:
        self.rules, self.seeds, self.encoder, self.rng = pool.rules, pool.seeds, pool.encoder, rng
        tops = np.flatnonzero(pool.encoder.code_luts[:, 1] == 0)
        features = np.append(tops, len(pool.encoder.fields) + np.arange(len(pool.planes)))
        self.first_paid = 1 + len(features)
        slots = -(-(self.first_paid + luts + TRIAL_SLOTS) // LANES) * LANES
        self.units = np.zeros((slots, UNIT_LENGTH), np.int32)
        free = self.units[1 : self.first_paid]
        free[:, SIZE], free[:, FEATURES], free[:, WEIGHTS] = 1, features, 1
        free[:, THRESHOLD] = [*(1 << pool.rules.code_bits[tops] - 1), *[1] * len(pool.planes)]
        self.admitted = np.arange(slots) < self.first_paid
        self.worth = np.zeros(slots)
        self.lut_cost = 0.0  # what the last LUT that found a buyer is worth
        self.restock(np.zeros(slots, np.int64), pool.taught.codes)

    def _paid(self, readers: np.ndarray) -> np.ndarray:
        return self.units[self.first_paid :][readers[self.first_paid :] > 0]

    def spent(self, readers: np.ndarray) -> int:
        """The LUTs of the units that are read, and of the encoder that they need."""
        units = self._paid(readers)
        encoder = Tolls(self.encoder, self.rules.code_bits, units).total() if self.encoder.costs_luts else 0
        return int(units[:, PRICE].sum()) + encoder

    def levy(self, readers: np.ndarray, strength: float) -> None:
        """Sets the tolls, at this share of what the encoder costs."""
        if self.encoder.costs_luts:
            shares = Tolls(self.encoder, self.rules.code_bits, self._paid(readers)).shares()
            self.rules = self.rules._replace(tolls=strength * shares)

    def _costs(self) -> np.ndarray:
        return np.append(np.zeros(self.first_paid), unit_costs(self.units[self.first_paid :], self.rules))

    def evict(self, readers: np.ndarray, luts: float) -> float:
        """Evicts the units of least worth a LUT until the rest fit `luts`; returns what they take."""
        costs = self._costs()
        value = self.worth / costs.clip(1)
        self.admitted[self.first_paid :] &= readers[self.first_paid :] > 0
        held = np.flatnonzero(self.admitted & (costs > 0))
        held = held[np.argsort(value[held], kind="stable")]
        spent: float = self.spent(self.admitted)
        if len(held):
            marginal = value[held[len(held) // 10]] if spent > 0.9 * luts else 0.9 * self.lut_cost
            self.lut_cost += 0.3 * (marginal - self.lut_cost)
        for slot in held:
            if spent <= luts:
                break
            self.admitted[slot] = False
            spent -= costs[slot]
        return spent

    def trade(self, readers: np.ndarray, luts: float, turnover: float) -> None:
        """Frees a share `turnover` of the LUTs, and admits the most promising units into the room."""
        costs, spent = self._costs(), self.evict(readers, luts * (1 - turnover))
        trial = np.flatnonzero(~self.admitted & (readers == 0) & (self.worth > 0))
        # Units admitted together may be near twins, so only a few come in at a time.
        room = min(luts - spent, max(2, luts / 8))
        for slot in trial[np.argsort(-(self.worth / costs.clip(1))[trial], kind="stable")]:
            if costs[slot] <= room:
                self.admitted[slot] = True
                room -= costs[slot]

    def restock(self, readers: np.ndarray, codes: np.ndarray) -> None:
        """Puts new units on trial: plain thresholds, mutants of units in use, and mutants of the seeds."""
        in_use = np.flatnonzero((readers > 0) & (self.units[:, FEATURES] < len(self.encoder.fields)))
        for slot in np.flatnonzero(~self.admitted & (readers == 0)):
            source, parent = self.rng.random(), self.units[0]
            if source < 0.5 and len(in_use):
                parent = self.units[in_use[self.rng.integers(len(in_use))]]
            elif source < 0.7 and len(self.seeds):
                parent = self.seeds[self.rng.integers(len(self.seeds))]
            self.units[slot] = random_unit(parent, codes, self.rules, self.rng)
