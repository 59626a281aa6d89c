"""Real rows that no trial has learned from. They overrule the teacher as far as they show it to be wrong."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from qednet.learn.training_set import TrainingSet

CONFIDENCE = 0.95
FEWEST_ROWS = 30
MOST_UNSEEN = 0.1  # the share of the stakes in classes that they lack


@dataclass(frozen=True)
class ValidationRows:
    rows: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None

    @classmethod
    def among(cls, real: TrainingSet, stakes: np.ndarray, is_held: np.ndarray) -> "ValidationRows | None":
        """Each class weighs as it does among all the rows, since held groups may have quite another mix."""
        held = real.take(is_held)
        due, present = np.bincount(real.y, stakes), np.bincount(real.y, stakes * is_held)
        if (
            np.count_nonzero(stakes[is_held]) < FEWEST_ROWS
            or due[present == 0].sum() > MOST_UNSEEN * due.sum()
        ):
            return None
        weights = stakes[is_held] * due[held.y] / present[held.y].clip(np.finfo(float).tiny)
        return cls(held.rows, held.y, weights, held.sampling.groups)

    def correction(self, leads: np.ndarray, expected_lead: float) -> float:
        """What to add to the lead that the teacher expects of one net over another, given that on each row.

        It is nothing while chance could explain the gap to the real lead, and nears all of it beyond that.
        """
        shares = self.weights / self.weights.sum()
        lead = shares @ leads
        residuals, freedom = shares * (leads - lead), len(leads) - 1
        # One more row's worth, since two nets that agree on all these rows may yet differ.
        variance = residuals @ residuals + np.mean(shares**2)
        if self.groups is not None:
            by_group = np.bincount(np.unique(self.groups, return_inverse=True)[1], residuals)
            freedom = len(by_group) - 1
            variance = max(variance, by_group @ by_group * len(by_group) / max(1, freedom))
        surprise, noise = lead - expected_lead, stdtrit(max(1, freedom), CONFIDENCE) ** 2 * variance
        return float(surprise - noise / surprise) if surprise**2 > noise else 0.0
