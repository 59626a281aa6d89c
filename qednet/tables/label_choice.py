"""Which column is the label, and whether it looks like one."""

import warnings
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from qednet import limits
from qednet.errors import QedError, QedWarning, require
from qednet.tables.doubts import doubt_labels
from qednet.tables.indicators import named_indicators
from qednet.tables.matching import Roles, named_roles
from qednet.tables.notation import NUMERAL
from qednet.tables.options import ReadOptions
from qednet.tables.table import Table, Text, listed

_LABEL_NAMES = {"label", "labels", "class", "target", "y"}
_MANY_CLASSES = 10  # more numbered classes than digits are rare
_MEASURED_VALUES = 20  # up to this many numbers may be grades, even with fractions
_MOST_LIKELY_CLASSES = 100


def find_roles(table: Table, options: ReadOptions) -> Roles:
    """Unless it is named, the label is the last column that has no other role."""
    if indicators := named_indicators(table, options.label):
        return replace(named_roles(table, replace(options, label=None)), label=indicators[-1])
    roles = named_roles(table, options)
    if table.labels is not None and options.label is not None:
        require(table.found_label, "its labels are an array of their own, so --label does not apply")
    if table.labels is not None or roles.label is not None:
        return roles
    free = [position for position in range(table.width) if position not in (*roles.flags, *table.index)]
    require(free, "it has no column left for the label. Check the separator (--separator).")
    if not table.ordered:
        free = named_as_labels(table, free)
        require(
            len(free) == 1,
            f"its columns ({listed(table.names or ())}) have no order, so name the label with --label",
        )
    return replace(roles, label=free[-1])


def check_labels(table: Table, label_at: int | None, features: Iterable[int], options: ReadOptions) -> None:
    """`table` is whole. A label that the user named is taken at their word, as far as it can be."""
    assert table.labels is not None
    classes = np.unique(table.labels)
    source = "the label array" if label_at is None else f"column {table.flag_value(label_at)}"
    remedy = "Name the right column with --label"
    if options.label_from:
        source, remedy = "--label-from", "Check its pattern"
    by_default = label_at is not None and options.label is None
    likely, is_likelier = None, False
    if label_at is not None and by_default:
        likely, is_likelier = _rival(table, label_at, list(features), classes)
    if likely is not None:
        remedy = (
            f"Column {table.flag_value(likely)} looks like the label: give --label {table.flag_value(likely)}"
        )

    some = f"{len(classes):,} different labels ({listed(classes[:3].tolist())})"
    require(
        len(classes) <= limits.MAX_CLASSES,
        f"{source} has {some}, and the limit is {limits.MAX_CLASSES:,} classes. "
        f"{remedy}, or group the values.",
    )
    require(
        len(classes) > 1,
        f"{source} has only one class, {listed(classes.tolist())}. {remedy}, or add rows of another class.",
    )
    if label_at is not None and by_default:
        name = table.flag_value(label_at)
        if _is_measurement(classes, table.length):
            raise QedError(
                f"the last column, {name}, holds a measurement and no classes: it has {some}. {remedy}. "
                f"If each value is a class, say so with --label {name}."
            )
        if is_likelier:
            warnings.warn(
                f"the last column, {name}, is taken as the label. {remedy}, or else --label {name}",
                QedWarning,
                stacklevel=2,
            )
    doubt_labels(classes, table.length, source)


def _is_measurement(classes: np.ndarray, length: int) -> bool:
    if len(classes) <= _MEASURED_VALUES:
        return False
    if classes.dtype.kind == "U":  # as when a format that we do not know joins a value and a label
        return 2 * len(classes) > length and all(map(NUMERAL.match, classes))
    return bool((classes != np.floor(classes)).any()) or 2 * len(classes) > length


def _rival(table: Table, label_at: int, features: list[int], classes: np.ndarray) -> tuple[int | None, bool]:
    """The feature that looks most like a label, and whether it does so more than the label itself."""
    is_named = bool(named_as_labels(table, [label_at]))
    if named := [at for at in named_as_labels(table, features) if _class_count(table, at)]:
        return named[0], not is_named
    # A label that is not last is first, or stands before one more column, such as a score.
    counts = {at: count for at in (features[0], features[-1]) if (count := _class_count(table, at))}
    if not counts:
        return next((at for at in features if _class_count(table, at)), None), False
    words = [at for at in counts if isinstance(table.column(at), Text)]
    likely = words[-1] if words else min(counts, key=counts.__getitem__)
    if is_named or classes.dtype.kind == "U":
        return likely, False
    if len(classes) > _MANY_CLASSES:
        return likely, bool(words) or counts[likely] <= _MANY_CLASSES
    only_words = [at for at in features if isinstance(table.column(at), Text)] == [features[0]]
    return likely, only_words and table.names is None


def named_as_labels(table: Table, positions: list[int]) -> list[int]:
    names = [name.casefold() for name in table.names or ()]
    usual = _LABEL_NAMES - {"y"} if "x" in names else _LABEL_NAMES  # beside x, y is a coordinate
    return [position for position in positions if names and names[position] in usual]


def _class_count(table: Table, position: int) -> int:
    """How many classes a column would have, or 0 if it cannot well be a label."""
    cells = table.column(position)
    values = cells.codes if isinstance(cells, Text) else cells.numbers()[0]
    if not (values[:100] == np.floor(values[:100])).all():
        return 0
    count = len(np.unique(values))
    return count if 1 < count <= min(_MOST_LIKELY_CLASSES, table.length // 2) else 0
