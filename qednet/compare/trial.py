"""Trains each entrant on one split, and measures it."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from time import perf_counter
from timeit import repeat
from typing import Any

import numpy as np
from scipy.stats import binomtest

from qednet.bounds.betting import group_bound
from qednet.bounds.binomial import holdout_bound
from qednet.bounds.coarse import coarse_fingerprint
from qednet.bounds.code import encode_model
from qednet.bounds.fingerprint import fingerprint
from qednet.bounds.overlap import Offered
from qednet.compare.entrants import Entrant
from qednet.errors import QedError, QedWarning
from qednet.learn.checks import check_rows, index_labels
from qednet.model import Evidence, Model
from qednet.progress import Progress, silent
from qednet.tables.dataset import Dataset
from qednet.tables.labels import class_indices
from qednet.targets import target_of

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Split:
    """Rows with class indices. A test row of a class that training never saw has -1, and so is an error."""

    rows: np.ndarray
    y: np.ndarray
    test_rows: np.ndarray
    test_y: np.ndarray
    groups: np.ndarray | None = None
    test_groups: np.ndarray | None = None
    ordered: bool = False
    doubt: str | None = None  # why no interval or bound can rest on the test rows
    training_doubt: str | None = None

    @classmethod
    def of(cls, dataset: Dataset, ordered: bool = False) -> "Split":
        if dataset.test_rows is None:
            raise QedError("there are no rows to compare on. Give --holdout above 0, or --test FILE.")
        check_rows(dataset.rows, dataset.labels, dataset.columns)
        classes, y = index_labels(dataset.labels)
        if dataset.weights is not None:
            message = "the sample weights are ignored, since most of the baselines cannot take them"
            warnings.warn(message, QedWarning, stacklevel=2)
        rows, test_rows, test_y = dataset.rows, dataset.test_rows, class_indices(classes, dataset.test_labels)
        hashes = Evidence(fingerprint=fingerprint(rows, y), coarse_fingerprint=coarse_fingerprint(rows, y))
        is_unseen = Offered(hashes, dataset.columns).add(test_rows, test_y).is_unseen()
        doubt = dataset.test_doubt if is_unseen else "the test rows include training rows"
        return cls(
            rows, y, test_rows, test_y, dataset.groups, dataset.test_groups, ordered, doubt, dataset.doubt
        )


@dataclass(frozen=True)
class Result:
    """An entrant's measurements, or else the cause of its `failure`."""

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


def run_trials(entrants: Sequence[Entrant], split: Split, progress: Progress = silent) -> list[Result]:
    return [
        run_trial(entrant, split, progress, f"{place}/{len(entrants)} {entrant.name}")
        for place, entrant in enumerate(entrants, 1)
    ]


def run_trial(entrant: Entrant, split: Split, progress: Progress, step: str) -> Result:
    """Never raises for a model's fault, since the other models' results are still worth having."""
    progress(step, 0.0)
    try:
        measured = _measure(entrant, split, lambda _, fraction: progress(step, fraction))
    except Exception as error:
        measured = {
            "failure": str(error) if isinstance(error, QedError) else f"{type(error).__name__}: {error}"
        }
    return Result(entrant.key, entrant.name, len(split.y), len(split.test_y), **measured)


def _measure(entrant: Entrant, split: Split, progress: Progress) -> dict[str, Any]:
    started = perf_counter()
    trained = entrant.fit(split.rows, split.y, split.groups, progress)
    fit_seconds = perf_counter() - started
    # This first call loads compiled code, which is no part of the cost of a row.
    predicted = trained.predict(split.test_rows)
    predict_seconds = min(repeat(lambda: trained.predict(split.test_rows), number=1, repeat=2))

    model = trained.model
    return _errors(predicted != split.test_y, split) | {
        "parameter_bits": trained.float_bits if model is None else len(encode_model(model)),
        "luts": None if model is None else target_of(model.net).size(model.net),
        "fit_seconds": fit_seconds,
        "predict_seconds": predict_seconds,
        "model": model,
    }


def _errors(wrong: np.ndarray, split: Split) -> dict[str, Any]:
    """With groups, of the mean over them."""
    delta = 1 - CONFIDENCE
    if split.test_groups is None:
        errors, n_rows = int(wrong.sum()), len(wrong)
        error, accuracy, bound = errors / n_rows, (n_rows - errors) / n_rows, holdout_bound(errors, n_rows)
        low, high = binomtest(errors, n_rows).proportion_ci(CONFIDENCE)
    else:
        groups = np.unique(split.test_groups, return_inverse=True)[1]
        rates, counts = np.unique(np.bincount(groups, wrong) / np.bincount(groups), return_counts=True)
        error = float(np.average(rates, weights=counts))
        accuracy, bound = 1 - error, group_bound(rates, counts)
        low, high = 1 - group_bound(1 - rates, counts, delta / 2), group_bound(rates, counts, delta / 2)
    limits = {} if split.doubt else {"error_interval": (float(low), float(high)), "error_bound": bound}
    return {"accuracy": accuracy, "error": error} | limits
