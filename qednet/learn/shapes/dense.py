"""Synthetic rows in the table's units, which any net can read, and the dense planes that they teach."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from qednet import limits
from qednet.learn.chunks import in_chunks
from qednet.learn.majority import cells_of, count_cells, majority_rule
from qednet.learn.sampling import Sampling
from qednet.learn.settings import Settings
from qednet.learn.shapes.assemble import on_read_fields
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.encoders import MAX_CODE_BITS
from qednet.learn.single.bisectors import bisectors
from qednet.learn.single.clusters import cluster_classes
from qednet.learn.single.fit import single_fields
from qednet.learn.single.q_layer import descend
from qednet.learn.single.refine import Refiner
from qednet.learn.single.rounding import round_plane
from qednet.learn.single.whitened import Sample, draw_sample
from qednet.learn.teacher.synthetic import Source
from qednet.model import Direct, Expert, Field, Net, SampleType, oracle

ROWS, MOST_VALUES = 64_000, 8_000_000
JUDGED_SHARE = 0.375
PLANE_ROWS = 16_000
DESCENT_EFFORT = 0.15
SEED_CLUSTERS = 3
# The fewest LUTs in which a term of a dense plane is of any use.
LEAST_TERM_LUTS = 1.5
BIT_PRICES = (1e-4, 30.0)
HALVINGS = 7

Classifier = Callable[[np.ndarray], np.ndarray]  # from rows to classes


@dataclass
class Lesson:
    taught_rows: np.ndarray
    taught_targets: np.ndarray  # (rows, classes): the teacher's probabilities, times the weights
    judged_rows: np.ndarray
    judged_targets: np.ndarray
    fields: tuple[Field, ...]
    types: tuple[SampleType, ...]
    settings: Settings
    _planes: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def n_classes(self) -> int:
        return self.judged_targets.shape[1]

    def expects(self, decisions: np.ndarray) -> float:
        """The accuracy of these decisions on the judged rows, if the teacher is right."""
        targets = self.judged_targets
        return float(targets[np.arange(len(targets)), decisions].sum() / targets.sum())

    def accuracy(self, net: Net) -> float:
        return self.expects(in_chunks(oracle.predict, net, self.judged_rows))

    @property
    def ceiling(self) -> float:
        return self.expects(self.judged_targets.argmax(axis=1))

    @cached_property
    def has_planes(self) -> bool:
        """Not if the teacher never names some class, or no code varies."""
        named = np.unique(self.taught_targets[:PLANE_ROWS].argmax(axis=1))
        codes = oracle.encode(self.fields, self.taught_rows[:PLANE_ROWS], self.types)
        return len(named) == self.n_classes and bool(np.ptp(codes, axis=0).any())

    def stream(self, *purpose: int) -> np.random.Generator:
        """Each step has its own, so that it gives the same whichever thread asks for it first."""
        return np.random.default_rng([self.settings.seed, 5, *purpose])

    @cached_property
    def sample(self) -> Sample:
        rows, targets = self.taught_rows[:PLANE_ROWS], self.taught_targets[:PLANE_ROWS]
        y, ranked = targets.argmax(axis=1), np.sort(targets, axis=1)
        # A row matters by what a wrong class would lose, but those at the boundary still place it.
        stakes = Sampling(weights=ranked[:, -1] - 0.5 * ranked[:, -2] + 1e-9)
        return draw_sample(rows, y, np.ones(self.n_classes), self.fields, self.stream(1), self.types, stakes)

    @cached_property
    def _candidates(self) -> np.ndarray:
        rng = self.stream(2)
        return bisectors(self.sample, cluster_classes(self.sample, SEED_CLUSTERS, rng), rng)

    def _real_planes(self, count: int) -> np.ndarray:
        if count not in self._planes:
            refiner = Refiner(self.sample, count, self.stream(3, count))
            descend(refiner, self._candidates, DESCENT_EFFORT * min(1, self.settings.effort**0.5))
            self._planes[count] = refiner.planes
        return self._planes[count]

    def _table(self, fires: np.ndarray) -> np.ndarray:
        sample, count = self.sample, fires.shape[1]
        counts = count_cells(cells_of(fires), sample.y, 1 << count, sample.n_classes, sample.weights)
        return majority_rule(counts, (2,) * count)

    def unrounded(self, count: int) -> Classifier:
        """What this many planes with real weights give."""
        sample, planes = self.sample, self._real_planes(count)
        table = self._table(sample.points @ planes > 0)
        return lambda rows: table[cells_of(self.points_of(rows) @ planes > 0)]

    def points_of(self, rows: np.ndarray) -> np.ndarray:
        """Where rows in the table's units lie among the sample's points."""
        return self.sample.points_of(oracle.encode(self.fields, rows, self.types)[:, self.sample.fields])

    def _rounded(self, count: int, bit_price: float, budget: Budget, rng: np.random.Generator) -> Net:
        sample, bits = self.sample, self.settings.bits
        layer = [round_plane(sample, plane, bits, rng, bit_price) for plane in self._real_planes(count).T]
        table = self._table(np.column_stack([plane.margins(sample.codes) > 0 for plane in layer]))
        fields, units = on_read_fields(self.fields, [plane.unit(sample) for plane in layer])
        expert = Expert(tuple(range(count)), tuple(table.tolist()))
        return budget.target.adopt(
            Net(sample.n_classes, bits, fields, units, (expert,), Direct(), self.types)
        )

    def finest_within(self, count: int, budget: Budget) -> Net | None:
        """A single net."""
        rng = self.stream(4, count)
        return self.finest_of(lambda price: self._rounded(count, price, budget, rng), budget)

    def finest_of(self, rounded_at: Callable[[float], Net], budget: Budget) -> Net | None:
        """Searches by halves for the lowest price of a bit at which the net fits."""
        cheap, dear = BIT_PRICES
        fitting: list[Net] = []
        for _ in range(HALVINGS * self.has_planes):
            price = (cheap * dear) ** 0.5
            net = rounded_at(price)
            fits = budget.luts_of(net) <= budget.luts and budget.is_in_time(net)
            cheap, dear = (cheap, price) if fits else (price, dear)
            fitting += [net] * fits
        return max(fitting, key=self.accuracy, default=None)


def plane_counts(n_classes: int, n_features: int, budget: Budget, share: float = 1) -> list[int]:
    """Those to try: from the fewest that can name the classes, to the most that fit this share."""
    fewest = (n_classes - 1).bit_length()
    most = min(limits.MAX_AUTO_Q_NODES, int(share * budget.luts / (LEAST_TERM_LUTS * n_features)))
    return sorted({n for n in (fewest, fewest + 1, fewest + 2, fewest + 4, most) if fewest <= n <= most})


def draw_lesson(
    source: Source, budget: Budget, class_weights: np.ndarray, settings: Settings, rng: np.random.Generator
) -> Lesson | None:
    """None if no single net could fit."""
    n_features, known = source.rows.shape[1], source.known
    if not plane_counts(len(class_weights), n_features, budget):
        return None
    size = max(2_000, int(min(ROWS, MOST_VALUES // n_features) * min(1, settings.effort**0.5)))
    sources = rng.choice(known, size)
    # A plane would spend its bits on noise in a direction in which real rows hardly vary.
    levels, opinions = source.labelled(sources, source.slid(sources, rng), np.ones(size, bool), rng)
    rows = source.grid.moved(source.rows[sources], levels)
    bits = min(settings.input_bits, MAX_CODE_BITS)
    fields = single_fields(source.rows[known], source.y[known], source.types, bits)
    targets = opinions * class_weights * source.weights[sources, None]
    targets /= targets.sum(axis=1).mean()
    cut = int(JUDGED_SHARE * size)
    return Lesson(rows[cut:], targets[cut:], rows[:cut], targets[:cut], fields, source.types, settings)
