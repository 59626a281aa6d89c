"""What the estimators share: checks on their input, validation rows, and fitting a network."""

from abc import ABC, abstractmethod
from dataclasses import fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from qednet._support import limits
from qednet._support.errors import require
from qednet.baselines.controls import Controls, check_parameters
from qednet.baselines.descent import Objective
from qednet.baselines.networks import Network
from qednet.baselines.outputs import class_scores, decisions
from qednet.baselines.scaling import Scaling
from qednet.baselines.training import scale_sigmoids, train


class Baseline(ClassifierMixin, BaseEstimator):
    """Subclasses are dataclasses, whose fields are the estimator's parameters."""

    random_state: Any

    def _begin_fit(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.random.Generator]:
        """The rows, their class indices, and the source of all chance in this fit."""
        check_parameters(self.get_params(deep=False))
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        require(
            max(rows.max(), -rows.min()) < limits.MAX_BASELINE_VALUE,
            f"a feature reaches {limits.MAX_BASELINE_VALUE:g}, too large to square and sum; rescale it",
        )
        check_classification_targets(labels)
        self.classes_, indices = np.unique(labels, return_inverse=True)
        require(len(self.classes_) > 1, "the rows hold only one class; a baseline needs two or more")
        return rows, indices, np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _checked_rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)


def hold_out(y: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of that fraction of each class, rounded down, so that every class keeps a row to train on."""
    held = np.zeros(len(y), bool)
    for label in np.unique(y):
        members = rng.permutation(np.flatnonzero(y == label))
        held[members[: int(fraction * len(members))]] = True
    require(held.any(), "no rows are left for validation: raise validation_fraction, or give more rows")
    return held


class NetworkClassifier(Baseline, ABC):
    _keeps_path = False

    def fit(
        self, X: ArrayLike, y: ArrayLike, X_val: ArrayLike | None = None, y_val: ArrayLike | None = None
    ) -> Self:
        """Train on rows X and labels y. Given validation rows are used in place of a share of X."""
        return self._fit(X, y, X_val, y_val, [])

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The output layer's weighted sums: (rows,) for two classes, else (rows, classes)."""
        scores = class_scores(self._nets(X))
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return softmax(class_scores(self._nets(X)), axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        indices = decisions(self._nets(X))
        return self.classes_[indices]

    def _nets(self, X: ArrayLike) -> np.ndarray:
        inputs = self._features(self._checked_rows(X))
        return self._network.nets(self._weights, self._scaling(inputs))

    def _features(self, rows: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """What is scaled for the network. The training rows come first, with an `rng` to fit any map by."""
        return rows

    @abstractmethod
    def _network_for(self, n_inputs: int, n_classes: int) -> Network: ...

    @abstractmethod
    def _start(self, inputs: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The network's starting weights."""

    @abstractmethod
    def _publish(self, path: list[np.ndarray]) -> None:
        """Sets the fitted attributes that show the weights to the user."""

    def _given_start(self, given: list[Any]) -> np.ndarray:
        """The flat weights for a user's matrix and bias of each layer. The first reads unscaled rows."""
        parts = [np.asarray(part, np.float64) for part in given]
        shapes = [part.shape for part in self._network.parts(np.empty(self._network.size))]
        shapes[0] = (len(self._scaling.centre), shapes[0][1])
        require(
            [part.shape for part in parts] == shapes and all(np.isfinite(part).all() for part in parts),
            "the starting weights must be finite, and shaped like those of a model fitted to these rows",
        )
        parts[:2] = self._scaling.unfold(parts[0], parts[1])
        return np.concatenate(parts, axis=None)

    def _fit(self, X: ArrayLike, y: ArrayLike, X_val: Any, y_val: Any, given: list[Any]) -> Self:
        rows, indices, rng = self._begin_fit(X, y)
        controls = Controls(
            **{f.name: getattr(self, f.name) for f in fields(Controls) if hasattr(self, f.name)}
        )
        require(
            controls.cost == "squares" or (controls.activation == "tanh" and controls.target <= 1),
            "a linear activation, or a target above 1, needs cost='squares'",
        )
        require((X_val is None) == (y_val is None), "give both X_val and y_val, or neither")
        validation = None
        if X_val is not None:
            X_val, y_val = validate_data(self, X_val, y_val, dtype=np.float64, reset=False)
            require(np.isin(y_val, self.classes_).all(), "y_val holds a class that y does not")
            validation = X_val, np.searchsorted(self.classes_, y_val)
        elif controls.early_stopping or controls.sigmoid_scale == "auto":
            held = hold_out(indices, controls.validation_fraction, rng)
            validation, rows, indices = (rows[held], indices[held]), rows[~held], indices[~held]
        path: list[np.ndarray] = []
        # The products are small, and one thread gives the same sums on every run.
        with threadpool_limits(1):
            rows = self._features(rows, rng)
            self._scaling = Scaling(rows, controls.scaling, controls.shrinkage)
            rows = self._scaling(rows)
            validation = validation and (self._scaling(self._features(validation[0])), validation[1])
            self._network = network = self._network_for(rows.shape[1], len(self.classes_))
            start = self._start(rows, indices, rng)
            weights, self.best_iteration_, self.history_ = train(
                Objective(network, rows, indices, controls, rng),
                self._given_start(given) if given else start,
                validation,
                path if self._keeps_path else None,
            )
        scale = controls.sigmoid_scale
        self.sigmoid_scale_, self._weights = scale_sigmoids(network, weights, scale, validation)
        self.n_iter_, self.n_parameters_ = len(self.history_.cost), network.size
        self._publish(path)
        return self
