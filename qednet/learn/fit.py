"""The one way in to training."""

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from qednet.errors import require
from qednet.learn.checks import check_rows, check_settings, index_labels, weigh_classes
from qednet.learn.settings import Settings
from qednet.learn.single import fit_single
from qednet.model import Columns, Model
from qednet.progress import Progress, silent


def fit_model(
    rows: np.ndarray,
    labels: np.ndarray,
    settings: Settings,
    columns: Columns | None = None,
    progress: Progress = silent,
) -> Model:
    """Trains on every one of the numeric rows (rows, columns), and records the evidence that they give."""
    settings = check_settings(settings)
    rows, labels = np.asarray(rows), np.asarray(labels)
    columns = check_rows(rows, labels, columns)
    classes, y = index_labels(labels)
    class_weights = weigh_classes(settings.class_weight, classes, y)
    require(
        settings.max_fpr is None or len(classes) == 2,
        f"max_fpr (--max-fpr) needs two classes, and there are {len(classes)}. Use class weights instead.",
    )
    with threadpool_limits(1):
        net, evidence = fit_single(rows, y, class_weights, settings, progress)
    return Model(classes, columns, net, replace(evidence))
