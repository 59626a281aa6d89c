"""A two-class model as a detector: its operating point, and what each other threshold would give."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.special import betainccinv, digamma

from qednet.bounds.certificate import Certificate, certify, certify_results
from qednet.bounds.rates import Results
from qednet.model import Model

OWN_THRESHOLD = 0
_SHOWN_RATES = (0.0001, 0.001, 0.01, 0.05, 0.1, 0.25)


@dataclass(frozen=True)
class Point:
    """The rates if rows with a margin above `threshold` get the second class. A bound may be None."""

    threshold: int
    fpr: float | None
    fpr_bound: float | None
    recall: float | None
    recall_bound: float | None


class Detector:
    """`certificate` is the one that rests on these results, if any. `index` is that of the positive class."""

    def __init__(self, model: Model, results: Results, certificate: Certificate | None, index: int) -> None:
        self.index, self.positive, self.negative = index, model.classes[index], model.classes[1 - index]
        self.weighted = results.detail.weights is not None
        # The certificate's bounds are for the model's own threshold alone.
        fpr, recall = (certificate.fpr_bound, certificate.recall_bound) if certificate else (None, None)
        self.operating_point = Point(
            OWN_THRESHOLD, results.rate(1 - index), fpr, results.recall(index), recall
        )
        banded = certificate.delta if certificate and certificate.is_binomial else None
        self.thresholds = _thresholds(results, index, banded, needs_hits=not model.anomaly)
        self.roc = list(
            dict.fromkeys((p.fpr or 0.0, p.recall) for p in self.thresholds if p.recall is not None)
        )
        self.auc = float(np.trapezoid(*np.transpose(self.roc)[::-1])) if self.roc else None

    def highlights(self) -> list[Point]:
        """The model's own threshold, and the one of best recall within each of a few round rates."""
        chosen = {OWN_THRESHOLD}
        for rate in _SHOWN_RATES:
            if within := [
                point for point in self.thresholds if point.recall != 0 and (point.fpr or 0) <= rate
            ]:
                chosen.add(max(within, key=lambda point: point.recall or point.fpr or 0).threshold)
        return [point for point in self.thresholds if point.threshold in chosen]

    def as_dict(self) -> dict[str, Any]:
        return {
            "positive": self.positive,
            "auc": self.auc,
            "operating_point": {"positive": self.positive} | asdict(self.operating_point),
            "thresholds": [asdict(point) for point in self.thresholds],
            "roc": self.roc,
        }


def threshold_table(model: Model) -> list[dict[str, Any]]:
    """What the build measured at each threshold: on its held-out rows, or else on its training rows."""
    results = Results.of_holdout(model.evidence) or Results.of_training(model.evidence)
    return (
        Detector(model, results, certificate_of(model, results), 1).as_dict()["thresholds"] if results else []
    )


def certificate_of(model: Model, results: Results) -> Certificate | None:
    """The one that rests on the build's most telling results. A detector's own rests on other rows."""
    if not model.anomaly:
        return certify(model)
    return certify_results(model, results) if model.evidence.holdout else None


def _thresholds(results: Results, positive: int, delta: float | None, needs_hits: bool) -> list[Point]:
    """Strictest first, with bounds that hold together. Empty if a class that is needed does not occur."""
    if not results.detail.margins:
        return []
    margins = np.array([margin for margin, _, _ in results.detail.margins])
    sizes = np.array([sizes for _, *sizes in results.detail.margins], float)
    thresholds = np.union1d(margins, [margins[0] - 1, OWN_THRESHOLD])
    passing = np.searchsorted(margins, thresholds, side="right")
    if positive:
        thresholds, passing, sizes = thresholds[::-1], len(margins) - passing[::-1], sizes[::-1, :]
    totals = np.vstack([(0, 0), sizes.cumsum(axis=0)])[passing]
    alarms, hits = totals[:, 1 - positive], totals[:, positive]
    if not alarms[-1] or (needs_hits and not hits[-1]):
        return []
    fpr_bounds = recalls = recall_bounds = [None] * len(thresholds)
    if delta is not None:
        fpr_bounds = band(alarms, alarms[-1], delta / 2).tolist()
    if hits[-1]:
        recalls = (hits / hits[-1]).tolist()
        if delta is not None:
            recall_bounds = (1 - band(hits[-1] - hits, hits[-1], delta / 2)).tolist()
    columns = (thresholds.tolist(), (alarms / alarms[-1]).tolist(), fpr_bounds, recalls, recall_bounds)
    return [Point(*values) for values in zip(*columns, strict=True)]


def band(counts: np.ndarray, rows: float, delta: float) -> np.ndarray:
    """Upper limits on the chance of passing each threshold, which `counts` of the `rows` passed.

    They hold for all thresholds at once. The Clopper-Pearson limit for a count of k can fail only if the
    (k + 1)th margin is an unlikely one, whichever threshold it is. So each k takes a share of delta, in
    proportion to 1 / (k + 1), which favours the low rates at which a detector works.
    """
    harmonic = digamma(rows + 1) + np.euler_gamma
    limits = betainccinv(counts + 1, np.maximum(rows - counts, 1), delta / harmonic / (counts + 1))
    return np.where((counts < rows) & np.isfinite(limits), limits, 1.0)
