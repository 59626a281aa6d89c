"""Gradient descent on a network's cost: by the total gradient, or by minibatches."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from qednet.baselines.controls import Controls, given_or
from qednet.baselines.jitter import Jitter
from qednet.baselines.networks import Network
from qednet.baselines.outputs import mean_cost, target_rows

# Each yields the weights and the learning step after every pass over the rows.
Descent = Iterator[tuple[np.ndarray, float]]
# Rows, their targets and the gains on the weights, with one draw of the noise.
Batch = tuple[np.ndarray, np.ndarray, np.ndarray | float]

AUTO_DECAY = 0.2  # over the number of rows, since the best decay falls as rows grow (section 4.6.7)
AUTO_GROWTH = 1.1
AUTO_ADAM_STEP = 0.02
MAX_STEP = 1e100
MAX_HALVINGS = 200


class Objective:
    """The cost of eq. 4.2, with its penalties and its noise."""

    def __init__(
        self, network: Network, rows: np.ndarray, y: np.ndarray, controls: Controls, rng: np.random.Generator
    ) -> None:
        self.network, self.rows, self.y, self.controls, self.rng = network, rows, y, controls, rng
        self.targets = target_rows(y, network.n_outputs, controls.target, controls.balance_targets)
        self.kind = "linear" if controls.activation == "linear" else controls.cost
        self.jitter = Jitter(rows, y, controls.input_noise, controls.noise_neighbours)
        self.decay = network.decaying * given_or(controls.weight_decay, AUTO_DECAY / len(rows))

    def draw(self) -> Batch:
        """All the rows, with fresh noise."""
        rows, spread = self.jitter(self.rng), self.controls.target_noise
        targets = self.rng.normal(self.targets, spread) if spread else self.targets
        return rows, targets, self.draw_weight_gains()

    def draw_weight_gains(self) -> np.ndarray | float:
        """Noise multiplies the weights. If it were added, they would grow to drown it and not shrink."""
        spread = self.controls.weight_noise
        return self.rng.normal(1, spread, self.network.size) if spread else 1.0

    def __call__(self, weights: np.ndarray, batch: Batch) -> tuple[float, np.ndarray]:
        """The cost and its gradient."""
        rows, targets, gains = batch
        nets, backward = self.network.forward(weights * gains, rows)
        cost, slopes = mean_cost(self.kind, nets, targets)
        pull = self.decay * weights
        cost, gradient = cost + pull @ weights, backward(slopes) * gains + 2 * pull
        if strength := self.controls.antiregularization:
            outputs = self.network.output_weights * weights
            excess = outputs @ outputs - self.controls.weight_norm**2
            cost, gradient = cost + strength * excess**2, gradient + 4 * strength * excess * outputs
        return cost, gradient


def total_gradient(objective: Objective, weights: np.ndarray) -> Descent:
    """Eq. 4.3, with the variable step of section 4.6.6: it grows, and halves where the cost would rise."""
    controls, rows = objective.controls, objective.rows
    if isinstance(step := controls.learning_step, str):
        # Eq. 4.21 with mu = 1. The bias adds an eigenvalue of 1.
        step = 1 / (2 * max(1.0, float(np.linalg.norm(rows, 2)) ** 2 / len(rows)))
    # A growing step would fit each draw of the noise, and undo its work.
    growth = given_or(controls.step_growth, 1.0 if controls.noisy else AUTO_GROWTH)
    layer_shares = _layer_shares(objective, step)
    average = weights
    for t in count(1):
        if t == 1 or controls.noisy:
            batch = objective.draw()
            cost, gradient = objective(weights, batch)
        for _ in range(MAX_HALVINGS):
            trial = weights - step * layer_shares * gradient
            trial_cost, trial_gradient = objective(trial, batch)
            if trial_cost <= cost:
                break
            step /= 2
        else:
            return
        # Under noise the weights circle their best values (section 4.6.8), and their average comes closer.
        average = _blend(average, trial, t) if controls.noisy else trial
        yield average, step
        if not controls.noisy and np.abs(trial - weights).max() <= 1e-9 * np.abs(trial).max():
            return
        weights, cost, gradient = trial, trial_cost, trial_gradient
        step = min(step * growth, MAX_STEP)


def minibatches(objective: Objective, weights: np.ndarray) -> Descent:
    """Stochastic back-propagation with Adam's step sizes. It yields the running average of the weights."""
    controls, n_rows = objective.controls, len(objective.rows)
    size = int(given_or(controls.batch_size, min(max(n_rows // 16, 16), 256)))
    step, growth = given_or(controls.learning_step, AUTO_ADAM_STEP), given_or(controls.step_growth, 1.0)
    layer_shares = _layer_shares(objective, step)
    average, mean, mean_square = weights, np.zeros_like(weights), np.zeros_like(weights)
    updates = count(1)
    while True:
        rows, targets, _ = objective.draw()
        for chosen in np.array_split(objective.rng.permutation(n_rows), max(1, n_rows // size)):
            batch = rows[chosen], targets[chosen], objective.draw_weight_gains()
            gradient, t = objective(weights, batch)[1], next(updates)
            mean += 0.1 * (gradient - mean)
            mean_square += 0.001 * (gradient**2 - mean_square)
            rate = step * (1 - 0.999**t) ** 0.5 / (1 - 0.9**t)
            weights = weights - rate * layer_shares * mean / (np.sqrt(mean_square) + 1e-8)
            average = _blend(average, weights, t)
        yield average, step
        step = min(step * growth, MAX_STEP)


def _layer_shares(objective: Objective, step: float) -> np.ndarray:
    """Each weight's step as a multiple of the output layer's (section 4.6.8)."""
    return np.where(objective.network.hidden, given_or(objective.controls.hidden_step, step) / step, 1.0)


def _blend(average: np.ndarray, weights: np.ndarray, t: int) -> np.ndarray:
    """A running average over about the last tenth of t updates."""
    return average + (weights - average) * (10 / (t + 9))
