"""`qednet.retrain`."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from qednet._support.errors import require
from qednet.bounds.certificate import Certificate, certify
from qednet.data import Dataset, ReadOptions
from qednet.data.frames import rows_of
from qednet.data.groups_and_weights import group_name
from qednet.data.labels import UNLABELLED
from qednet.data.options import HOLDOUT
from qednet.data.recordings import Recordings
from qednet.data.stream_arrays import labels_of, recordings_of
from qednet.data.timeline import Timeline
from qednet.flow import retrain as flow
from qednet.flow.design import Design
from qednet.learn.checks import check_rows
from qednet.learn.fit import as_recordings
from qednet.learn.output_type import number_labels
from qednet.learn.sampling import check_sampling
from qednet.learn.settings import RETRAINING_EFFORT, Settings
from qednet.model import Model
from qednet.predictor import Predictor


@dataclass(frozen=True)
class Retraining:
    """The errors are rates, or of a number the RMSE. Both are on the same rows, which are `measured_on`."""

    model: Predictor
    design: Design
    old_error: float
    new_error: float
    measured_on: str
    certificate: Certificate


def retrain(
    folder: str | PathLike[str],
    X: Any,
    y: Any = None,
    *,
    output: str | PathLike[str],
    holdout: float = HOLDOUT.default,
    sample_weight: Any = None,
    groups: Any = None,
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
    max_fpr: float | None = None,
    effort: float | None = None,
    ordered: bool = False,
    independent: bool = False,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Retraining:
    """Learns a new model for the reloadable design in `folder`, and writes it to `output`, as `qed retrain`.

    X, y, `sample_weight` and `groups` are as for `fit`. `class_weight`, `max_fpr` and `effort` are those of
    the last training unless given.
    """
    wiring = flow.Wiring(Path(folder), RETRAINING_EFFORT.checked(effort))
    settings = Settings(
        class_weight=class_weight,
        max_fpr=max_fpr,
        ordered=ordered,
        independent=independent,
        n_jobs=n_jobs,
        seed=random_state,
    )
    require(y is not None or wiring.model.anomaly, "y is missing. Give a label for each row of X.")
    y = np.full(len(X), UNLABELLED) if y is None else y
    data = (_recordings if wiring.model.front_end else _rows)(wiring.model, X, y, groups, sample_weight)
    built = flow.retrain(wiring, data, Path(output), ReadOptions(), settings, HOLDOUT.checked(holdout))
    assert built.compared
    old, new = built.compared
    return Retraining(
        Predictor(built.model),
        Design(Path(output)),
        old.headline,
        new.headline,
        new.rows_name,
        certify(built.model),
    )


def _rows(model: Model, X: Any, y: Any, groups: Any, weights: Any) -> Dataset:
    columns, numeric = model.columns, bool(model.net.output_type)
    rows, labels = rows_of(X, columns, ReadOptions(earlier=columns)), np.asarray(y)
    check_rows(rows, labels, columns)
    sampling, names = check_sampling(len(rows), groups, weights, False), np.empty(0, str)
    if groups is not None:
        names, groups = np.unique(
            [group_name(str(name)) for name in np.asarray(groups).tolist()], return_inverse=True
        )
    return Dataset(
        rows,
        number_labels(labels) if numeric else labels,
        columns,
        keeps_columns=True,
        groups=groups,
        group_names=tuple(names.tolist()),
        weights=sampling.weights,
        numeric=numeric,
    )


def _recordings(model: Model, X: Any, y: Any, groups: Any, weights: Any) -> Recordings:
    assert model.front_end
    rows, lengths = recordings_of(X, model.front_end.window, model.columns)
    labels, of_samples = labels_of(y, lengths)
    check_sampling(len(lengths), groups, weights, False)
    recording = np.arange(len(lengths), dtype=np.int32).repeat(lengths)
    groups, weights = (None if given is None else np.asarray(given)[recording] for given in (groups, weights))
    labels, numeric = labels if of_samples else labels[recording], bool(model.net.output_type)
    are_normal = bool(model.anomaly) and len(np.unique(labels)) == 1
    return as_recordings(
        rows, labels, model.columns, groups, weights, Timeline(recording), numeric, are_normal
    )
