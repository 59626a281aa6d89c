"""Chooses a front end's features by what each adds to a softmax regression for the cells that it takes.

Each step tries new candidates and takes the best. Once the cells are spent, it drops the features that are
worth least, so that early choices can be undone.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from qednet._support.progress import Progress
from qednet.learn.streams.candidates import Proposer
from qednet.learn.streams.catalog import Piece
from qednet.learn.streams.measuring import MeasuredWindows
from qednet.learn.streams.statistics import Reduction, Statistic, hold_bits, holds_for, register_for

FIRST_CANDIDATES, NEW_CANDIDATES, KEPT_CANDIDATES, PARENTS = 400, 40, 60, 15
FILTER_SHARE = 0.03  # of the candidates, those that are no count of a bit
FILTER_STEPS = 10  # for a number, all of those are offered this often
# The net reads a feature through a few cuts, which is like noise of this share of its spread.
NOISE = 0.3
HEIGHT_NOISE = 0.05  # a pulse's class lies in small differences between sums, which all grow with its height
READING_PRICE = 3  # the cells that the net will spend on a feature
# A filter is charged in part at first, since later features will share it.
FILTER_DISCOUNT, FILTER_PRICE = 0.5, 8


class Feature(NamedTuple):
    statistic: Statistic
    stretch: int
    register: int


class _Regression:
    """Softmax regression on standardized features (features, windows), the first of which is constant.

    If `y` holds floats, it is least squares.
    """

    def __init__(self, y: np.ndarray, weights: np.ndarray, noise: float) -> None:
        self._noise = noise
        self._is_linear = y.dtype.kind == "f"
        targets = ((y - y.mean()) / (y.std() or 1))[:, None] if self._is_linear else np.eye(y.max() + 1)[y]
        self.targets = targets.astype(np.float32)
        self.weights = weights.astype(np.float32)[:, None]
        self.features = np.ones((1, len(y)), np.float32)
        self.coefficients = np.zeros((1, self.targets.shape[1]), np.float32)
        self._refit()

    def add(self, feature: np.ndarray) -> None:
        self.features = np.vstack([self.features, feature])
        self.coefficients = np.pad(self.coefficients, ((0, 1), (0, 0)))
        self._refit()

    def remove(self, place: int) -> None:
        self.features, self.coefficients = (
            np.delete(a, place + 1, 0) for a in (self.features, self.coefficients)
        )
        self._refit()

    def _refit(self) -> None:
        """A few damped Newton steps for each class, on one estimate of the curvature."""
        features, identity = self.features, np.eye(len(self.features), dtype=np.float32)
        for step in range(5):
            scores = features.T @ self.coefficients
            shares = scores if self._is_linear else softmax(scores, axis=1)
            self._residuals = self.weights * (self.targets - shares)
            self._curvatures = self.weights * (1 if self._is_linear else shares * (1 - shares) + 1e-3)
            ridges = self._noise**2 * self._curvatures.sum(axis=0) + 1
            if step == 0:
                pairs = zip(self._curvatures.T, ridges, strict=True)
                self._inverses = np.linalg.inv([(features * c) @ features.T + r * identity for c, r in pairs])
            if step < 4:
                slopes = features @ self._residuals
                slopes[1:] -= ridges * self.coefficients[1:]
                self.coefficients += (1 if self._is_linear else 0.6) * np.einsum(
                    "cij,jc->ic", self._inverses, slopes
                )

    def gains(self, candidates: np.ndarray) -> np.ndarray:
        """Rao's score test of each, with one curvature a window for all classes."""
        curvature = self._curvatures.mean(axis=1)
        weighted, ridge = self.features * curvature, self._noise**2 * curvature.sum() + 1
        inverse = np.linalg.inv(weighted @ self.features.T + ridge * np.eye(len(weighted), dtype=np.float32))
        shared = candidates @ weighted.T
        own = np.einsum("ij,ij,j->i", candidates, candidates, curvature) - (shared @ inverse * shared).sum(
            axis=1
        )
        by_class = (candidates @ self._residuals) ** 2 * (curvature.mean() / self._curvatures.mean(axis=0))
        return by_class.sum(axis=1) / (own + ridge)

    def losses(self) -> np.ndarray:
        """Wald's test of each feature: about what would be lost without it."""
        return (self.coefficients**2 / np.einsum("cii->ic", self._inverses)).sum(axis=1)[1:]


class Selection:
    def __init__(
        self, windows: MeasuredWindows, y: np.ndarray, weights: np.ndarray, rng: np.random.Generator
    ) -> None:
        self.windows, self.catalog, self.rng = windows, windows.catalog, rng
        self.features: list[Feature] = []
        self._is_for_number = y.dtype.kind == "f"
        self._regression, self._proposer = (
            _Regression(y, weights, HEIGHT_NOISE if windows.of_heights or self._is_for_number else NOISE),
            Proposer(self.catalog, windows.comparators, rng),
        )
        self._pool: dict[Statistic, np.ndarray] = {}  # the best first

    @property
    def registers(self) -> list[int]:
        return [feature.register for feature in self.features]

    def run(self, cells: float, steps: int, progress: Progress, title: str) -> None:
        for step in range(steps):
            progress(title, step / steps)
            if not self.windows.of_heights:
                self._propose(NEW_CANDIDATES if self._pool else FIRST_CANDIDATES)
            if self.windows.of_heights or (self._is_for_number and step % FILTER_STEPS == 0):
                self._pool |= {
                    s: self._standardized(s) for s in self.windows.statistics if s not in self._pool
                }
            self._take_best(cells)
            while len(self.features) > 1 and self._price(self.registers) > cells:
                self.drop_weakest()

    def drop_weakest(self) -> None:
        registers = self.registers
        without = [self._price(registers[:i] + registers[i + 1 :]) for i in range(len(registers))]
        savings = self._price(registers) - np.array(without)
        weakest = int(np.argmin(self._regression.losses() / (savings + READING_PRICE)))
        del self.features[weakest]
        self._regression.remove(weakest)

    def _price(self, registers: list[int]) -> int:
        return sum(self.catalog.parts(registers).values())

    def _propose(self, count: int) -> None:
        needed = self.catalog.needed(self.registers)
        paid = [number for number in needed if number in self._proposer.siblings]
        best = [*list(self._pool)[:PARENTS], *(feature.statistic for feature in self.features)]
        good = [statistic.signal for statistic in best if self.windows.is_of_bit(statistic)]
        for _ in range(count):
            if self.rng.random() < FILTER_SHARE:
                reduction = list(Reduction)[self.rng.integers(len(Reduction))]
                statistic = self.windows.statistic(reduction, self._proposer.filter())
            else:
                statistic = Statistic(Reduction.SUM, self._proposer.bit(good, paid))
            if statistic not in self._pool:
                self._pool[statistic] = self._standardized(statistic)

    def _standardized(self, statistic: Statistic) -> np.ndarray:
        values = self.windows.values(statistic)
        if self.windows.is_of_bit(statistic):
            # The roots spread the counts that are near either end.
            values = np.sqrt(values + 1) - np.sqrt(np.maximum(self.windows.full_counts - values, 0) + 1)
        elif self._is_for_number:  # which is about linear in them
            values = values.copy()
        elif self.windows.of_heights:  # like a logarithm, so that a ratio of sums is a difference
            values = 4 * np.arcsinh(
                values / (np.median(np.abs(values[:, :500]), axis=1, keepdims=True) / 3 + 0.5)
            )
        else:
            values = values - np.median(values[:, :500], axis=1, keepdims=True)
            values = 4 * np.arcsinh(values / (np.abs(values[:, :500]).mean(axis=1, keepdims=True) + 0.5))
        values -= values.mean(axis=1, keepdims=True)
        return values / (values.std(axis=1, keepdims=True) + 0.1)

    def _take_best(self, cells: float) -> None:
        statistics, paid = list(self._pool), self.catalog.parts(self.registers)
        gains = self._regression.gains(np.vstack(list(self._pool.values()))).reshape(len(statistics), -1)
        prices = np.array([self._prices(statistic, paid, cells) for statistic in statistics])
        merits = gains / (prices + READING_PRICE)
        best, stretch = map(int, np.unravel_index(merits.argmax(), merits.shape))
        statistic = statistics[best]
        values = self.windows.values(statistic)[stretch]
        register = register_for(self.catalog, statistic, self.windows.stretches[stretch], values)
        if register not in self.registers:
            self.features.append(Feature(statistic, stretch, register))
            self._regression.add(self._pool[statistic][stretch])
        kept = [statistics[i] for i in np.argsort(-merits.max(axis=1), kind="stable")[:KEPT_CANDIDATES]]
        self._pool = {s: self._pool[s] for s in [*kept, *(feature.statistic for feature in self.features)]}

    def _prices(self, statistic: Statistic, paid: dict[Piece, int], cells: float) -> list[float]:
        """About what each stretch of it would add: infinity if it is taken, or could never fit."""
        parts, stretches = self.catalog.parts([statistic.signal]), self.windows.stretches
        shared = sum(
            p * FILTER_DISCOUNT if p > FILTER_PRICE else p for part, p in parts.items() if part not in paid
        )
        taken = [feature.stretch for feature in self.features if feature.statistic == statistic]
        width, prices = self.catalog.width(statistic.signal) - statistic.drop, []
        for place, stretch in enumerate(stretches):
            own = (
                width + stretch.span.bit_length() - 2
                if statistic.reduction is Reduction.SUM
                else 5 * width / 2
            )
            if stretch.is_leaky:
                own = 2 * own + 8
            price = shared + hold_bits(self.catalog, statistic) * holds_for(stretch, self.catalog.hop)
            if not any(
                stretches[i].span == stretch.span and stretches[i].is_leaky == stretch.is_leaky for i in taken
            ):
                price += own
            prices.append(np.inf if place in taken or price > cells else price)
        return prices
