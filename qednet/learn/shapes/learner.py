"""What committees and trees share: passes over the rows while units compete for LUTs, until the net fits."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from qednet.learn.kernels.units import PRICE, UnitRules
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.distillation import DistillationSet
from qednet.learn.shapes.unit_pool import UnitPool
from qednet.model import Net

# The Q-layer starts at this multiple of its size, and has shrunk to size by this point of the run.
OVERSIZE = 2.0
SHRUNK_BY = 0.7
# The share of the Q-layer that is evicted in a pass to make room for candidates, and when that ends.
TURNOVER = 0.02
SETTLED_BY = 0.85
# A unit that grows pays more for a LUT than others do, since it was fitted to the rows that show its gain.
GROWTH_MARKUP = 1.5
# The encoder is free at first, so that a code can gather readers to share its cost.
ENCODER_CHARGED_BY = 0.3
# Later on, a code that one unit took up would cost many others their place, with no time to make up for it.
CODES_SETTLED_BY = 0.6
# When the area is counted exactly. That takes several passes' time, so a short run does it half as often.
_MEASURED_AT, _LONG_RUN = (0.1, 0.6, 0.85, 0.95), 30
_LAST_ATTEMPTS = 8


def between(first: float, last: float, progress: float) -> float:
    return first * (last / first) ** progress


class Learner(ABC):
    def __init__(self, data: DistillationSet, budget: Budget, q_luts: int, rng: np.random.Generator) -> None:
        self.data, self.budget, self.q_luts, self.rng = data, budget, q_luts, rng
        self.pool = UnitPool(data, int(q_luts * OVERSIZE), rng)

    @abstractmethod
    def readers(self) -> np.ndarray:
        """How many places read each slot of the pool."""

    @abstractmethod
    def draw_batch(self, progress: float) -> None:
        """Chooses the rows of a pass."""

    @abstractmethod
    def refit_readers(self, progress: float) -> None:
        """Refits all that reads the Q-layer, on active units alone, and tells the pool each unit's worth."""

    @abstractmethod
    def refit_unit(self, slot: int, rules: UnitRules, lut_cost: float) -> None: ...

    @abstractmethod
    def net(self) -> Net: ...

    def propose(self, readers: np.ndarray, progress: float) -> None:
        self.pool.propose(readers)

    def _begin_pass(self, progress: float) -> np.ndarray:
        self.draw_batch(progress)
        self.pool.worth[:] = 0
        self.refit_readers(progress)
        readers = self.readers()
        self.pool.charge_encoder(
            readers, min(1.0, progress / ENCODER_CHARGED_BY), progress > CODES_SETTLED_BY
        )
        return readers

    def run(self, passes: int, after_pass: Callable[[], None] = lambda: None) -> None:
        pool, budget = self.pool, self.budget
        measured = {int(share * passes) for share in _MEASURED_AT[: 4 if passes >= _LONG_RUN else 2]}
        for step, progress in enumerate(np.linspace(0, 1, passes)):
            readers = self._begin_pass(progress)
            if step in measured:
                self.q_luts = max(
                    0, pool.spent(readers) + budget.in_prices(budget.luts - budget.luts_of(self.net()))
                )
            allowed = self.q_luts * (1 + (OVERSIZE - 1) * max(0, 1 - progress / SHRUNK_BY))
            room = allowed - pool.spent(readers)
            for slot in self.rng.permutation(pool.paid_slots(readers)):
                # Near the end a unit may grow only into spare LUTs, as no time is left to evict another.
                price, rules = int(pool.units[slot, PRICE]), pool.rules
                most = price + int(max(room if progress > SETTLED_BY else allowed / 4, 0))
                rules = rules._replace(
                    max_price=min(rules.max_price, most), max_cut_price=min(rules.max_cut_price, most)
                )
                self.refit_unit(slot, rules, GROWTH_MARKUP * pool.lut_cost)
                room -= pool.units[slot, PRICE] - price
            pool.exchange(readers, allowed, TURNOVER * (progress < SETTLED_BY))
            self.propose(readers, progress)
            after_pass()

    def settle(self) -> Net | None:
        """Evicts units until the finished net is within budget by the exact count; None if it cannot be."""
        for attempt in range(_LAST_ATTEMPTS):
            readers = self._begin_pass(1.0)
            net = self.data.loss.finished(self.net(), self.data.scoring)
            excess = -self.budget.in_prices(self.budget.luts - self.budget.luts_of(net))
            if excess <= 0:
                return net
            if not (spent := self.pool.spent(readers)):
                break
            self.pool.evict(readers, spent - excess - attempt**2 // 2)
        return None
