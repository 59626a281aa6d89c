"""Trains each entrant on one split, and measures it."""

from dataclasses import dataclass, field, fields, replace
from time import perf_counter
from timeit import repeat
from typing import Any

import numpy as np

from qednet._support.errors import QedError, warn
from qednet._support.progress import Progress
from qednet.bounds.betting import group_bound, group_rates
from qednet.bounds.binomial import holdout_bound
from qednet.bounds.coarse import coarse_fingerprint
from qednet.bounds.fingerprint import fingerprint
from qednet.bounds.overlap import Offered
from qednet.data.dataset import Dataset
from qednet.data.labels import class_indices
from qednet.flow.compare.entrants import Entrant
from qednet.learn.checks import check_rows, index_labels
from qednet.model import Evidence, Model
from qednet.targets import target_of

DELTA = 0.05


def for_comparison(dataset: Dataset) -> Dataset:
    """With class indices as labels. A class that training never saw has -1, and so is an error."""
    if dataset.test_rows is None:
        raise QedError("there are no rows to compare on. Give --holdout above 0, or --test FILE.")
    check_rows(dataset.rows, dataset.labels, dataset.columns)
    classes, y = index_labels(dataset.labels)
    if dataset.weights is not None:
        warn("the sample weights are ignored, since most of the baselines cannot take them")
    rows, test_y = dataset.rows, class_indices(classes, dataset.test_labels)
    hashes = Evidence(fingerprint=fingerprint(rows, y), coarse_fingerprint=coarse_fingerprint(rows, y))
    is_unseen = Offered(hashes, dataset.columns).add(dataset.test_rows, test_y).is_unseen()
    doubt = dataset.test_doubt if is_unseen else "the test rows include training rows"
    return replace(dataset, labels=y, test_labels=test_y, test_doubt=doubt)


@dataclass
class Result:
    """An entrant's measurements, or else the cause of its `failure`. With groups, errors are their mean."""

    key: str
    name: str
    training_rows: int
    test_rows: int
    accuracy: float | None = None
    error: float | None = None
    error_interval: tuple[float, float] | None = None  # two-sided
    error_bound: float | None = field(default=None, repr=False)  # one-sided
    parameter_bits: int | None = None
    luts: int | None = None
    fit_seconds: float | None = None
    predict_seconds: float | None = None  # for all the test rows
    failure: str | None = None
    model: Model | None = field(default=None, repr=False)

    def as_dict(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.repr}


def run_trial(entrant: Entrant, data: Dataset, progress: Progress, step: str) -> Result:
    """Never raises for a model's fault, since the other models' results are still worth having."""
    progress(step, 0.0)
    rows, started = np.asarray(data.test_rows), perf_counter()
    result = Result(entrant.key, entrant.name, len(data.rows), len(rows))
    try:
        predict, model, bits = entrant.fit(data, lambda _, fraction: progress(step, fraction))
        result.fit_seconds = perf_counter() - started
        wrong = predict(rows) != data.test_labels  # this call loads compiled code, so it is not timed
        result.predict_seconds = min(repeat(lambda: predict(rows), number=1, repeat=2))
        result.luts = None if model is None else target_of(model.net).size(model.net)
    except Exception as error:
        cause = f"{type(error).__name__}: " * (not isinstance(error, QedError)) + str(error)
        return replace(result, fit_seconds=None, failure=cause)
    result.model, result.parameter_bits = model, bits
    result.error, result.accuracy = (_mean(side, data.test_groups) for side in (wrong, ~wrong))
    if not data.test_doubt:
        result.error_interval = error_interval(wrong, data.test_groups)
        result.error_bound = _limit(wrong, data.test_groups, DELTA)
    return result


def error_interval(wrong: np.ndarray, groups: np.ndarray | None) -> tuple[float, float]:
    return 1 - _limit(~wrong, groups, DELTA / 2), _limit(wrong, groups, DELTA / 2)


def _mean(counted: np.ndarray, groups: np.ndarray | None) -> float:
    return float(np.mean(counted if groups is None else group_rates(counted, groups)))


def _limit(counted: np.ndarray, groups: np.ndarray | None, delta: float) -> float:
    if groups is None:
        return holdout_bound(int(counted.sum()), len(counted), delta)
    return group_bound(*np.unique(group_rates(counted, groups), return_counts=True), delta)
