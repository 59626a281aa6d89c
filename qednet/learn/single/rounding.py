"""From a real hyperplane to a unit with k-bit weights."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from qednet._support.jit import kernel
from qednet.learn.single.whitened import WhitenedRows
from qednet.model import Direct, Expert, Net, Term, Unit
from qednet.model.net import max_weight

FITTED_ROWS = 4_096
# A term drops low bits only if that takes this much off the mean squared error of the margins.
DROP_PRICE = 0.03
_STEPS_TRIED = 24


@dataclass
class IntegerPlane:
    """A unit on the kept features. Its margin, gain * sum + bias, is positive where it fires."""

    weights: np.ndarray
    drops: np.ndarray
    gain: float
    bias: float

    def sums(self, codes: np.ndarray) -> np.ndarray:
        return _sums(codes, self.weights, self.drops)

    def margins(self, codes: np.ndarray) -> np.ndarray:
        return self.gain * self.sums(codes) + self.bias

    def unit(self, data: WhitenedRows) -> Unit:
        terms = tuple(
            Term(int(field), int(weight), int(drop))
            for field, weight, drop in zip(data.kept, self.weights, self.drops, strict=True)
            if weight
        )
        return Unit(terms, self.threshold(data))

    def threshold(self, data: WhitenedRows) -> int:
        """The least sum at which it fires."""
        extremes = self.weights * ((1 << data.code_bits) - 1 >> self.drops)
        lowest, highest = extremes.clip(max=0).sum(), extremes.clip(min=0).sum()
        return int(np.clip(np.floor(-self.bias / self.gain) + 1, lowest, highest + 1))


def single_net(data: WhitenedRows, layer: list[IntegerPlane], bits: int, table: np.ndarray) -> Net:
    """`table` has the class of each cell."""
    units = tuple(plane.unit(data) for plane in layer)
    expert = Expert(tuple(range(len(units))), tuple(table.tolist()))
    return Net(data.n_classes, bits, data.fields, units, (expert,), Direct(), data.types)


def round_plane(
    data: WhitenedRows, plane: np.ndarray, bits: int, rng: np.random.Generator, bit_price: float = 0
) -> IntegerPlane:
    """The k-bit unit whose margins best match those of `plane`, above all on the rows near it.

    Margins are in logits: a row at 1 is close to the plane, and one at 10 is safely away. Each bit that the
    unit must add up counts as `bit_price` of their mean squared error.
    """
    margins = data.points @ plane.astype(np.float32)
    nearness = data.weights * (1 / (1 + (margins / 3.0) ** 2) ** 2 + 0.01)
    rows, shares = _weighted_subset(nearness.astype(np.float64), rng)
    codes, margins = data.codes[rows], margins[rows].astype(np.float64)
    target = data.basis @ plane[:-1]

    centred = (codes - shares @ codes) * np.sqrt(shares)[:, None]
    covariance = centred.T @ centred
    # The ridge keeps a feature that is quiet in these rows from being used to cancel others' errors.
    ridge = 1e-3 + len(target) / len(rows) * 0.1
    covariance += np.diag(ridge * data.scales**2)
    order = np.argsort(-np.diag(covariance), kind="stable")
    feedback = linalg.cholesky(linalg.inv(covariance[np.ix_(order, order)]))

    largest = max_weight(bits)
    zeros = np.zeros(len(target), np.int64)
    best, least_error = IntegerPlane(zeros, zeros, 1.0, -1.0), np.inf
    # Under a price, even the heaviest term may do best as its top few bits with a weight of 1.
    coarsest = largest * 2.0 ** max(0, data.code_bits.max() - 2) if bit_price else 1
    drop_price = 0.0 if bit_price else DROP_PRICE
    for step in _steps(target, np.sqrt(np.diag(covariance)), largest, coarsest):
        weights, drops = np.empty((2, len(target)), np.int64)
        weights[order], drops[order] = _round_in_turn(
            target[order] / step,
            feedback,
            data.code_bits[order],
            largest,
            bits > 1,
            drop_price / step**2,
            bit_price / step**2,
        )
        sums = _sums(codes, weights, drops)
        deviations = sums - shares @ sums
        variance, covariation = shares @ deviations**2, shares @ (deviations * margins)
        if variance < 1e-12 or covariation <= 0:
            continue
        added_bits = int(np.bitwise_count(weights) @ (data.code_bits - drops))
        error = drop_price * np.count_nonzero(drops) + bit_price * added_bits - covariation**2 / variance
        if error < least_error:
            gain = covariation / variance
            best, least_error = IntegerPlane(weights, drops, gain, shares @ (margins - gain * sums)), error
    return best


def _weighted_subset(weights: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About FITTED_ROWS rows, and shares that make them stand for all the weighted rows."""
    chance = np.minimum(1, FITTED_ROWS * weights / weights.sum()) if len(weights) > FITTED_ROWS else 1.0
    rows = np.flatnonzero(rng.random(len(weights)) < chance)
    shares = (weights / chance)[rows]
    return rows, shares / shares.sum()


def _steps(target: np.ndarray, deviations: np.ndarray, largest: int, coarsest: float) -> np.ndarray:
    """What a weight of 1 may be: from `coarsest` times one that fits the largest, to those that clip it."""
    sizes, influence = np.abs(target), np.abs(target) * deviations
    if not influence.any():
        return np.empty(0)
    typical = np.exp(np.average(np.log(sizes + 1e-300), weights=influence**2))
    return (
        np.geomspace(1.3 * coarsest * sizes.max(), 0.7 * typical, _STEPS_TRIED * (1 + (coarsest > 1)))
        / largest
    )


@kernel
def _sums(codes: np.ndarray, weights: np.ndarray, drops: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(codes), np.int64)
    for row in range(len(codes)):
        total = 0
        for j in range(len(weights)):
            total += weights[j] * (np.int64(codes[row, j]) >> drops[j])
        sums[row] = total
    return sums


@kernel
def _round_in_turn(
    target: np.ndarray,
    feedback: np.ndarray,
    code_bits: np.ndarray,
    largest: int,
    zero_allowed: bool,
    drop_price: float,
    bit_price: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Rounds one weight at a time, and lets those still to come make up for its error.

    `feedback` is the upper Cholesky factor of the features' inverse covariance. Dropping low bits gives
    a term the finer weight w / 2**drop, at the cost of the noise that the lost bits leave in the sum.
    """
    target = target.copy()
    weights, drops = np.zeros(len(target), np.int64), np.zeros(len(target), np.int64)
    for j in range(len(target)):
        least_cost = (target[j] / feedback[j, j]) ** 2 if zero_allowed else np.inf
        for drop in range(code_bits[j]):
            scale = 2.0**drop
            nearest = int(min(largest, max(1.0, np.rint(abs(target[j]) * scale))))
            # Under a price, a neighbour with fewer ones may be cheaper to add.
            for size in range(max(1, nearest - (bit_price > 0)), min(largest, nearest + (bit_price > 0)) + 1):
                weight, ones, rest = size if target[j] >= 0 else -size, 0, size
                while rest:
                    ones, rest = ones + 1, rest & (rest - 1)
                cost = ((target[j] - weight / scale) / feedback[j, j]) ** 2
                cost += bit_price * ones * (code_bits[j] - drop)
                if drop > 0:
                    cost += weight**2 * (1 - scale**-2) / 12 + drop_price
                if cost < least_cost:
                    least_cost, weights[j], drops[j] = cost, weight, drop
        error = (target[j] - weights[j] / 2.0 ** drops[j]) / feedback[j, j]
        for later in range(j + 1, len(target)):
            target[later] -= error * feedback[j, later]
    return weights, drops
