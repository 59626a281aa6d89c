"""Gradient descent on a network's cost: by the total gradient, or by minibatches."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from qednet.baselines.controls import Controls
from qednet.baselines.jitter import Jitter
from qednet.baselines.networks import Network
from qednet.baselines.outputs import Cost, target_rows

# Each yields the weights and the learning step after every pass over the rows.
Descent = Iterator[tuple[np.ndarray, float]]

AUTO_DECAY = 0.2  # over the number of rows, since the best decay falls as rows grow (section 4.6.7)
AUTO_GROWTH = 1.1
AUTO_ADAM_STEP = 0.02
MAX_STEP = 1e100
MAX_HALVINGS = 200


@dataclass(frozen=True)
class Batch:
    """Rows and their targets, with one draw of the noise."""

    rows: np.ndarray
    targets: np.ndarray
    weight_gains: np.ndarray | float


class Objective:
    """The cost of eq. 4.2, with its penalties and its noise."""

    def __init__(
        self, network: Network, rows: np.ndarray, y: np.ndarray, controls: Controls, rng: np.random.Generator
    ) -> None:
        self.network, self.rows, self.controls, self.rng = network, rows, controls, rng
        self.targets = target_rows(y, network.n_outputs, controls.target, controls.balance_targets)
        self.cost = Cost(controls.cost, controls.activation == "linear")
        self.jitter = Jitter(rows, y, controls.input_noise, controls.noise_neighbours)
        decay = controls.weight_decay
        self.decay = network.decaying * (AUTO_DECAY / len(rows) if isinstance(decay, str) else decay)

    def draw(self) -> Batch:
        """All the rows, with fresh noise."""
        return Batch(self.jitter(self.rng), self.targets + self._target_noise(), self.draw_weight_gains())

    def _target_noise(self) -> np.ndarray | float:
        spread = self.controls.target_noise
        return spread and self.rng.normal(0, spread, self.targets.shape)

    def draw_weight_gains(self) -> np.ndarray | float:
        """Noise multiplies the weights. If it were added, they would grow to drown it and not shrink."""
        spread = self.controls.weight_noise
        return self.rng.normal(1, spread, self.network.size) if spread else 1.0

    def __call__(self, weights: np.ndarray, batch: Batch) -> tuple[float, np.ndarray]:
        """The cost and its gradient."""
        nets, backward = self.network.forward(weights * batch.weight_gains, batch.rows)
        cost, slopes = self.cost(nets, batch.targets)
        pull = self.decay * weights
        cost, gradient = cost + pull @ weights, backward(slopes) * batch.weight_gains + 2 * pull
        if strength := self.controls.antiregularization:
            outputs = self.network.output_weights * weights
            excess = outputs @ outputs - self.controls.weight_norm**2
            cost, gradient = cost + strength * excess**2, gradient + 4 * strength * excess * outputs
        return cost, gradient


def descend(objective: Objective, weights: np.ndarray) -> Descent:
    if objective.controls.batch_size is None:
        steps = _total_gradient(objective, weights)
        return _averaged(steps) if objective.controls.noisy else steps
    return _minibatches(objective, weights)


def _total_gradient(objective: Objective, weights: np.ndarray) -> Descent:
    """Eq. 4.3, with the variable step of section 4.6.6: it grows, and halves where the cost would rise."""
    controls, rows = objective.controls, objective.rows
    if isinstance(controls.learning_step, str):
        # Eq. 4.21 with mu = 1. The bias adds an eigenvalue of 1.
        step = 1 / (2 * max(1.0, float(np.linalg.norm(rows, 2)) ** 2 / len(rows)))
    else:
        step = controls.learning_step
    if isinstance(growth := controls.step_growth, str):
        # A growing step would fit each draw of the noise, and undo its work.
        growth = 1.0 if controls.noisy else AUTO_GROWTH
    layer_shares = _layer_shares(objective, step)
    batch = objective.draw()
    cost, gradient = objective(weights, batch)
    while True:
        for _ in range(MAX_HALVINGS):
            trial = weights - step * layer_shares * gradient
            trial_cost, trial_gradient = objective(trial, batch)
            if trial_cost <= cost:
                break
            step /= 2
        else:
            return
        yield trial, step
        if not controls.noisy and np.abs(trial - weights).max() <= 1e-9 * np.abs(trial).max():
            return
        weights, cost, gradient = trial, trial_cost, trial_gradient
        step = min(step * growth, MAX_STEP)
        if controls.noisy:
            batch = objective.draw()
            cost, gradient = objective(weights, batch)


def _minibatches(objective: Objective, weights: np.ndarray) -> Descent:
    """Stochastic back-propagation with Adam's step sizes. It yields the running average of the weights."""
    controls, n_rows = objective.controls, len(objective.rows)
    size = controls.batch_size if isinstance(controls.batch_size, int | np.integer) else _auto_batch(n_rows)
    step = AUTO_ADAM_STEP if isinstance(controls.learning_step, str) else controls.learning_step
    growth = 1.0 if isinstance(controls.step_growth, str) else controls.step_growth
    layer_shares = _layer_shares(objective, step)
    average, mean, mean_square = weights, np.zeros_like(weights), np.zeros_like(weights)
    updates = count(1)
    while True:
        epoch = objective.draw()
        for chosen in np.array_split(objective.rng.permutation(n_rows), max(1, n_rows // size)):
            batch = Batch(epoch.rows[chosen], epoch.targets[chosen], objective.draw_weight_gains())
            gradient, t = objective(weights, batch)[1], next(updates)
            mean += 0.1 * (gradient - mean)
            mean_square += 0.001 * (gradient**2 - mean_square)
            rate = step * (1 - 0.999**t) ** 0.5 / (1 - 0.9**t)
            weights = weights - rate * layer_shares * mean / (np.sqrt(mean_square) + 1e-8)
            average = _blend(average, weights, t)
        yield average, step
        step = min(step * growth, MAX_STEP)


def _auto_batch(n_rows: int) -> int:
    return min(max(n_rows // 16, 16), 256)


def _layer_shares(objective: Objective, step: float) -> np.ndarray:
    """Each weight's step as a multiple of the output layer's (section 4.6.8)."""
    hidden_step = objective.controls.hidden_step
    return np.where(objective.network.hidden, 1.0 if hidden_step is None else hidden_step / step, 1.0)


def _averaged(steps: Descent) -> Descent:
    """Under noise the weights circle their best values (section 4.6.8), and their average comes closer."""
    average = np.zeros(1)
    for t, (weights, step) in enumerate(steps, 1):
        average = _blend(average, weights, t)
        yield average, step


def _blend(average: np.ndarray, weights: np.ndarray, t: int) -> np.ndarray:
    """A running average over about the last tenth of t updates."""
    return average + (weights - average) * (10 / (t + 9))
