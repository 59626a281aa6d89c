"""A teacher that knows only normal rows, and the synthetic rows that it labels.

A row is the more surprising the further it lies from its nearest normal rows. The synthetic rows leave the
normal ones in many ways and by many distances, since a net learns to notice only what it is shown.
"""

import numpy as np
from scipy.special import expit

from qednet.learn.sampling import Sampling

MOST_ORIGINALS, MOST_REFERENCES = 8_000, 2_000
NEAREST, NEIGHBOURS = 5, 8  # that a distance is the mean over, and that a copy slides toward
# Distance is measured twice: on standardized columns, and with this much of their correlation taken out.
WHITENING = (0, 0.75)
# The second counts for so many deviations less. Else the net is spent on noise that normal rows show too.
HANDICAPS = (0, 2.0)
# Surprise is in deviations of the normal rows' own. The chance of an anomaly is even at the first.
EVEN_SURPRISE, SLOPE = 1.5, 4.5
SLIDE = 0.3  # of the way to a neighbour
NEAREST_REACH, FURTHEST_REACH = 0.3, 3.0  # of a move, in spreads of the normal rows
# The shares of the copies that only slide, and of those that also move in each of the ways of `_moves`.
SHARES = (0.35, 0.07, 0.07, 0.22, 0.07, 0.22)
_LONG_TAIL = 15  # mean deviations
_PILED_SHARE = 0.03  # so many rows at a column's very end show that no value lies beyond it
_LEAST_DISTANCE, _BLOCK_ROWS = 0.03, 1_024


class DistanceTeacher:
    """Takes and gives rows in the table's units. Some column of the normal `rows` must vary.

    Given a `tail`, it takes at most that share of them for anomalies.
    """

    def __init__(
        self, rows: np.ndarray, sampling: Sampling, rng: np.random.Generator, tail: float | None = None
    ) -> None:
        shares = None if sampling.weights is None else sampling.weights / sampling.weights.sum()
        picked = rng.choice(len(rows), min(len(rows), MOST_ORIGINALS), shares is not None, shares)
        if not rows_vary(rows[picked]):  # nearly all are one row, so some other must be among them
            picked[0] = (_finite(rows) != _finite(rows[picked[0]])).any(axis=1).argmax()
        normal = _finite(rows[picked])
        self._fit_scales(normal)
        self._originals = self._points(normal)
        variances, self._axes = np.linalg.eigh(np.atleast_2d(np.cov(self._originals.T, bias=True)))
        self._variances = variances.clip(1e-9)
        floored = self._variances + 0.02 * self._variances.mean()
        self._metrics = [(self._axes * floored ** (-power / 2)).astype(np.float32) for power in WHITENING]
        self._references = [self._originals[:MOST_REFERENCES] @ metric for metric in self._metrics]
        self._fit_surprise(picked if sampling.groups is None else sampling.groups[picked], tail)
        count = min(NEIGHBOURS, len(normal))
        self._neighbours = np.vstack(
            [self._squares(block, 0).argpartition(count - 1)[:, :count] for block in _blocks(self._originals)]
        )

    def _fit_scales(self, normal: np.ndarray) -> None:
        """Beyond its knee a column is measured by its logarithm."""
        self._median = np.median(normal, axis=0)
        away, low, high = np.abs(normal - self._median), normal.min(axis=0), normal.max(axis=0)
        self._varies = low < high
        self._knee = np.where(self._varies, 100 * away.mean(axis=0), 1)
        for column in np.flatnonzero(away.max(axis=0) > _LONG_TAIL * away.mean(axis=0)):
            self._knee[column] = 3 * np.median(away[away[:, column] > 0, column])
        bent = np.arcsinh((normal - self._median) / self._knee)
        self._spread = np.where(self._varies, np.hypot(bent.std(axis=0), np.ptp(bent, axis=0) / 16), 1)
        self._is_whole = (normal == np.floor(normal)).all(axis=0)
        self._low, self._high = (
            np.where((normal == end).mean(axis=0) > _PILED_SHARE, end, end + (end - other) / 2)
            for end, other in ((low, high), (high, low))
        )

    def _fit_surprise(self, groups: np.ndarray, tail: float | None) -> None:
        """A new row has none of its own group among the references, so here none has either."""
        groups = groups[:MOST_REFERENCES]
        if 2 * np.unique(groups, return_counts=True)[1].max() > len(groups):
            groups = np.arange(len(groups))
        self._nearest = int(np.clip(len(groups) // 4, 1, NEAREST))
        distances = self._log_distances(self._originals[: len(groups)], groups[:, None] == groups)
        self._distance_scale = _middle_and_spread(distances)
        middle, spread = self._surprise_scale = _middle_and_spread(joined := self._joined(distances))
        self._even = max(EVEN_SURPRISE, (np.quantile(joined, 1 - tail) - middle) / spread if tail else 0)

    def _points(self, rows: np.ndarray) -> np.ndarray:
        return (np.arcsinh((rows - self._median) / self._knee) / self._spread).astype(np.float32)

    def _squares(self, points: np.ndarray, metric: int) -> np.ndarray:
        """The squared distances (points, references)."""
        own, references = points @ self._metrics[metric], self._references[metric]
        ends = np.c_[own, np.square(own).sum(axis=1), np.ones(len(own), np.float32)]
        return (
            ends @ np.c_[-2 * references, np.ones_like(references[:, 0]), np.square(references).sum(axis=1)].T
        )

    def _log_distances(self, points: np.ndarray, is_hidden: np.ndarray | None = None) -> np.ndarray:
        """(points, metrics)"""
        means = []
        for metric in range(len(self._metrics)):
            squares = self._squares(points, metric)
            if is_hidden is not None:
                squares[is_hidden] = np.inf
            squares.partition(self._nearest - 1)
            means.append(np.sqrt(squares[:, : self._nearest].clip(0)).mean(axis=1))
        return np.log(np.column_stack(means) + _LEAST_DISTANCE)

    def _joined(self, distances: np.ndarray) -> np.ndarray:
        """A soft maximum, since a row that is far by either measure is an anomaly."""
        middle, spread = self._distance_scale
        return np.logaddexp.reduce(2 * ((distances - middle) / spread - HANDICAPS), axis=1) / 2

    def chances(self, rows: np.ndarray) -> np.ndarray:
        """Of each row's being an anomaly."""
        joined = [self._joined(self._log_distances(self._points(_finite(block)))) for block in _blocks(rows)]
        middle, spread = self._surprise_scale
        return expit(SLOPE * ((np.concatenate(joined) - middle) / spread - self._even))

    def synthetic_rows(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """In random order. Many are as good as normal, and `chances` tells which."""
        origins = rng.integers(len(self._originals), size=count)
        points = self._originals[origins].astype(np.float64)
        for place in rng.integers(self._neighbours.shape[1], size=(2, count)):
            gaps = self._originals[self._neighbours[origins, place]] - self._originals[origins]
            points += SLIDE * rng.standard_normal((count, 1)) * gaps
        ways = rng.choice(len(SHARES), count, p=SHARES)
        for way in range(1, len(SHARES)):
            points[ways == way] += self._moves(way, points[ways == way], rng)
        rows = (self._median + self._knee * np.sinh((points * self._spread).clip(-200, 200))).clip(
            self._low, self._high
        )
        return np.where(self._is_whole, np.rint(rows), rows)

    def _moves(self, way: int, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        (count, width), variances = points.shape, self._variances
        reach = NEAREST_REACH * (FURTHEST_REACH / NEAREST_REACH) ** rng.random((count, 1))
        noise = rng.standard_normal(points.shape)
        match way:
            case 1:  # a few values stray
                share = np.exp(rng.uniform(np.log(0.5 / width), np.log(0.6), (count, 1)))
                strays = rng.random(points.shape) < share
                strays[np.arange(count), rng.choice(np.flatnonzero(self._varies), count)] = True
                return strays * noise * np.maximum(1, 2 * reach)
            case 2:  # some values are those of another row, so that each is usual and the whole is not
                others = self._originals[rng.integers(len(self._originals), size=count)]
                return (rng.random(points.shape) < rng.uniform(0.1, 0.6, (count, 1))) * (others - points)
            case 3:  # as the normal rows vary, but further
                return 1.3 * reach * noise * np.sqrt(variances) @ self._axes.T
            case 4:  # more evenly in all directions, and so off the correlations
                flatter = np.sqrt(variances)
                return reach * noise * np.sqrt(flatter * variances.sum() / flatter.sum()) @ self._axes.T
        # Along two principal axes, as when many columns follow one cause.
        axes = self._axes.T[rng.choice(width, (count, 2), p=variances**0.7 / np.sum(variances**0.7))]
        return reach * np.sqrt(variances.sum() / 2) * (rng.standard_normal((count, 2, 1)) * axes).sum(axis=1)


def rows_vary(rows: np.ndarray) -> bool:
    """Whether a teacher can learn from them."""
    return bool((_finite(rows.min(axis=0)) < _finite(rows.max(axis=0))).any())


def _finite(rows: np.ndarray) -> np.ndarray:
    return rows.astype(np.float64).clip(-1e100, 1e100)


def _blocks(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _BLOCK_ROWS] for start in range(0, len(rows), _BLOCK_ROWS)]


def _middle_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spread is that of the upper half, where a threshold will lie."""
    middle, high = np.quantile(values, [0.5, 0.95], axis=0)
    return middle, (high - middle) / 1.64 + 0.02
