"""Each bound fails no more often than its delta allows, on sources whose true rates can be computed."""

import numpy as np
import pytest
from scipy.stats import binom, norm

from qednet.bounds.betting import group_bound
from qednet.bounds.binomial import least_ruled_out
from qednet.bounds.certificate import certify_unseen
from qednet.bounds.roc import band
from qednet.bounds.tally import Tally
from qednet.learn.losses.reserve import DELTA, OVERSHOOT, Reserve
from qednet.model import Direct, Expert, Field, Net, Term, Unit
from tests.random_nets import as_model

TRIALS = 400
# Says class 1 just where its one column is 1, so a source sets the errors by what it puts there.
ECHO = as_model(Net(2, 1, (Field(0, 1, 0, 0),), (Unit((Term(0, 1),), 1),), (Expert((0,), (0, 1)),), Direct()))


def certificate(y, wrong, delta, **sampling):
    return certify_unseen(ECHO, Tally(ECHO).add((y ^ wrong)[:, None], y, **sampling).results(), delta)


def assert_covers(failures, delta):
    assert sum(failures) <= binom.ppf(0.999, len(failures), delta)


GROUP_RATES = {
    "alike": ([0.1], [1.0]),
    "a few are hopeless": ([0.01, 0.95], [0.9, 0.1]),
    "all or nothing": ([0.0, 1.0], [0.7, 0.3]),
    "spread": ([0.0, 0.05, 0.2, 0.5], [0.4, 0.3, 0.2, 0.1]),
}


@pytest.mark.parametrize("n_groups", [4, 30])
@pytest.mark.parametrize("source", GROUP_RATES)
def test_the_bound_for_a_new_group(source, n_groups):
    (rates, chances), rng, delta = GROUP_RATES[source], np.random.default_rng(0), 0.1
    failures = []
    for _ in range(TRIALS // 2):
        rate = rng.choice(rates, n_groups, p=chances)
        # Good groups are the larger, so that pooling the rows would flatter the model.
        groups = np.arange(n_groups).repeat(rng.integers(5, 30, n_groups) * np.where(rate < 0.1, 4, 1))
        y, wrong = rng.integers(2, size=len(groups)), rng.random(len(groups)) < rate[groups]
        failures.append(certificate(y, wrong, delta, groups=groups).error_bound < np.dot(rates, chances))
    assert_covers(failures, delta)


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


@pytest.mark.parametrize(
    ("weights", "chances", "errors"),
    [
        ([1, 10], [0.9, 0.1], [0.02, 0.4]),
        ([1, 3], [0.5, 0.5], [0.2, 0.0]),
        ([0.1, 1, 30], [0.5, 0.45, 0.05], [0, 0.1, 0.5]),
    ],
    ids=["heavy rows err", "light rows err", "three sizes"],
)
def test_the_weighted_bound(weights, chances, errors):
    rng, delta, failures = np.random.default_rng(0), 0.1, []
    truth = np.average(errors, weights=np.multiply(weights, chances))
    for _ in range(TRIALS):
        kind = rng.choice(len(weights), 200, p=chances)
        wrong, weight = rng.random(200) < np.take(errors, kind), np.take(weights, kind).astype(float)
        failures.append(
            certificate(rng.integers(2, size=200), wrong, delta, weights=weight).error_bound < truth
        )
    assert_covers(failures, delta)


@pytest.mark.parametrize("rare_share", [0.005, 0.03])
def test_the_recall_of_a_rare_class(rare_share):
    rng, delta, failures, promised = np.random.default_rng(0), 0.1, [], []
    for _ in range(TRIALS):
        y = (rng.random(1_000) < rare_share).astype(int)
        found = certificate(y, rng.random(1_000) < np.where(y, 0.3, 0.02), delta)
        failures.append(found.recall_bound > 0.7 or found.fpr_bound < 0.02)
        promised.append(found.recall_bound)
    assert_covers(failures, delta)
    assert np.mean(promised) > 0.2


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
