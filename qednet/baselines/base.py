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
from qednet.baselines.scaling import fit_scaling
from qednet.baselines.training import Labelled, Run, best_sigmoid_scale, scale_sigmoids, train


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
    def fit(
        self, X: ArrayLike, y: ArrayLike, X_val: ArrayLike | None = None, y_val: ArrayLike | None = None
    ) -> Self:
        """Train on rows X and labels y. Given validation rows are used in place of a share of X."""
        self._fit(X, y, X_val, y_val)
        return self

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
        inputs = self._inputs(self._checked_rows(X))
        return self._network.nets(self._weights, inputs)

    def _inputs(self, rows: np.ndarray) -> np.ndarray:
        """What the network reads."""
        return self._scaling(rows)

    def _fit_inputs(self, rows: np.ndarray, controls: Controls, rng: np.random.Generator) -> None:
        self._scaling = fit_scaling(rows, controls.scaling, controls.shrinkage)

    @abstractmethod
    def _start(
        self, inputs: np.ndarray, y: np.ndarray, rng: np.random.Generator
    ) -> tuple[Network, np.ndarray]:
        """The network and its starting weights."""

    @abstractmethod
    def _publish(self, run: Run) -> None:
        """Sets the fitted attributes that show the weights to the user."""

    def _given_start(self, layers: list[tuple[ArrayLike, ArrayLike]]) -> np.ndarray:
        """The flat weights for a user's matrices and biases, whose first layer reads unscaled rows."""
        parts = [np.asarray(part, np.float64) for layer in layers for part in layer]
        shapes = [part.shape for part in self._network.parts(np.empty(self._network.size))]
        shapes[0] = (len(self._scaling.centre), shapes[0][1])
        require(
            [part.shape for part in parts] == shapes and all(np.isfinite(part).all() for part in parts),
            "the starting weights must be finite, and shaped like those of a model fitted to these rows",
        )
        parts[:2] = self._scaling.unfold(parts[0], parts[1])
        return np.concatenate(parts, axis=None)

    def _fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        X_val: ArrayLike | None,
        y_val: ArrayLike | None,
        layers: list[tuple[ArrayLike, ArrayLike]] | None = None,
        keep_path: bool = False,
    ) -> None:
        rows, indices, rng = self._begin_fit(X, y)
        controls = Controls(
            **{f.name: getattr(self, f.name) for f in fields(Controls) if hasattr(self, f.name)}
        )
        require(
            controls.cost == "squares" or (controls.activation == "tanh" and controls.target <= 1),
            "a linear activation, or a target above 1, needs cost='squares'",
        )
        validation = self._given_validation(X_val, y_val)
        if validation is None and (controls.early_stopping or controls.sigmoid_scale == "auto"):
            held = hold_out(indices, controls.validation_fraction, rng)
            validation, rows, indices = (rows[held], indices[held]), rows[~held], indices[~held]
        # The products are small, and one thread gives the same sums on every run.
        with threadpool_limits(1):
            self._fit_inputs(rows, controls, rng)
            inputs = self._inputs(rows)
            validation = validation and (self._inputs(validation[0]), validation[1])
            self._network, start = self._start(inputs, indices, rng)
            start = self._given_start(layers) if layers else start
            objective = Objective(self._network, inputs, indices, controls, rng)
            run = train(objective, start, indices, validation, keep_path)
        if isinstance(scale := controls.sigmoid_scale, str):
            assert validation is not None
            scale = best_sigmoid_scale(self._network, run.weights, validation)
        self._weights = scale_sigmoids(self._network, run.weights, scale)
        self.sigmoid_scale_, self.history_, self.best_iteration_ = scale, run.history, run.iteration
        self.n_iter_, self.n_parameters_ = len(run.history.cost), self._network.size
        self._publish(run)

    def _given_validation(self, X_val: ArrayLike | None, y_val: ArrayLike | None) -> Labelled | None:
        require((X_val is None) == (y_val is None), "give both X_val and y_val, or neither")
        if X_val is None:
            return None
        rows, labels = validate_data(self, X_val, y_val, dtype=np.float64, reset=False)
        require(np.isin(labels, self.classes_).all(), "y_val holds a class that y does not")
        return rows, np.searchsorted(self.classes_, labels)
