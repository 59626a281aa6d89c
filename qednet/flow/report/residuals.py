"""The pictures of a model that gives a number: its answers and their errors, against the labels."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np

from qednet._support.figures import figure
from qednet.backends.engine import Scorer
from qednet.backends.engine.windows import windows_of
from qednet.data import Dataset
from qednet.data.recordings import Recordings
from qednet.learn.event_tally import EventTally
from qednet.learn.residuals import ONE_SIGMA
from qednet.model import Model

MOST_PAIRS, _MOST_DOTS, _MOST_TRACED = 20_000, 1_200, 200
_BARS, _MOST_RANGES, _LEAST_IN_A_RANGE = 41, 8, 25
_SIDE, _WIDE = (370, 280), (840, 220)
_DECADES = 30  # between the labels' ends, past which the axes are logarithmic


class Pairs(NamedTuple):
    """Labels, and the answers that they got."""

    labels: np.ndarray
    answers: np.ndarray
    traced: int = 0  # how many of the first are windows that follow one another


class Range(NamedTuple):
    """The rows whose labels lie between two values."""

    low: float
    high: float
    rows: int
    middle: float
    bias: float
    resolution: float
    rmse: float


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    is_log: bool = False

    @classmethod
    def around(cls, title: str, low: float, high: float, is_log: bool = False) -> "Axis":
        if is_log:
            return cls(title, low / 1.15, high * 1.15, True)
        margin = 0.03 * (high - low) or 0.03 * abs(low) or 1
        return cls(title, low - margin, high + margin)

    def places(self, values: Iterable[float]) -> np.ndarray:
        """From 0 to 1. What lies beyond an end is drawn on it."""
        inside = np.clip([self.low, self.high, *values], self.low, self.high)
        low, high, *_ = scaled = np.log(inside) if self.is_log else inside
        return (scaled[2:] - low) / (high - low)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        if self.is_log:
            powers = range(floor(log10(self.low)), floor(log10(self.high)) + 1)
            multiples, shown = (1, 3) if len(powers) <= 3 else (1,), powers[:: len(powers) // 7 + 1]
            values = [v for p in shown for m in multiples if self.low <= (v := m * 10.0**p) <= self.high]
        else:
            power = 10.0 ** floor(log10((self.high - self.low) / 6))
            step = next(power * m for m in (1, 2, 5, 10) if (self.high - self.low) / (power * m) <= 6)
            values = [step * n for n in range(ceil(self.low / step), floor(self.high / step) + 1)]
        return list(zip(self.places(values).tolist(), (figure(value, 10) for value in values), strict=True))


@dataclass(frozen=True)
class Plot:
    title: str
    across: Axis
    up: Axis
    size: tuple[int, int] = _SIDE
    paths: list[tuple[str, str]] = field(default_factory=list)  # each with its class in the style sheet

    def line(self, style: str, xs: Iterable[float], ys: Iterable[float]) -> "Plot":
        self.paths.append((style, "M" + "L".join(self._points(xs, ys))))
        return self

    def dots(self, xs: np.ndarray, ys: np.ndarray) -> "Plot":
        step = -(-len(xs) // _MOST_DOTS)
        self.paths.append(("dots", "".join(f"M{at}h0" for at in self._points(xs[::step], ys[::step]))))
        return self

    def _points(self, xs: Iterable[float], ys: Iterable[float]) -> list[str]:
        across, down = self.size[0] * self.across.places(xs), self.size[1] * (1 - self.up.places(ys))
        return [f"{x:.1f} {y:.1f}" for x, y in zip(across, down, strict=True)]


class ResidualPictures:
    """`within` is the certificate's bound, if it has one."""

    def __init__(self, pairs: Pairs, within: float | None, noun: str) -> None:
        labels, answers, traced = pairs
        residuals, self.count = answers - labels, len(labels)
        low, high = float(labels.min()), float(labels.max())
        is_log = low > 0 and high > _DECADES * np.quantile(labels, 0.1) and high > 3 * np.median(labels)
        label = Axis.around("Label", low, high, bool(is_log))
        least, most = np.quantile(answers, [0.002, 0.998]).tolist()
        answer = Axis.around("Answer", low if is_log else min(low, least), max(high, most), label.is_log)
        ends = label.low, label.high
        reach = 1.15 * max(float(np.quantile(abs(residuals), 0.99)), within or 0) or 1
        residual = Axis("Answer less label", -reach, reach)
        self.beyond = int(np.count_nonzero(abs(residuals) > reach))
        self.ranges = _ranges(labels, residuals)

        profile = Plot("Residuals against labels", label, residual, _WIDE).dots(labels, residuals)
        profile.line("guide", ends, (0, 0))
        middles, biases, widths = np.array([(r.middle, r.bias, r.resolution) for r in self.ranges]).T
        for style, side in (("limit", -1), ("limit", 1), ("mean", 0)):
            profile.line(style, middles, biases + side * widths)
        agreement = Plot("Answers against labels", label, answer).dots(labels, answers)
        self.pair = (
            agreement.line("guide", (low, high), (low, high)),
            _histogram(residuals, residual, within, noun),
        )
        self.profile, self.trace = profile, None
        if traced > 1:
            numbers = range(min(traced, _MOST_TRACED))
            own, said = labels[: len(numbers)], answers[: len(numbers)]
            value = Axis.around("Value", min(own.min(), said.min()), max(own.max(), said.max()))
            self.trace = Plot("Answers in time", Axis("Window", 0, numbers[-1]), value, _WIDE)
            self.trace.line("label", numbers, own).line("answer", numbers, said)


def pairs_of_rows(model: Model, data: Dataset) -> Pairs:
    """A sample of the rows that the model was measured on."""
    parts = (data.test_rows, data.test_labels) if model.evidence.holdout else (data.rows, data.labels)
    rows, labels = map(np.asarray, parts)
    chosen = np.random.default_rng(0).choice(len(rows), min(len(rows), MOST_PAIRS), replace=False)
    return Pairs(labels[chosen], Scorer(model).numbers(rows[chosen]))


def pairs_of_recordings(model: Model, data: Recordings) -> Pairs:
    """The first windows that end on a label, and then a sample of the rest at even steps."""
    if model.finds_events:
        _, y, _, said, paired = EventTally(model).play(data.pieces()).pairing
        found = np.flatnonzero(paired >= 0)[:MOST_PAIRS]
        return Pairs(y[paired[found]], said[found], min(len(found), _MOST_TRACED))
    engine, kept, seen, step = Scorer(model), np.empty((3, 0)), 0, 1
    for rows, ends in windows_of(model, data.pieces()):
        y = np.concatenate([np.asarray(piece.y)[last] for piece, last in ends])
        numbers, seen = seen + np.arange(np.sum(y >= 0)), seen + int(np.sum(y >= 0))
        kept = np.hstack([kept, [numbers, data.classes[y[y >= 0]], engine.numbers(rows)[y >= 0]]])
        while seen > step * MOST_PAIRS:
            step *= 2
        kept = kept[:, (kept[0] < _MOST_TRACED) | (kept[0] % step == 0)]
    return Pairs(kept[1], kept[2], min(seen, _MOST_TRACED))


def _histogram(residuals: np.ndarray, axis: Axis, within: float | None, noun: str) -> Plot:
    edges = np.linspace(axis.low, axis.high, _BARS + 1)
    if not (residuals % 1).any():  # bars that held unequally many whole numbers would make a comb
        width = ceil(edges[1] - edges[0]) | 1
        edges = width * (np.arange(-(count := ceil(axis.high / width)) - 1, count + 1) + 0.5)
    counts = np.histogram(residuals, edges)[0]
    top = 1.05 * max(1, int(counts.max()))
    plot = Plot("Residuals", axis, Axis(f"{noun.title()}s", 0, top))
    plot.line("bars", np.repeat(edges, 2), np.r_[0, np.repeat(counts, 2), 0])
    for end in () if within is None else (-within, within):
        plot.line("limit", (end, end), (0, top))
    return plot


def _ranges(labels: np.ndarray, residuals: np.ndarray) -> list[Range]:
    """Of about equally many rows. Equal labels stay together."""
    count = int(np.clip(len(labels) // _LEAST_IN_A_RANGE, 1, _MOST_RANGES))
    bands, ranges = np.searchsorted(np.quantile(labels, np.arange(1, count) / count), labels), []
    for band in np.unique(bands):
        own, errors = labels[bands == band], residuals[bands == band]
        resolution = np.ptp(np.quantile(errors, ONE_SIGMA)) / 2
        figures = np.median(own), errors.mean(), resolution, np.mean(errors**2) ** 0.5
        ranges.append(Range(own.min(), own.max(), len(own), *figures))
    return ranges
