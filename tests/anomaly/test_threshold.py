"""The threshold keeps its promise, and says how many rows that takes."""

import numpy as np
import pytest
from scipy.stats import binom, cauchy, norm

from qednet._support.errors import QedError, QedWarning
from qednet.bounds.threshold import DELTA, fewest_draws, lowest_threshold, rate_limit
from qednet.learn.anomaly.threshold import plan_threshold
from qednet.learn.sampling import Sampling
from qednet.learn.settings import Settings

RATE, TRIALS, TOP = 0.1, 200, 60


def long_tail(rng):
    """Margins, groups, weights, and the true rate at each threshold."""
    margins = np.ceil(2 * rng.standard_cauchy(120)).clip(-TOP, TOP).astype(int)
    return margins, None, None, lambda t: cauchy.sf(t / 2) * (t < TOP)


def in_groups(rng):
    """Each group has its own level and its own size."""
    groups = np.repeat(np.arange(120), rng.integers(1, 20, 120))
    levels = rng.normal(0, 3, 120)[groups] + rng.normal(0, 1, len(groups))
    return np.ceil(levels).astype(int), groups, None, lambda t: norm.sf(t / 10**0.5)


def weighted(rng):
    """A fifth of the rows weigh four times as much, and lie higher."""
    is_heavy = rng.random(400) < 0.2
    margins = np.ceil(rng.normal(4 * is_heavy, 2)).astype(int)
    return margins, None, np.where(is_heavy, 1, 0.25), lambda t: (norm.sf(t, 4, 2) + norm.sf(t, 0, 2)) / 2


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize("source", [long_tail, in_groups, weighted])
def test_the_rate_fails_no_more_often_than_delta(source):
    rates = []
    for seed in range(TRIALS):
        margins, groups, weights, true_rate = source(np.random.default_rng(seed))
        rates.append(true_rate(lowest_threshold(margins, groups, weights, RATE, TOP)))
    assert np.sum(np.array(rates) > RATE) <= binom.ppf(0.999, TRIALS, DELTA)
    assert np.median(rates) > RATE / 5  # and not by never raising an alarm


@pytest.mark.parametrize("rate", [0.2, 0.01, 0.001])
@pytest.mark.parametrize("grouped", [False, True])
def test_the_fewest_draws_are_just_enough(rate, grouped):
    def limit(count):
        return rate_limit(np.zeros(count, bool), np.arange(count) if grouped else None, None)

    assert limit(fewest := fewest_draws(rate, grouped)) <= rate < limit(fewest - 1)


def plan(rows, max_fpr=None, **sampling):
    return plan_threshold(rows, Sampling(**sampling), Settings(max_fpr=max_fpr), "row", "group")


def test_too_few_rows_or_groups_are_an_error_with_the_number():
    assert round(598 * plan(598, 0.01).share) == 299
    with pytest.raises(QedError, match=r"takes 598 normal rows .* training has 597"):
        plan(597, 0.01)
    with pytest.raises(QedError, match=r"takes 130 normal groups .* training has 50\."):
        plan(5_000, 0.05, groups=np.arange(5_000) % 50)


def test_the_default_rate_is_the_strictest_that_leaves_room():
    assert [plan(rows).rate for rows in (100_000, 2_000, 1_000, 500, 60)] == [0.01, 0.01, 0.02, 0.05, 0.1]
    with pytest.warns(QedWarning, match="takes 58 normal rows"):
        assert plan(40).doubt == "there are too few rows"
