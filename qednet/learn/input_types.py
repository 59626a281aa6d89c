"""`--input-type`: which type each column has or needs, and whether the rows fit it."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from qednet._support import limits
from qednet._support.errors import QedError, require, warn
from qednet._support.wording import arg, flag_hint
from qednet.model import Column, Columns, Model, SampleType

AUTO = "auto"
# A comma that follows a type. Any other is part of a name.
_SEPARATOR = re.compile(rf"(?:(?<=[0-9])|(?<={AUTO})) *,", re.IGNORECASE)
# A type that is suggested for fractions keeps this many bits of the largest value, if it cannot be exact.
_SUGGESTED_BITS = 16


def types_of(given: Any, columns: Columns, rows: np.ndarray, roomy: bool = False) -> tuple[SampleType, ...]:
    """A type for each column of the numeric rows, all of which must fit.

    If `roomy`, an automatic type also holds values that are far outside their range.
    """
    types = [
        _narrowest(values, column, roomy) if name == AUTO else SampleType.named(name)
        for name, values, column in zip(_type_names(given, columns), rows.T, columns.inputs, strict=True)
    ]
    telling = [_telling(values, column) for values, column in zip(rows.T, columns.inputs, strict=True)]
    if unfit := [place for place, sample in enumerate(types) if not _fits(telling[place], sample)]:
        first, more = unfit[0], len(unfit) - 1
        message = _misfit(columns.inputs[first], telling[first], types[first])
        if more:
            message += f" {more:,} more column{'s do' if more > 1 else ' does'} not fit either."
            if common := _fitting_type(np.concatenate(telling)):
                message += f" {common} would hold every column."
        raise QedError(message)
    return tuple(types)


def auto_would_work(columns: Columns, rows: np.ndarray) -> bool:
    try:
        return bool(types_of(AUTO, columns, rows))
    except QedError:
        return False


def warn_of_narrow_types(given: Any, model: Model, test: np.ndarray) -> None:
    """Test rows have no say in automatic types: a type shapes the net, which they could then not certify."""
    names, columns = _type_names(given, model.columns), model.columns.inputs
    for name, sample, values, column in zip(names, _types_in(model), test.T, columns, strict=True):
        if name == AUTO and not _fits(telling := _telling(values, column), sample):
            value = next(value for value in telling if not _fits(value, sample))
            wider = _fitting_type(np.append(telling, [sample.lowest, sample.highest]))
            warn(
                f"{arg('input_type', AUTO)} reads only the training rows, and gave column {column.name!r} "
                f"{sample}. A test row has {value:.10g}, which was measured as that type would hold it."
                + f" If the chip will get such values, give {column.name}={wider}."
                * bool(wider)
            )
            return


def input_type_of(model: Model) -> str | None:
    """The text that gives the model's types: the commonest, and then each column that differs."""
    types, columns = _types_in(model), model.columns
    if not types:
        return None
    [(common, _)] = Counter(types).most_common(1)
    names, parts = Counter(column.name for column in columns.inputs), [str(common)]
    for column, number, sample in zip(columns.inputs, _numbers(columns), types, strict=True):
        if sample != common:
            name = column.name
            is_plain = name.isprintable() and name == name.strip() and not _SEPARATOR.search(name)
            parts.append(f"{name if is_plain and names[name] == 1 else number}={sample}")
    return ",".join(parts)


def _types_in(model: Model) -> tuple[SampleType, ...]:
    return model.front_end.channels if model.front_end else model.net.samples


def _parse(given: Any) -> tuple[str | None, dict[str, str]]:
    """The type of all other columns, and those of the named ones. Takes `u8,gain=s12`, or a mapping."""
    if isinstance(given, Mapping):
        return None, {str(name): _checked(str(kind)) for name, kind in given.items()}
    require(
        isinstance(given, str),
        f"{arg('input_type')} must be text such as 'auto', 'u8' or 'u8,gain=s12', not {given!r}",
    )
    parts = [part.rpartition("=") for part in _SEPARATOR.split(given) if part.strip()]
    defaults = [_checked(kind) for _, equals, kind in parts if not equals]
    named = {name.strip(): _checked(kind) for name, equals, kind in parts if equals}
    require(
        len(defaults) <= 1 and len(defaults) + len(named) == len(parts),
        f"{arg('input_type')} gives a column two types. "
        "Give one type for all, then COLUMN=TYPE for each that differs.",
    )
    return (defaults[0] if defaults else None), named


def _checked(name: str) -> str:
    return AUTO if name.strip().lower() == AUTO else str(SampleType.named(name))


def _type_names(given: Any, columns: Columns) -> list[str]:
    """For each column, what the user gave it."""
    default, named = _parse(given)
    for column in columns.inputs:
        require(
            column.category is None,
            f"column {column.name!r} holds text, but under {arg('input_type')} the chip gets numbers alone. "
            f"Put in the numbers that the chip will get, or leave the column out{flag_hint('drop')}.",
        )
    chosen = {_place_of(name, columns): kind for name, kind in named.items()}
    names = []
    for place, column in enumerate(columns.inputs):
        if (name := chosen.get(place, default)) is None:
            raise QedError(
                f"{arg('input_type')} gives column {column.name!r} no type. Start with a type for all others."
            )
        names.append(name)
    return names


def _numbers(columns: Columns) -> list[str]:
    """As elsewhere, they start from 1, and count the label too."""
    return [str(c.index + 1 + (c.index >= columns.label_position)) for c in columns.inputs]


def _place_of(name: str, columns: Columns) -> int:
    """Of a column given by name or by number."""
    names = [column.name for column in columns.inputs]
    for known in (names, _numbers(columns)):
        if name in known:
            return known.index(name)
    shown = ", ".join(map(repr, names[:8])) + ", ..." * (len(names) > 8)
    raise QedError(f"{arg('input_type')} names {name!r}, which is no feature. The features are {shown}.")


def _narrowest(values: np.ndarray, column: Column, roomy: bool) -> SampleType:
    """The fill counts, since it may be one of the values."""
    telling = np.append(_telling(values, column), np.floor(column.fill or 0))
    if (fitting := _fitting_type(telling)) is None:
        raise QedError(
            f"column {column.name!r} reaches {max(telling, key=abs):.10g}, so no type of up to "
            f"{limits.MAX_RAW_WIDTH} bits holds it. Scale it first, or leave it out{flag_hint('drop')}."
        )
    require(
        not fitting.point,
        f"column {column.name!r} has fractions, and {arg('input_type', AUTO)} is for whole numbers. Say how "
        f"the chip gets that column, as in {arg('input_type', f'{AUTO},{column.name}={fitting}')}.",
    )
    low, high = telling.min(), telling.max()
    return (roomy and _fitting_type(np.array([2 * low - high - 2, 2 * high - low + 2]))) or fitting


def _telling(values: np.ndarray, column: Column) -> np.ndarray:
    """The values that settle a column's type: both ends, and one with a fraction if any has."""
    values = values.astype(np.float64)
    # Infinity saturates, and a fill is rounded down like any value that comes later.
    values = values[np.isfinite(values) & (values != column.fill)]
    if not len(values):
        return values
    return values[[values.argmin(), values.argmax(), np.argmax(values != np.floor(values))]]


def _fits(values: np.ndarray, sample: SampleType) -> bool:
    """A type with a point rounds fractions down. One without takes whole numbers alone."""
    with np.errstate(over="ignore"):
        scaled = np.floor(np.ldexp(values, sample.point))
    inside = (scaled >= sample.lowest) & (scaled <= sample.highest)
    return bool(inside.all() and (sample.point or (scaled == values).all()))


def _misfit(column: Column, values: np.ndarray, sample: SampleType) -> str:
    kind = "fractions" if (values % 1).any() else "values"
    low, high = (np.ldexp(float(end), -sample.point) for end in (sample.lowest, sample.highest))
    message = (
        f"column {column.name!r} has {kind} from {values.min():.10g} to {values.max():.10g}, but {sample} "
        f"holds {'' if sample.point else 'whole numbers from '}{low:.10g} to {high:.10g}."
    )
    if fitting := _fitting_type(values):
        return f"{message} Under {arg('input_type')}, {column.name}={fitting} would hold it."
    return f"{message} No type of up to {limits.MAX_RAW_WIDTH} bits would hold it, so scale it first."


def _fitting_type(values: np.ndarray) -> SampleType | None:
    signed, largest = bool(values.min() < 0), float(np.abs(values).max())
    point = 0
    if (values % 1).any():
        point = int(np.clip(_SUGGESTED_BITS - signed - np.frexp(largest)[1], 1, limits.MAX_POINT))
    widths = range(1, limits.MAX_RAW_WIDTH + 1)
    return next((t for width in widths if _fits(values, t := SampleType(width, signed, point))), None)
