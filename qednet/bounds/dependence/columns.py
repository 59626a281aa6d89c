"""Columns that tell too much: one that names a subject or a run, and one that gives the label away."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from qednet._support.wording import arg
from qednet.bounds.dependence.finding import Finding
from qednet.bounds.dependence.neighbours import means_by
from qednet.model import Columns

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_GROUP_NAME = re.compile(
    r"(^| )(subject|subj|patient|user|participant|person|volunteer|speaker|writer|driver|animal|recording"
    r"|record|rec|run|session|trial|experiment|batch|lot|device|machine|unit|group|file|video|clip|capture)"
    r" ?(id|no|nr|num|number|name|idx|index|code)?$|^[psu]id$|. id$"
)
SUBJECTS = "looks like a subject or a run"
_FALSE_ALARM = 1e-6
_LEAST_VALUES, _LEAST_UNNAMED_VALUES = 3, 5
_LEAST_ROWS_A_VALUE = 3
_MOST_UNEVEN = 4  # times the rows of the median value; a count's commonest value has far more
_SMOOTH = 0.3  # the correlation between the rows of one value and those of the next
# The share of the other columns' variance that a column must explain: one whose name tells, or any other.
_NAMED_SHARE, _UNNAMED_SHARE = 0.03, 0.4
_MOST_RANGES = 20
_LEAST_LEAK_ROWS = 20  # outside the commonest class


@dataclass(frozen=True)
class TableColumn:
    """A column as the user knows it, which may be many one-hot bits or have been dropped."""

    name: str
    values: np.ndarray
    is_text: bool
    inputs: list[int]  # where it is in the numeric rows


def table_columns(rows: np.ndarray, columns: Columns) -> Iterator[TableColumn]:
    inputs_of: dict[int, list[int]] = {}
    for i, column in enumerate(columns.inputs):
        inputs_of.setdefault(column.index, []).append(i)
    for inputs in inputs_of.values():
        first, values = columns.inputs[inputs[0]], rows[:, inputs[0]]
        if is_text := first.category is not None:
            values = np.asarray(sum((rows[:, i] != 0) * np.int64(code) for code, i in enumerate(inputs, 1)))
        yield TableColumn(first.name, values, is_text, inputs)


def find_group(column: TableColumn, ranks: np.ndarray, y: np.ndarray, compared: np.ndarray) -> Finding | None:
    """Whether each value brings rows of its own kind. `ranks` are of the `compared` columns of the rows."""
    distinct, values, sizes = np.unique(column.values, return_inverse=True, return_counts=True)
    named = bool(_GROUP_NAME.search(" ".join(_WORD.findall(column.name)).lower()))
    least = _LEAST_VALUES if named else _LEAST_UNNAMED_VALUES
    if not least <= len(distinct) <= len(values) / _LEAST_ROWS_A_VALUE:
        return None
    if np.any(distinct != np.floor(distinct)):
        return None
    if not named and sizes.max() > min(_MOST_UNEVEN * np.median(sizes), len(values) / 3):
        return None
    n_classes = y.max() + 1
    others = ranks[:, ~np.isin(compared, column.inputs)]
    places, cells = np.unique(y * len(distinct) + values, return_inverse=True)
    share = _explained(others, cells, n_classes)
    may_measure = not column.is_text and len(distinct) >= _LEAST_UNNAMED_VALUES
    if share and may_measure and _is_measure(others, cells, places // len(distinct)):
        return None
    if named and not share:
        labels = np.eye(n_classes)[y]
        share = _explained(labels - labels.mean(axis=0), values, 1)
    in_blocks = np.count_nonzero(np.diff(values)) < len(places)
    if share < (_NAMED_SHARE if named else _UNNAMED_SHARE / (1 + in_blocks)):
        return None
    return Finding(
        f"column {column.name!r} {SUBJECTS}: rows that share one of its {len(distinct):,} values are alike",
        f"If the model will meet new ones, give {arg('group', column.name)}",
        strong=named or bool(in_blocks),
        column=column.name,
    )


def _explained(centred: np.ndarray, cells: np.ndarray, n_centres: int) -> float:
    """The share of the variance between the cells, past what chance gives; 0 if it may be chance."""
    sizes, total = np.bincount(cells), np.square(centred).sum()
    between, within = len(sizes) - n_centres, len(cells) - len(sizes)
    if not total or min(between, within) < 1:
        return 0.0
    explained = sizes @ np.square(means_by(centred, cells)).sum(axis=1)
    noise = (total - explained) / within + 1e-12
    # The columns count as one in the F test, since they may all be much the same.
    if fdtrc(between, within, explained / between / noise) > _FALSE_ALARM:
        return 0.0
    return float((explained - between * noise) / total)


def _is_measure(centred: np.ndarray, cells: np.ndarray, classes: np.ndarray) -> bool:
    """Whether near values bring like rows, as those of an age or a count do and those of an ID do not.

    Cells run by class and then by value, and `classes` has the class of each.
    """
    means, sizes = means_by(centred, cells), np.bincount(cells)
    weights = np.minimum(sizes[1:], sizes[:-1]) * (classes[1:] == classes[:-1])
    in_common = weights @ np.einsum("ij,ij->i", means[1:], means[:-1])
    squares = np.square(means).sum(axis=1)
    noise = np.square(centred - means[cells]).sum() / (len(cells) - len(sizes)) / sizes
    own = (squares - noise)[1:] + (squares - noise)[:-1]
    return bool(in_common > _SMOOTH * weights @ own / 2)


def leaks(column: TableColumn, y: np.ndarray, sample: np.ndarray) -> bool:
    """Whether the label follows from the column without fail: by its values, or by a few ranges of them."""
    if y.dtype.kind == "f":
        return not column.is_text and all(_rank_alike(column.values[c], y[c]) for c in (sample, slice(None)))
    for chosen in (sample, slice(None)):  # the sample clears most columns at little cost
        values, labels = column.values[chosen], y[chosen]
        order, sizes = np.argsort(values), np.unique(labels, return_counts=True)[1]
        new_value, new_label = (ordered[1:] != ordered[:-1] for ordered in (values[order], labels[order]))
        parts = np.count_nonzero(new_value if column.is_text else new_label)
        most = min((len(labels) - sizes.max()) / 5, np.inf if column.is_text else _MOST_RANGES)
        if np.any(new_label & ~new_value) or parts > max(len(sizes), most):
            return False
    return bool(len(y) - sizes.max() >= _LEAST_LEAK_ROWS)


def _rank_alike(values: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether the numbers only rise with the values, or only fall."""
    order = np.argsort(values)
    steps, is_tie = np.diff(numbers[order]), values[order][1:] == values[order][:-1]
    one_way = (steps > 0).any() != (steps < 0).any()
    return bool(one_way and not steps[is_tie].any() and len(numbers) >= _LEAST_LEAK_ROWS)
