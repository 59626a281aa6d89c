"""`--output-type`: the type of y, and whether it suits the labels."""

import numpy as np

from qednet._support import limits
from qednet._support.errors import QedError, require, warn
from qednet._support.wording import arg
from qednet.data.labels import as_numbers
from qednet.model import SampleType

# An automatic type has a step of at most this share of the distance between the labels' quartiles.
_STEP_SHARE = 2**-8
_LOW_END = 16  # times a small label, in place of that distance if it is less
_COARSE_SHARE = 1 / 4  # of their standard deviation; a step above it is warned of
_MOST_OUTSIDE = 0.5


def number_labels(labels: np.ndarray, gaps: bool = False) -> np.ndarray:
    """Those from Python as float64. With `gaps`, NaN stands for no label."""
    if labels.dtype.kind == "O":
        labels = np.array([np.nan if label is None else label for label in labels.tolist()])
    require(labels.dtype.kind in "biufSU", f"labels must be real numbers, not {labels.dtype}")
    return as_numbers(labels, lambda row: f"row {row + 1:,}", gaps)


def output_type_of(given: object, y: np.ndarray) -> SampleType:
    """The type that is named, or for "auto" one that holds these training labels."""
    fitting, flag = _fitting_type(y), arg("output_type")
    span = f"run from {y.min():.10g} to {y.max():.10g}"
    remedy = f"{arg('output_type', str(fitting))} would suit them" if fitting else "Scale them first"
    if str(given).strip().lower() == "auto":
        if fitting is None:
            fault = f"no type of up to {limits.MAX_RAW_WIDTH} bits tells them apart"
            raise QedError(f"the labels {span}, and {fault}. Scale or shift them first.")
        return fitting
    kind = named_type(given)
    low, high, step = np.ldexp([kind.lowest, kind.highest, 1], -kind.point).tolist()
    if outside := np.count_nonzero((y < low - step / 2) | (y >= high + step)):
        fault = (
            f"{outside:,} of {len(y):,} training labels lie outside {flag} {kind}, which holds {low:.10g} to "
            f"{high:.10g}; they {span}"
        )
        require(outside <= _MOST_OUTSIDE * len(y), f"{fault}. {remedy}.")
        warn(f"{fault}. The answer saturates, and what it then lacks counts as error. {remedy}")
    elif step > _COARSE_SHARE * y.std() > 0 and not _is_exact(y, kind.point):
        fault = f"{flag} {kind} has steps of {step:g}, which are coarse for labels that {span}"
        warn(f"{fault}, so rounding adds to the error. {remedy}")
    return kind


def named_type(given: object) -> SampleType:
    try:
        return SampleType.named(str(given))
    except QedError:
        raise QedError(
            f"{arg('output_type')} takes auto, or a type of 1 to {limits.MAX_RAW_WIDTH} bits such as u8 "
            f"(unsigned), s12 (two's complement) or s16.10 (10 of 16 bits after the point), not {given!r}"
        ) from None


def _fitting_type(y: np.ndarray) -> SampleType | None:
    """The narrowest with a fine step, or with the finest step that the widest type leaves."""
    small, low, high = np.quantile(y, [0.05, 0.25, 0.75])
    scale = (high - low) or y.std() or abs(y[0]) or 1 / _STEP_SHARE
    if y.min() > 0:  # labels that run over decades need steps at their low end too
        scale = np.clip(_LOW_END * small, scale * _STEP_SHARE, scale)
    finest = int(np.clip(np.ceil(-np.log2(scale * _STEP_SHARE)), 0, limits.MAX_POINT))
    for point in range(finest, -1, -1):
        least, most = (int(np.rint(np.ldexp(end, point))) for end in (y.min(), y.max()))
        width = max(1, max(most, -1 - least).bit_length() + (least < 0))
        if width <= limits.MAX_RAW_WIDTH:
            is_coarse = 2.0**-point > _COARSE_SHARE * y.std() > 0 and not _is_exact(y, point)
            return None if is_coarse else SampleType(width, least < 0, point)
    return None


def _is_exact(y: np.ndarray, point: int) -> bool:
    return not (np.ldexp(y, point) % 1).any()
