"""The output layer that every network ends in: its activation, its targets and its cost.

Two classes need one unit, tanh(net). More classes have a unit each, 2 softmax(net) - 1, which is the same
function for two. So outputs and targets lie between -1 and 1, and (output + 1) / 2 is a probability.
"""

import numpy as np
from scipy.special import softmax


def decisions(nets: np.ndarray) -> np.ndarray:
    """The class index of each row of weighted sums (rows, units)."""
    return (nets[:, 0] > 0).astype(np.intp) if nets.shape[1] == 1 else nets.argmax(axis=1)


def class_scores(nets: np.ndarray) -> np.ndarray:
    """Scores (rows, classes) whose softmax is the class probabilities."""
    return np.hstack([-nets, nets]) if nets.shape[1] == 1 else nets


def target_rows(y: np.ndarray, n_units: int, target: float = 1.0, balanced: bool = False) -> np.ndarray:
    """Targets (rows, units). Balanced ones shrink with the size of their class, which is condition E3."""
    n_classes = max(2, n_units)
    strength = np.full(len(y), float(target))
    if balanced:
        class_size = np.bincount(y)[y]
        strength *= class_size.min() / class_size
    is_own = np.arange(n_classes) == y[:, None]
    probabilities = 1 / n_classes + strength[:, None] * (is_own - 1 / n_classes)
    return np.asfortranarray(2 * probabilities[:, -n_units:] - 1)


def mean_cost(kind: str, nets: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """The mean cost of a row, and its gradient by each weighted sum.

    `kind` is "entropy", "squares" (eq. 4.2), or "linear" for the squares of units with no activation.
    """
    if kind == "linear":
        costs, slopes = np.square(nets - targets), 2 * (nets - targets)
    elif kind == "squares" and nets.shape[1] == 1:
        outputs = np.tanh(nets)
        costs, slopes = np.square(outputs - targets), 2 * (outputs - targets) * (1 - outputs) * (1 + outputs)
    elif kind == "squares":
        probabilities = softmax(nets, axis=1)
        misses = 2 * probabilities - 1 - targets
        costs = np.square(misses)
        slopes = 4 * probabilities * (misses - (misses * probabilities).sum(axis=1, keepdims=True))
    elif nets.shape[1] == 1:
        size = np.abs(nets)
        costs, slopes = size - targets * nets + np.log1p(np.exp(-2 * size)), np.tanh(nets) - targets
    else:
        wanted = (targets + 1) / 2
        # Noise on the targets can leave their sum away from one.
        wanted += (1 - wanted.sum(axis=1, keepdims=True)) / nets.shape[1]
        shifted = nets - nets.max(axis=1, keepdims=True)
        odds = np.exp(shifted)
        totals = odds.sum(axis=1, keepdims=True)
        costs, slopes = np.log(totals).sum() - (wanted * shifted).sum(), odds / totals - wanted
    return float(costs.sum()) / len(nets), slopes / len(nets)
