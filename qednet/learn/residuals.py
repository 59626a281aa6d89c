"""Sums up how far a model's numbers are from their labels, a chunk at a time."""

import numpy as np

from qednet.bounds.tolerance import GROUP_BITS, ROW_BITS, SHARES, level_keys, levels_of
from qednet.learn.sums import Sums
from qednet.model.evidence import RATE_STEPS, Excess, RateCounts, Residuals

ONE_SIGMA = (0.158655, 0.841345)  # the quantiles of a normal law one deviation either side of its mean
_QUANTILE_BITS = 10
_GROUP_KEYS = 1 << 11 + GROUP_BITS  # a float64 has 11 bits of exponent
_RATE_GRAIN = 25  # in steps. A group's rate is rounded up to it, so that few different ones are stored


class ResidualTally:
    """Its memory grows with the groups and with the logarithm of the errors' range, but not with the rows."""

    def __init__(self) -> None:
        self._origin: float | None = None  # a label, from which the others are measured to keep their digits
        self._moments, self._low, self._high = np.zeros(6), np.inf, -np.inf
        self._signed = Sums(1)  # weights, by a fine level that has the residual's sign
        self._by_level = Sums(3)  # rows, weights and their squares
        self._by_group_and_level = Sums(2)  # weights, and weighted squared errors

    def add(
        self, answers: np.ndarray, y: np.ndarray, groups: np.ndarray | None, weights: np.ndarray | None
    ) -> None:
        residuals, w = answers - y, np.ones(len(y)) if weights is None else weights.astype(np.float64)
        if len(counted := y[w > 0]):
            self._origin = counted[0] if self._origin is None else self._origin
            self._low, self._high = min(self._low, counted.min()), max(self._high, counted.max())
        moved = y - (self._origin or 0)
        self._moments += [
            np.sum(w * v) for v in (1, residuals, abs(residuals), residuals**2, moved, moved**2)
        ]
        self._signed.add(np.sign(residuals).astype(np.int64) * level_keys(residuals, _QUANTILE_BITS), w)
        keys = level_keys(residuals, ROW_BITS if groups is None else GROUP_BITS)
        self._by_level.add(keys, np.ones(len(y)), w, w**2)
        if groups is not None:
            self._by_group_and_level.add(groups.astype(np.int64) * _GROUP_KEYS + keys, w, w * residuals**2)

    def residuals(self, weighted: bool) -> Residuals | None:
        """None if no row had any weight."""
        if not self._moments[0]:
            return None
        bias, mae, square, mean, label_square = (self._moments[1:] / self._moments[0]).tolist()
        keys, reached = self._signed.keys, self._signed.sums[:, 0].cumsum()
        ends = keys[np.searchsorted(reached, reached[-1] * np.array(ONE_SIGMA))]
        low, high = (np.sign(ends) * levels_of(abs(ends), _QUANTILE_BITS)).tolist()
        groups, sums = self._groups()
        totals, squares = (np.bincount(groups, column) for column in sums.T)
        by_group = squares / totals
        return Residuals(
            square**0.5,
            mae,
            bias,
            (high - low) / 2,
            max(0, label_square - mean**2) ** 0.5,
            float(self._high - self._low),
            self._tail(weighted),
            float(by_group.mean() ** 0.5) if len(groups) else None,
            float(by_group.max() ** 0.5) if len(groups) else None,
        )

    def _groups(self) -> tuple[np.ndarray, np.ndarray]:
        """Of the entries that have weight: the group, numbered with none left out, and the sums."""
        entries = self._by_group_and_level
        weighty = entries.sums[:, 0] > 0
        return np.unique(entries.keys[weighty] // _GROUP_KEYS, return_inverse=True)[1], entries.sums[weighty]

    def _tail(self, weighted: bool) -> tuple[Excess, ...]:
        """Down to the first level that no share could stop at."""
        (groups, sums), entries = self._groups(), self._by_group_and_level
        own_keys, bits = entries.keys[entries.sums[:, 0] > 0] % _GROUP_KEYS, ROW_BITS
        if len(groups):
            totals, bits = np.bincount(groups, sums[:, 0]), GROUP_BITS
        keys, counts = self._by_level.keys, self._by_level.sums
        # Each level that occurs; and one below them all, which every row misses.
        keys = np.r_[keys[0] - 1, keys]
        beyond = np.vstack([counts[::-1].cumsum(axis=0)[::-1], np.zeros(3)])
        tail = []
        for key, (rows, weight, squares) in zip(keys[::-1], beyond[::-1].tolist(), strict=True):
            if key < 0:
                break
            rate, rates = weight / beyond[0, 1], np.empty(0)
            if len(groups):
                rates = np.bincount(groups, sums[:, 0] * (own_keys > key)) / totals
                rate = rates.mean()
            [level] = levels_of(np.array([key]), bits).tolist()
            tail.append(Excess(level, int(rows), (weight, squares) if weighted else (0, 0), _counts(rates)))
            if rate > 1 - SHARES[-1]:
                break
        return tuple(reversed(tail))


def _counts(rates: np.ndarray) -> RateCounts:
    # The slack keeps rounding error from lifting a rate that is a whole number of grains.
    steps = _RATE_GRAIN * np.ceil(RATE_STEPS / _RATE_GRAIN * rates * (1 - 1e-12)).astype(np.int64)
    return tuple(zip(*(part.tolist() for part in np.unique(steps, return_counts=True)), strict=True))
