"""The estimator of numbers."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, Literal

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from qednet._support.errors import require
from qednet.estimator.base import QEDEstimator
from qednet.learn.output_type import number_labels
from qednet.model import Model


class QEDRegressor(RegressorMixin, QEDEstimator):
    """A sum of tables and of shifted inputs, which predicts a number exactly as its Verilog does.

    Parameters
    ----------
    output_type : str, default="auto"
        The type of the port y, such as "u12" or "s16.8". Answers are whole steps of it, and saturate at its
        ends. "auto" takes one that holds the training labels.
    luts : int or "auto", default=None
        A budget of the target's LUTs.
    random_state : int, RandomState or None, default=None
        An int gives the same net as `qed build --holdout 0 --seed` does.
    effort, input_type, input_bits, target, device, max_inputs, latency_ns, reloadable
        As for `QEDClassifier`.
    ordered, independent, window, hop, events, background, trigger, n_jobs
        As for `QEDClassifier`. A label for each sample of a recording may be NaN, where there is none.

    Attributes
    ----------
    output_type_ : str
        The type of y, as given or as chosen.
    n_features_in_, feature_names_in_, window_, q_nodes_
        As for `QEDClassifier`.

    Examples
    --------
    >>> X = np.arange(256)[:, None]
    >>> QEDRegressor("u10", random_state=0).fit(X, 3 * X[:, 0]).score(X, 3 * X[:, 0]) > 0.999
    True
    """

    def __init__(
        self,
        output_type: str = "auto",
        luts: int | Literal["auto"] | None = None,
        random_state: int | np.random.RandomState | None = None,
        *,
        effort: float = 1.0,
        input_type: str | Mapping[str, str] | None = None,
        input_bits: int | None = None,
        target: str | None = None,
        device: str | None = None,
        max_inputs: int | None = None,
        latency_ns: float | None = None,
        reloadable: bool = False,
        ordered: bool = False,
        independent: bool = False,
        window: int | None = None,
        hop: int | None = None,
        events: bool = False,
        background: Any = None,
        trigger: str | PathLike[str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.output_type = output_type
        self.luts = luts
        self.random_state = random_state
        self.effort = effort
        self.input_type = input_type
        self.input_bits = input_bits
        self.target = target
        self.device = device
        self.max_inputs = max_inputs
        self.latency_ns = latency_ns
        self.reloadable = reloadable
        self.ordered = ordered
        self.independent = independent
        self.window = window
        self.hop = hop
        self.events = events
        self.background = background
        self.trigger = trigger
        self.n_jobs = n_jobs

    def _checked_labels(self, y: np.ndarray) -> np.ndarray:
        require(self.output_type is not None, "output_type must be 'auto' or a type such as 'u12', not None")
        return number_labels(y, gaps=True)  # only a stream may have them, which training checks

    def _describe(self, model: Model, labels: np.ndarray) -> None:
        self.output_type_ = str(model.net.output_type)

    def predict(self, X: Any) -> np.ndarray:
        """The value that y stands for on each row; or for each recording, its mean over the windows."""
        X = self._checked(X)
        return self._predictor.predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the rows or recordings.

        Given a label for each sample, it is that of the windows that end on one, and recordings count alike.
        """
        if (played := self._by_window(X, y)) is None:
            return super().score(X, y, sample_weight)
        labels, answers = (np.concatenate(part).astype(np.float64) for part in zip(*played, strict=True))
        known = ~np.isnan(labels)
        recording = np.repeat(np.arange(len(played)), [len(own) for own, _ in played])[known]
        weights = 1.0 if sample_weight is None else np.asarray(sample_weight)[recording]
        shares = weights / np.bincount(recording)[recording]
        return float(r2_score(labels[known], answers[known], sample_weight=shares))
