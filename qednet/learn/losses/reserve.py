"""Negative rows that are kept from training, to place an operating point that holds on new rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.stats import binom

from qednet._support.errors import require, warn
from qednet._support.wording import arg
from qednet.bounds.binomial import rows_to_show
from qednet.learn.sampling import effective_size
from qednet.learn.training_set import TrainingSet

# The true rate is more than this multiple of the one asked for with a chance of at most DELTA.
OVERSHOOT, DELTA = 1.5, 0.05
# Below this rate there is no such leeway, since test rows are seldom so many as to show an overshoot.
FAR_TAIL = 1e-4
# The share of the negatives that is reserved, the share if that would be too few, and the most rows.
SHARE, MOST_SHARE, MOST_ROWS = 0.3, 0.5, 200_000
# Rows are too few unless this many would pass at the rate. With fewer, much of the rate goes unused.
WANTED_PASSES = 10


@dataclass(frozen=True)
class Reserve:
    rows: np.ndarray
    weights: np.ndarray
    max_fpr: float

    def of_columns(self, columns: list[int]) -> "Reserve":
        return replace(self, rows=self.rows[:, columns])

    @cached_property
    def size(self) -> int:
        return round(effective_size(self.weights))

    @property
    def allowed(self) -> float:
        """The largest share that may pass, if a new negative is to pass with chance at most `max_fpr`.

        That chance is a mean over reserves. With few rows one reserve can be far from it, so fewer may pass.
        """
        on_average = int(self.max_fpr * (self.size + 1))
        most = self.max_fpr if self.max_fpr < FAR_TAIL else min(1, OVERSHOOT * self.max_fpr)
        if_unlucky = binom.ppf(DELTA, self.size, most)
        return max(0, min(on_average, if_unlucky) - 1) / self.size

    @property
    def aim(self) -> float:
        """The rate that new rows will show, at which training should so do its best."""
        return self.allowed + 1 / (self.size + 1)

    def allows(self, passing: np.ndarray) -> bool:
        """Whether the rows of this mask may all pass."""
        return bool(self.weights[passing].sum() <= (self.allowed + 1e-12) * self.weights.sum())

    def highest_allowed(self, scores: np.ndarray) -> float:
        """The score that a positive must exceed, given a score for each of the rows.

        With too few rows to tell, it is the highest of them.
        """
        order = np.argsort(-scores, kind="stable")
        passed = self.weights[order].cumsum()
        first_too_many = np.searchsorted(passed, (self.allowed + 1e-12) * passed[-1], side="right")
        return float(scores[order[first_too_many]])


def reserve_negatives(
    training: TrainingSet, max_fpr: float, rng: np.random.Generator
) -> tuple[TrainingSet, Reserve]:
    """The rows that are left to learn from, and the reserve."""
    rows, y, sampling = training.rows, training.y, training.sampling
    negatives, needed = np.flatnonzero(y == 0), rows_to_show(max_fpr, DELTA)
    wanted = WANTED_PASSES / max_fpr
    share = min(np.clip(wanted / len(negatives), SHARE, MOST_SHARE), max(MOST_ROWS, wanted) / len(negatives))
    kept, aside = sampling.take(negatives).set_aside(len(negatives), share, rng)
    unit = "rows of the negative class" if sampling.groups is None else "groups that hold negative rows"
    require(kept.any(), f"{arg('max_fpr')} needs at least two {unit}")
    reserved, learned = negatives[aside], y == 1
    # The positives of a reserved group or time go too, or the net would learn that such rows are positive.
    apart = learned
    if sampling.groups is not None:
        apart = learned & ~np.isin(sampling.groups, sampling.groups[reserved])
    elif sampling.ordered:
        apart = learned & (np.arange(len(y)) < reserved[0])
    if 2 * apart.sum() >= learned.sum() * (1 - share):  # unless that leaves too few
        learned = apart
    learned[negatives[kept]] = True
    weights = np.ones(len(reserved)) if sampling.weights is None else sampling.weights[reserved]
    reserve = Reserve(rows[reserved], weights / weights.max(), max_fpr)
    if reserve.size < needed:
        enough = math.ceil(needed / MOST_SHARE * len(reserved) / reserve.size)
        warn(
            f"there are too few negative rows to assure a false-positive rate of {max_fpr:g} on new rows. It "
            f"takes {needed:,} that are kept from training, and so {enough:,} among the training rows, which "
            f"hold {len(negatives):,}. The strictest threshold that they allow is used. Give more rows, or "
            f"raise {arg('max_fpr')}."
        )
    return training.take(learned), reserve
