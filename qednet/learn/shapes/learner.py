"""What every shape of net shares: passes over the pool while its units trade LUTs, until it fits."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qednet.learn.kernels.units import PRICE, UnitRules
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.distillation import Pool
from qednet.learn.shapes.unit_pool import Market
from qednet.model import Net

# The Q-layer starts at this multiple of its size, and has shrunk to size by this point of the run.
OVERSIZE = 2.0
SHRUNK_BY = 0.7
# The share of the Q-layer that is evicted in a pass to make room for rivals, and when that ends.
TURNOVER = 0.02
SETTLED_BY = 0.85
# A unit that grows pays above the market's price, since it was fitted to the rows that show its gain.
GROWTH_MARKUP = 1.5
# The tolls on the encoder start at nothing, so that a code can gather readers to share its cost.
TOLLED_BY = 0.3
# When the area is counted exactly. That takes several passes' time, so a short run does it half as often.
_MEASURED_AT, _LONG_RUN = (0.1, 0.6, 0.85, 0.95), 30
_LAST_ATTEMPTS = 8


def between(first: float, last: float, progress: float) -> float:
    return first * (last / first) ** progress


class Schedule(NamedTuple):
    passes: int
    after_pass: Callable[[], None]
    adjust: Callable[[Net], Net]  # the last change to a net, made before its area is counted


class Learner(ABC):
    def __init__(self, pool: Pool, budget: Budget, q_luts: int, rng: np.random.Generator) -> None:
        self.pool, self.budget, self.q_luts, self.rng = pool, budget, q_luts, rng
        self.market = Market(pool, int(q_luts * OVERSIZE), rng)

    @abstractmethod
    def readers(self) -> np.ndarray:
        """How many places read each slot of the market."""

    @abstractmethod
    def refit_readers(self, progress: float) -> None:
        """Draws a batch and refits all that reads the Q-layer, using admitted units alone."""

    @abstractmethod
    def refit_unit(self, slot: int, rules: UnitRules, lut_cost: float) -> None:
        """Improves one unit on the current batch."""

    @abstractmethod
    def net(self) -> Net: ...

    def restock(self, readers: np.ndarray, progress: float) -> None:
        """Puts new rivals on trial."""
        self.market.restock(readers, self.pool.taught.codes)

    def trained(self, schedule: Schedule) -> Net | None:
        self.run(schedule.passes, schedule.after_pass)
        return self.settle(schedule.adjust)

    def run(self, passes: int, after_pass: Callable[[], None]) -> None:
        market = self.market
        shares = _MEASURED_AT if passes >= _LONG_RUN else _MEASURED_AT[:2]
        measured = {int(share * passes) for share in shares}
        for step, progress in enumerate(np.linspace(0, 1, passes)):
            self.refit_readers(progress)
            readers = self.readers()
            market.levy(readers, min(1.0, progress / TOLLED_BY))
            if step in measured:
                self.q_luts = max(
                    0, market.spent(readers) + self.budget.luts - self.budget.luts_of(self.net())
                )
            allowed = self.q_luts * (1 + (OVERSIZE - 1) * max(0, 1 - progress / SHRUNK_BY))
            room = allowed - market.spent(readers)
            for slot in self.rng.permutation(
                np.flatnonzero(readers[market.first_paid :]) + market.first_paid
            ):
                # Near the end a unit may grow only into spare LUTs, as no time is left to evict another.
                price, rules = int(market.units[slot, PRICE]), market.rules
                most = price + int(max(room if progress > SETTLED_BY else allowed / 4, 0))
                rules = rules._replace(
                    max_price=min(rules.max_price, most), max_cut_price=min(rules.max_cut_price, most)
                )
                self.refit_unit(slot, rules, GROWTH_MARKUP * market.lut_cost)
                room -= market.units[slot, PRICE] - price
            market.trade(readers, allowed, TURNOVER * (progress < SETTLED_BY))
            self.restock(readers, progress)
            after_pass()

    def settle(self, adjust: Callable[[Net], Net]) -> Net | None:
        """Evicts units until the adjusted net is within budget by the exact count; None if it cannot be."""
        for attempt in range(_LAST_ATTEMPTS):
            self.refit_readers(1.0)
            net, readers = adjust(self.net()), self.readers()
            excess = self.budget.luts_of(net) - self.budget.luts
            if excess <= 0:
                return net
            if not (spent := self.market.spent(readers)):
                break
            self.market.levy(readers, 1.0)
            self.market.evict(readers, spent - excess - attempt**2 // 2)
        return None
