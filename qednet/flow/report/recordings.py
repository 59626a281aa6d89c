"""The pictures of a stream: what each feature hears in a window of each class, and answers over time."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from msgspec.structs import replace

from qednet._support.figures import figure
from qednet.backends.engine import Scorer
from qednet.backends.engine.front_end import FrontEndRunner, samples_of, window_rows
from qednet.backends.engine.windows import windows_of
from qednet.data.labels import y_for
from qednet.data.recordings import Recordings
from qednet.data.rows import filled
from qednet.data.timeline import Piece
from qednet.flow.report.signals import register_name, signal_names, stretch_of
from qednet.learn.event_tally import EventTally
from qednet.model import Model, oracle
from qednet.model.front_end import Delay, Extreme, FrontEnd, signals_read

# The page stays small because each picture has at most so many parts, whatever the data.
MOST_CLASSES, MOST_CHANNELS, MOST_FEATURES, MOST_RECORDINGS = 10, 6, 80, 10
BARS, COLUMNS, LEVELS = 32, 300, 20  # across a window, across all the recordings, and up a plot
_GRADES = (0.1, 0.3, 0.5, 0.7, 0.9)  # the quantiles of a number at which a window is shown
_MOST_EVENTS = 12
_LEAD = 256  # samples before a window, in which a leaky integrator settles


@dataclass(frozen=True)
class Heard:
    """One feature. Its paths hold a plot for each class, BARS wide and a gap of 2 apart."""

    register: str
    words: str
    units: int  # how many read it
    bars: str
    shade: str
    values: list[int]


@dataclass(frozen=True)
class Played:
    """One recording. Its paths are `width` wide, and those of labels and answers are keyed by class."""

    name: str
    samples: int
    width: int
    channels: list[str]
    labels: dict[int, str]
    answers: dict[int, str]
    mistakes: str


@dataclass(frozen=True)
class Pictures:
    classes: list[int]  # those that have a window
    titles: list[str]  # for each of them: its label, which may be a number
    channels: list[str]  # the names of those that are drawn
    windows: list[str]  # a path for each of them, laid out as a feature's
    features: list[Heard]
    all_features: int  # with those that are left out
    held_out: bool
    recordings: list[Played]


def draw_stream(model: Model, excerpts: Recordings, data: Recordings) -> Pictures:
    """`excerpts` are short, filled, and of one label each. `data` is played, by its test part if any."""
    front_end = model.front_end
    assert front_end
    names, read = signal_names(model), signals_read(front_end)
    channels = [channel for channel in range(len(front_end.channels)) if channel in read][:MOST_CHANNELS]
    typical, labels = (
        _graded_windows(model, excerpts)
        if excerpts.numeric
        else (_typical_windows(model, excerpts), model.classes)
    )
    typical = {  # an event may come at the very start
        label: np.pad(rows, ((max(0, front_end.window - len(rows)), 0), (0, 0)), "edge")
        for label, rows in typical.items()
    }
    windows = np.array(
        [samples_of(front_end.channels, rows[-front_end.window :]) for rows in typical.values()]
    )
    return Pictures(
        list(typical),
        [str(labels[index]) for index in typical],
        [names[channel] for channel in channels],
        [_side_by_side(_envelopes(windows[:, :, channel], BARS)) for channel in channels],
        _heard(model, names, list(typical.values())),
        len(front_end.features),
        data.test is not None,
        []
        if data.numeric
        else (_events if model.finds_events else _played)(model, data.test or data, channels),
    )


def _typical_windows(model: Model, excerpts: Recordings) -> dict[int, np.ndarray]:
    """By class, the samples up to the end of the window whose features lie nearest to the class's medians."""
    front_end = model.front_end
    assert front_end
    rows, last = window_rows(front_end, excerpts.samples, excerpts.edges)
    y, spread = y_for(model, excerpts.classes)[excerpts.y[last]], rows.std(axis=0) + 1
    typical = {}
    for label in np.unique(y[y >= 0])[:MOST_CLASSES].tolist():
        own = rows[y == label]
        stop = last[y == label][(abs(own - np.median(own, axis=0)) / spread).sum(axis=1).argmin()] + 1
        typical[label] = _up_to(stop, front_end, excerpts)
    return typical


def _graded_windows(model: Model, excerpts: Recordings) -> tuple[dict[int, np.ndarray], tuple[str, ...]]:
    """For a number, windows from among the lowest answers to among the highest; and those answers."""
    assert model.front_end
    rows, last = window_rows(model.front_end, excerpts.samples, excerpts.edges)
    answers = Scorer(model).numbers(rows)
    chosen = answers.argsort(kind="stable")[(len(rows) * np.array(_GRADES)).astype(int)]
    windows = [_up_to(stop, model.front_end, excerpts) for stop in last[chosen] + 1]
    return dict(enumerate(windows)), tuple(map(figure, answers[chosen]))


def _up_to(stop: int, front_end: FrontEnd, excerpts: Recordings) -> np.ndarray:
    length = front_end.window + front_end.hop * -(-max(_LEAD, front_end.window) // front_end.hop)
    start = excerpts.edges[excerpts.edges.searchsorted(stop) - 1]
    return excerpts.samples[start if front_end.trigger else max(start, stop - length) : stop]


def traces(front_end: FrontEnd, features: Iterable[int], rows: np.ndarray) -> np.ndarray:
    """(time, features): what each one's counter, or other first register, is given at each sample."""
    sources = [stretch_of(front_end, feature).register for feature in features]
    probes = [Delay(signal=source.signal, drop=source.drop) for source in sources]
    numbers = range(len(front_end.ranges), len(front_end.ranges) + len(probes))
    probed = replace(front_end, signals=(*front_end.signals, *probes), features=tuple(numbers))
    return FrontEndRunner(probed, every_sample=True).feed(samples_of(front_end.channels, rows))[0]


def _heard(model: Model, names: list[str], recordings: list[np.ndarray]) -> list[Heard]:
    """Those that most units read come first."""
    front_end, net = model.front_end, model.net
    assert front_end
    readers = np.zeros(len(front_end.features), int)
    for unit in net.q_layer:
        readers[[column for term in unit.terms for column in net.fields[term.field].columns]] += 1
    columns = np.argsort(-readers, kind="stable")[:MOST_FEATURES]
    features, window = [front_end.features[column] for column in columns], front_end.window
    values = np.array([window_rows(front_end, rows, np.array([0, len(rows)]))[0][-1] for rows in recordings])
    given = np.array([traces(front_end, features, rows)[-window:].T for rows in recordings])
    heard, edges = [], _edges(window, BARS)
    for place, (column, feature) in enumerate(zip(columns, features, strict=True)):
        register, later, length = stretch_of(front_end, feature)
        if isinstance(register, Extreme):
            bars = (np.minimum if register.lowest else np.maximum).reduceat(given[:, place], edges, axis=1)
        else:
            bars = np.add.reduceat(given[:, place], edges, axis=1) / np.diff(edges, append=window).clip(1)
        floor = 0 if register.signal in front_end.bits else bars.min()
        heights = np.ceil(LEVELS * (bars - floor) / (bars.max() - floor or 1)).astype(int)
        left, right = (BARS * max(0, 1 - age / window) for age in (later + length, later))
        shade = f"m{left:.1f} 0h{right - left:.1f}v{LEVELS}h{left - right:.1f}z"
        heard.append(
            Heard(
                register_name(front_end, feature),
                names[feature],
                int(readers[column]),
                _side_by_side(f"m0 {LEVELS}{_steps(LEVELS - own, 1)}V{LEVELS}z" for own in heights),
                _side_by_side([shade] * len(recordings)),
                values[:, column].tolist(),
            )
        )
    return heard


def _played(model: Model, data: Recordings, channels: list[int]) -> list[Played]:
    """The first recordings that each bring another class. The answers play no part in the choice."""
    front_end = model.front_end
    assert front_end
    chosen, seen = list[Piece](), {-1}
    for piece in data.pieces():
        assert piece.y is not None
        if len(chosen) < MOST_RECORDINGS and (labels := {*np.unique(piece.y[front_end.window - 1 :])} - seen):
            chosen.append(piece)
            seen |= labels
    width, played = COLUMNS // max(1, len(chosen)), []
    samples = [samples_of(front_end.channels, filled(piece.samples, model.columns)) for piece in chosen]
    scales = [(min(s[:, c].min() for s in samples), max(s[:, c].max() for s in samples)) for c in channels]
    # A label that the model does not know is -1, and none is -2.
    indices = np.append(y_for(model, data.classes), -2)
    for piece, own in zip(chosen, samples, strict=True):
        moments = _edges(len(own), width)
        # A column shows the next answer, so each answer lies over the hop that led to it.
        answers, lasts = _next_answers(model, piece, moments)
        assert piece.y is not None
        truth = indices[piece.y[lasts]]
        played.append(
            Played(
                piece.recording,
                len(own),
                width,
                [
                    _envelopes(own[None, :, c], width, scale)[0]
                    for c, scale in zip(channels, scales, strict=True)
                ],
                {label: path for label, path in _strips(indices[piece.y[moments]]).items() if label >= 0},
                _strips(answers),
                _strips((answers != truth) & (truth != -2)).get(True, ""),
            )
        )
    return played


def _events(model: Model, data: Recordings, channels: list[int]) -> list[Played]:
    """The first few events of the first recording that has any."""
    assert model.front_end
    marks, window = data.marks(), model.front_end.window
    first, last = data.edges[data.edges.searchsorted(marks[0], "right") - np.array([1, 0])]
    start = max(first, marks[0] - 4 * window)
    stop = min(last, marks[:_MOST_EVENTS][-1] + 2 * window, start + COLUMNS * window // 2)
    piece = next(data.take((first <= (times := np.arange(len(data.y)))) & (times < stop)).pieces())
    marks, y, answers, said, paired = EventTally(model).play([piece]).pairing
    own, skipped = (
        samples_of(model.front_end.channels, filled(data.samples[start:stop], model.columns)),
        start - first,
    )

    def ticks(places: np.ndarray, values: np.ndarray) -> dict[int, str]:
        columns, shown = np.full(COLUMNS, -1), places >= skipped
        columns[(places[shown] - skipped) * COLUMNS // len(own)] = values[shown]
        return {value: path for value, path in _strips(columns).items() if value >= 0}

    wrong = np.r_[np.delete(marks, paired[paired >= 0]), answers[(paired < 0) | (said != y[paired])]]
    paths = [_envelopes(own[None, :, channel], COLUMNS)[0] for channel in channels]
    mistakes = ticks(wrong, 0 * wrong).get(0, "")
    return [
        Played(piece.recording, len(own), COLUMNS, paths, ticks(marks, y), ticks(answers, said), mistakes)
    ]


def _next_answers(model: Model, piece: Piece, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first answer at or after each of these rising moments that has one, and its place."""
    kept = []
    for rows, ends in windows_of(model, [piece]):
        lasts = np.concatenate([last for _, last in ends])
        chosen, moments = lasts.searchsorted(moments[moments <= lasts[-1]]), moments[moments > lasts[-1]]
        kept.append((oracle.predict(model.net, rows[chosen]), lasts[chosen]))
    answers, lasts = map(np.concatenate, zip(*kept, strict=True))
    return answers, lasts


def _edges(length: int, count: int) -> np.ndarray:
    return np.arange(count) * length // count


def _envelopes(values: np.ndarray, width: int, scale: tuple[int, int] | None = None) -> list[str]:
    """For each row, the outline from the least to the greatest value in each column, on one scale."""
    (low, high), edges = map(float, scale or (values.min(), values.max())), _edges(values.shape[1], width)
    tops, bottoms = (
        np.rint(2 * LEVELS * (high - end.reduceat(values, edges, axis=1)) / (high - low or 1)).astype(int)
        for end in (np.maximum, np.minimum)
    )
    return [
        f"m0 {top[0]}{_steps(top, 1)}{_steps(bottom[::-1] + 1, -1)}z"
        for top, bottom in zip(tops, bottoms, strict=True)
    ]


def _steps(levels: np.ndarray, direction: int) -> str:
    return "".join(f"V{level}h{direction * len(list(run))}" for level, run in groupby(levels.tolist()))


def _side_by_side(paths: Iterable[str]) -> str:
    return "".join(f"M{place * (BARS + 2)} 0{path}" for place, path in enumerate(paths))


def _strips(values: np.ndarray) -> dict[int, str]:
    """For each value, a line through the columns that have it."""
    paths: dict[int, str] = {}
    for start, stop in pairwise([*np.flatnonzero(np.r_[True, values[1:] != values[:-1]]), len(values)]):
        value = values[start].item()
        paths[value] = paths.get(value, "") + f"M{start} 0H{stop}"
    return paths
