"""Co-operating experts under a boss rule (section 4.7)."""

from dataclasses import dataclass
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.preprocessing import StandardScaler

from qednet._support import limits
from qednet._support.errors import require
from qednet.baselines.base import Baseline, hold_out
from qednet.baselines.jitter import Jitter
from qednet.baselines.outputs import mean_cost, target_rows
from qednet.baselines.perceptron import MLP
from qednet.learn.majority import count_cells, majority_rule

# Noisy copies stop here: so many rows fill any table that the limits allow as well as noise can.
MOST_NOISY_ROWS = 200_000


@dataclass(repr=False, eq=False)
class Boss(Baseline):
    """Joins the answers of several experts into one (Raudys 2001, section 4.7).

    Parameters
    ----------
    experts : a list of scikit-learn classifiers, cloned and fitted on the rows as a plain array; None for
        three small MLPs. Wrap one that is already fitted in `sklearn.frozen.FrozenEstimator`.
    rule : "vote", with ties going to the earliest expert; "weighted", with a learned weight for each expert;
        or "multinomial", a class for each combination of answers. Under the last, an expert may have
        classes of its own.
    input_noise : the boss learns from the experts' answers on noisy copies of the rows, since on their own
        training rows they boast. This is the noise's standard deviation on standardized rows; 0 for none.
    noise_neighbours : direct the noise at this many neighbours; 0 keeps it spherical.
    noise_copies : copies of each row.
    validation_fraction : share of the rows that is kept from the experts for the boss; 0 shows both all.

    Attributes
    ----------
    experts_ : the fitted experts.
    weights_ : (experts,), under the voting rules.
    table_ : the label for each combination, with one axis for each expert, under the multinomial rule.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from qednet.baselines import LVQ, SLP
    >>> Boss([SLP(), LVQ()], random_state=0).fit(*load_iris(return_X_y=True)).table_.shape
    (3, 3)
    """

    experts: list[Any] | None = None
    rule: str = "multinomial"
    input_noise: float = 0.5
    noise_neighbours: int = 3
    noise_copies: int = 20
    validation_fraction: float = 0.0
    random_state: Any = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, indices, rng = self._begin_fit(X, y)
        experts = [MLP(hidden_units=8, max_iter=50)] * 3 if self.experts is None else self.experts
        require(len(experts), "a boss needs at least one expert")
        for_boss = for_experts = np.ones(len(rows), bool)
        if self.validation_fraction and self.rule != "vote":
            for_boss = hold_out(indices, self.validation_fraction, rng)
            for_experts = ~for_boss
        labels = self.classes_[indices[for_experts]]
        self.experts_ = [_seeded(expert, rng).fit(rows[for_experts], labels) for expert in experts]
        if self.rule == "multinomial":
            shape = [len(expert.classes_) for expert in self.experts_]
            require(
                (bins := prod(shape)) <= limits.MAX_BOSS_CELLS,
                f"the multinomial rule needs {bins:,} bins, past the limit of {limits.MAX_BOSS_CELLS:,}; "
                "use fewer experts, or rule='weighted'",
            )
            answers, truths = self._noisy_answers(rows[for_boss], indices[for_boss], rng)
            counts = count_cells(np.ravel_multi_index(answers, shape), truths, bins, len(self.classes_))
            self.table_ = self.classes_[majority_rule(counts, shape[::-1])].reshape(shape)
            return self
        require(
            all(np.isin(expert.classes_, self.classes_).all() for expert in self.experts_),
            "an expert has a class that y does not, so it cannot vote; use rule='multinomial'",
        )
        self.weights_ = np.ones(len(experts))
        if self.rule == "weighted":
            answers, truths = self._noisy_answers(rows[for_boss], indices[for_boss], rng)
            self.weights_ = _fit_weights(answers, truths, len(self.classes_))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        answers = self._answers(self._checked_rows(X))
        if self.rule == "multinomial":
            return self.table_[answers]
        scores = _tally(answers, self.weights_, len(self.classes_))
        each_row, named = np.arange(len(scores)), np.array(answers)
        return self.classes_[named[scores[each_row, named].argmax(axis=0), each_row]]

    def _answers(self, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """Each expert's answers, as indices into its own classes for the table, else into the boss's."""
        own = self.rule == "multinomial"
        return tuple(
            np.searchsorted(expert.classes_ if own else self.classes_, expert.predict(rows))
            for expert in self.experts_
        )

    def _noisy_answers(
        self, rows: np.ndarray, y: np.ndarray, rng: np.random.Generator
    ) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
        if not self.input_noise:
            return self._answers(rows), y
        scaler = StandardScaler().fit(rows)
        jitter = Jitter(scaler.transform(rows), y, self.input_noise, self.noise_neighbours)
        n_copies = min(self.noise_copies, max(1, MOST_NOISY_ROWS // len(rows)))
        copies = [self._answers(scaler.inverse_transform(jitter(rng))) for _ in range(n_copies)]
        return tuple(np.hstack(copies)), np.tile(y, n_copies)


def _seeded(expert: Any, rng: np.random.Generator) -> Any:
    """A clone, with a seed of its own wherever the user left none."""
    copy = clone(expert)
    unset = [
        name for name, value in copy.get_params().items() if name.endswith("random_state") and value is None
    ]
    copy.set_params(**{name: int(rng.integers(2**31)) for name in unset})
    return copy


def _tally(answers: tuple[np.ndarray, ...], weights: np.ndarray, n_classes: int) -> np.ndarray:
    """The summed weights (rows, classes) of the experts that name each class."""
    scores = np.zeros((len(answers[0]), n_classes), order="F")
    for answer, weight in zip(answers, weights, strict=True):
        scores[np.arange(len(scores)), answer] += weight
    return scores


def _fit_weights(answers: tuple[np.ndarray, ...], y: np.ndarray, n_classes: int) -> np.ndarray:
    """The weights whose tallies best predict y, which allows for experts that err together."""
    targets, each_row = target_rows(y, n_classes), np.arange(len(y))

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        entropy, slopes = mean_cost("entropy", _tally(answers, weights, n_classes), targets)
        gradient = np.array([slopes[each_row, answer].sum() for answer in answers])
        # The ridge keeps the weight of an expert that never errs finite.
        return entropy + (weights**2).sum() / (2 * len(y)), gradient + weights / len(y)

    return minimize(cost, np.ones(len(answers)), jac=True, bounds=[(0, None)] * len(answers)).x
