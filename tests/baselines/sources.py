"""Seeded rows for the tests of the baselines."""

import numpy as np


def gaussian_classes(sizes=(40, 40), n_features=5, distance=2.0, seed=0, correlated=True):
    """Two Gaussian classes with one covariance, well away from the origin."""
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1], sizes)
    X = rng.normal(size=(len(y), n_features))
    X[:, 0] += distance * y
    mixing = np.eye(n_features) + correlated * rng.normal(0, 0.6 / n_features**0.5, (n_features, n_features))
    return X @ mixing + 3, y


def ring(n_rows, seed=0, n_idle=0):
    """A disc inside a ring, with features that carry nothing beside them."""
    X = np.random.default_rng(seed).normal(size=(n_rows, 2 + n_idle))
    return X, (np.square(X[:, :2]).sum(axis=1) > 1.39).astype(int)


def mean_difference(X, y):
    return X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)


def pooled_covariance(X, y):
    return np.cov(np.vstack([X[y == c] - X[y == c].mean(axis=0) for c in (0, 1)]).T, bias=True)


def direction(vector):
    return np.ravel(vector) / np.linalg.norm(vector)
