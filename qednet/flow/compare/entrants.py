"""The models that `qed compare` trains."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier

from qednet._support.errors import require
from qednet._support.progress import Progress
from qednet.backends.engine import Engine
from qednet.baselines import LVQ, MLP, SLP, Boss, RBFNetwork
from qednet.baselines.quantized import fit_quantized_slp
from qednet.bounds.code import encode_model
from qednet.data import Dataset
from qednet.learn.fit import fit_model
from qednet.learn.infinity import within_finite_range
from qednet.learn.settings import Settings
from qednet.model import Columns, Model

DEFAULT_LUTS = 256
FLOAT_BITS = 32


class Trained(NamedTuple):
    predict: Callable[[np.ndarray], np.ndarray]
    model: Model | None  # if it has hardware
    bits: int


class Entrant(NamedTuple):
    key: str
    name: str
    fit: Callable[[Dataset, Progress], Trained]  # the labels are whole numbers
    on_curve: bool = False


def choose_entrants(settings: Settings, keys: Sequence[str] = ()) -> list[Entrant]:
    """Those that `keys` name, each of which then has a learning curve; or else all."""
    everyone = _all_entrants(settings)
    known = [entrant.key for entrant in everyone]
    for key in keys:
        require(key in known, f"--only has no model {key!r}. Choose from {', '.join(known)}.")
    return [entrant._replace(on_curve=True) for entrant in everyone if entrant.key in keys] or everyone


def _all_entrants(settings: Settings) -> list[Entrant]:
    single = replace(settings, luts=None, effort=1.0).for_one_trainer()
    luts = DEFAULT_LUTS if settings.luts is None else settings.luts
    budget = replace(settings, q_nodes="auto", luts=luts).for_one_trainer()

    def qed(key: str, name: str, own: Settings, on_curve: bool = False) -> Entrant:
        def fit(data: Dataset, progress: Progress) -> Trained:
            return _on_engine(fit_model(data.rows, data.labels, own, progress=progress, groups=data.groups))

        return Entrant(key, name, fit, on_curve)

    def baseline(key: str, name: str, estimator: Any, on_curve: bool = False) -> Entrant:
        return Entrant(key, name, lambda data, _: _in_floats(estimator, data, settings.seed), on_curve)

    def quantized_slp(data: Dataset, progress: Progress) -> Trained:
        classes, y = np.unique(data.labels, return_inverse=True)
        net = fit_quantized_slp(data.rows, y, len(classes), single, progress)
        return _on_engine(Model(tuple(classes.tolist()), Columns.numeric(data.rows.shape[1]), net))

    def boosting(data: Dataset, progress: Progress) -> Trained:
        # The penalty keeps a rare class's leaves from huge values, and small leaves let a small table split.
        trees = HistGradientBoostingClassifier(max_iter=200, l2_regularization=1.0, early_stopping=False)
        trees.set_params(min_samples_leaf=min(20, 1 + len(data.rows) // 50))
        return _in_floats(trees, data, settings.seed)

    return [
        qed("plain", "QED, plain", replace(single, refine=False)),
        qed("refined", "QED, refined", single, on_curve=True),
        qed("budget", "QED, auto LUTs" if luts == "auto" else f"QED, {luts:,} LUTs", budget),
        Entrant("quantized", f"SLP, {settings.bits}-bit", quantized_slp),
        baseline("slp", "SLP", SLP(), on_curve=True),
        baseline("polynomial", "SLP, polynomial", SLP(feature_map="polynomial", max_iter=150)),
        baseline("radial", "SLP, radial", SLP(feature_map="radial", max_iter=150)),
        baseline("mlp", "MLP", MLP(), on_curve=True),
        baseline("rbf", "RBF network", RBFNetwork()),
        baseline("lvq", "LVQ", LVQ()),
        baseline("vote", "Boss, voting", Boss(rule="vote")),
        baseline("weighted", "Boss, weighted", Boss(rule="weighted")),
        baseline("multinomial", "Boss, multinomial", Boss(rule="multinomial")),
        Entrant("boosting", "Gradient boosting", boosting, on_curve=True),
    ]


def _on_engine(model: Model) -> Trained:
    engine, classes = Engine(model.net), np.array(model.classes)
    return Trained(lambda rows: classes.take(engine.classify(rows)), model, len(encode_model(model)))


def _in_floats(unfitted: Any, data: Dataset, seed: int) -> Trained:
    estimator = clone(unfitted).set_params(random_state=seed % 2**32)
    estimator.fit(within_finite_range(data.rows), data.labels)
    return Trained(
        lambda new: estimator.predict(within_finite_range(new, data.rows)), None, _float_bits(estimator)
    )


def _float_bits(estimator: Any) -> int:
    """FLOAT_BITS for each real parameter, and the fewest bits that hold each index."""
    if isinstance(estimator, HistGradientBoostingClassifier):
        # scikit-learn has no public view of these trees. A node holds a threshold or a leaf's value.
        trees = [tree for stage in estimator._predictors for tree in stage]
        nodes = sum(len(tree.nodes) for tree in trees)
        splits = (nodes - len(trees)) // 2
        return FLOAT_BITS * nodes + splits * (estimator.n_features_in_ - 1).bit_length()
    if not isinstance(estimator, Boss):
        return FLOAT_BITS * estimator.n_parameters_
    bits = sum(map(_float_bits, estimator.experts_))
    if estimator.rule == "multinomial":
        return bits + estimator.table_.size * (len(estimator.classes_) - 1).bit_length()
    return bits + FLOAT_BITS * len(estimator.experts_) * (estimator.rule == "weighted")
