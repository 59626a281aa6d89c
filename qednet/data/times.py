"""A recording's time: which column holds it, where it has gaps, and whether its rate is the right one."""

import re
from contextlib import suppress

import numpy as np

from qednet._support.errors import QedError, quoted
from qednet.data.block import Block, Unusable
from qednet.data.groups_and_weights import spelt
from qednet.data.notation import FEWEST_ROWS

_UNIT = r"([\W_]*([mnuµ]?s|secs?|seconds|millis|micros|utc)\W*)?"
_TIME_NAME = re.compile(
    rf"(?i)((date|elapsed|unix|epoch)?[\W_]?time[\W_]?(stamp)?|date|seconds([\W_]elapsed)?){_UNIT}"
)
# These may also name a channel, such as a temperature, so their values must agree.
_COUNT_NAME = re.compile(
    rf"(?i)(ts?|n|i|idx|index|sample|tick|frame|step|epoch|[mnuµ]?s|sec|millis|micros)s?{_UNIT}"
)
_STAMP = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d")
# In usual steps. Jitter, or one lost sample, is no gap.
GAP = 2.5
RATE_TOLERANCE = 0.05
_STRIP, _FEWEST_TICKS = 1_024, 50


def find_time(block: Block, free: list[int]) -> int | None:
    """Among the `free` columns: one of dates or with the name of a time, or else one that counts evenly."""
    names = block.names or ()
    for at in free:
        cells = block.column(at)
        if (isinstance(cells, Unusable) and cells.spelt) or (names and _TIME_NAME.fullmatch(names[at])):
            return at
    for at in [at for at in free if _COUNT_NAME.fullmatch(names[at])] if names else free[:1]:
        with suppress(QedError):
            steps = np.diff(times_of(block, at)[:_STRIP])
            if len(free) > 1 and len(steps) >= (1 if names else FEWEST_ROWS):
                tick = np.median(steps)
                if np.mean(abs(steps - tick) < tick / 2) > 0.8:
                    return at
    return None


def times_of(block: Block, at: int) -> np.ndarray:
    """Numbers as they stand, and dates or times of day in seconds."""
    cells = block.column(at)
    times, words = (np.empty(0), True) if isinstance(cells, Unusable) else cells.numbers()
    if words is not None:
        text = spelt(cells)
        if (seconds := _seconds(text.values)) is None:
            rows = np.flatnonzero(np.broadcast_to(words, block.length)).tolist()
            row = next((row for row in rows if not _STAMP.match(text[row])), rows[0])
            fault = f"{block.place(row, at)}: {quoted(text[row])} cannot be read as a time"
            raise QedError(f"{fault}. Write all as numbers, or all like 2024-01-31 12:00:00.25.")
        times = np.append(seconds, np.nan)[text.codes]
    if not (is_there := np.isfinite(times)).all():
        raise QedError(f"{block.place(int(is_there.argmin()), at)}: the time is missing. Fill it in.")
    return times.astype(np.float64)


def _seconds(texts: list[str]) -> np.ndarray | None:
    import pyarrow as pa
    import pyarrow.compute as pc

    dated = pc.replace_substring_regex(pa.array(texts, pa.string()), r"^(\d\d:\d\d)", r"1970-01-01 \1")
    dated = pc.replace_substring(dated, "/", "-")
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return dated.cast(pa.timestamp("ns", zone)).cast(pa.int64()).to_numpy() / 1e9
    return None


class Clock:
    """Follows the times of the recordings in turn. `period` is the time between samples, once known."""

    def __init__(self, period: float | None) -> None:
        self.period, self._source = period, "the model's recordings had" if period else "earlier ones have"
        self._last = self._tick = np.nan

    def gaps(self, times: np.ndarray, is_new: bool) -> np.ndarray:
        """The samples before which time leaps or runs back. Unless `is_new`, these follow the last ones."""
        steps = np.diff(times, prepend=np.nan if is_new else self._last)
        if (is_new or np.isnan(self._tick)) and len(rises := steps[steps > 0][:_STRIP]):
            self._tick = np.quantile(rises, 0.5, method="lower")
        is_gap, self._last = (steps < 0) | (steps > GAP * self._tick), times[-1]
        steps = steps[~is_gap & ~np.isnan(steps)]
        for strip in np.array_split(steps, max(1, len(steps) // _STRIP)):
            # A clock that is coarser than the samples, or jitters, tells their rate only over many ticks.
            is_even = len(strip) > 2 and np.ptp(strip) < 0.01 * strip.mean()
            if is_even or strip.sum() >= _FEWEST_TICKS * self._tick:
                self.check(float(strip.mean()))
        return np.flatnonzero(is_gap)

    def check(self, period: float) -> None:
        self.period = self.period or float(f"{period:.7g}")
        if abs(period / self.period - 1) > RATE_TOLERANCE:
            here, there = (f"{step:.4g} apart (a rate of {1 / step:.5g})" for step in (period, self.period))
            raise QedError(
                f"it has samples {here}, but {self._source} them {there}. A net knows one sample rate, so "
                "resample the recordings. If only a time column is wrong, give --time none."
            )
