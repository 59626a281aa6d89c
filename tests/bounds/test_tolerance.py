"""The figures and the bound of a model that gives a number."""

import msgspec
import numpy as np
import pytest
from scipy.stats import binom

from qednet._support.errors import QedError
from qednet.bounds.certificate import certify, certify_results
from qednet.learn.tally import Tally
from qednet.model.storage import dumps, loads
from tests.bounds.error_laws import SILENT, SOURCES


def results_of(y, groups=None, weights=None, step=None):
    tally, step = Tally(SILENT), step or len(y)
    for start in range(0, len(y), step):
        parts = (None if part is None else part[start : start + step] for part in (y, groups, weights))
        tally.add(np.zeros((len(y[start : start + step]), 1)), *parts)
    return tally.results()


@pytest.mark.parametrize(("name", "draws"), [("rows", 300), ("weighted rows", 400), ("groups", 40)])
def test_the_bound_is_false_no_more_often_than_delta_allows(name, draws):
    trials, delta = 100, 0.1
    allowed = binom.ppf(0.999, trials, delta) / trials
    assert SOURCES[name].failures(draws, delta, trials)[0] <= allowed
    if name == "groups":  # so the test can fail
        assert SOURCES[name].failures(draws, delta, trials // 2, declare=False)[0] > allowed


@pytest.mark.parametrize("count", [59, 200, 3000])
def test_for_plain_rows_it_is_the_order_statistic_of_wilks(count):
    y = np.random.default_rng(count).standard_cauchy(count)
    beyond = np.flatnonzero(binom.cdf(np.arange(count), count, 0.05) <= 0.05)[-1]
    exact, certificate = np.sort(abs(y))[-1 - beyond], certify_results(SILENT, results_of(y))
    assert certificate.share == 0.95 and exact <= certificate.error_within <= exact * (1 + 1 / 32)


@pytest.mark.parametrize(("count", "share"), [(4, None), (5, 0.5), (14, 0.8), (29, 0.9), (58, 0.9)])
def test_few_rows_show_a_smaller_share_or_none(count, share):
    certificate = certify_results(SILENT, results_of(np.arange(count) * 1.0))
    assert certificate.share == share
    assert certificate.withheld == (None if share else "too few rows were held out")


def test_answers_that_are_all_exact_are_within_zero():
    assert certify_results(SILENT, results_of(np.zeros(100))).error_within == 0


def test_the_figures_are_those_of_the_residuals_in_any_chunks():
    rng = np.random.default_rng(0)
    y, groups, weights = 50 + rng.standard_t(3, 5000), rng.integers(30, size=5000), rng.integers(0, 4, 5000)
    found, repeated = results_of(y, groups, weights * 1.0, step=700).detail.residuals, np.repeat(y, weights)
    by_group = np.bincount(groups, weights * y**2) / np.bincount(groups, weights)
    figures = found.rmse, found.mae, found.bias, found.deviation, found.group_rmse, found.worst_rmse
    rmse, over_groups = np.mean(repeated**2) ** 0.5, np.sqrt([by_group.mean(), by_group.max()])
    assert figures == pytest.approx(
        (rmse, abs(repeated).mean(), -repeated.mean(), repeated.std(), *over_groups)
    )
    assert found.resolution == pytest.approx(np.ptp(np.quantile(repeated, [0.1587, 0.8413])) / 2, rel=0.03)


def test_the_evidence_stays_small_and_is_checked_when_read():
    rng = np.random.default_rng(0)
    held = results_of(rng.standard_cauchy(100_000), rng.integers(2000, size=100_000))
    model = SILENT.with_evidence(holdout=held.confusion, holdout_detail=held.detail)
    assert len(dumps(model)) < 100_000 and certify(loads(dumps(model))) == certify_results(SILENT, held)
    residuals = held.detail.residuals
    for damage in ({"tail": residuals.tail[::-1]}, {"tail": residuals.tail[:-1]}, {"rmse": -1.0}):
        with pytest.raises(QedError):
            msgspec.structs.replace(residuals, **damage)
    with pytest.raises(QedError, match="lacks its residuals"):
        SILENT.with_evidence(holdout=held.confusion)
