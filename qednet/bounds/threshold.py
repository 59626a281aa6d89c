"""A threshold on a margin whose false-positive rate is certified, from normal rows new to the net.

Thresholds are tested from the strictest down, until one's limit is over the rate. The true rate only rises
on the way, so to end on a bad threshold the test must have passed the first bad one, which it does with
chance at most delta. So one set of rows both picks the threshold and certifies it.
"""

from bisect import bisect_left

import numpy as np

from qednet.bounds.betting import group_bound, group_rates, weighted_bound
from qednet.bounds.binomial import rows_to_show, upper_limit

DELTA = 0.05


def lowest_threshold(
    margins: np.ndarray, groups: np.ndarray | None, weights: np.ndarray | None, rate: float, highest: int
) -> int | None:
    """Of those up to `highest`; None if even that lets too many rows through. No weight may be over 1."""
    passed = None
    for threshold in [highest, *np.unique(margins[margins < highest])[::-1].tolist()]:
        if rate_limit(margins > threshold, groups, weights) > rate:
            break
        passed = threshold
    return passed


def rate_limit(alarms: np.ndarray, groups: np.ndarray | None, weights: np.ndarray | None) -> float:
    """On the share of the rows or of their weight; with groups, on its mean over new groups."""
    if groups is not None:
        return group_bound(*np.unique(group_rates(alarms, groups, weights), return_counts=True), DELTA)
    if weights is not None:
        right, wrong = ((weights[side].sum(), np.square(weights[side]).sum()) for side in (~alarms, alarms))
        return weighted_bound(right, wrong, len(alarms), DELTA)
    return upper_limit(int(alarms.sum()), len(alarms), DELTA, 0)


def fewest_draws(rate: float, grouped: bool = False, weights: np.ndarray | None = None) -> int:
    """The fewest groups, or else rows with weights like these, that certify the rate if none raises an alarm.

    >>> fewest_draws(0.01), fewest_draws(0.05)
    (299, 59)
    """

    def is_enough(count: int) -> bool:
        if grouped:
            return group_bound(np.zeros(1), np.array([count]), DELTA) <= rate
        return weighted_bound((count * mean, count * mean_square), (0, 0), count, DELTA) <= rate

    least = rows_to_show(rate, DELTA)
    if not grouped and weights is None:
        return least
    mean, mean_square = (1, 1) if grouped or weights is None else (weights.mean(), np.square(weights).mean())
    return least + bisect_left(range(least, min(2**62, int(20 * least / mean))), True, key=is_enough)
