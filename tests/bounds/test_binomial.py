from fractions import Fraction
from math import comb, log

import numpy as np
import pytest
from scipy.stats import beta, binom

from qednet import QedError
from qednet.bounds import holdout_bound, occam_bound


def test_reference_values():
    assert holdout_bound(50, 1000) == pytest.approx(0.062863, abs=5e-7)
    assert holdout_bound(0, 1000) == pytest.approx(0.002991, abs=5e-7)
    assert occam_bound(3000, 60_000, 1000) == pytest.approx(0.090115, abs=5e-7)
    assert occam_bound(3000, 60_000, 3000) == pytest.approx(0.128349, abs=5e-7)


@pytest.mark.parametrize("errors, samples", [(0, 1), (1, 2), (7, 30), (999, 1000), (10**8, 10**10)])
def test_the_limit_is_the_beta_quantile(errors, samples):
    expected = beta.isf(0.01, errors + 1, samples - errors)
    assert holdout_bound(errors, samples, 0.01) == pytest.approx(expected, rel=1e-9)
    assert holdout_bound(errors, samples, 0.1, candidates=10) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("bits", [800, 830, 1500])
def test_far_in_the_tail_the_limit_is_safe_and_tight_in_exact_arithmetic(bits):
    errors, samples = 40, 700
    rate = Fraction(occam_bound(errors, samples, bits))
    wrong, right = rate.numerator, rate.denominator - rate.numerator
    tail = sum(comb(samples, k) * wrong**k * right ** (samples - k) for k in range(errors + 1))
    slack = log(0.05) - bits * log(2) - (log(tail) - samples * log(rate.denominator))
    assert -1e-9 < slack < 1e-3


@pytest.mark.parametrize("delta", [0.05, 0.3])
def test_the_exact_failure_rate_reaches_delta_and_never_passes_it(delta):
    samples = 60
    limits = np.array([holdout_bound(errors, samples, delta) for errors in range(samples + 1)])
    rates = np.concatenate([np.linspace(0, 1, 201), limits[:-1] + 1e-9])
    failures = [binom.pmf(np.flatnonzero(limits < rate), samples, rate).sum() for rate in rates]
    assert delta - 1e-4 < max(failures) <= delta


def test_a_model_with_more_bits_than_rows_earns_nothing():
    assert occam_bound(1, 10, 10**6) == holdout_bound(5, 5) == 1


@pytest.mark.parametrize(
    "arguments, message",
    [
        ((11, 10), "errors must be a whole number from 0 to 10,"),
        ((0.5, 10), "errors"),
        ((0, 0), "samples"),
        ((0, 10, 1), "delta"),
        ((0, 10, float("nan")), "delta"),
    ],
)
def test_meaningless_arguments_are_named(arguments, message):
    with pytest.raises(QedError, match=message):
        holdout_bound(*arguments)
