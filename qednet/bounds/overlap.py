"""Tells training rows that are passed off as unseen from rows that repeat by nature.

If two files are independent samples of one source, the copies of any row fall between them at random,
however often that row repeats. Copying shows as too many rows that one file holds at least once and no
more often than the other.
"""

import warnings

import numpy as np
from scipy.special import bdtr, betainc

from qednet.bounds.fingerprint import Sketch
from qednet.errors import QedWarning
from qednet.model import Model

FALSE_ALARM = 1e-6
MANY_REPEATS = 0.1
_UNLIKELY_REPEAT = 0.01


def is_unseen(model: Model, sketch: Sketch) -> bool:
    """Whether the sketched rows may count as held out. Warns if not, or if suspiciously many repeat."""
    if model.evidence.fingerprint is None:
        _warn("the model has no fingerprint of its training rows, so these rows are taken as unseen on trust")
        return True
    training = Sketch.loads(model.evidence.fingerprint)
    hashes = np.union1d(training.hashes, sketch.hashes)
    hashes = hashes[hashes <= min(training.ceiling, sketch.ceiling)]
    trained, offered = training.counts_of(hashes), sketch.counts_of(hashes)
    repeated = offered[trained > 0].sum() / max(1, offered.sum())
    same_rows = training.rows == sketch.rows and np.array_equal(trained, offered)
    offered_share = sketch.rows / (sketch.rows + training.rows)
    if same_rows or _copying_p_value(trained, offered, offered_share) < FALSE_ALARM:
        _warn(
            f"these rows include the model's training rows (about {repeated:.0%} of them match), so they "
            "earn no held-out certificate. Give rows that played no part in training."
        )
        return False
    if repeated >= MANY_REPEATS and training.rows * sketch.match_chance < _UNLIKELY_REPEAT:
        _warn(
            f"about {repeated:.0%} of the held-out rows equal a training row. If your source repeats itself, "
            "the certificate stands; if rows were copied, it is too hopeful, so remove the copies."
        )
    return True


def _copying_p_value(trained: np.ndarray, offered: np.ndarray, offered_share: float) -> float:
    # Rows met just twice are the sharp test where repeats are rare. Where they are common, the whole of
    # either file can be seen to lie within the other.
    twice = trained + offered == 2
    p_values = [
        _containment_p_value(offered[twice], trained[twice], offered_share),
        _containment_p_value(offered, trained, offered_share),
        _containment_p_value(trained, offered, 1 - offered_share),
    ]
    return len(p_values) * min(p_values)


def _containment_p_value(inner: np.ndarray, outer: np.ndarray, inner_share: float) -> float:
    """The chance of this many rows that one file holds, but no more often than the other."""
    count = np.count_nonzero((inner >= 1) & (inner <= outer))
    totals = (inner + outer)[inner + outer >= 2]
    chances = bdtr(totals // 2, totals, inner_share) - bdtr(0, totals, inner_share)
    if count < chances.sum() + 1:
        return 1.0
    # Above the mean, a binomial at the mean chance has a heavier tail than trials of unequal chances.
    return float(betainc(count, len(totals) - count + 1, chances.mean()))


def _warn(message: str) -> None:
    warnings.warn(message, QedWarning, stacklevel=3)
