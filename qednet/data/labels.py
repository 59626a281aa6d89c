"""Labels: reading them, as classes or as numbers, and finding their classes."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from qednet._support import limits
from qednet._support.errors import QedError, listed, quoted, require, warn
from qednet.data.block import Block, Numbers, Request, Text, whole_if_possible
from qednet.data.notation import HEX_CODE, MARKS_FOR_A_GAP, advice_on
from qednet.model import Model

ONE_NUMBER = "A model gives one number, so build one for each"
UNLABELLED = ""  # stands for the label of rows that have none, and so are normal


def class_indices(classes: Sequence[Any] | np.ndarray, labels: Any) -> np.ndarray:
    """The index of each label in `classes`, or -1. Files do not keep types, so "1", 1 and 1.0 match."""
    known = classes.tolist() if isinstance(classes, np.ndarray) else classes
    exact = {label: i for i, label in enumerate(known)}
    loose = {_meaning(label): i for i, label in enumerate(known) if not re.fullmatch(HEX_CODE, str(label))}
    labels = np.asarray(labels)
    distinct, codes = np.unique(labels.astype(str) if labels.dtype == object else labels, return_inverse=True)
    indices = [exact.get(label, loose.get(_meaning(label), -1)) for label in distinct.tolist()]
    return np.array(indices, np.int64)[codes]


def y_for(model: Model, labels: Any) -> np.ndarray:
    """What the model's answers are judged by: class indices, or floats if it gives a number."""
    if model.anomaly:
        return anomalies_among(labels, model.anomaly.background).astype(np.int64)
    return np.asarray(labels, np.float64) if model.net.output_type else class_indices(model.classes, labels)


def anomalies_among(labels: Any, background: Any) -> np.ndarray:
    """Every label but the background is an anomaly. Without one, the labels must be 0 and 1, as y is."""
    if background is not None:
        return class_indices([background, UNLABELLED], labels) < 0
    if (y := class_indices([0, 1, UNLABELLED], labels)).min(initial=0) < 0:
        raise QedError(_which_is_normal(labels))
    return y == 1


def background_of(labels: np.ndarray, given: Any) -> Any:
    """The normal label among those of training rows, in their type. The only one needs no naming."""
    classes = np.unique(labels).tolist()
    if classes == [UNLABELLED]:
        return given
    if given is not None:
        return class_named(classes, given, "--background")
    require(len(classes) == 1, _which_is_normal(classes))
    return classes[0]


def normal_rows(labels: np.ndarray, given: Any) -> np.ndarray:
    """A mask of training rows."""
    return ~anomalies_among(labels, background_of(labels, given))


def check_test_labels(labels: np.ndarray, background: Any) -> None:
    if anomalies_among(labels, background).all() and background is not None:
        warn(f"no test label is {quoted(background)}, so all count as anomalies. If not, spell them alike")


def _which_is_normal(labels: Any) -> str:
    return (
        f"the rows have labels ({listed(np.unique(labels).tolist())}). Name the normal one with --background."
    )


def _meaning(label: Any) -> Any:
    if not isinstance(label, str):
        return label
    if label.lower() in ("true", "false"):
        return label.lower() == "true"
    try:
        return int(label) if re.fullmatch(r"[+-]?[0-9]{1,30}", label) else float(label)
    except ValueError:
        return label


def labels_of_array(matrix: np.ndarray, name: str, start: int, request: Request | None = None) -> np.ndarray:
    """From one label a row, or from one-hot rows."""
    if matrix.dtype.kind not in "biufU":
        raise QedError(f"{name} holds {matrix.dtype} values, but labels are numbers or text")
    if request and request.numeric:
        require(matrix.shape[1] == 1, f"{name} has {matrix.shape[1]:,} columns. {ONE_NUMBER}.")
        return as_numbers(matrix[:, 0], lambda row: f"row {start + row + 1} of {name}", bool(request.window))
    if matrix.shape[1] > 1:
        if (wrong := ((matrix == 1).sum(axis=1) != 1) | (np.count_nonzero(matrix, axis=1) != 1)).any():
            fault = f"{name} has {matrix.shape[1]:,} columns, but its row {start + wrong.argmax() + 1}"
            raise QedError(f"{fault} is not one-hot. Give one label a row, or a single 1 among 0s.")
        return matrix.argmax(axis=1)
    labels = matrix[:, 0].astype(matrix.dtype.newbyteorder("="), copy=False)
    absent = labels == "" if labels.dtype.kind == "U" else ~np.isfinite(labels)
    require(not absent.any(), f"row {start + absent.argmax() + 1} of {name} has no label. Remove that row.")
    return labels


def labels_in(block: Block, at: int, numeric: bool) -> np.ndarray:
    """The labels in a column, none of which may be missing."""
    return numbers_of_column(block, at) if numeric else typed_labels(label_cells(block, at), block, at)


def numbers_of_column(block: Block, at: int, gaps: bool = False) -> np.ndarray:
    """With `gaps`, a label may be missing, and is then NaN."""
    cells = block.column(at)
    values, words = _numbers_of_text(cells) if isinstance(cells, Text) else cells.numbers()
    if words is not None:
        word = cells.text()[row := int(words.argmax())]
        fault = f"{block.place(row, at)}: the label {quoted(word)} is not a number"
        raise QedError(f"{fault}. {advice_on(word, block)}, or name the right column with --label.")
    if not gaps:
        _refuse_absent(np.isnan(values), block, at)
    return as_numbers(values, lambda row: block.place(row, at), gaps)


def as_numbers(labels: np.ndarray, place: Callable[[int], str], gaps: bool = False) -> np.ndarray:
    """Labels of any type as float64. `place` names a row for a message."""
    if labels.dtype.kind in "SU":
        distinct, codes = np.unique(labels.astype(str), return_inverse=True)
        labels, words = _numbers_of_text(text := Text(distinct.tolist(), codes))
        if words is not None:
            row = int(words.argmax())
            raise QedError(f"{place(row)}: the label {quoted(text[row])} is not a number. Mend it.")
    values = labels.astype(np.float64)
    if (bad := (abs(values) > limits.MAX_NUMBER_LABEL) | (np.isnan(values) & (not gaps))).any():
        value = values[row := int(bad.argmax())]
        fault = "missing (NaN)" if np.isnan(value) else "infinite"
        fault = f"beyond {limits.MAX_NUMBER_LABEL:g}" if np.isfinite(value) else fault
        raise QedError(f"{place(row)}: the label is {fault}, so it has no error to measure. Remove that row.")
    return values


def _numbers_of_text(text: Text) -> tuple[np.ndarray, np.ndarray | None]:
    """As `Cells.numbers`, for a source that calls its numbers categories."""
    from qednet.data.cells import Written

    values, words = Written.spelt([*text.values, None]).numbers()
    return values[text.codes], None if words is None else words[text.codes]


def label_cells(block: Block, at: int) -> Numbers | Text:
    """A block's labels. Those of a text file stay text for now, since a later block may hold a word."""
    cells = block.column(at)
    labels = cells if isinstance(cells, Numbers) else cells.text()
    absent = ~np.isfinite(labels.values) if isinstance(labels, Numbers) else labels.codes < 0
    _refuse_absent(absent, block, at)
    if isinstance(labels, Text) and len(longest := max(labels.values, key=len)) > limits.MAX_LABEL_LENGTH:
        fault = f"the label {quoted(longest)} is over the limit of {limits.MAX_LABEL_LENGTH} characters"
        raise QedError(f"{fault}. Name the right column with --label.")
    return labels


def _refuse_absent(absent: np.ndarray, block: Block, at: int) -> None:
    if absent.any():
        row = int(absent.argmax())
        flag = "" if block.lines is None else f" (--skip-lines {block.lines[row]})"
        remedy = f"Leave the row out{flag}, or name the right column with --label"
        raise QedError(f"{block.place(row, at)}: the label is missing. {remedy}.")


def typed_labels(labels: Numbers | Text, block: Block, at: int) -> np.ndarray:
    """Labels with the type that their file states, or else with the one that their spelling shows."""
    if isinstance(labels, Numbers):  # whole numbers in a matrix of floats are floats only by necessity
        return whole_if_possible(labels.values) if isinstance(block.cells, np.ndarray) else labels.values
    words = labels.values
    are_hex = all(map(str.isalnum, words)) and any(re.fullmatch(HEX_CODE, word) for word in words)
    are_plain = not are_hex and not any(re.fullmatch("0[0-9]+|(?i:true|false)", word) for word in words)
    if block.origin in ("text", "sheet") and set(words) <= {"False", "True"}:
        return (np.array(words) == "True")[labels.codes]
    if block.origin in ("text", "sheet") and are_plain:
        from qednet.data.cells import Written

        numbers, _ = Written.spelt(words, block.column(at)).numbers()
        is_gap = np.array([word.lower() in MARKS_FOR_A_GAP for word in words])
        if not is_gap.all() and np.isfinite(numbers[~is_gap]).all():
            _refuse_absent(is_gap[labels.codes], block, at)
            numbers = whole_if_possible(numbers)
            # 7 and 7.0 are one class, but 1.1 and 1.10 may be two, and so may integers that round alike.
            if numbers.dtype.kind != "f" or len(np.unique(numbers)) == len(numbers):
                return numbers[labels.codes]
    return np.array(words)[labels.codes]


def class_named(classes: Sequence[Any], name: object, flag: str) -> Any:
    """The command line names classes in text, whatever the type of the labels."""
    [index] = class_indices(classes, [name])
    require(index >= 0, f"{flag} names {quoted(name)}, but the classes are {listed(list(classes))}")
    return classes[index]
