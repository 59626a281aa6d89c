"""A vote's probabilities, with the exponentials taken from tables."""

from collections.abc import Callable

import numpy as np

from qednet._support.jit import kernel
from qednet.model import Calibration, Model
from qednet.model.probability import LEAST_ODDS, WINNERS_LEAD, score_probabilities

# Past these, a table would be large or would leave the range of a float. No trained vote comes near.
MOST_SCORES = 2**16
WIDEST_OFFSETS = 100.0

# Given each row's scores and then its class, as columns, it fills in the probabilities (rows, classes).
Softmax = Callable[[np.ndarray, np.ndarray], None]


def softmax_for(model: Model, n_scores: int) -> Softmax:
    """`n_scores` is how many values lie from the lowest score to the highest."""
    calibration = model.evidence.calibration or Calibration(1.0, (0.0,) * model.net.n_classes)
    offsets = np.array(calibration.offsets)
    if calibration.scale < 0 or n_scores > MOST_SCORES or np.ptp(offsets) > WIDEST_OFFSETS:
        return lambda columns, out: np.copyto(
            out, score_probabilities(model, columns[:, :-1], columns[:, -1])
        )
    by_shortfall, by_class = np.exp(-calibration.scale * np.arange(n_scores)), np.exp(offsets - offsets.max())
    return lambda columns, out: _softmax(columns.T, by_shortfall, by_class, out)


@kernel
def _softmax(columns: np.ndarray, by_shortfall: np.ndarray, by_class: np.ndarray, out: np.ndarray) -> None:
    n_rows, n_classes = out.shape
    for row in range(n_rows):
        winner = np.uint64(columns[n_classes, row])  # an unsigned index is not checked for wrapping
        top, rival, total = columns[winner, row], 0.0, 0.0
        for c in range(n_classes):
            odds = max(by_shortfall[np.uint64(top - columns[c, row])] * by_class[c], LEAST_ODDS)
            out[row, c] = odds
            odds *= c != winner
            rival, total = max(rival, odds), total + odds
        out[row, winner] = odds = max(out[row, winner], rival * WINNERS_LEAD)
        share = 1 / (total + odds)
        for c in range(n_classes):
            out[row, c] *= share
