"""Labelled recordings in memory, and setting some aside so that no sample is on both sides."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from qednet._support import limits
from qednet._support.errors import QedError, listed, quoted, require
from qednet._support.progress import Progress, silent
from qednet._support.wording import arg, for_numbers
from qednet.data.block import Request
from qednet.data.dataset import Dataset
from qednet.data.doubts import doubt_measurement, doubt_spellings, doubt_unknown_labels
from qednet.data.intervals import RULE, Intervals
from qednet.data.labels import background_of, check_test_labels, class_indices
from qednet.data.marks import are_marks
from qednet.data.options import Fill, Paths, ReadOptions, Source
from qednet.data.pieces import PieceReader
from qednet.data.sources import naming
from qednet.data.splits import GAP_SHARE, part_of, set_aside
from qednet.data.timeline import Piece, starts_of
from qednet.model import Anomaly, Columns


@dataclass(frozen=True)
class Recordings:
    samples: np.ndarray  # (time, channels), with NaN where a fill belongs
    classes: np.ndarray
    y: np.ndarray  # each sample's index in `classes`, or -1 if it has no label
    edges: np.ndarray  # where each recording starts, and where the last ends
    # What is set aside whole, and what a certificate counts: for each recording, a name for its group or else
    # for itself. The parts of a recording that has gaps in time share theirs.
    units: np.ndarray
    grouped: bool
    columns: Columns
    weights: np.ndarray | None = None
    fill: Fill = None
    notes: tuple[str, ...] = ()
    test: "Recordings | None" = field(default=None, repr=False)
    test_doubt: str | None = None  # why no guarantee can rest on the test recordings
    is_cut: bool = False  # whether these are the last parts of recordings that are trained on
    numeric: bool = False  # whether the labels are numbers. `classes` are then all the values that occur
    background: object = None  # with one, the other labels mark events

    def marks(self) -> np.ndarray:
        """The place of each event."""
        is_event = np.append(class_indices([self.background], self.classes) < 0, False)
        places = np.flatnonzero(is_event[self.y])
        return places[are_marks(places + self.edges.searchsorted(places, "right"), self.y[places])]

    def values(self) -> np.ndarray:
        """Each sample's number, or NaN if it has no label."""
        return np.append(self.classes, np.nan)[self.y]

    def pieces(self) -> Iterator[Piece]:
        for unit, (start, stop) in zip(self.units.tolist(), pairwise(self.edges.tolist()), strict=True):
            span, name = slice(start, stop), str(unit)
            group = name if self.grouped else None
            yield Piece(
                self.samples[span],
                name,
                0,
                self.classes,
                self.y[span],
                name,
                group,
                part_of(self.weights, span),
            )

    def with_fills(self) -> "Recordings":
        table = Dataset(self.samples, self.y, self.columns, fill=self.fill).with_fills()
        return replace(self, samples=table.rows, columns=table.columns)

    def runs(self) -> tuple[np.ndarray, np.ndarray]:
        """The start and the length of each stretch of a recording that has one label, or none."""
        starts = np.union1d(self.edges[:-1], starts_of(self.y))
        return starts, np.diff(starts, append=len(self.y))

    def take(self, chosen: np.ndarray) -> "Recordings":
        """With the samples of this mask. A recording starts anew after any that are left out."""
        cuts = np.union1d(self.edges, starts_of(chosen))
        starts, stops = cuts[:-1][chosen[cuts[:-1]]], cuts[1:][chosen[cuts[:-1]]]
        return replace(
            self,
            samples=np.concatenate([self.samples[a:b] for a, b in zip(starts, stops, strict=True)]),
            y=self.y[chosen],
            edges=np.r_[0, np.cumsum(stops - starts)],
            units=self.units[np.searchsorted(self.edges, starts, "right") - 1],
            weights=part_of(self.weights, chosen),
        )

    def without(self, aside: np.ndarray) -> "Recordings":
        """With the recordings of this mask as the test recordings."""
        held = np.repeat(aside, np.diff(self.edges))
        return replace(self.take(~held), test=replace(self.take(held), test=None), test_doubt=None)

    def split(
        self, share: float, window: int, rng: np.random.Generator, ordered: bool = False
    ) -> "Recordings":
        """Makes a share of the units the test recordings, or their last parts if none can be spared."""
        if self.background is not None:
            return self._split_events(share, window, rng, ordered)
        if self.numeric:
            return self._split_numbers(share, window, rng, ordered)
        starts, lengths = self.runs()
        starts = starts[(lengths >= window) & (self.y[starts] >= 0)]
        y, run_units = self.y[starts], self.units[np.searchsorted(self.edges, starts, "right") - 1]
        answered = np.diff(self.edges) >= window
        spare = answered & ~np.isin(self.units, run_units[np.unique(y, return_index=True)[1]])
        noun = "group" if self.grouped else "recording"
        if not (spare & np.isin(self.units, run_units)).any():
            few = "there is only one" if len(set(self.units[answered])) == 1 else "a class needs each"
            return replace(self._last_parts(share, window), test_doubt=f"{few} {noun}")

        def drawn(among: np.ndarray) -> np.ndarray:
            units = self.units[among]
            return units[set_aside(len(units), share, rng, units, ordered)[1]]

        held, doubt = drawn(answered), None
        if len(lost := np.setdiff1d(y, y[~np.isin(run_units, held)])):
            # The model must know every class. But a choice that has looked at the labels proves nothing.
            held, lost_class = drawn(spare), quoted(self.classes[lost[0]])
            doubt = f"the held-out {noun}s were drawn again, since they held all of the class {lost_class}"
        return replace(self.without(np.isin(self.units, held)), test_doubt=doubt)

    def _split_events(
        self, share: float, window: int, rng: np.random.Generator, ordered: bool
    ) -> "Recordings":
        """Whole units if the others have every class, and else the end of each recording."""
        marks, noun = self.marks(), "group" if self.grouped else "recording"
        recording, y = self.edges.searchsorted(marks, "right") - 1, self.y[marks] * (not self.numeric)
        doubt = f"there is only one {noun}"
        if len(set(self.units.tolist())) > 1:
            aside = set_aside(len(self.units), share, rng, self.units, ordered)[1]
            if aside[recording].any() and {*y[~aside[recording]]} == {*y}:
                return self.without(aside)
            doubt = f"too few {noun}s have events of each class"
        lengths = np.diff(self.edges)
        left = np.repeat(self.edges[1:], lengths) - np.arange(len(self.y))
        tails = np.round(share * lengths).astype(int)
        gaps = np.maximum(window, np.round(GAP_SHARE * lengths).astype(int))
        kept, held = left > np.repeat(tails + gaps, lengths), left <= np.repeat(tails, lengths)
        require(
            kept[marks].any() and held[marks].any(),
            f"there are too few events to hold some out. Give more, or {arg('holdout', 0)}.",
        )
        return replace(
            self.take(kept), test=replace(self.take(held), test=None, is_cut=True), test_doubt=doubt
        )

    def _split_numbers(
        self, share: float, window: int, rng: np.random.Generator, ordered: bool
    ) -> "Recordings":
        """No value has to be on both sides, so the labels play no part."""
        units = self.units[self._answered(window)]
        if len(set(units.tolist())) > 1:
            kept, aside = set_aside(len(units), share, rng, units, ordered)
            require(kept.any(), f"{arg('holdout', share)} leaves no recording to train on. Hold out fewer.")
            return self.without(np.isin(self.units, units[aside]))
        labelled, places = np.flatnonzero(self.y >= 0), np.arange(len(self.y))
        cut = min(labelled[int((1 - share) * len(labelled))], labelled[-1] + 1 - window)
        # Windows then end where they did before, which matters if only those samples have labels.
        cut -= (cut - self.edges[max(0, self.edges.searchsorted(cut, "right") - 1)]) % window
        stop = cut - max(window, round(GAP_SHARE * len(self.y)))
        rest = self.take(places < stop) if stop > 0 else None
        if rest is None or not rest._answered(window).any():
            raise QedError(
                f"there are too few labelled samples to hold out a window of {window:,} and train on "
                f"another. Give more, or a shorter {arg('window')}."
            )
        test = replace(self.take(places >= cut), test=None, is_cut=True)
        noun = "group" if self.grouped else "recording"
        return replace(rest, test=test, test_doubt=f"there is only one {noun}")

    def _answered(self, window: int) -> np.ndarray:
        """Whether each recording has a labelled sample that a window can end on."""
        labelled, firsts = np.flatnonzero(self.y >= 0), self.edges[:-1] + window - 1
        return np.searchsorted(labelled, self.edges[1:]) > np.searchsorted(labelled, firsts)

    def _last_parts(self, share: float, window: int) -> "Recordings":
        """The end of all the samples if both sides then have every class, and else the end of each class."""
        starts, lengths = self.runs()
        y, stops, total = self.y[starts], starts + lengths, len(self.y)

        def gap(count: int) -> int:
            return max(window, round(GAP_SHARE * count))

        cut = total - round(share * total)
        sides = np.minimum(stops, cut - gap(total)) - starts, stops - np.maximum(starts, cut)
        spans = [(cut, total, gap(total))]
        if any({*y[y >= 0]} - {*y[side >= window]} for side in sides):
            spans = []
            for label in np.unique(y[y >= 0]):
                own = np.flatnonzero(y == label)[::-1]
                count, later = lengths[own].sum(), lengths[own].cumsum() - lengths[own]
                taken = np.minimum(max(window, round(share * count)) - later, lengths[own])
                spans += [
                    (stop - n, stop, gap(count)) for stop, n in zip(stops[own], taken, strict=True) if n > 0
                ]
        kept, held = np.ones(total, bool), np.zeros(total, bool)
        for start, stop, margin in spans:
            first, last = self.edges[np.searchsorted(self.edges, [start, stop - 1], "right") - (1, 0)]
            held[start:stop], kept[max(first, start - margin) : min(last, stop + margin)] = True, False
        rest = self.take(kept) if kept.any() else None
        lasting = set() if rest is None else {*rest.y[(runs := rest.runs())[0][runs[1] >= window]]}
        for lost in sorted({*y[(y >= 0) & (lengths >= window)]} - lasting):
            raise QedError(
                f"the class {quoted(self.classes[lost])} has too few samples to hold out a window "
                f"of {window:,} and train on another. Give more, or a shorter {arg('window')}."
            )
        return replace(rest or self, test=replace(self.take(held), test=None, is_cut=True))


def read_recordings(
    path: Source,
    options: ReadOptions,
    window: int,
    test_path: Source | None = None,
    progress: Progress = silent,
    independent: bool = False,
    numeric: bool = False,
    anomaly: Anomaly | None = None,
    background: object = None,
) -> Recordings:
    """Test recordings come from `test_path`, or else from the arrays X_test and y_test."""
    require(not (test_path and options.label_file), "--label-file cannot label both the data and --test")
    request = Request(
        options,
        options.earlier,
        independent=independent,
        window=window,
        numeric=numeric,
        anomaly=anomaly,
        background=background,
    )
    intervals = Intervals(options.intervals, request) if options.intervals else None
    reader = PieceReader(path, request, progress, test_path, intervals)
    with naming(Paths.of(path)):
        training = _joined(reader, request)
        classes, remedy = training.classes.tolist(), "Check --label or --label-from"
        noun = "value as its label" if numeric else "class"
        require(
            len(classes) > 1 or anomaly,
            f"it has only one {noun}, {listed(classes)}. {remedy}, or add another.",
        )
        if anomaly:
            anomaly = Anomaly(background_of(training.classes, anomaly.background))
    if not numeric:
        doubt_measurement(training.classes, str(Paths.of(path)))
    doubt_spellings(classes if training.classes.dtype.kind == "U" and len(classes) > 1 else (), "the labels")
    if test_path := test_path or reader.tested:
        require(not (intervals and reader.tested), "--intervals cannot label both X and X_test")
        request = _for_test(replace(request, anomaly=anomaly), training.columns)
        with naming(Paths.of(test_path)):
            test = _joined(PieceReader(test_path, request, progress, None, intervals), request)
            if anomaly:
                check_test_labels(test.classes, anomaly.background)
        if not (numeric or anomaly):
            doubt_unknown_labels(test.classes[class_indices(classes, test.classes) < 0], Paths.of(test_path))
        training = replace(training, test=test)
    if intervals:
        intervals.check_used()
    return training


def _for_test(request: Request, columns: Columns) -> Request:
    """The model knows these columns, and test recordings may come without them."""
    known = {"group": columns.group, "sample_weight": columns.weight, "recording": columns.recording}
    unset: dict = {name: None for name, column in known.items() if column}
    return replace(request, options=replace(request.options, **unset), expected=columns, part="test")


def _joined(reader: PieceReader, request: Request) -> Recordings:
    samples, weights, edges, units, total = [], [], [], [], 0
    labels = _Labels(request.numeric)
    for piece in reader:
        assert piece.y is not None
        if piece.start == 0:
            edges.append(total)
            units.append(piece.unit)
        total += len(piece.samples)
        require(
            total * piece.samples.shape[1] <= limits.MAX_TRAINING_VALUES,
            f"it is over the limit of {limits.MAX_TRAINING_VALUES:,} values. Train on fewer recordings.",
        )
        samples.append(_narrowed(piece.samples))
        labels.add(piece.classes, piece.y)
        weights += [] if piece.weights is None else [piece.weights]
    classes, y = labels.finish()
    require(len(classes), "no sample has a label" + f". {RULE}." * bool(request.options.intervals))
    require(not weights or any(map(np.any, weights)), "every sample weight is 0. Give some a weight above 0.")
    require(
        request.background is None or not weights,
        f"{arg('events')} counts every event alike, so it cannot go with {arg('sample_weight')}",
    )
    unlabelled = np.count_nonzero(y < 0)
    return Recordings(
        np.concatenate(samples),
        classes,
        y,
        np.array([*edges, total]),
        np.array(units),
        piece.group is not None,
        reader.columns,
        np.concatenate(weights) if weights else None,
        request.options.fill,
        (*reader.notes, *[f"{unlabelled:,} samples with no label"] * bool(unlabelled)),
        numeric=request.numeric,
        background=request.background,
    )


class _Labels:
    """Gathers those of the pieces, each of which numbers its own."""

    def __init__(self, numeric: bool) -> None:
        self._numeric = numeric
        self._numbers: dict = {}
        self._parts: list[np.ndarray] = []

    def add(self, labels: np.ndarray, y: np.ndarray) -> None:
        if self._numeric:
            self._parts.append(
                np.where(y >= 0, labels[y], np.nan) if len(labels) else np.full(len(y), np.nan)
            )
            return
        own = [self._numbers.setdefault(label, len(self._numbers)) for label in labels.tolist()]
        limit = f"the limit of {limits.MAX_CLASSES:,} classes. Name the right column with --label"
        require(
            len(self._numbers) <= limits.MAX_CLASSES, f"it has more labels than {limit}. {for_numbers()}."
        )
        self._parts.append(np.array([*own, -1], np.int16)[y])

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """The labels in order, and each sample's index among them."""
        if self._numeric:
            return indexed_numbers(np.concatenate(self._parts))
        # Labels that are numbers in one file and text in another all become text.
        classes, places = np.unique(np.array(list(self._numbers)), return_inverse=True)
        places = np.append(places, -1).astype(np.int16)
        return classes, np.concatenate([places[part] for part in self._parts])


def indexed_numbers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `classes` and `y` of numeric recordings whose `values` are these."""
    starts = starts_of(values)
    known, y = ~np.isnan(values[starts]), np.full(len(starts), -1, np.int32)
    distinct, y[known] = np.unique(values[starts[known]], return_inverse=True)
    return distinct, np.repeat(y, np.diff(starts, append=len(values)))


def _narrowed(samples: np.ndarray) -> np.ndarray:
    """Text gives float64 and WAV int32, though most converters have at most 16 bits."""
    if samples.itemsize <= 2:
        return samples
    with np.errstate(invalid="ignore"):
        narrow = samples.astype(np.int16)
    return narrow if np.array_equal(narrow, samples) else samples
