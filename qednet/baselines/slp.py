"""The single-layer perceptron, and the path that it takes in training."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from qednet._support.errors import require
from qednet.baselines.feature_maps import fit_feature_map
from qednet.baselines.milestones import find_milestones
from qednet.baselines.perceptron import Perceptron


@dataclass(kw_only=True, repr=False, eq=False)
class SLP(Perceptron):
    """A single-layer perceptron, trained by the total gradient (Raudys 2001, section 4.1).

    The defaults aim at accuracy. `SLP.classic()` gives the settings of the theory.

    Parameters
    ----------
    max_iter : most passes over the rows.
    learning_step : first step; "auto" follows eq. 4.21.
    step_growth : multiplies the step after each pass. A step that would raise the cost is halved.
    cost : "squares" or "entropy".
    activation : of the output layer, "tanh" or "linear".
    target : targets are plus and minus this.
    balance_targets : shrink the targets of larger classes, which is condition E3.
    initial_spread : weights start uniform within plus and minus this; "auto" is zero for the SLP.
    weight_decay : lambda of the penalty lambda V'V; "auto" falls with the number of rows.
    antiregularization, weight_norm : lambda and c of the penalty lambda (V'V - c^2)^2.
    input_noise, weight_noise, target_noise : standard deviations, the second as a share of each weight.
    noise_neighbours : direct the input noise at this many neighbours; 0 keeps it spherical.
    scaling : "centre", "standardize" or "whiten". Penalties and noise act on the scaled rows.
    shrinkage : how far whitening is drawn toward standardizing, from 0 to 1.
    sigmoid_scale : multiplies the first layer after training; "auto" chooses on validation rows.
    early_stopping : keep the weights of least validation error, and stop `patience` passes after them.
    validation_fraction : share of the rows to validate on, unless `fit` is given its own.
    feature_map : None, "polynomial" of `degree`, or "radial" with `centres` Gaussians of `radius`.

    Attributes
    ----------
    coef_, intercept_ : (outputs, features) and (outputs,), on unscaled rows. Two classes have one output.
    coef_path_, intercept_path_ : the same after each iteration, stacked.
    feature_map_ : the transformer that gives the features, or None.
    history_ : `step`, `cost`, `training_error` and `validation_error` after each iteration.

    Examples
    --------
    >>> X, y = [[0, 0], [1, 2], [4, 1], [5, 3]], [0, 0, 1, 1]
    >>> slp = SLP.classic(learning_step=0.125).fit(X, y)
    >>> slp.coef_path_[0]  # along the difference of the class means
    array([[0.5  , 0.125]])
    """

    feature_map: str | None = None
    degree: int = 2
    centres: int = 100
    radius: float | str = "auto"
    _keeps_path = True

    @classmethod
    def classic(cls, **changes: Any) -> Self:
        """An SLP under conditions E1 to E4, with a constant step and no penalty."""
        classic = cls(scaling="centre", balance_targets=True, step_growth=1.0, weight_decay=0.0)
        return classic.set_params(**changes)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
    ) -> Self:
        """Train on rows X and labels y, from weights shaped like `coef_` and `intercept_` if given."""
        if coef_init is None:
            require(intercept_init is None, "intercept_init needs coef_init")
            return self._fit(X, y, X_val, y_val, [])
        coef = np.atleast_2d(coef_init)
        bias = np.zeros(len(coef)) if intercept_init is None else np.ravel(intercept_init)
        return self._fit(X, y, X_val, y_val, [coef.T, bias])

    def milestones(self, X: ArrayLike, y: ArrayLike) -> dict[str, int]:
        """Where the path stands for each statistical classifier, as indices into `coef_path_`.

        X and y are the training rows, of two classes. Classifiers that the path does not reach are left out.
        """
        features = self._features(self._checked_rows(X))
        require(len(self.classes_) == 2, "milestones are defined for two classes")
        signs = np.where(np.ravel(y) == self.classes_[1], 1.0, -1.0)
        return find_milestones(self.coef_path_[:, 0], self.intercept_path_[:, 0], features, signs)

    def _features(self, rows: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        if rng is not None:
            sizes = self.degree, self.centres, self.radius
            self.feature_map_ = fit_feature_map(rows, self.feature_map, *sizes, rng)
        return rows if self.feature_map_ is None else self.feature_map_.transform(rows)

    def _publish(self, path: list[np.ndarray]) -> None:
        layers = [self._scaling.fold(*self._network.parts(weights)) for weights in (*path, self._weights)]
        coefs = np.array([matrix.T for matrix, _ in layers])
        intercepts = np.array([bias for _, bias in layers])
        self.coef_path_, self.coef_ = coefs[:-1], coefs[-1]
        self.intercept_path_, self.intercept_ = intercepts[:-1], intercepts[-1]
        self.n_parameters_ = self.coef_.size + self.intercept_.size
        if self.feature_map == "radial":  # its centres, and the scaling that they are in
            self.n_parameters_ += self.coef_.shape[1] * self.n_features_in_ + 2 * self.n_features_in_
