"""Learns a trigger from where the events are: the signal to watch, its sign, its levels and the dead time."""

from collections.abc import Iterable, Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from qednet._support import limits
from qednet._support.errors import require
from qednet._support.jit import kernel
from qednet._support.progress import Progress
from qednet._support.wording import arg
from qednet.learn.streams.candidates import changes_of
from qednet.learn.streams.catalog import Catalog
from qednet.learn.streams.measuring import Signals
from qednet.learn.streams.statistics import LEAKY_STEP
from qednet.model import SampleType
from qednet.model.front_end import Comparator, Filter, FrontEnd, Leak, Pattern, Tap, Trigger

# Costs are in missed events, as a share of all.
FALSE_COST = 3  # of a false answer
VETO_COST, VETOED_COST = 0.01, 0.1  # of needing the net's veto, and of each firing that it must refuse
JITTER_COST, DELAY_COST = 0.5, 0.05  # of a window's length
CELL_COST = 0.0001
GOOD_ENOUGH, WORTH_ADDING, LUCK = 0.05, 0.02, 1.5
LATEST = 0.75  # of a window, from a mark to its firing
_FEWEST_SAMPLES, _MOST_SAMPLES = 400_000, 4_000_000
_STEPS_A_WINDOW, _FINALISTS = 64, 4
_LEVELS = np.geomspace(1, 1 / 128, 15)  # as shares of the way from the usual value to the events' peaks
_CUT_QUANTILES, _LAGS = (0.6, 0.75, 0.9, 0.97, 0.995), (1, 2, 3, 4, 6, 8, 12, 16)


class Watch(NamedTuple):
    """A filter, or else how often it is at or above `cut`, or how often that differs from `lag` before."""

    tap: Tap
    sign: int = 1
    cut: int | None = None
    lag: int = 0
    shift: int = 0  # of the leaky integrator that counts


class _Setting(NamedTuple):
    cost: float
    watch: Watch
    level: int  # of the signal times its sign, as is the next
    sustain: int
    dead: int


def learn_trigger(
    samples: np.ndarray,
    types: tuple[SampleType, ...],
    edges: np.ndarray,
    marks: np.ndarray,
    window: int,
    may_veto: bool,
    progress: Progress,
) -> FrontEnd:
    """A front end with a trigger and no more. That fires on any of a few signals, which are added in turn."""
    catalog = Catalog(window, window, types, 4)
    study, chosen = _Study(catalog, samples, edges, marks, may_veto), list[_Setting]()
    # Among so many signals, one will seem to find a few marks by luck.
    cost, worth = 1.0, max(WORTH_ADDING, min(0.5, LUCK / len(marks) ** 0.5))
    while cost > max(GOOD_ENOUGH, worth) and len(chosen) < limits.MAX_PATTERN_INPUTS:
        progress("Finding the trigger", len(chosen) / (len(chosen) + 1))
        best = study.best()
        if best.cost > cost - worth:
            break
        chosen.append(best)
        study.keep(chosen)
        cost = best.cost
    require(
        chosen,
        "no trigger finds the marked events. Check that each mark is where its event starts, and that "
        f"{arg('window')} is about as long as an event.",
    )
    # Each was tuned while the events of those after it were still missed, which favours a low level.
    for _ in range(len(chosen) * (len(chosen) > 1)):
        study.keep(chosen[1:])
        chosen = [*chosen[1:], study.refined(chosen[0])]

    def any_reaches(levels: Iterable[int]) -> int:
        bits = tuple(
            catalog.add(Comparator((Tap(_signal_of(catalog, s.watch), s.watch.sign),), level))
            for s, level in zip(chosen, levels, strict=True)
        )
        return bits[0] if len(bits) == 1 else catalog.add(Pattern(bits, (0,) + (1,) * (2 ** len(bits) - 1)))

    signal, sustain = any_reaches(s.level for s in chosen), any_reaches(s.sustain for s in chosen)
    catalog.trigger = Trigger(signal, sustain, chosen[-1].dead)
    return catalog.front_end([])


def caught_marks(marks: np.ndarray, firings: np.ndarray, window: int) -> np.ndarray:
    """For each firing, the index of the mark that caused it or -1, judged by the usual delay between them."""
    caught = np.full(len(firings), -1)
    if len(firings):
        usual = int(np.median(firings[_nearest(firings, marks)] - marks))
        own = _nearest(marks, firings - usual)
        delays = firings - marks[own]
        is_cause = _nearest(firings, marks + usual)[own] == np.arange(len(firings))
        is_cause &= (-window < delays) & (delays <= LATEST * window)
        caught[is_cause] = own[is_cause]
    return caught


def _nearest(rising: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    return (rising[1:] + rising[:-1]).searchsorted(2 * wanted)


def _signal_of(catalog: Catalog, watch: Watch) -> int:
    if watch.cut is None:
        return watch.tap.signal
    bit = catalog.add(Comparator((watch.tap,), watch.cut))
    if watch.lag:
        bit = catalog.add(Pattern((bit, catalog.delayed(bit, watch.lag)), (0, 1, 1, 0)))
    return catalog.add(Leak(watch.shift, signal=catalog.add(Filter((Tap(bit, LEAKY_STEP),)))))


class _Study:
    """Pieces of the recordings, each from a reset, so that a signal pays for any false start.

    With a long window, time goes in steps of several samples, of which the highest and the lowest are kept.
    """

    def __init__(
        self, catalog: Catalog, samples: np.ndarray, edges: np.ndarray, marks: np.ndarray, may_veto: bool
    ) -> None:
        window, self._catalog, self._may_veto = catalog.window, catalog, may_veto
        self._stride = stride = max(1, window // _STEPS_A_WINDOW)
        room = np.clip(1_000 * window, _FEWEST_SAMPLES, _MOST_SAMPLES)
        length = np.clip(room // min(len(marks), 64), 16 * window, 512 * max(window, 16))
        length = -(-int(min(length, np.quantile(np.diff(edges), 0.9))) // stride) * stride
        starts = np.concatenate([np.arange(start, stop, length) for start, stop in pairwise(edges)])
        stops, of_marks = np.r_[starts[1:], edges[-1]], starts.searchsorted(marks, "right") - 1
        # Where events are rare, pieces with one come first. Equal marks give one trigger, at any seed.
        order = np.random.default_rng(0).permutation(len(starts))
        has_mark, count = np.isin(order, of_marks), max(2, room // length)
        marked = order[has_mark][: max(count - count // 4, count - np.count_nonzero(~has_mark))]
        pieces = np.sort(np.r_[marked, order[~has_mark][: count - len(marked)]])
        times = np.minimum(starts[pieces, None] + np.arange(length), stops[pieces, None] - 1)
        self._signals, self._window = Signals(catalog, samples[times]), -(-window // stride)
        inside = np.isin(of_marks, pieces)
        self._pitch = length // stride + 2 * self._window
        self._marks = pieces.searchsorted(of_marks[inside]) * self._pitch
        self._marks += (marks - starts[of_marks])[inside] // stride
        self._false_share = edges[-1] / (stops - starts)[pieces].sum() / len(marks)
        self._kept, self._paid = np.zeros((len(pieces), length // stride), np.uint8), list[int]()
        self._filters = changes_of(catalog, window // 4)

    def best(self) -> _Setting:
        """The signal that adds most to those that are kept. Envelopes cost more, so they are tried second."""
        found = self._finalists(Watch(tap, sign) for tap in self._filters for sign in (1, -1))
        if min(s.cost for s in found) > GOOD_ENOUGH:
            found += self._finalists(self._envelopes())
        return min(found, key=lambda setting: setting.cost)

    def keep(self, settings: list[_Setting]) -> None:
        self._kept[:], self._paid = 0, [_signal_of(self._catalog, setting.watch) for setting in settings]
        for setting in settings:
            highs, lows = self._extremes(setting.watch)
            self._kept |= (highs >= setting.level) + np.uint8(2) * (lows >= setting.sustain)

    def refined(self, setting: _Setting) -> _Setting:
        ways = list(product((1.0, 0.7, 0.4, 0.1), (0, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)))
        return self._tuned(setting.watch, 2 ** np.linspace(1, -1, 11), ways, setting.level)

    def _envelopes(self) -> Iterator[Watch]:
        shift = max(2, (self._catalog.window // 8).bit_length() - 1)
        for i, tap in enumerate(self._filters):
            middle, *cuts = np.quantile(self._signals.of(tap).ravel()[::17], (0.5, *_CUT_QUANTILES))
            yield from (Watch(tap, 1, cut, 0, shift) for cut in sorted({int(cut) + 1 for cut in cuts}))
            if i % 3 == 0:
                yield from (Watch(tap, s, int(middle), lag, shift) for lag in _LAGS for s in (1, -1))

    def _finalists(self, watches: Iterable[Watch]) -> list[_Setting]:
        quick = [(1.0, 0.0), (0.5, 0.5)]  # as shares of the level, and of the window
        screened = sorted((self._tuned(w, _LEVELS, quick) for w in watches), key=lambda s: s.cost)[
            :_FINALISTS
        ]
        watches = [
            s.watch._replace(shift=s.watch.shift + change)
            for s in screened
            for change in ((0,) if s.watch.cut is None else (-1, 0, 1, 2))
        ]
        screened = sorted((self._tuned(w, _LEVELS, quick) for w in watches), key=lambda s: s.cost)[:2]
        return list(map(self.refined, screened))

    def _tuned(
        self, watch: Watch, shares: np.ndarray, ways: list[tuple[float, float]], near: int | None = None
    ) -> _Setting:
        """`near` a level, each one is judged with its neighbours, so that the choice has a margin."""
        highs, lows = self._extremes(watch)
        usual = int(np.median(highs.ravel()[::17] + lows.ravel()[::17]) // 2)
        if near is None:
            pieces, times = np.divmod(self._marks[:500, None], self._pitch)
            around = (times + np.arange(-self._window, self._window)).clip(0, highs.shape[1] - 1)
            rise = np.quantile(highs[pieces, around].max(axis=1), 0.9) - usual
        else:
            rise = near - usual
        catalog, settings = self._catalog, []
        cells = sum(catalog.parts([*self._paid, _signal_of(catalog, watch)]).values())
        rises = sorted({max(1, round(rise * share)) for share in shares}, reverse=True)
        for sustained, dead in ways:
            tried = []
            for rise in rises:
                step = 1 << max(0, rise.bit_length() - 4)  # a round level takes fewer LUTs
                level, sustain = (-(-(usual + int(np.ceil(rise * s))) // step) * step for s in (1, sustained))
                firings = _firings(
                    highs, lows, self._kept, level, sustain, int(dead * self._window), self._pitch
                )
                cost = self._cost(firings) + CELL_COST * (cells + 4 * (sustain < level) + 3 * (dead > 0))
                tried.append(_Setting(cost, watch, level, sustain, int(dead * catalog.window)))
                if len(firings) > 30 * len(self._marks):
                    break
            costs = np.pad([setting.cost for setting in tried], 1, "edge")
            costs = costs[1:-1] if near is None else np.convolve(costs, (0.25, 0.5, 0.25), "valid")
            settings.append(tried[costs.argmin()]._replace(cost=costs.min()))
        return min(settings, key=lambda setting: setting.cost)

    def _extremes(self, watch: Watch) -> tuple[np.ndarray, np.ndarray]:
        values = self._signals.of(watch.tap)
        if watch.cut is not None:
            bits = values >= watch.cut
            if watch.lag:
                bits[:, watch.lag :] ^= bits[:, : -watch.lag].copy()
            values = bits.astype(values.dtype)
        return _pooled(values, watch.sign, watch.shift, self._stride)

    def _cost(self, firings: np.ndarray) -> float:
        caught = caught_marks(self._marks, firings, self._window)
        delays = (firings - self._marks[caught])[caught >= 0] / self._window
        if not len(delays):
            return 1 + len(firings)
        false, found = (len(firings) - len(delays)) * self._false_share, len(delays) / len(self._marks)
        # A trigger that keeps firing meets many marks by chance.
        reach = (1 + LATEST) * self._window / self._kept.size
        chance = (len(firings) - len(delays)) * reach / max(0.25, 1 - len(self._marks) * reach)
        found = max(0.0, (found - chance) / (1 - min(chance, 0.5)))
        vetoed = VETO_COST + VETOED_COST * np.log1p(false) if self._may_veto else np.inf
        usual = np.median(delays)
        timing = JITTER_COST * np.abs(delays - usual).mean() + DELAY_COST * max(0, usual)
        return float(1 - found + min(FALSE_COST * false, vetoed) + timing * found)


@kernel
def _pooled(values: np.ndarray, sign: int, shift: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """The highest and lowest in each step of (pieces, time); with a shift, of the bits' leaky count."""
    highs = np.empty((len(values), values.shape[1] // stride), np.int64)
    lows = np.empty_like(highs)
    for piece in range(len(values)):
        count = 0
        for step in range(highs.shape[1]):
            high, low = -(1 << 62), 1 << 62
            for time in range(step * stride, (step + 1) * stride):
                value = sign * (count if shift else values[piece, time])
                high, low = max(high, value), min(low, value)
                count += LEAKY_STEP * values[piece, time] - (count >> shift)
            highs[piece, step], lows[piece, step] = high, low
    return highs, lows


@kernel
def _firings(
    highs: np.ndarray, lows: np.ndarray, kept: np.ndarray, level: int, sustain: int, dead: int, pitch: int
) -> np.ndarray:
    """The bits of `kept` say where another signal is high, and where one is sustained."""
    firings, count = np.empty(highs.size, np.int64), 0
    for piece in range(len(highs)):
        fired, is_armed = -dead - 1, False
        for step in range(highs.shape[1]):
            if highs[piece, step] >= level or kept[piece, step] & 1:
                if is_armed and step - fired > dead:
                    firings[count], fired = piece * pitch + step, step
                    count += 1
                is_armed = False
            is_armed |= lows[piece, step] < sustain and kept[piece, step] < 2
    return firings[:count]
