"""The linear part of a sum: shifted codes, each added or subtracted."""

from math import floor, log2
from typing import NamedTuple

import numpy as np

from qednet.learn.numbers.examples import Examples

LEAST_SHIFT = -6  # no part of a sum is finer than this, in steps of the output type
_MOST_DIGITS = 6


class Shifted(NamedTuple):
    """sign * 2**shift * (code >> drop), in steps of the output type."""

    field: int
    drop: int
    shift: int
    sign: int


class LinearPart:
    """Rounds a least-squares fit to signed powers of two, as finely as a price for each bit allows."""

    def __init__(self, examples: Examples, bits: list[int]) -> None:
        """It reads the first fields, whose widths are `bits`."""
        self._bits, codes, weights = bits, examples.codes[: len(bits)], examples.weights
        self._covariance = np.atleast_2d(np.cov(codes, aweights=weights, ddof=0))
        # Every code is a little uncertain, which keeps twin columns from large opposite weights.
        self._covariance += np.diag(1e-7 * self._covariance.diagonal() + 1e-9)
        self._inverse = np.linalg.inv(self._covariance)

    def fit(self, codes: np.ndarray, weights: np.ndarray, values: np.ndarray, price: float) -> list[Shifted]:
        """The terms of least squared error plus `price` for each bit that they add.

        One field is rounded at a time, the least useful first, and those that are left make up for it.
        """
        centred = weights * (values - weights @ values)
        inverse = self._inverse.copy()
        slopes = inverse @ (codes[: len(self._bits)] @ centred)
        left, terms = list(range(len(slopes))), []
        while left:
            field = min(left, key=lambda f: slopes[f] ** 2 / inverse[f, f])
            left.remove(field)
            digits = self._digits(field, slopes[field], 1 / inverse[field, field], price)
            missed = slopes[field] - sum(term.sign * 2.0 ** (term.shift - term.drop) for term in digits)
            slopes -= missed * inverse[field] / inverse[field, field]
            inverse -= np.outer(inverse[field], inverse[field]) / inverse[field, field]
            terms += digits
        return terms

    def bits_in(self, terms: list[Shifted]) -> int:
        return sum(self._bits[term.field] - term.drop for term in terms)

    def _digits(self, field: int, slope: float, variance: float, price: float) -> list[Shifted]:
        """`variance` is that of the code, less what the fields still to be rounded can stand in for."""
        digits: list[Shifted] = []
        best, least, spent, bits = [], variance * slope**2, 0.0, self._bits[field]
        while slope and len(digits) < _MOST_DIGITS and spent < least:
            power, sign = floor(log2(abs(slope) * 4 / 3)), 1 if slope > 0 else -1
            if not (drops := range(max(0, LEAST_SHIFT - power), bits)):
                break
            # The bits that are dropped are noise, of about a twelfth of the squared step.
            cost, drop = min((4.0**power * (4**d - 1) / 12 + price * (bits - d), d) for d in drops)
            digits.append(Shifted(field, drop, power + drop, sign))
            slope, spent = slope - sign * 2.0**power, spent + cost
            if (total := spent + variance * slope**2) < least:
                best, least = list(digits), total
        return best


def values_of(terms: list[Shifted], codes: np.ndarray) -> np.ndarray:
    total = np.zeros(codes.shape[1])
    for field, drop, shift, sign in terms:
        total += sign * 2.0**shift * (codes[field] >> drop)
    return total
