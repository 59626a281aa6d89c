"""Upper confidence limits on an error rate."""

from collections.abc import Callable
from math import ceil, lgamma, log, log1p

from scipy.special import betaincc

from qednet._support.errors import require
from qednet._support.wording import arg
from qednet.bounds.ranges import MAX_COUNTED_ROWS, check, check_whole

_SMALLEST_TRUSTED_TAIL = 1e-250


def holdout_bound(errors: int, samples: int, delta: float = 0.05, candidates: int = 1) -> float:
    """The one-sided Clopper-Pearson limit on the true error, from rows that played no part in training.

    It fails with probability at most `delta`, even for the best of `candidates` models picked on those rows.

    >>> round(holdout_bound(50, 1000), 6)
    0.062863
    """
    check(candidates=candidates)
    return upper_limit(errors, samples, delta, log(candidates))


def occam_bound(errors: int, samples: int, model_bits: float, delta: float = 0.05) -> float:
    """The same limit from the training rows, for a model of `model_bits` bits in a fixed prefix-free code.

    >>> round(occam_bound(3000, 60000, 1000), 6)
    0.090115
    """
    check(model_bits=model_bits)
    return upper_limit(errors, samples, delta, model_bits * log(2))


def upper_limit(errors: int, samples: int, delta: float, log_choices: float) -> float:
    """The limit at delta / exp(`log_choices`)."""
    check_whole("samples", samples, 1, MAX_COUNTED_ROWS)
    check_whole("errors", errors, 0, samples)
    check_delta(delta)
    if errors == samples:
        return 1.0
    return least_ruled_out(lambda rate: _log_tail(errors, samples, rate) <= log(delta) - log_choices)


def rows_to_show(rate: float, delta: float = 0.05) -> int:
    """The fewest rows whose limit can be as low as `rate`.

    >>> rows_to_show(0.01)
    299
    """
    return ceil(log(delta) / log1p(-rate))


def check_delta(delta: float) -> None:
    require(0 < delta < 1, f"{arg('delta')} of a certificate must be above 0 and below 1, not {delta}")


def least_ruled_out(is_ruled_out: Callable[[float], bool]) -> float:
    """By bisection, for a test that rules out every rate above one that it rules out. 1 if there is none."""
    low, high = 0.0, 1.0
    while low < (rate := (low + high) / 2) < high:
        if is_ruled_out(rate):
            high = rate
        else:
            low = rate
    return high


def _log_tail(errors: int, samples: int, rate: float) -> float:
    """ln P(at most `errors` errors in `samples` rows)."""
    if (tail := betaincc(errors + 1, samples - errors, rate)) > _SMALLEST_TRUSTED_TAIL:
        return log(tail)
    # This far out the terms fall faster than a geometric series, whose sum is within 0.1% and never below.
    correct = samples - errors
    ways = lgamma(samples + 1) - lgamma(errors + 1) - lgamma(correct + 1)
    ratio = errors * (1 - rate) / ((correct + 1) * rate)
    return ways + errors * log(rate) + correct * log1p(-rate) - log1p(-ratio)
