"""Chooses a flat slice through the space of codes on which the classes lie well apart."""

import numpy as np
from scipy.linalg import eigh

_MOST_FIELDS = 128  # that steer the choice, which takes time cubic in them
_RIDGE = 0.05


def project(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's two coordinates: Fisher's discriminants, then the widest spread that they leave."""
    standard = (codes - codes.mean(axis=0)) / np.maximum(codes.std(axis=0), 1e-9)
    means = np.empty_like(standard)
    for target in np.unique(y):
        means[y == target] = standard[y == target].mean(axis=0)
    telling = np.argsort(-means.var(axis=0), kind="stable")[:_MOST_FIELDS]
    standard, means = standard[:, telling], means[:, telling]
    within = standard - means
    ridge = _RIDGE * len(y) * np.eye(len(telling))
    first, second = _leading(standard, eigh(means.T @ means, within.T @ within + ridge)[1])
    if len(np.unique(y)) <= 2:
        rest = standard - np.outer(first, first @ standard) / max(first @ first, 1e-9)
        second, _ = _leading(rest, eigh(rest.T @ rest)[1])
    return np.column_stack([first, second])


def _leading(rows: np.ndarray, eigenvectors: np.ndarray) -> list[np.ndarray]:
    """Coordinates on the last two eigenvectors, whose arbitrary signs are fixed."""
    return [rows @ vector * np.sign(vector[np.abs(vector).argmax()]) for vector in eigenvectors.T[:-3:-1]]


def fit_plane(points: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The affine map (3, fields) that best rebuilds the codes from their two coordinates."""
    return np.linalg.lstsq(np.column_stack([points, np.ones(len(points))]), codes, rcond=None)[0]
