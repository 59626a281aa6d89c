"""Tells rows that were copied from rows that repeat by nature, in any order."""

import numpy as np
from scipy.special import gammainccinv, gammaincinv

from qednet._support.wording import arg
from qednet.bounds.dependence.finding import Finding
from qednet.bounds.fingerprint import classes_only, row_keys

_TAIL = 1e-4
_LEAST_COPIED = 0.1  # of a class's rows; fewer copies hardly move a bound
_LEAST_REPEATED = 10  # distinct rows
_MOST_COMPARED = 50_000


def find_copies(rows: np.ndarray, y: np.ndarray) -> Finding | None:
    """Looks within each class too, since a rare class is often copied to make up its numbers."""
    _, firsts, counts = np.unique(row_keys(rows, y), return_index=True, return_counts=True)
    if len(counts) == len(y):
        return None
    labels = classes_only(y[firsts])
    parts = [np.arange(len(counts)), *(np.flatnonzero(labels == label) for label in np.unique(labels))]
    if not any(_are_copied(rows, firsts[part], counts[part]) for part in parts):
        return None
    return copies_finding(len(y), len(counts))


def copies_finding(rows: int, distinct: int) -> Finding:
    return Finding(
        f"{1 - distinct / rows:.0%} of the rows are copies of other rows, more than chance explains",
        f"A copy is no new evidence, so remove the copies; to stress some rows, use {arg('sample_weight')}",
        strong=True,
        of_copies=True,
    )


def _are_copied(rows: np.ndarray, firsts: np.ndarray, counts: np.ndarray) -> bool:
    if len(counts) > (1 - _LEAST_COPIED) * counts.sum() or np.sum(counts > 1) < _LEAST_REPEATED:
        return False
    step = -(-len(counts) // _MOST_COMPARED)
    return repeat_too_evenly(counts) or _repeat_only_whole(rows[firsts[::step]], counts[::step])


def repeat_too_evenly(counts: np.ndarray) -> bool:
    """Whether far more rows occur just k times than k - 1 and k + 1 times, for some k.

    Among independent draws from any source, each row's count is about Poisson. If f(k) rows are expected to
    occur k times, Cauchy and Schwarz then give f(k)^2 <= f(k - 1) f(k + 1) (k + 1) / k.
    """
    rows_by_count = np.append(np.bincount(counts), 0)
    k = np.flatnonzero(rows_by_count[2:]) + 2
    k = k[rows_by_count[k] * (k - 1) >= _LEAST_COPIED * counts.sum()]
    fewer, more = (gammainccinv(rows_by_count[k + side] + 1, _TAIL) for side in (-1, 1))
    return bool(np.any(gammaincinv(rows_by_count[k], _TAIL) ** 2 > fewer * more * (k + 1) / k))


def _repeat_only_whole(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Whether many rows repeat whole, though few agree in half of the columns. Chance does the reverse."""
    repeated = np.sum(counts > 1)
    if repeated < max(_LEAST_REPEATED, 2 * _LEAST_COPIED * len(counts)):
        return False
    # What repeats by nature has its favourites, which come up far more often than the rest.
    favourites = counts > 3 * np.median(counts[counts > 1]) + 3
    if counts[favourites].sum() > 0.1 * counts[counts > 1].sum():
        return False
    by_variety = np.argsort([len(np.unique(column)) for column in distinct[:1000].T], kind="stable")
    halves = (distinct[:, by_variety[start::2]] for start in (0, 1))
    unlabelled = np.zeros(len(distinct), np.int64)
    return distinct.shape[1] > 1 and all(
        len(distinct) - len(np.unique(row_keys(half, unlabelled))) < repeated / 4 for half in halves
    )
