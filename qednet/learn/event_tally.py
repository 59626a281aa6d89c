"""Counts how a model does on events. Memory grows with the marks and the answers, not with the samples."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from msgspec import structs

from qednet.backends.engine.windows import windows_of
from qednet.bounds.fingerprint import classes_only
from qednet.bounds.rates import Results
from qednet.data.labels import class_indices, y_for
from qednet.data.marks import answered_marks, are_marks
from qednet.data.timeline import Piece
from qednet.learn.tally import StreamTally
from qednet.model import Model
from qednet.model.evidence import Detail, EventCounts


class Pairing(NamedTuple):
    """Places count the samples of all the recordings, with a window and more between any two."""

    marks: np.ndarray
    y: np.ndarray  # of each mark
    answers: np.ndarray
    said: np.ndarray  # by each answer
    paired: np.ndarray  # the index of each answer's mark, or -1


def stream_tally(model: Model, by_unit: bool = True) -> StreamTally:
    return (EventTally if model.finds_events else StreamTally)(model, by_unit)


class EventTally(StreamTally):
    """It is played once. An event is right if its answer has its class."""

    def play(self, pieces: Iterable[Piece]) -> Self:
        model, engine, kind = self._model, self._engine, float if self._residuals else np.int64
        assert model.front_end
        self._samples = 0
        self._marked = [(np.empty(0, np.int64), np.empty(0, kind), np.empty(0, np.int64))]
        places, said = [np.empty(0, np.int64)], [np.empty(0, kind)]
        for rows, ends in windows_of(model, self._noted(pieces, model.front_end.window), self.excerpts):
            places += [int(piece.recording) + piece.start + last for piece, last in ends]
            said.append(engine.numbers(rows) if self._residuals else engine.classify(rows))
        marks, y, units = map(np.concatenate, zip(*self._marked, strict=True))
        marks, y, units = (values[are_marks(marks, y)] for values in (marks, y, units))
        answers = np.concatenate(places)
        paired = answered_marks(marks, answers, model.front_end.window)
        self.pairing = Pairing(marks, y, answers, np.concatenate(said), paired)
        self._count(units)
        return self

    def _noted(self, pieces: Iterable[Piece], window: int) -> Iterator[Piece]:
        """Keeps their marked samples, and names each recording by the place of its start."""
        origin = end = 0
        for piece in pieces:
            assert piece.y is not None
            origin = end + (window + 2) * (end > 0) if piece.start == 0 else origin
            end, self._samples = origin + piece.start + len(piece.y), self._samples + len(piece.y)
            is_event = class_indices([self._model.background], piece.classes) < 0
            self.grouped = piece.group is not None
            unit = self.units.setdefault(piece.unit, len(self.units))
            if len(at := np.flatnonzero(np.append(is_event, False)[piece.y])):
                labels = piece.classes[piece.y[at]]
                y = y_for(self._model, labels)
                self.unknown |= {*labels[classes_only(y) < 0].tolist()}
                self._marked.append((origin + piece.start + at, y, np.full(len(at), unit)))
            yield piece._replace(recording=str(origin))

    def _count(self, units: np.ndarray) -> None:
        (marks, y, answers, said, paired), size = self.pairing, self._n_classes + 1
        found, is_paired = paired[paired >= 0], paired >= 0
        classes, said_classes = classes_only(y).astype(np.int64) % size, classes_only(said).astype(np.int64)
        np.add.at(self._confusion, (classes[found], said_classes[is_paired]), 1)
        wrong = np.ones(len(marks), np.int64)
        wrong[found] = classes[found] != said_classes[is_paired]
        if self._residuals and len(found):
            self._residuals.add(said[is_paired], y[found], units[found] if self._by_unit else None, None)
        if self._by_unit:  # a number is judged only where there is one
            judged = found if self._residuals else slice(None)
            self._by_group_and_class.add_sides((units * size + classes)[judged], wrong[judged], None)
        delays, counts = np.unique(answers[is_paired] - marks[found], return_counts=True)
        self._events = EventCounts(
            self._samples,
            tuple(np.bincount(np.delete(classes, found), minlength=size).tolist()),
            tuple(np.bincount(said_classes[~is_paired], minlength=self._n_classes).tolist()),
            tuple(zip(delays.tolist(), counts.tolist(), strict=True)),
        )

    def results(self, doubt: str | None = None) -> Results:
        if not len(self.pairing.marks) or (self._residuals and not self._events.delays):
            empty = tuple(map(tuple, self._confusion[:-1].tolist()))
            return Results(empty, 0, Detail(doubt="no event was found", events=self._events))
        results = super().results(doubt)
        return replace(results, detail=structs.replace(results.detail, events=self._events))
