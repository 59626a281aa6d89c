"""Labels: reading them, and finding their classes."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from qednet import limits
from qednet.errors import QedError, require
from qednet.tables.notation import HEX_CODE, MARKS_FOR_A_GAP
from qednet.tables.table import Numbers, Table, Text, listed, quoted

_CODE_WITH_ZEROS = re.compile("0[0-9]+")


def class_indices(classes: Sequence[Any] | np.ndarray, labels: Any) -> np.ndarray:
    """The index of each label in `classes`, or -1. Files do not keep types, so "1", 1 and 1.0 match."""
    known = classes.tolist() if isinstance(classes, np.ndarray) else classes
    exact = {label: i for i, label in enumerate(known)}
    loose = {_meaning(label): i for i, label in enumerate(known) if not re.fullmatch(HEX_CODE, str(label))}
    labels = np.asarray(labels)
    distinct, codes = np.unique(labels.astype(str) if labels.dtype == object else labels, return_inverse=True)
    indices = [exact.get(label, loose.get(_meaning(label), -1)) for label in distinct.tolist()]
    return np.array(indices, np.int64)[codes]


def _meaning(label: Any) -> Any:
    if not isinstance(label, str):
        return label
    if label.lower() in ("true", "false"):
        return label.lower() == "true"
    if re.fullmatch(r"[+-]?[0-9]{1,30}", label):
        return int(label)
    try:
        return float(label)
    except ValueError:
        return label


def labels_of_array(matrix: np.ndarray, name: str, start: int) -> np.ndarray:
    """From one label a row, or from one-hot rows."""
    require(
        matrix.dtype.kind in "biufU", f"{name} holds {matrix.dtype} values, but labels are numbers or text"
    )
    if matrix.shape[1] > 1:
        wrong = np.ones(len(matrix), bool)
        if matrix.dtype.kind != "U":
            wrong = ((matrix == 1).sum(axis=1) != 1) | (np.count_nonzero(matrix, axis=1) != 1)
        require(
            not wrong.any(),
            f"{name} has {matrix.shape[1]:,} columns, but its row {start + wrong.argmax() + 1} is not "
            "one-hot. Give one label a row, or a single 1 among 0s.",
        )
        return matrix.argmax(axis=1)
    labels = matrix[:, 0].astype(matrix.dtype.newbyteorder("="), copy=False)
    absent = labels == "" if labels.dtype.kind == "U" else ~np.isfinite(labels)
    require(not absent.any(), f"row {start + absent.argmax() + 1} of {name} has no label. Remove that row.")
    return labels


def label_cells(table: Table, position: int) -> Numbers | Text:
    """A block's labels. Those of a text file stay text for now, since a later block may hold a word."""
    cells = table.column(position)
    labels = cells if isinstance(cells, Numbers) else cells.text()
    absent = ~np.isfinite(labels.values) if isinstance(labels, Numbers) else labels.codes < 0
    _refuse_absent(absent, table, position)
    if isinstance(labels, Text) and len(longest := max(labels.values, key=len)) > limits.MAX_LABEL_LENGTH:
        raise QedError(
            f"the label {quoted(longest)} is over the limit of {limits.MAX_LABEL_LENGTH} characters. "
            "Name the right column with --label."
        )
    return labels


def _refuse_absent(absent: np.ndarray, table: Table, position: int) -> None:
    if absent.any():
        row = int(absent.argmax())
        flag = "" if table.lines is None else f" (--skip-lines {table.lines[row]})"
        raise QedError(
            f"{table.place(row, position)}: the label is missing. Leave the row out{flag}, "
            "or name the right column with --label."
        )


def typed_labels(labels: Numbers | Text, table: Table, position: int) -> np.ndarray:
    """Labels with the type that their file states, or else with the one that their spelling shows."""
    if isinstance(labels, Numbers):  # whole numbers in a matrix of floats are floats only by necessity
        return whole_if_possible(labels.values) if isinstance(table.cells, np.ndarray) else labels.values
    values = np.array(labels.values)
    if table.origin in ("text", "sheet") and not _are_codes(labels.values):
        if set(labels.values) <= {"False", "True"}:
            values = values == "True"
        elif not {value.lower() for value in labels.values} & {"false", "true"}:
            values = _numbers_if_possible(labels, table, position)
    return values[labels.codes]


def _are_codes(labels: list[str]) -> bool:
    are_hex = all(map(str.isalnum, labels)) and any(re.fullmatch(HEX_CODE, label) for label in labels)
    return are_hex or any(map(_CODE_WITH_ZEROS.fullmatch, labels))


def _numbers_if_possible(labels: Text, table: Table, position: int) -> np.ndarray:
    """One entry for each of the distinct labels."""
    from qednet.tables.cells import Written

    written = table.column(position)
    numbers, _ = Written.spelt(labels.values, written if isinstance(written, Written) else None).numbers()
    is_gap = np.array([value.lower() in MARKS_FOR_A_GAP for value in labels.values])
    if is_gap.all() or not np.isfinite(numbers[~is_gap]).all():
        return np.array(labels.values)
    _refuse_absent(is_gap[labels.codes], table, position)
    numbers = whole_if_possible(numbers)
    # 7 and 7.0 are one class, but 1.1 and 1.10 may be two, and so may integers that round to one float.
    would_merge = numbers.dtype.kind == "f" and len(np.unique(numbers)) < len(numbers)
    return np.array(labels.values) if would_merge else numbers


def whole_if_possible(numbers: np.ndarray) -> np.ndarray:
    whole = (
        numbers.dtype.kind == "f" and (numbers == np.floor(numbers)).all() and np.abs(numbers).max() < 2**53
    )
    return numbers.astype(np.int64) if whole else numbers


def class_named(classes: Sequence[Any], name: object, flag: str) -> Any:
    """The command line names classes in text, whatever the type of the labels."""
    [index] = class_indices(classes, [name])
    require(index >= 0, f"{flag} names {quoted(name)}, but the classes are {listed(list(classes))}")
    return classes[index]
