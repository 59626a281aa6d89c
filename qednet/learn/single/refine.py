"""Moves the planes of the Q-layer by gradient descent on the labels of its cells.

Each Q bit is drawn at random, with probability sigmoid(margin). The gradient for a bit is the change in the
row's loss when that bit flips and the row moves to the neighbouring cell.
"""

import numpy as np

from qednet._support.jit import kernel
from qednet.learn.single.whitened import WhitenedRows

BATCH_ROWS = 256
UNIFORMS = 2**16
PRIOR_ROWS = 0.3
WEIGHT_DECAY = 0.05  # on the standardized weights, against the loss summed over the real rows
LOG_LOSS_SHARE = 0.1
# Aiming under max_fpr leaves room, so that the final choice of cells need not give up a large one.
FPR_AIM = 0.85
# The share of the counts that outlives a round. Old counts describe planes that have since moved.
MEMORY = 0.3


class Refiner:
    """Holds real planes (features + 1, units), of which some may be frozen at integer weights."""

    def __init__(
        self, data: WhitenedRows, n_units: int, rng: np.random.Generator, max_fpr: float | None = None
    ) -> None:
        self.data, self.n_units, self.rng, self.max_fpr = data, n_units, rng, max_fpr
        self.planes = np.zeros((data.points.shape[1], n_units), np.float32)
        self.tilt = np.ones((data.n_classes, 1), np.float32)  # class weights that hold `max_fpr`
        self.free = np.ones_like(self.planes)
        self.frozen_margins = np.zeros((len(data.y), n_units), np.float32)
        self.counts = np.zeros((data.n_classes, 1 << n_units), np.float32)
        self.losses = np.zeros_like(self.counts)
        self.pull = np.zeros((data.clusters.max() + 1, n_units), np.float32)
        prior = (np.bincount(data.y, data.weights, data.n_classes) + 1e-3) / len(data.y)
        self.prior = prior.astype(np.float32)[:, None]
        self.decay = np.append(WEIGHT_DECAY / data.real_rows / data.spread**2, 0).astype(np.float32)
        self.momentum = np.zeros_like(self.planes)
        self.power = np.zeros(n_units, np.float32)
        self.uniforms = rng.random(UNIFORMS + 2 * BATCH_ROWS * n_units, np.float32)
        self.round_rows = max(2048, 8 << min(n_units, 14), self.counts.size // 8)
        self.batches_done = 0

    def fires(self, rows: slice = slice(None)) -> np.ndarray:
        return self.data.points[rows] @ self.planes + self.frozen_margins[rows] > 0

    def freeze(self, unit: int, margins: np.ndarray) -> None:
        """Fixes a unit's margins, but for a bias that goes on learning."""
        self.planes[:, unit] = self.momentum[:, unit] = self.free[:-1, unit] = 0
        self.frozen_margins[:, unit] = margins

    def run(self, rows: float, first_rate: float, last_rate: float) -> None:
        """Trains on about this many rows, after one round that only counts the cells as they are now."""
        for rate in (0.0, *np.linspace(first_rate, last_rate, max(2, int(rows / self.round_rows)))):
            self._descend(rate)
            if self.max_fpr is not None:
                self._update_tilt(self.max_fpr)
            self._update_losses()
            if self.data.cohesion:
                self._update_pull()

    def _descend(self, rate: float) -> None:
        data, n_rows = self.data, len(self.data.y)
        n_batches = max(1, n_rows // BATCH_ROWS)
        steps = self.round_rows // BATCH_ROWS
        batches = (self.batches_done + np.arange(steps)) % n_batches
        self.batches_done += steps
        self.counts *= MEMORY
        _take_steps(
            np.array([batches, batches + 1]).T * n_rows // n_batches,
            (data.points, self.frozen_margins, data.y, data.weights, data.clusters),
            (self.uniforms, self.rng.integers(UNIFORMS, size=steps)),
            (self.losses, self.pull, self.counts),
            (self.planes, self.free, self.decay, self.momentum, self.power),
            rate,
        )

    def _update_losses(self) -> None:
        prior_weight = PRIOR_ROWS * self.counts.sum() / self.data.real_rows + 1e-6
        counts = self.tilt * (self.counts + prior_weight * self.prior)
        self.losses = self.tilt * _cell_losses(counts / counts.sum(axis=0))

    def _update_tilt(self, max_fpr: float) -> None:
        """Steers the weight of the negatives, so that the planes gather where the operating point will be."""
        negatives, positives = self.tilt * self.counts
        fpr = negatives[positives > negatives].sum() / (negatives.sum() + 1e-20)
        excess = np.clip(fpr / (FPR_AIM * max_fpr) - 1, -1, 1)
        self.tilt[0] = np.clip(self.tilt[0] * np.exp(0.1 * excess), 0.05, 1000)

    def _update_pull(self) -> None:
        """Draws each row to the side of each plane on which most of its cluster lies."""
        rows = slice(self.round_rows)
        clusters, sides = self.data.clusters[rows], np.zeros_like(self.pull)
        np.add.at(sides, clusters, np.where(self.fires(rows), np.float32(1), np.float32(-1)))
        self.pull[:] = -self.data.cohesion * sides / np.bincount(clusters, None, len(sides)).clip(1)[:, None]


def _cell_losses(shares: np.ndarray) -> np.ndarray:
    """A row's loss by class and cell, given each cell's class shares in the same layout.

    The first term is a smooth error rate (generalized cross-entropy, with exponent 3/4), which spends the
    few planes where they change a majority. A little log loss keeps hard rows and rare classes in view.
    """
    squares = shares * shares
    correct = squares * shares / (squares * squares).sum(axis=0) ** 0.75
    return (1 - correct) / 0.75 - LOG_LOSS_SHARE * np.log(shares + 1e-20)


@kernel
def _take_steps(
    batches: np.ndarray, data: tuple, noise: tuple, tables: tuple, state: tuple, rate: float
) -> None:
    points, frozen_margins, y, weights, clusters = data
    uniforms, draws = noise
    losses, pull, counts = tables
    planes, free, decay, momentum, power = state
    n_units = planes.shape[1]
    for step, (start, stop) in enumerate(batches):
        margins = points[start:stop] @ planes + frozen_margins[start:stop]
        fires, slopes = _draw_bits(margins, uniforms[draws[step] :])
        for i in range(stop - start):
            cell = np.int64(0)
            for unit in range(n_units):
                cell |= np.int64(fires[i, unit]) << unit
            # Unsigned indices spare the check for negative ones.
            label, cluster, weight = (
                np.uint64(y[start + i]),
                np.uint64(clusters[start + i]),
                weights[start + i],
            )
            counts[label, cell] += weight
            for unit in range(n_units):
                bit = 1 << unit
                change = losses[label, np.uint64(cell | bit)] - losses[label, np.uint64(cell & ~bit)]
                slopes[i, unit] *= weight * (change + pull[cluster, unit])
        gradient = points[start:stop].T @ slopes
        gradient /= np.float32(stop - start)
        _adam_step(gradient, planes, free, decay, momentum, power, rate)


@kernel
def _draw_bits(margins: np.ndarray, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Random Q bits, and the slope of each one's probability."""
    flat = margins.ravel()
    fires, slopes = np.empty(len(flat), np.uint8), np.empty(len(flat), np.float32)
    for i in range(len(flat)):
        flip = _flip_chance(flat[i])
        fires[i] = (uniforms[i] < flip) != (flat[i] > 0)
        slopes[i] = flip * (np.float32(1) - flip)
    return fires.reshape(margins.shape), slopes.reshape(margins.shape)


@kernel
def _flip_chance(margin: np.float32) -> np.float32:
    """Close to sigmoid(-|margin|), with (1 + x/8)^8 in place of exp(x) so that loops over it vectorize."""
    growth = np.float32(1) + min(abs(margin), np.float32(40)) * np.float32(1 / 8)
    growth *= growth
    growth *= growth
    return np.float32(1) / (np.float32(1) + growth * growth)


@kernel
def _adam_step(
    gradient: np.ndarray,
    planes: np.ndarray,
    free: np.ndarray,
    decay: np.ndarray,
    momentum: np.ndarray,
    power: np.ndarray,
    rate: float,
) -> None:
    """Adam with one second moment a plane, so that a step has length `rate` in any number of features."""
    n_units = planes.shape[1]
    squares = np.zeros(n_units, np.float32)
    for j in range(len(planes)):
        for unit in range(n_units):
            slope = (gradient[j, unit] + decay[j] * planes[j, unit]) * free[j, unit]
            momentum[j, unit] += np.float32(0.1) * (slope - momentum[j, unit])
            squares[unit] += slope * slope
    for unit in range(n_units):
        power[unit] = max(0.99 * power[unit] + 0.01 * squares[unit], 0.05 * squares[unit])
    lengths = (rate / (np.sqrt(power) + 1e-9)).astype(np.float32)
    for j in range(len(planes)):
        for unit in range(n_units):
            planes[j, unit] -= lengths[unit] * momentum[j, unit]
