"""The exact error of a linear rule on two Gaussian classes."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr


def gaussian_error(
    coef: ArrayLike, intercept: ArrayLike, means: ArrayLike, covariance: ArrayLike
) -> np.ndarray:
    """The error of saying class 1 where coef . x + intercept > 0 (Raudys 2001, eq. 4.22).

    The classes are equally likely, with true `means` (2, features) and one true `covariance`. `coef` is
    (..., features) and `intercept` (...), so that one call takes an SLP's whole path.

    >>> float(gaussian_error([1, 0], 0, [[-1, 0], [1, 0]], np.eye(2)).round(4))
    0.1587
    """
    weights, bias, (mean_0, mean_1) = np.asarray(coef, float), np.asarray(intercept), np.asarray(means)
    deviation = np.sqrt(((weights @ np.asarray(covariance)) * weights).sum(axis=-1))
    # A rule with no weights gives one answer to all, and so errs on half.
    deviation = np.where(deviation > 0, deviation, np.finfo(float).eps)
    return (ndtr((weights @ mean_0 + bias) / deviation) + ndtr(-(weights @ mean_1 + bias) / deviation)) / 2
