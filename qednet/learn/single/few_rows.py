"""Remedies for few rows: jittered copies, and labels from a linear rule if that generalizes better."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from qednet.data.splits import deal_folds
from qednet.learn.majority import cells_of
from qednet.learn.noise import class_neighbours, neighbour_noise
from qednet.learn.single.q_layer import descend
from qednet.learn.single.refine import Refiner
from qednet.learn.single.whitened import WhitenedRows
from qednet.learn.training_set import MAX_VALUES

JITTER = 0.5
JITTERED_ROWS = 80_000
MOST_COPIES = 30
NEIGHBOURS = 5
FOLDS = 3
TRIAL_EFFORT = 0.25
# With more rows than this, the planes no longer overfit enough for a linear rule to win.
MOST_ROWS_FOR_LINEAR = 6_000
MOST_TILT = 4.0  # in log odds; beyond it, a few rows would carry all the weight


def with_jitter(data: WhitenedRows, rng: np.random.Generator, scale: float = JITTER) -> WhitenedRows:
    """The rows, and copies of them moved at random along the lines to near rows of their class.

    The planes then keep clear of the rows in the directions in which their classes really vary.
    """
    n_rows = len(data.y)
    copies = min(MOST_COPIES, JITTERED_ROWS // n_rows, MAX_VALUES // data.codes.size)
    if copies < 2:
        return data
    neighbours = class_neighbours(data.standardized(), data.y, NEIGHBOURS)
    sources = np.tile(np.arange(n_rows), copies)
    moved = neighbour_noise(data.codes.astype(np.float32), neighbours, sources, scale, rng)
    codes = np.rint(moved).clip(0, (1 << data.code_bits) - 1).astype(np.uint16)
    codes[:n_rows] = data.codes
    return replace(data.take(sources), real_rows=n_rows, codes=codes, points=data.points_of(codes))


def linear_rule_wins(
    data: WhitenedRows, candidates: np.ndarray, n_units: int, rng: np.random.Generator
) -> bool:
    """Whether logistic regression beats a briefly refined net, in cross-validation on the whitened rows."""
    if data.real_rows > MOST_ROWS_FOR_LINEAR or np.bincount(data.y).min() < FOLDS:
        return False
    if data.groups is None:
        fold_of = np.empty(len(data.y), np.int64)
        fold_of[np.argsort(data.y, kind="stable")] = np.arange(len(fold_of)) % FOLDS
    else:
        fold_of = deal_folds(data.groups, FOLDS, rng)
        # Too few groups leave a fold empty, or with one class to learn from.
        if fold_of.max() + 1 < FOLDS or any(not np.ptp(data.y[fold_of != fold]) for fold in range(FOLDS)):
            return False
    lead = 0.0
    for fold in range(FOLDS):
        known, unseen = data.take(fold_of != fold), data.take(fold_of == fold)
        refiner = Refiner(with_jitter(known, rng), n_units, rng)
        descend(refiner, candidates, TRIAL_EFFORT)
        table = known.majority(known.points @ refiner.planes > 0)
        by_net = table[cells_of(unseen.points @ refiner.planes > 0)]
        by_line = linear_rule(known).predict(unseen.standardized())
        lead += unseen.weights @ (by_line == unseen.y) - unseen.weights @ (by_net == unseen.y)
    return bool(lead > 0)


def labelled_by_linear_rule(data: WhitenedRows, rng: np.random.Generator) -> WhitenedRows:
    """Widely jittered rows with the labels of a logistic regression, in which there is no noise to fit."""
    jittered = with_jitter(data, rng, 2 * JITTER)
    return replace(jittered, y=linear_rule(data).predict(jittered.standardized()))


def weighed_for_rate(data: WhitenedRows, fpr: float) -> WhitenedRows:
    """Makes the negatives so heavy that a linear rule passes about this share of them."""
    is_negative = data.y == 0
    log_odds = linear_rule(data).decision_function(data.standardized(is_negative))
    odds = np.exp(np.quantile(log_odds, 1 - fpr).clip(-MOST_TILT, MOST_TILT))
    weights = np.where(is_negative, odds, 1) * data.weights
    return replace(data, weights=(weights / weights.mean()).astype(data.weights.dtype))


def linear_rule(known: WhitenedRows) -> LogisticRegression:
    return logistic_regression(known.standardized(), known.y, known.weights)


def logistic_regression(points: np.ndarray, y: np.ndarray, weights: np.ndarray) -> LogisticRegression:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LogisticRegression().fit(points, y, weights)
