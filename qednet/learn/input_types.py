"""`--input-type`: which type each column has, and whether the training rows fit it."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from qednet._support import limits
from qednet._support.errors import QedError, require
from qednet._support.wording import arg, flag_hint
from qednet.model import Column, Columns, SampleType

# A type that is suggested for fractions keeps this many bits of the largest value, if it cannot be exact.
_SUGGESTED_BITS = 16


def parse_types(given: Any) -> tuple[SampleType | None, dict[str, SampleType]]:
    """The type of all other columns, and those of the named ones. Takes `u8,gain=s12`, or a mapping."""
    if isinstance(given, Mapping):
        return None, {str(name): SampleType.named(str(kind)) for name, kind in given.items()}
    require(
        isinstance(given, str),
        f"{arg('input_type')} must be text such as 'u8' or 'u8,gain=s12', not {given!r}",
    )
    parts = [part.rpartition("=") for part in re.split(r"(?<=[0-9]) *,", given) if part.strip()]
    defaults = [SampleType.named(kind) for _, equals, kind in parts if not equals]
    named = {name.strip(): SampleType.named(kind) for name, equals, kind in parts if equals}
    require(
        len(defaults) <= 1 and len(defaults) + len(named) == len(parts),
        f"{arg('input_type')} gives a column two types. "
        "Give one type for all, then COLUMN=TYPE for each that differs.",
    )
    return (defaults[0] if defaults else None), named


def types_of(given: Any, columns: Columns, rows: np.ndarray) -> tuple[SampleType, ...]:
    """A type for each column of the numeric rows, all of which must fit."""
    default, named = parse_types(given)
    for column in columns.inputs:
        require(
            column.category is None,
            f"column {column.name!r} holds text, but under {arg('input_type')} the chip gets numbers alone. "
            f"Put in the numbers that the chip will get, or leave the column out{flag_hint('drop')}.",
        )
    chosen = {_place_of(name, columns): sample for name, sample in named.items()}
    types = []
    for place, column in enumerate(columns.inputs):
        if (sample := chosen.get(place, default)) is None:
            raise QedError(
                f"{arg('input_type')} gives column {column.name!r} no type. Start with a type for all others."
            )
        types.append(sample)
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


def _place_of(name: str, columns: Columns) -> int:
    """Of a column given by name, or as elsewhere by its number from 1, which counts the label too."""
    names = [column.name for column in columns.inputs]
    numbers = [str(c.index + 1 + (c.index >= columns.label_position)) for c in columns.inputs]
    for known in (names, numbers):
        if name in known:
            return known.index(name)
    shown = ", ".join(map(repr, names[:8])) + ", ..." * (len(names) > 8)
    raise QedError(f"{arg('input_type')} names {name!r}, which is no feature. The features are {shown}.")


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
