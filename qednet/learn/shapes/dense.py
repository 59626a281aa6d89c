"""Dense planes, learned from synthetic rows and rounded as finely as a budget allows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from qednet._support import limits
from qednet.learn.losses.base import Examples
from qednet.learn.sampling import Sampling
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.single.bisectors import bisectors
from qednet.learn.single.clusters import cluster_classes
from qednet.learn.single.q_layer import descend
from qednet.learn.single.refine import Refiner
from qednet.learn.single.whitened import WhitenedRows, whiten
from qednet.learn.training_set import TrainingSet
from qednet.model import Field, Net, SampleType, oracle

PLANE_ROWS = 16_000
DESCENT_EFFORT = 0.15
SEED_CLUSTERS = 3
# The fewest LUTs in which a term of a dense plane is of any use.
LEAST_TERM_LUTS = 1.5
BIT_PRICES = (1e-4, 30.0)
HALVINGS = 7


@dataclass
class DensePlanes:
    """The rows that they learn from, and the real planes found so far."""

    examples: Examples
    fields: tuple[Field, ...]
    types: tuple[SampleType, ...]
    settings: Settings
    _planes: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def can_be_learned(self) -> bool:
        """Not if the teacher never names some class, or no code varies."""
        named = np.unique(self.examples.targets[:, :PLANE_ROWS].argmax(axis=0))
        codes = oracle.encode(self.fields, self.examples.rows[:PLANE_ROWS], self.types)
        return len(named) == len(self.examples.targets) and bool(np.ptp(codes, axis=0).any())

    def _rng(self, *purpose: int) -> np.random.Generator:
        """Each step has its own, so that it gives the same whichever thread asks for it first."""
        return np.random.default_rng([self.settings.seed, 5, *purpose])

    @cached_property
    def whitened(self) -> WhitenedRows:
        rows, targets = self.examples.rows[:PLANE_ROWS], self.examples.targets[:, :PLANE_ROWS]
        # A row matters by what a wrong class would lose, but those at the boundary still place it.
        second, first = np.sort(targets, axis=0)[-2:]
        stakes = Sampling(weights=first - 0.5 * second + 1e-9)
        training = TrainingSet(rows, targets.argmax(axis=0), stakes, self.types)
        return whiten(training, np.ones(len(targets)), self.fields, self._rng(1))

    def real_planes(self, count: int) -> np.ndarray:
        """(features + 1, count): the Q-layer of a single net, before rounding."""
        if count not in self._planes:
            rows, rng = self.whitened, self._rng(2, count)
            refiner = Refiner(rows, count, rng)
            candidates = bisectors(rows, cluster_classes(rows, SEED_CLUSTERS, rng), rng)
            descend(refiner, candidates, DESCENT_EFFORT * min(1, self.settings.effort**0.5))
            self._planes[count] = refiner.planes
        return self._planes[count]


def finest_within(
    budget: Budget, rounded_at: Callable[[float], Net], score: Callable[[Net], float]
) -> Net | None:
    """Searches by halves for the lowest price of a bit at which the net fits."""
    cheap, dear = BIT_PRICES
    fitting: list[Net] = []
    for _ in range(HALVINGS):
        price = (cheap * dear) ** 0.5
        net = budget.target.adopt(on_read_fields(rounded_at(price)))
        fits = budget.fits(net)
        cheap, dear = (cheap, price) if fits else (price, dear)
        fitting += [net] * fits
    return max(fitting, key=score, default=None)


def on_read_fields(net: Net) -> Net:
    """The same net, without the fields that no unit reads."""
    read = sorted({term.field for unit in net.q_layer for term in unit.terms})
    numbers = {old: new for new, old in enumerate(read)}
    q_layer = tuple(unit.on_fields(numbers) for unit in net.q_layer)
    return replace(net, fields=tuple(net.fields[old] for old in read), q_layer=q_layer)


def plane_counts(n_classes: int, n_features: int, luts: float) -> list[int]:
    """Those to try: from the fewest that can name the classes, to the most that may fit."""
    fewest = (n_classes - 1).bit_length()
    most = min(limits.MAX_AUTO_Q_NODES, int(luts / (LEAST_TERM_LUTS * n_features)))
    return sorted({n for n in (fewest, fewest + 1, fewest + 2, fewest + 4, most) if fewest <= n <= most})
