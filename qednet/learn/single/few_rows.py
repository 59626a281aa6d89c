"""Remedies for few rows: jittered copies, and labels from a linear rule if that generalizes better."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from qednet.learn.majority import cells_of, count_cells, majority_rule
from qednet.learn.noise import nearest_neighbours, neighbour_noise
from qednet.learn.single.q_layer import descend
from qednet.learn.single.refine import Refiner
from qednet.learn.single.whitened import MAX_VALUES, Sample
from qednet.splits import deal_folds

JITTER = 0.5
JITTERED_ROWS = 80_000
MOST_COPIES = 30
NEIGHBOURS = 5
NEIGHBOUR_POOL = 4_000
FOLDS = 3
TRIAL_EFFORT = 0.25
# With more rows than this, the planes no longer overfit enough for a linear rule to win.
MOST_ROWS_FOR_LINEAR = 6_000
MOST_TILT = 4.0  # in log odds; beyond it, a few rows would carry all the weight


def with_jitter(sample: Sample, rng: np.random.Generator, scale: float = JITTER) -> Sample:
    """The rows, and copies of them moved at random along the lines to near rows of their class.

    The planes then keep clear of the rows in the directions in which their classes really vary.
    """
    n_rows = len(sample.y)
    copies = min(MOST_COPIES, JITTERED_ROWS // n_rows, MAX_VALUES // sample.codes.size)
    if copies < 2:
        return sample
    neighbours = np.empty((n_rows, NEIGHBOURS), np.intp)
    for label in np.unique(sample.y):
        own = np.flatnonzero(sample.y == label)
        for pool in np.array_split(own, 1 + len(own) // NEIGHBOUR_POOL):
            nearest = nearest_neighbours(sample.standardized(pool), NEIGHBOURS)
            neighbours[pool] = pool[nearest[:, np.arange(NEIGHBOURS) % nearest.shape[1]]]
    sources = np.tile(np.arange(n_rows), copies)
    moved = neighbour_noise(sample.codes.astype(np.float32), neighbours, sources, scale, rng)
    codes = np.rint(moved).clip(0, (1 << sample.code_bits) - 1).astype(np.uint16)
    codes[:n_rows] = sample.codes
    return replace(sample.take(sources), real_rows=n_rows, codes=codes, points=sample.points_of(codes))


def linear_rule_wins(sample: Sample, candidates: np.ndarray, n_units: int, rng: np.random.Generator) -> bool:
    """Whether logistic regression beats a briefly refined net, in cross-validation on the sample."""
    if sample.real_rows > MOST_ROWS_FOR_LINEAR or np.bincount(sample.y).min() < FOLDS:
        return False
    if sample.groups is None:
        fold_of = np.empty(len(sample.y), np.int64)
        fold_of[np.argsort(sample.y, kind="stable")] = np.arange(len(fold_of)) % FOLDS
    else:
        fold_of = deal_folds(sample.groups, FOLDS, rng)
        # Too few groups leave a fold empty, or with one class to learn from.
        if fold_of.max() + 1 < FOLDS or any(not np.ptp(sample.y[fold_of != fold]) for fold in range(FOLDS)):
            return False
    lead = 0.0
    for fold in range(FOLDS):
        known, unseen = sample.take(fold_of != fold), sample.take(fold_of == fold)
        refiner = Refiner(with_jitter(known, rng), n_units, rng)
        descend(refiner, candidates, TRIAL_EFFORT)
        known_cells, unseen_cells = (cells_of(part.points @ refiner.planes > 0) for part in (known, unseen))
        counts = count_cells(known_cells, known.y, 1 << n_units, sample.n_classes, known.weights)
        by_net = majority_rule(counts, (2,) * n_units)[unseen_cells]
        by_line = _linear_labels(known, unseen)
        lead += unseen.weights @ (by_line == unseen.y) - unseen.weights @ (by_net == unseen.y)
    return bool(lead > 0)


def taught_by_linear_rule(sample: Sample, rng: np.random.Generator) -> Sample:
    """Widely jittered rows with the labels of a logistic regression, in which there is no noise to fit."""
    jittered = with_jitter(sample, rng, 2 * JITTER)
    return replace(jittered, y=_linear_labels(sample, jittered))


def weighed_for_rate(sample: Sample, fpr: float) -> Sample:
    """Makes the negatives so heavy that a linear rule passes about this share of them."""
    is_negative = sample.y == 0
    log_odds = linear_rule(sample).decision_function(sample.standardized(is_negative))
    odds = np.exp(np.quantile(log_odds, 1 - fpr).clip(-MOST_TILT, MOST_TILT))
    weights = np.where(is_negative, odds, 1) * sample.weights
    return replace(sample, weights=(weights / weights.mean()).astype(sample.weights.dtype))


def _linear_labels(known: Sample, asked: Sample) -> np.ndarray:
    return linear_rule(known).predict(asked.standardized())


def linear_rule(known: Sample) -> LogisticRegression:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LogisticRegression().fit(known.standardized(), known.y, known.weights)
