"""Tells training rows that are passed off as unseen from rows that repeat by nature.

If two files are independent samples of one source, the copies of any row fall between them at random,
however often that row repeats. Copying shows as too many rows that the second file holds at least once
and no more often than the first.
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
    if (
        same_rows
        or _copying_p_value(trained, offered, sketch.rows / (sketch.rows + training.rows)) < FALSE_ALARM
    ):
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
    totals = trained + offered
    looks_copied = (offered >= 1) & (offered <= trained)
    chances = bdtr(totals // 2, totals, offered_share) - bdtr(0, totals, offered_share)
    # Rows met just twice are the sharp test where repeats are rare. All repeats serve where they are common.
    groups = (totals == 2, totals >= 2)
    return len(groups) * min(_excess_p_value(looks_copied[group], chances[group]) for group in groups)


def _excess_p_value(events: np.ndarray, chances: np.ndarray) -> float:
    """Above the mean, a binomial at the mean chance has a heavier tail than trials of unequal chances."""
    count = int(events.sum())
    if count < chances.sum() + 1:
        return 1.0
    return float(betainc(count, len(events) - count + 1, chances.mean()))


def _warn(message: str) -> None:
    warnings.warn(message, QedWarning, stacklevel=3)
