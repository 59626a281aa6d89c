"""Measures a model on labelled rows, in constant memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qednet.bounds.certificate import Certificate, certify, certify_unseen
from qednet.bounds.fingerprint import Sketch
from qednet.engine import Engine
from qednet.errors import require
from qednet.learn.chunks import row_chunks
from qednet.model import Confusion, Label, Model
from qednet.progress import Progress, silent
from qednet.report.facts import Measured, measure
from qednet.tables import ReadOptions, read_chunks
from qednet.tables.arrays import Part
from qednet.tables.doubts import doubt_unknown_labels
from qednet.tables.labels import class_indices
from qednet.tables.table import listed


class _Tally:
    def __init__(self, model: Model) -> None:
        self._engine, self._n_classes = Engine(model.net), model.net.n_classes
        self._counts = np.zeros((self._n_classes + 1, self._n_classes), np.int64)  # unknown classes first

    def add(self, rows: np.ndarray, y: np.ndarray) -> None:
        cells = (y.astype(np.int64) + 1) * self._n_classes + self._engine.classify(rows)
        self._counts += np.bincount(cells, minlength=self._counts.size).reshape(self._counts.shape)

    def result(self) -> tuple[Confusion, int]:
        return tuple(map(tuple, self._counts[1:].tolist())), int(self._counts[0].sum())


def confusion(model: Model, rows: np.ndarray, labels: np.ndarray) -> tuple[Confusion, int]:
    """The confusion matrix, and the number of rows of classes that the model does not know."""
    tally = _Tally(model)
    for chunk in row_chunks(rows):
        tally.add(rows[chunk], class_indices(model.classes, labels[chunk]))
    return tally.result()


@dataclass(frozen=True)
class Evaluation:
    classes: tuple[Label, ...]
    measured: Measured
    certificate: Certificate | None
    certified_here: bool  # whether the certificate rests on these rows; if not, it is the build's

    def as_dict(self) -> dict[str, Any]:
        measured = self.measured
        return {
            "rows": measured.samples,
            "errors": measured.errors,
            "accuracy": (measured.samples - measured.errors) / measured.samples,
            "error": measured.error,
            "unknown": measured.unknown,
            "classes": self.classes,
            "confusion": measured.confusion,
            "recall": measured.recalls,
            "precision": measured.precisions,
            "certificate": self.certificate and self.certificate.as_dict(),
            "certified_here": self.certified_here,
        }


def evaluate_file(
    model: Model,
    path: str | Path,
    options: ReadOptions,
    unseen: bool = False,
    delta: float = 0.05,
    part: Part = "train",
    progress: Progress = silent,
) -> Evaluation:
    """`unseen` is the user's word that the rows played no part in making or choosing the model."""
    evidence, tally, sketch = model.evidence, _Tally(model), Sketch()
    built = certify(model, delta) if evidence.training or evidence.holdout else None
    first_unknown = np.empty(0)
    for rows, labels in read_chunks(path, model.columns, options, True, progress, part):
        assert labels is not None
        y = class_indices(model.classes, labels)
        tally.add(rows, y)
        if not len(first_unknown):
            first_unknown = labels[y < 0]
        if unseen:
            sketch.add(rows, y)
    counts, unknown = tally.result()
    require(
        any(map(any, counts)),
        f"{path}: none of its labels is a class of the model ({listed(list(model.classes))}). "
        "Name the right column with --label.",
    )
    doubt_unknown_labels(first_unknown, path)
    measured = measure("evaluated", counts, unknown)
    assert measured is not None
    earned = certify_unseen(model, counts, unknown, sketch, delta) if unseen else None
    return Evaluation(model.classes, measured, earned or built, earned is not None)
