"""What the SLP and the MLP share, and the MLP."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from qednet._support.errors import require
from qednet.baselines.base import NetworkClassifier
from qednet.baselines.controls import CommonControls, given_or
from qednet.baselines.networks import Layered


@dataclass(kw_only=True, repr=False, eq=False)
class Perceptron(CommonControls, NetworkClassifier):
    """The SLP and the MLP differ only in their layers and their defaults."""

    initial_spread: float | str = "auto"
    random_state: Any = None

    def _network_for(self, n_inputs: int, n_classes: int) -> Layered:
        hidden = [self.hidden_units] if isinstance(self, MLP) else []
        return Layered([n_inputs, *hidden, 1 if n_classes == 2 else n_classes])

    def _start(self, inputs: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Uniform weights. Left to itself a single layer starts from zero, and more from Glorot's spread."""
        start = np.zeros(self._network.size)
        matrices = self._network.parts(start)[::2]
        for matrix in matrices:
            auto = (6 / sum(matrix.shape)) ** 0.5 if len(matrices) > 1 else 0.0
            matrix[:] = rng.uniform(-1, 1, matrix.shape) * given_or(self.initial_spread, auto)
        return start


@dataclass(kw_only=True, repr=False, eq=False)
class MLP(Perceptron):
    """A perceptron with one hidden layer of tanh units (Raudys 2001, section 4.2.2).

    It takes every control that `SLP` does, and these:

    Parameters
    ----------
    hidden_units : width of the hidden layer.
    hidden_step : first learning step of the hidden layer; None for `learning_step`.
    batch_size : rows to each update, with Adam's step sizes; None for the total gradient, as in `SLP`.

    Attributes
    ----------
    coefs_ : matrices (features, hidden_units) and (hidden_units, outputs), which read unscaled rows.
    intercepts_ : the biases of both layers.
    history_ : `step`, `cost`, `training_error` and `validation_error` after each pass over the rows.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(200, noise=0.03, factor=0.5, random_state=0)
    >>> MLP(hidden_units=8, random_state=0).fit(X, y).score(X, y)
    1.0
    """

    hidden_units: int = 32
    hidden_step: float | None = None
    batch_size: int | str | None = "auto"
    max_iter: int = 100
    cost: str = "entropy"
    scaling: str = "standardize"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
        coefs_init: list[ArrayLike] | None = None,
        intercepts_init: list[ArrayLike] | None = None,
    ) -> Self:
        """Train on rows X and labels y, from weights shaped like `coefs_` and `intercepts_` if given."""
        matrices, biases = coefs_init or [], intercepts_init or []
        require(len(matrices) == len(biases), "coefs_init and intercepts_init need one entry a layer each")
        require(self.initial_spread != 0, "an MLP cannot start from zero weights: raise initial_spread")
        given = [part for layer in zip(matrices, biases, strict=True) for part in layer]
        return self._fit(X, y, X_val, y_val, given)

    def _publish(self, path: list[np.ndarray]) -> None:
        hidden_matrix, hidden_bias, matrix, bias = self._network.parts(self._weights)
        hidden_matrix, hidden_bias = self._scaling.fold(hidden_matrix, hidden_bias)
        self.coefs_, self.intercepts_ = [hidden_matrix, matrix], [hidden_bias, bias]
        self.n_parameters_ = sum(part.size for part in self.coefs_ + self.intercepts_)
