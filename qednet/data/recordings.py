"""Labelled recordings in memory, and setting some aside so that no sample is on both sides."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from qednet._support import limits
from qednet._support.errors import QedError, listed, quoted, require
from qednet._support.progress import Progress, silent
from qednet._support.wording import arg
from qednet.data.block import Request
from qednet.data.dataset import Dataset
from qednet.data.doubts import doubt_spellings, doubt_unknown_labels
from qednet.data.intervals import RULE, Intervals
from qednet.data.labels import class_indices
from qednet.data.options import Fill, Paths, ReadOptions, Source
from qednet.data.pieces import PieceReader
from qednet.data.sources import naming
from qednet.data.splits import GAP_SHARE, part_of, set_aside
from qednet.data.timeline import Piece, starts_of
from qednet.model import Columns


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
) -> Recordings:
    """Test recordings come from `test_path`, or else from the arrays X_test and y_test."""
    require(not (test_path and options.label_file), "--label-file cannot label both the data and --test")
    request = Request(options, independent=independent, window=window)
    intervals = Intervals(options.intervals, options) if options.intervals else None
    reader = PieceReader(path, request, progress, test_path, intervals)
    with naming(Paths.of(path)):
        training = _joined(reader, request)
        classes, remedy = training.classes.tolist(), "Check --label or --label-from"
        require(len(classes) > 1, f"it has only one class, {listed(classes)}. {remedy}, or add another.")
    doubt_spellings(classes if training.classes.dtype.kind == "U" else (), "the labels")
    if test_path := test_path or reader.tested:
        require(not (intervals and reader.tested), "--intervals cannot label both X and X_test")
        request = _for_test(request, training.columns)
        with naming(Paths.of(test_path)):
            test = _joined(PieceReader(test_path, request, progress, None, intervals), request)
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
    samples, codes, weights, edges, units, total = [], [], [], [], [], 0
    numbers: dict = {}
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
        own = [numbers.setdefault(label, len(numbers)) for label in piece.classes.tolist()]
        limit = f"the limit of {limits.MAX_CLASSES:,} classes. Name the right column with --label"
        require(len(numbers) <= limits.MAX_CLASSES, f"it has more labels than {limit}.")
        samples.append(_narrowed(piece.samples))
        codes.append(np.array([*own, -1], np.int16)[piece.y])
        weights += [] if piece.weights is None else [piece.weights]
    require(numbers, "no sample has a label" + f". {RULE}." * bool(request.options.intervals))
    require(not weights or any(map(np.any, weights)), "every sample weight is 0. Give some a weight above 0.")
    # Labels that are numbers in one file and text in another all become text.
    classes, places = np.unique(np.array(list(numbers)), return_inverse=True)
    places = np.append(places, -1).astype(np.int16)
    y = np.concatenate([places[part] for part in codes])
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
    )


def _narrowed(samples: np.ndarray) -> np.ndarray:
    """Text gives float64 and WAV int32, though most converters have at most 16 bits."""
    if samples.itemsize <= 2:
        return samples
    with np.errstate(invalid="ignore"):
        narrow = samples.astype(np.int16)
    return narrow if np.array_equal(narrow, samples) else samples
