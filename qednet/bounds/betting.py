"""Upper limits on a rate that is no binomial: a mean over groups, or a ratio of weights.

To rule out a rate m, stake a share of one's capital on each group or row doing better than m. Were the rate m
or more, no bet would be favourable, so by Markov's inequality the capital would reach 1 / delta with chance
at most delta. The limit is the least rate that is ruled out. Several stakes share the starting capital, and
each stays fixed, so the order of the rows plays no part.
"""

from collections.abc import Callable
from math import log

import numpy as np

from qednet.bounds.binomial import check_delta, least_ruled_out

_BOLDEST_STAKE = 0.999  # short of all, so that one group with every row wrong is not ruin
_STAKES = 24


def group_bound(rates: np.ndarray, groups: np.ndarray, delta: float = 0.05, log_choices: float = 0) -> float:
    """The limit on the mean rate of a new group, where `groups[i]` independent ones had `rates[i]`.

    >>> round(group_bound(np.array([0.05, 0.15]), np.array([15, 15])), 3)
    0.192
    """

    def log_capital(stakes: np.ndarray, limit: float) -> np.ndarray:
        return np.log1p(np.outer(stakes, (limit - rates) / (1 - limit))) @ groups

    return _limit(log_capital, groups.sum(), delta, log_choices)


def group_rates(wrong: np.ndarray, groups: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The share of each group's rows, or weight, that is `wrong`. A group with no weight has no entry."""
    totals = np.bincount(groups, weights)
    return np.bincount(groups, wrong if weights is None else wrong * weights)[totals > 0] / totals[totals > 0]


def weighted_bound(
    right: tuple[float, float],
    wrong: tuple[float, float],
    rows: int,
    delta: float = 0.05,
    log_choices: float = 0,
) -> float:
    """The limit on the share of the weight that is classed wrong, if no row can weigh more than 1.

    `right` and `wrong` each hold the sum of those rows' weights, and the sum of their squares. A row's bet is
    in proportion to its weight. The two sums give a floor under the capital, which is exact at weights of 1.
    """
    (right_sum, right_squares), (wrong_sum, wrong_squares) = right, wrong
    if not right_squares:
        return 1.0
    typical = right_squares / right_sum

    def log_capital(stakes: np.ndarray, limit: float) -> np.ndarray:
        # ln(1 + x) / x is convex, and (ln(1 - x) + x) / x^2 falls as x rises.
        won = right_sum / typical * np.log1p(stakes * typical * limit / (1 - limit))
        return won - stakes * wrong_sum + (np.log1p(-stakes) + stakes) * wrong_squares

    return _limit(log_capital, rows, delta, log_choices)


def _limit(
    log_capital: Callable[[np.ndarray, float], np.ndarray], count: int, delta: float, log_choices: float
) -> float:
    check_delta(delta)
    # The best stake falls as the root of the count, and with the spread of the rates. For a few dozen groups
    # it is nearly always the boldest, which so has a share of the capital to itself.
    stakes = np.geomspace(min(0.7, 2 / count**0.5), _BOLDEST_STAKE, _STAKES)
    bold = np.clip(40 / count, 0.15, 0.7)
    shares = (1 - bold) / _STAKES + bold * (np.arange(_STAKES) == _STAKES - 1)
    log_shares, goal = np.log(shares), log_choices - log(delta)
    return least_ruled_out(lambda limit: np.logaddexp.reduce(log_capital(stakes, limit) + log_shares) >= goal)
