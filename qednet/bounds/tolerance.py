"""How far a model's numbers may be from their labels: a tolerance bound that assumes no distribution.

At each level of a fixed grid, a row whose error is beyond the level counts as a miss, and the rate of misses
gets the limit that a classifier's error gets. The bound is a level whose limit is within the allowed rate.
Every lower level has at least the same misses, so the bound fails only if the limit fails at one level that
is fixed beforehand: the highest whose true rate is too high. Choosing the level thus costs none of delta.
"""

from bisect import bisect_left, bisect_right
from dataclasses import replace
from math import log
from typing import NamedTuple

import numpy as np

from qednet.bounds.rates import Results
from qednet.model.evidence import Detail, Excess, GroupRates, WeightSums

# Of the rows that the bound covers. It takes the first that there are enough rows or groups to show.
SHARES = (0.95, 0.9, 0.8, 0.5)
# A level is a float with this many bits of fraction. Each group is counted at each level, so they get fewer.
ROW_BITS, GROUP_BITS = 5, 3
# A share that needs every group to be spotless would put the bound at the worst of all their rows.
_ROOM_FOR_GROUPS = 0.8


class Within(NamedTuple):
    level: float
    share: float
    misses: Results  # the rows as a classifier's, with those beyond the level as its errors


def level_keys(errors: np.ndarray, bits: int) -> np.ndarray:
    """Numbers the levels in rising order, and gives each error the first at or above its size."""
    words, dropped = np.abs(errors, dtype=np.float64).view(np.int64), 52 - bits
    return words + (1 << dropped) - 1 >> dropped


def levels_of(keys: np.ndarray, bits: int) -> np.ndarray:
    return (keys << 52 - bits).view(np.float64)


def error_within(results: Results, delta: float, log_choices: float = 0) -> Within | None:
    """None if the rows are too few for any share. It takes no notice of a doubt."""
    tail, grouped = _tail(results), results.detail.groups is not None
    if results.detail.weights and not grouped:
        log_choices += log(len(SHARES))  # the weights help to choose the share, and they are random
    best = _misses(results, tail[-1]).limit(None, delta, log_choices) / (_ROOM_FOR_GROUPS if grouped else 1)
    if (share := next((share for share in SHARES if best <= 1 - share), None)) is None:
        return None

    def holds(excess: Excess) -> bool:
        return _misses(results, excess).limit(None, delta, log_choices) <= 1 - share

    excess = tail[bisect_left(tail, True, key=holds)]
    return Within(excess.level, share, _misses(results, excess))


def misses_beyond(results: Results, level: float) -> Results:
    """As `Within.misses`. Off the grid, or where most rows miss, it leaves some of them out."""
    bits, tail = GROUP_BITS if results.detail.groups else ROW_BITS, _tail(results)
    [level] = levels_of(level_keys(np.array([level]), bits), bits)
    return _misses(results, tail[max(0, bisect_right(tail, level, key=lambda excess: excess.level) - 1)])


def _tail(results: Results) -> tuple[Excess, ...]:
    assert results.detail.residuals
    return results.detail.residuals.tail


def _misses(results: Results, excess: Excess) -> Results:
    [[rows]], detail, weights = results.confusion, results.detail, None
    if detail.weights:
        (total, squares), heaviest = detail.weights[0].right, detail.weights[0].heaviest
        within = max(0, total - excess.weight[0]), max(0, squares - excess.weight[1])
        weights = (WeightSums(heaviest, within, excess.weight),)
    groups = detail.groups and GroupRates(excess.groups, (), detail.groups.of_recordings)
    return replace(
        results, confusion=((rows - excess.rows,),), unknown=excess.rows, detail=Detail(None, weights, groups)
    )
