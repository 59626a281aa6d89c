"""The shared Q-layer during a search. A unit keeps its LUTs only while it is worth more than others."""

import numpy as np

from qednet.learn.kernels.units import (
    FEATURES,
    PRICE,
    SIZE,
    THRESHOLD,
    UNIT_LENGTH,
    WEIGHTS,
    random_units,
    unit_costs,
)
from qednet.learn.kernels.vector import LANES
from qednet.learn.shapes.distillation import DistillationSet
from qednet.learn.shapes.encoder_cost import EncoderCost

CANDIDATE_SLOTS = 96
NEW_CODE_MARKUP = 30


class UnitPool:
    """Slots for units. The `active` ones may be read, and the others hold candidates.

    Slot 0 always fires, and stands for an unused input. Next come the codes' top bits that are free, and any
    fixed planes. Readers add to `worth` what they would lose without an active unit, or gain by a candidate.
    """

    def __init__(self, data: DistillationSet, luts: int, rng: np.random.Generator) -> None:
        self.data, self.rules, self.encoder, self.rng = data, data.rules, data.encoder, rng
        tops = np.flatnonzero(self.encoder.code_luts[:, 1] == 0)
        features = np.append(tops, len(self.encoder.fields) + np.arange(len(data.planes)))
        self.first_paid = 1 + len(features)
        slots = -(-(self.first_paid + luts + CANDIDATE_SLOTS) // LANES) * LANES
        self.units = np.zeros((slots, UNIT_LENGTH), np.int32)
        free = self.units[1 : self.first_paid]
        free[:, SIZE], free[:, FEATURES], free[:, WEIGHTS] = 1, features, 1
        free[:, THRESHOLD] = [*(1 << self.rules.code_bits[tops] - 1), *[1] * len(data.planes)]
        self.active = np.arange(slots) < self.first_paid
        self.worth = np.zeros(slots)
        self.lut_cost = 0.0  # what a LUT is worth in the weaker of the active units
        self.propose(np.zeros(slots, np.int64))

    def paid_slots(self, readers: np.ndarray) -> np.ndarray:
        """Those that are read, and are not free."""
        return np.flatnonzero(readers[self.first_paid :]) + self.first_paid

    def spent(self, readers: np.ndarray) -> int:
        """The LUTs of the units that are read, and of the encoder that they need."""
        units = self.units[self.paid_slots(readers)]
        encoder = EncoderCost(self.encoder, units).total() if self.encoder.costs_luts else 0
        return int(units[:, PRICE].sum()) + encoder

    def charge_encoder(self, readers: np.ndarray, share: float, is_settled: bool = False) -> None:
        """Has the units pay this share of the encoder's cost; once it is settled, more for a new code."""
        if self.encoder.costs_luts:
            cost = EncoderCost(self.encoder, self.units[self.paid_slots(readers)])
            shares = np.where(is_settled & ~cost.is_read, NEW_CODE_MARKUP, share)
            self.rules = self.rules._replace(code_costs=shares[:, None] * cost.shares())

    def _costs(self) -> np.ndarray:
        return np.append(np.zeros(self.first_paid), unit_costs(self.units[self.first_paid :], self.rules))

    def evict(self, readers: np.ndarray, luts: float) -> float:
        """Evicts the units of least worth a LUT until the rest fit `luts`; returns what they take."""
        costs = self._costs()
        value = self.worth / costs.clip(1)
        self.active[self.first_paid :] &= readers[self.first_paid :] > 0
        held = np.flatnonzero(self.active & (costs > 0))
        held = held[np.argsort(value[held], kind="stable")]
        spent: float = self.spent(self.active)
        if len(held):
            marginal = value[held[len(held) // 10]] if spent > 0.9 * luts else 0.9 * self.lut_cost
            self.lut_cost += 0.3 * (marginal - self.lut_cost)
        for slot in held:
            if spent <= luts:
                break
            self.active[slot] = False
            spent -= costs[slot]
        return spent

    def exchange(self, readers: np.ndarray, luts: float, turnover: float) -> None:
        """Frees a share `turnover` of the LUTs, and fills the room with the most promising candidates."""
        costs, spent = self._costs(), self.evict(readers, luts * (1 - turnover))
        candidates = np.flatnonzero(~self.active & (readers == 0) & (self.worth > 0))
        # Units that come in together may be near twins, so only a few do.
        room = min(luts - spent, max(2, luts / 8))
        for slot in candidates[np.argsort(-(self.worth / costs.clip(1))[candidates], kind="stable")]:
            if costs[slot] <= room:
                self.active[slot] = True
                room -= costs[slot]

    def propose(self, readers: np.ndarray) -> None:
        """New candidates: plain thresholds, mutants of units in use, and mutants of the seeds."""
        in_use = np.flatnonzero((readers > 0) & (self.units[:, FEATURES] < len(self.encoder.fields)))
        vacant = np.flatnonzero(~self.active & (readers == 0))
        origins, parents = self.rng.random(len(vacant)), np.zeros_like(self.units[vacant])
        for share, known in ((0.7, self.data.seeds), (0.5, self.units[in_use])):
            if len(known):
                parents[origins < share] = self.rng.choice(known, int(np.sum(origins < share)))
        self.units[vacant] = random_units(parents, self.data.codes, self.rules, self.rng)
