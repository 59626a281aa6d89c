"""The error, and each class's share of misses, with the limit that suits how the rows were sampled."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context

import numpy as np

from qednet._support.errors import require
from qednet.bounds.betting import group_bound, weighted_bound
from qednet.bounds.binomial import upper_limit
from qednet.model import Confusion, Evidence, Model
from qednet.model.evidence import RATE_STEPS, Detail

WEIGHT_DIGITS = 4


@dataclass(frozen=True)
class Results:
    """How a model did on one set of rows. A `label` is a class index, and None stands for all rows."""

    confusion: Confusion
    unknown: int = 0
    detail: Detail = Detail()  # noqa: RUF009 (it is frozen)
    heaviest_elsewhere: float = 0.0  # the largest weight among the other rows that the model has met

    @classmethod
    def of_training(cls, evidence: Evidence) -> "Results | None":
        trained = 0, evidence.training_detail, evidence.heaviest_weight
        return None if evidence.training is None else cls(evidence.training, *trained)

    @classmethod
    def of_holdout(cls, evidence: Evidence) -> "Results | None":
        held = evidence.holdout_unknown, evidence.holdout_detail, evidence.heaviest_weight
        return None if evidence.holdout is None else cls(evidence.holdout, *held)

    @property
    def weight_limit(self) -> float | None:
        """No new row of any class is assumed to weigh more: the heaviest seen, rounded up as printed."""
        if self.detail.weights is None:
            return None
        heaviest = max(self.detail.heaviest_weight, self.heaviest_elsewhere)
        return float(Context(WEIGHT_DIGITS, ROUND_CEILING).create_decimal(repr(heaviest))) or 1.0

    @property
    def n_groups(self) -> int | None:
        return None if self.detail.groups is None else sum(count for _, count in self.detail.groups.errors)

    def unit(self, model: Model) -> str:
        """What the figures count: rows, or a stream's windows; or else groups, or its recordings."""
        if groups := self.detail.groups:
            return "recording" if groups.of_recordings else "group"
        return model.answers_to

    def counts(self, label: int | None = None) -> tuple[int, int]:
        """The rows that were classed wrong, and all the rows. One of an unknown class is wrong.

        So is an event that got no answer, unless the answer is a number.
        """
        events = self.detail.events
        missed = events.missed if events and not self.detail.residuals else [0] * len(self.confusion)
        if label is None:
            rows = sum(map(sum, self.confusion)) + self.unknown + sum(missed)
            require(rows or events, "the model's evidence counts no rows. Build it again with `qed build`.")
            return rows - sum(row[i] for i, row in enumerate(self.confusion)), rows
        rows = sum(self.confusion[label]) + missed[label]
        return rows - self.confusion[label][label], rows

    def rate(self, label: int | None = None) -> float | None:
        """The share of the rows, or of their weight, that was classed wrong."""
        wrong, total = self.counts(label)
        if self.detail.weights is not None:
            right_sums, wrong_sums = self._weight_sums(label)
            wrong, total = wrong_sums[0], right_sums[0] + wrong_sums[0]
        return float(wrong / total) if total else None

    def recall(self, label: int) -> float | None:
        return None if (missed := self.rate(label)) is None else 1 - missed

    def estimate(self, label: int | None = None) -> float | None:
        """What `limit` is a limit on: with groups the mean of their rates, and else `rate`."""
        if self.detail.groups is None:
            return self.rate(label)
        rates, groups = self._group_rates(label)
        return float(rates @ groups / groups.sum()) if len(groups) else None

    def limit(self, label: int | None, delta: float, log_choices: float = 0, of_right: bool = False) -> float:
        """An upper limit on the true rate, or on its complement. It takes no notice of a doubt."""
        wrong, rows = self.counts(label)
        if not rows or self.estimate(label) is None:
            return 1.0
        if self.detail.groups is not None:
            rates, groups = self._group_rates(label)
            return group_bound(1 - rates if of_right else rates, groups, delta, log_choices)
        if self.detail.weights is not None:
            others, counted = self._weight_sums(label)[:: -1 if of_right else 1]
            return weighted_bound(tuple(others), tuple(counted), rows, delta, log_choices)
        return upper_limit(rows - wrong if of_right else wrong, rows, delta, log_choices)

    def _weight_sums(self, label: int | None) -> np.ndarray:
        """For the right rows and then the wrong, the sums of weights and of squares, the limit being 1."""
        weights, scale = self.detail.weights, self.weight_limit
        assert weights and scale
        sums = np.sum([(w.right, w.wrong) for w in (weights if label is None else [weights[label]])], axis=0)
        return sums / scale / (1, scale)

    def _group_rates(self, label: int | None) -> tuple[np.ndarray, np.ndarray]:
        groups = self.detail.groups
        assert groups is not None
        steps, counts = np.array(groups.errors if label is None else groups.misses[label]).reshape(-1, 2).T
        return steps / RATE_STEPS, counts
