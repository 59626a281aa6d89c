"""Checks on data that can be read, but may not mean what the user thinks."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from qednet._support import limits
from qednet._support.errors import QedError, listed, quoted, require, warn
from qednet._support.wording import for_numbers
from qednet.data.block import Block, Request, Text
from qednet.data.labels import UNLABELLED
from qednet.data.matching import named_as_labels
from qednet.data.notation import FEWEST_ROWS, MARKS_FOR_A_GAP, NUMERAL

_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid)$|[a-z]I[dD]$")
_SAMPLE_ROWS = 10_000
_MANY_CLASSES = 10  # more numbered classes than digits are rare
_MEASURED_VALUES = 20  # up to this many numbers may be grades, even with fractions
_MOST_LIKELY_CLASSES, _MOST_NUMBERED_CLASSES = 100, 256


def doubt_feature(block: Block, at: int) -> None:
    cells, name = block.column(at), block.flag_value(at)
    if isinstance(cells, Text):
        doubt_spellings(cells.values, f"column {name}")
        is_id = block.length >= FEWEST_ROWS and len(cells.values) > 0.9 * block.length
    else:
        values = cells.numbers()[0][:_SAMPLE_ROWS]
        is_named = bool(block.names and _ID_NAME.search(block.names[at]))
        is_id = bool((values == np.floor(values)).all()) and (is_named or _count_rows(values, block.length))
    if is_id:
        doubt = f"column {name} looks like a row number or an ID"
        warn(f"{doubt}. A model that reads it can score well here and fail on new rows; give --drop {name}")


def _count_rows(values: np.ndarray, length: int) -> bool:
    in_order = (values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all()
    is_dense = float(values.max()) - float(values.min()) < 1.5 * length
    counts = in_order or (is_dense and len(np.unique(values)) == len(values))
    return bool(counts) and len(values) >= FEWEST_ROWS


def doubt_infinity(block: Block, positions: Iterable[int]) -> None:
    if isinstance(block.cells, np.ndarray) and not np.isinf(block.cells).any():
        return
    if infinite := {at: mask for at in positions if (mask := np.isinf(block.column(at).numbers()[0])).any()}:
        first, count = min(infinite), sum(map(np.count_nonzero, infinite.values()))
        in_all = f" ({count:,} are, in all)" if count > 1 else ""
        doubt = f"{block.place(int(infinite[first].argmax()), first)}: the value is infinite{in_all}"
        warn(f"{doubt}. Infinity saturates: it counts as the highest or lowest value that the model takes")


def doubt_unknown_labels(unknown: np.ndarray, source: object) -> None:
    """Test labels that match no class, which is more often a slip of spelling than a new class."""
    if len(unknown):
        doubt = f"{source} has labels that training never saw, such as {listed(np.unique(unknown).tolist())}"
        warn(f"{doubt}. Their rows count as errors; if they mean a known class, spell them alike")


def doubt_spellings(values: Sequence[str], source: str) -> None:
    first_spelling: dict[str, str] = {}
    for value in values:
        if value.lower() in MARKS_FOR_A_GAP:
            warn(f"{source}: {quoted(value)} is taken as text like any other, and not as a missing value")
        plain = unicodedata.normalize("NFKC", value).casefold().rstrip(".")
        # Single letters that differ in case are usually meant to.
        if len(plain) > 1 and (other := first_spelling.setdefault(plain, value)) != value:
            both = f"{quoted(other)} and {quoted(value)}"
            warn(f"{source}: {both} are taken as different. If they are the same, spell them alike")


def check_labels(block: Block, label_at: int | None, features: list[int], request: Request) -> None:
    """`block` is the whole table. A label that the user named is taken at their word, as far as it can be."""
    classes, options = np.unique(np.asarray(block.labels)), request.options
    if request.anomaly and len(classes) == 1:
        if classes[0] == UNLABELLED and isinstance(block.column(features[-1]), Text):
            name = block.flag_value(features[-1])
            warn(
                f"column {name} is read as a feature. If it is a label, name the normal one with --background"
            )
        return
    name = "" if label_at is None else block.flag_value(label_at)
    source, remedy = f"column {name}" if name else "the label array", "Name the right column with --label"
    if options.label_from:
        source, remedy = "--label-from", "Check its pattern"
    by_default, is_likelier = label_at is not None and options.label is None, False
    if label_at is not None and by_default:
        likely, is_likelier = _rival(block, label_at, features, classes)
        if likely is not None:
            remedy = "Column {0} looks like the label: give --label {0}".format(block.flag_value(likely))
    some = f"{len(classes):,} different labels ({listed(classes[:3].tolist())})"
    are_words, are_many = classes.dtype.kind == "U", 2 * len(classes) > block.length
    limit = f"the limit is {limits.MAX_CLASSES:,} classes. {remedy}, or group the values"
    limit += f". {for_numbers()}" * (not are_words)
    require(len(classes) <= limits.MAX_CLASSES, f"{source} has {some}, and {limit}.")
    require(len(classes) > 1, f"{source} has only one class, {quoted(classes[0])}. {remedy}, or add another.")
    if by_default and len(classes) > _MEASURED_VALUES and _is_measurement(classes, are_many):
        fault = f"the last column, {name}, holds a measurement and no classes: it has {some}"
        fault += f". {for_numbers()}" * (not are_words)
        raise QedError(f"{fault}. {remedy}. If each value is a class, say so with --label {name}.")
    if label_at is None and are_many and not are_words and len(classes) > _MEASURED_VALUES:
        raise QedError(f"{source} has {some} in {block.length:,} rows, so no classes. {for_numbers()}.")
    if is_likelier:
        warn(f"the last column, {name}, is taken as the label. {remedy}, or else --label {name}")
    doubt_spellings(classes.tolist() if are_words else (), source)
    if are_many and block.length >= FEWEST_ROWS:
        doubt = f"{source} has {len(classes):,} different labels in {block.length:,} rows. Check --label"
        warn(doubt + f". {for_numbers()}" * (not are_words))
    else:
        doubt_measurement(classes, source)


def doubt_measurement(classes: np.ndarray, source: str) -> None:
    """Of many classes that are numbers, but are not numbered in turn."""
    if classes.dtype.kind not in "iuf" or len(classes) <= _MEASURED_VALUES:
        return
    in_turn = float(classes.max()) - float(classes.min()) == len(classes) - 1
    if (classes % 1).any() or len(classes) > (_MOST_NUMBERED_CLASSES if in_turn else _MOST_LIKELY_CLASSES):
        warn(
            f"{source} has {len(classes):,} different numbers, and each is taken as a class. {for_numbers()}"
        )


def check_numbers(block: Block, label_at: int | None, features: list[int], request: Request) -> None:
    """As `check_labels`, for a label that is a number."""
    labels, name = np.asarray(block.labels), "" if label_at is None else block.flag_value(label_at)
    fault = f"{f'column {name}' if name else 'the label'} has only one value, {labels[0]:g}"
    require(np.ptp(labels), f"{fault}. Name the right column with --label, or add rows of other values.")
    is_guessed = (
        label_at is not None and request.options.label is None and not named_as_labels(block, [label_at])
    )
    if is_guessed and (named := named_as_labels(block, features)):
        remedy = "Column {0} looks like the label: give --label {0}".format(block.flag_value(named[0]))
        warn(f"the last column, {name}, is taken as the label. {remedy}, or else --label {name}")


def _is_measurement(classes: np.ndarray, are_many: bool) -> bool:
    if classes.dtype.kind == "U":  # as when a format that we do not know joins a value and a label
        return are_many and all(map(NUMERAL.match, classes))
    return are_many or bool((classes % 1).any())


def _rival(block: Block, label_at: int, features: list[int], classes: np.ndarray) -> tuple[int | None, bool]:
    """The feature that looks most like a label, and whether it does so more than the label itself."""
    is_named = bool(named_as_labels(block, [label_at]))
    if named := [at for at in named_as_labels(block, features) if _class_count(block, at)]:
        return named[0], not is_named
    # A label that is not last is first, or stands before one more column, such as a score.
    counts = {at: count for at in (features[0], features[-1]) if (count := _class_count(block, at))}
    if not counts:
        return next((at for at in features if _class_count(block, at)), None), False
    words = [at for at in counts if isinstance(block.column(at), Text)]
    likely = words[-1] if words else min(counts, key=counts.__getitem__)
    if is_named or classes.dtype.kind == "U":
        return likely, False
    if len(classes) > _MANY_CLASSES:
        return likely, bool(words) or counts[likely] <= _MANY_CLASSES
    only_words = [at for at in features if isinstance(block.column(at), Text)] == [features[0]]
    return likely, only_words and block.names is None


def _class_count(block: Block, at: int) -> int:
    """How many classes a column would have, or 0 if it cannot well be a label."""
    cells = block.column(at)
    values = cells.codes if isinstance(cells, Text) else cells.numbers()[0]
    if not (values[:100] == np.floor(values[:100])).all():
        return 0
    count = len(np.unique(values))
    return count if 1 < count <= min(_MOST_LIKELY_CLASSES, block.length // 2) else 0
