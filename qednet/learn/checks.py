"""Refuses data that training cannot use, before any work is done."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from qednet._support import limits
from qednet._support.errors import QedError, require
from qednet._support.wording import arg, for_numbers
from qednet.learn.chunks import row_chunks
from qednet.model import Columns, Label


def check_rows(rows: np.ndarray, labels: np.ndarray, columns: Columns | None) -> Columns:
    """Returns the columns, which are numbered if none were given."""
    require(rows.ndim == 2, f"the features must be a table of rows and columns, not of shape {rows.shape}")
    require(rows.dtype.kind in "biuf", f"the features must be real numbers, not {rows.dtype}")
    require(labels.ndim == 1, f"there must be one label a row, but the labels have shape {labels.shape}")
    require(len(rows) == len(labels), f"there are {len(rows):,} rows but {len(labels):,} labels")
    require(len(rows) > 0, "there are no rows to train on")
    columns = columns or Columns.numeric(rows.shape[1])
    require(
        rows.shape[1] == len(columns.inputs),
        f"the rows have {rows.shape[1]:,} columns, not the {len(columns.inputs):,} described",
    )
    for chunk in row_chunks(rows):
        if (missing := np.isnan(rows[chunk])).any():
            row, column = np.argwhere(missing)[0] + (chunk.start, 0)
            raise QedError(
                f"training row {row + 1:,}, column {columns.inputs[column].name!r} is missing (NaN). "
                "Give it a value or remove the row."
            )
    return columns


def index_labels(labels: np.ndarray) -> tuple[tuple[Label, ...], np.ndarray]:
    """The classes in sorted order, and each row's index among them."""
    if labels.dtype.kind == "O":
        kinds = {isinstance(label, str) for label in labels}
        require(len(kinds) == 1, "some labels are text and others are numbers or missing; make them all one")
        labels = np.array(labels.tolist())
    require(labels.dtype.kind in "biufSU", f"labels must be numbers or text, not {labels.dtype}")
    distinct = np.unique(labels)
    require(
        labels.dtype.kind != "f" or np.isfinite(distinct).all(),
        "a label is missing (NaN) or infinite; remove the rows that have no class",
    )
    classes = tuple((np.char.decode(distinct, "utf-8") if labels.dtype.kind == "S" else distinct).tolist())
    require(
        len(classes) > 1, f"the training rows hold only one class, {classes[0]!r}; two or more are needed"
    )
    require(
        len(classes) <= limits.MAX_CLASSES,
        f"the labels have {len(classes):,} different values, and a model has at most {limits.MAX_CLASSES:,} "
        "classes. Check that the label column holds classes, and not a measurement or an ID. "
        f"{for_numbers()}.",
    )
    return classes, np.searchsorted(distinct, labels)


def with_positive_second(
    classes: tuple[Label, ...], y: np.ndarray, positive: Any
) -> tuple[tuple[Label, ...], np.ndarray]:
    """Everything downstream takes class 1 as the positive one, the chip's `y` and its margin included."""
    if positive is None:
        return classes, y
    require(len(classes) == 2, f"{arg('positive')} needs two classes, and there are {len(classes)}")
    require(positive in classes, f"{arg('positive')} is {positive!r}, but the classes are {classes}")
    return (classes, y) if positive == classes[1] else (classes[::-1], 1 - y)


def weigh_classes(
    class_weight: Any, classes: tuple[Label, ...], y: np.ndarray, row_weights: np.ndarray | None = None
) -> np.ndarray:
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":
        sizes = np.bincount(y, row_weights)
        return sizes.sum() / (len(classes) * sizes)
    require(
        isinstance(class_weight, Mapping),
        f"{arg('class_weight')} must be 'balanced' or a weight for each label, not {class_weight!r}",
    )
    # A fold of cross-validation may lack a class, so spare labels are a fault only if a class has no weight.
    unknown = [label for label in class_weight if label not in classes]
    require(
        not unknown or all(label in class_weight for label in classes),
        f"class_weight names {unknown[:5]}, which the training labels do not hold; they hold {classes[:10]}",
    )
    weights = [class_weight.get(label, 1.0) for label in classes]
    require(
        all(isinstance(weight, Real) and 0 <= float(weight) < 1e15 for weight in weights) and any(weights),
        "class weights must be numbers from 0 to below 1e15, and not all 0",
    )
    return np.array(weights, np.float64)
