"""Each bound fails no more often than its delta allows, on sources whose true rates can be computed."""

import numpy as np
import pytest
from scipy.stats import binom, norm

from qednet.bounds.betting import group_bound
from qednet.bounds.binomial import least_ruled_out
from qednet.bounds.certificate import certify_results
from qednet.bounds.roc import band
from qednet.learn.losses.reserve import DELTA, OVERSHOOT, Reserve
from qednet.learn.tally import Tally
from qednet.model import Direct, Expert, Field, Net, Term, Unit
from tests.random_nets import as_model

TRIALS = 400
# Says class 1 just where its one column is 1, so a source sets the errors by what it puts there.
ECHO = as_model(Net(2, 1, (Field(0, 1, 0, 0),), (Unit((Term(0, 1),), 1),), (Expert((0,), (0, 1)),), Direct()))


def certificate(y, wrong, delta, **sampling):
    return certify_results(ECHO, Tally(ECHO).add((y ^ wrong)[:, None], y, **sampling).results(), delta)


def assert_covers(failures, delta):
    assert sum(failures) <= binom.ppf(0.999, len(failures), delta)


def test_the_bound_on_rows_would_fail_on_such_groups():
    rng, failures = np.random.default_rng(0), 0
    for _ in range(100):
        wrong = (rng.random(10) < 0.3).repeat(50)
        failures += certificate(rng.integers(2, size=500), wrong, 0.05).error_bound < 0.3
    assert failures > 20


@pytest.mark.parametrize("rates", [[0.02], [0.0, 0.1], [0.01, 0.02, 0.03, 0.3]], ids=str)
def test_on_thirty_groups_it_is_tighter_than_kl_hoeffding(rates):
    mean = np.mean(rates)

    def divergence(limit):
        return mean * np.log(mean / limit) + (1 - mean) * np.log((1 - mean) / (1 - limit))

    hoeffding = least_ruled_out(lambda limit: limit > mean and 30 * divergence(limit) >= np.log(20))
    assert mean < group_bound(np.array(rates), np.full(len(rates), 30 / len(rates))) < 0.9 * hoeffding


def test_the_weighted_bound_is_near_the_truth_on_many_rows():
    rng = np.random.default_rng(0)
    weights = rng.choice([1.0, 10.0], 20_000, p=[0.9, 0.1])
    wrong = rng.random(20_000) < np.where(weights > 1, 0.4, 0.02)
    bound = certificate(rng.integers(2, size=20_000), wrong, 0.05, weights=weights).error_bound
    assert 0 < bound - np.average(wrong, weights=weights) < 0.03


@pytest.mark.parametrize(("heaviest", "printed"), [(199.96, "200"), (200.04, "200.1"), (0.3, "0.3")])
def test_the_weight_that_is_printed_is_the_one_that_the_bound_allows(heaviest, printed):
    y, weights = np.arange(400) % 2, np.full(400, heaviest / 50)
    found = certificate(y, y * 0, 0.05, weights=np.append(heaviest, weights[1:]))
    assert found.sentence().count(f"the heaviest seen, {printed}") and found.heaviest_weight == float(printed)
    # One row of class 1 in 400 may be that heavy and wrong, and well be missing from these 200.
    assert found.recall_bound < 399 / (399 + 50)


def test_the_band_holds_for_every_threshold_at_once():
    rng, delta, thresholds = np.random.default_rng(0), 0.1, np.linspace(-3, 4, 60)
    failures = []
    for _ in range(TRIALS):
        passed = (rng.normal(size=(300, 1)) > thresholds).sum(axis=0)
        failures.append(np.any(band(passed, 300, delta) < norm.sf(thresholds)))
    assert_covers(failures, delta)


@pytest.mark.parametrize(("rows", "max_fpr"), [(60, 0.05), (1_000, 0.01), (5_000, 0.02)])
def test_an_operating_point_keeps_its_rate_on_new_rows(rows, max_fpr):
    rng, reserve = np.random.default_rng(0), Reserve(np.empty((rows, 0)), np.ones(rows), max_fpr)
    rates = [norm.sf(reserve.highest_allowed(rng.normal(size=rows))) for _ in range(2_000)]
    assert_covers(np.greater(rates, OVERSHOOT * max_fpr), DELTA)
    assert max_fpr / 5 < np.mean(rates) < 1.02 * max_fpr
