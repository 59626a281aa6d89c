"""A detector of anomalies for scikit-learn."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from qednet.bounds.certificate import certify
from qednet.estimator.base import QEDEstimator


class QEDDetector(OutlierMixin, QEDEstimator):
    """Learns from normal rows alone, and flags those that are unlike them exactly as its Verilog does.

    Some of the rows are kept from training to set the threshold, which certifies the false-positive rate.

    Parameters
    ----------
    max_fpr : float, default=None
        The share of new normal rows that may be flagged, with 95% confidence. Too few rows for it are an
        error. By default it is 1%, or 2%, 5% or 10% if there are few rows.
    luts : int, default=None
        A budget of the target's LUTs. By default it is 256 beside the check of each column's range, and 512
        for recordings.
    random_state : int, RandomState or None, default=None
        An int gives the same net as `qed build --anomaly --holdout 0 --seed` does.
    effort, bits, input_type, input_bits, target, device, gates, max_fan_in, max_weight, mismatch
        As for `QEDClassifier`.
    latency_ns, reloadable, ordered, independent, window, hop, n_jobs
        Likewise.

    Attributes
    ----------
    max_fpr_ : float
        The rate that the threshold was set for.
    certificate_ : Certificate
        Its `fpr_bound` is that rate, or None if the rows earn no guarantee. `sentence()` says which.
    offset_ : float
        0, since the threshold is part of the margin.
    n_features_in_, feature_names_in_, window_, input_type_, q_nodes_
        As for `QEDClassifier`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(400, 2))
    >>> QEDDetector(luts=32, effort=0.05, random_state=0).fit(X).predict([[0, 0], [0, 100]])
    array([ 1, -1])
    """

    def __init__(
        self,
        max_fpr: float | None = None,
        luts: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        *,
        effort: float = 1.0,
        bits: int = 4,
        input_type: str | Mapping[str, str] | None = None,
        input_bits: int | None = None,
        target: str | None = None,
        device: str | None = None,
        gates: int | None = None,
        max_fan_in: int | None = None,
        max_weight: int | None = None,
        mismatch: float | None = None,
        latency_ns: float | None = None,
        reloadable: bool = False,
        ordered: bool = False,
        independent: bool = False,
        window: int | None = None,
        hop: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_fpr = max_fpr
        self.luts = luts
        self.random_state = random_state
        self.effort = effort
        self.bits = bits
        self.input_type = input_type
        self.input_bits = input_bits
        self.target = target
        self.device = device
        self.gates = gates
        self.max_fan_in = max_fan_in
        self.max_weight = max_weight
        self.mismatch = mismatch
        self.latency_ns = latency_ns
        self.reloadable = reloadable
        self.ordered = ordered
        self.independent = independent
        self.window = window
        self.hop = hop
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Takes every row or recording of X as normal, and ignores y. The rest is as for a classifier."""
        super().fit(X, None, sample_weight, groups)
        model = self._predictor.model
        self.max_fpr_, self.certificate_, self.offset_ = model.evidence.max_fpr, certify(model), 0.0
        return self

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"anomaly": True}

    def predict(self, X: Any) -> np.ndarray:
        """1 for a normal row, and -1 for an anomaly. A recording is an anomaly if any of its windows is."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def decision_function(self, X: Any) -> np.ndarray:
        """Whole numbers that are below 0 for an anomaly: the chip's margins, negated."""
        X = self._checked(X)
        return 0.0 - self._predictor.decision_function(X)

    def score_samples(self, X: Any) -> np.ndarray:
        """The same: the lower, the more abnormal."""
        return self.decision_function(X)
