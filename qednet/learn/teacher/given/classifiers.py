"""A teacher that is a fitted classifier in Python."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from qednet._support.errors import require
from qednet.data.block import tidy_text
from qednet.data.labels import class_indices
from qednet.learn.teacher.given import GivenTeacher, places_by_name
from qednet.model import Columns


def from_classifier(classifier: Any, table: Any, columns: Columns) -> GivenTeacher:
    """It is asked in the form that `table` has: an array, a sparse matrix, or a frame with its categories."""
    has_probabilities = hasattr(classifier, "predict_proba")
    require(
        has_probabilities or hasattr(classifier, "decision_function"),
        f"the teacher needs predict_proba or decision_function; {type(classifier).__name__} has neither",
    )
    score = classifier.predict_proba if has_probabilities else classifier.decision_function
    wanted = list(getattr(classifier, "feature_names_in_", ()))
    wanted = wanted if columns.named and are_names(wanted) else []
    form: Callable[[np.ndarray], Any] = np.asarray
    if hasattr(table, "columns") and (wanted or any(c.category for c in columns.inputs)):
        form = _as_frame(table, columns, wanted)
    elif sparse.issparse(table):
        with suppress(TypeError, ValueError):  # it takes only dense rows
            score(sparse.csr_matrix(table[:1]))
            form = sparse.csr_matrix
    classes = getattr(classifier, "classes_", None)
    decides = classes is not None and hasattr(classifier, "predict")

    def answer(rows: np.ndarray) -> tuple[Any, Any]:
        given = form(rows)
        return score(given), classifier.predict(given) if decides else None

    return GivenTeacher(answer, has_probabilities, None if classes is None else np.asarray(classes).tolist())


def are_names(names: list[str]) -> bool:
    """LightGBM makes some up for an array."""
    return not all(re.fullmatch(r"Column_\d+", name) for name in names)


def _as_frame(table: Any, columns: Columns, wanted: list[str]) -> Callable[[np.ndarray], Any]:
    """With the `wanted` columns in their order, or else with all."""
    inputs = {
        name: [i for i, c in enumerate(columns.inputs) if c.index == at]
        for at, name in enumerate(table.columns)
    }
    names = places_by_name(wanted, {name: name for name in inputs}) if wanted else list(inputs)
    spellings = {}  # a category is known by its tidied text, and the teacher wants it as the table has it
    for name in names:
        if columns.inputs[inputs[name][0]].category is not None:
            cells = np.array(table[name].to_list(), object)
            categories = [columns.inputs[i].category for i in inputs[name]]
            bits = class_indices(categories, [tidy_text(str(cell)) for cell in cells])
            spellings[name] = cells[np.unique(bits, return_index=True)[1]]

    def frame(rows: np.ndarray) -> Any:
        cells = {name: rows[:, inputs[name][0]] for name in names}
        cells |= {name: own[rows[:, inputs[name]].argmax(axis=1)].tolist() for name, own in spellings.items()}
        made, dtypes = type(table)(cells), {name: table[name].dtype for name in spellings}
        return made.astype(dtypes) if hasattr(made, "astype") else made

    return frame
