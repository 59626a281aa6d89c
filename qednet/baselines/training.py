"""One run of training: what is recorded on the way, when it stops, and which weights it keeps."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from qednet._support.errors import require
from qednet.baselines.descent import Objective, minibatches, total_gradient
from qednet.baselines.networks import Network
from qednet.baselines.outputs import decisions, mean_cost, target_rows

# Rows, and their class indices.
Labelled = tuple[np.ndarray, np.ndarray]

SIGMOID_SCALES = 2.0 ** (np.arange(-8, 5) / 4)


@dataclass(frozen=True)
class History:
    """One entry for each iteration. The cost leaves out penalties and noise."""

    step: np.ndarray
    cost: np.ndarray
    training_error: np.ndarray
    validation_error: np.ndarray  # NaN without validation rows


def train(
    objective: Objective, start: np.ndarray, validation: Labelled | None, path: list[np.ndarray] | None
) -> tuple[np.ndarray, int, History]:
    """The weights to keep, their iteration counted from 1, and the history. `path` gets every iteration's."""
    network, controls = objective.network, objective.controls
    descend = total_gradient if controls.batch_size is None else minibatches
    records = []
    kept, kept_iteration, least = start, 0, (np.inf, np.inf)
    # A trial step may overflow. The total gradient then halves it; elsewhere the check below reports it.
    with np.errstate(over="ignore", invalid="ignore"):
        for iteration, (weights, step) in enumerate(islice(descend(objective, start), controls.max_iter), 1):
            nets = network.nets(weights, objective.rows)
            misfit = _misfit(network, weights, validation) if validation else (np.nan, np.nan)
            cost = mean_cost(objective.kind, nets, objective.targets)[0]
            records.append((step, cost, np.mean(decisions(nets) != objective.y), misfit[0]))
            if path is not None:
                path.append(weights)
            if not controls.early_stopping or misfit < least:
                kept, kept_iteration, least = weights, iteration, misfit
            elif iteration - kept_iteration >= controls.patience:
                break
    require(
        kept_iteration and np.isfinite(records[kept_iteration - 1][1]),
        "training diverged: lower learning_step or step_growth, or standardize the rows",
    )
    return kept, kept_iteration, History(*np.array(records).T)


def _misfit(network: Network, weights: np.ndarray, validation: Labelled) -> tuple[float, float]:
    """The error, and then the squared cost to settle its many ties."""
    rows, y = validation
    nets = network.nets(weights, rows)
    return float(np.mean(decisions(nets) != y)), mean_cost(
        "squares", nets, target_rows(y, network.n_outputs)
    )[0]


def scale_sigmoids(
    network: Network, weights: np.ndarray, scale: float | str, validation: Labelled | None
) -> tuple[float, np.ndarray]:
    """Multiplies the first layer, which sharpens or smooths its sigmoids (section 4.6.9)."""
    is_first = np.arange(network.size) < sum(part.size for part in network.parts(weights)[:2])
    if isinstance(scale, str):
        assert validation is not None
        scale = float(min(SIGMOID_SCALES, key=lambda s: _misfit(network, weights * s**is_first, validation)))
    return scale, weights * scale**is_first
