"""Counts how a model does on labelled rows, a chunk at a time. Memory grows with groups, not with rows."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from msgspec.structs import replace

from qednet._support.errors import require
from qednet.backends.engine import Scorer
from qednet.backends.engine.windows import windows_of
from qednet.bounds.excerpts import Excerpts
from qednet.bounds.fingerprint import classes_only
from qednet.bounds.rates import Results
from qednet.data.labels import y_for
from qednet.data.splits import part_of
from qednet.data.timeline import Piece
from qednet.learn.chunks import row_chunks
from qednet.learn.residuals import ResidualTally
from qednet.learn.sums import Sums
from qednet.model import Model
from qednet.model.evidence import RATE_STEPS, Detail, GroupRates, RateCounts, WeightSums


class Tally:
    def __init__(self, model: Model) -> None:
        self._model, self._engine, self._n_classes = model, Scorer(model), model.net.n_classes or 1
        self._residuals = ResidualTally() if model.net.output_type else None
        # Each of these has a last entry for the classes that the model does not know.
        self._confusion = np.zeros((self._n_classes + 1, self._n_classes), np.int64)
        self._weight_sums = np.zeros((self._n_classes + 1, 2, 2))  # right or wrong; weights or squares
        self._heaviest = np.zeros(self._n_classes + 1)
        self._by_margin, self._by_group_and_class = Sums(2), Sums(2)

    def add(
        self,
        rows: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray | None = None,
        weights: np.ndarray | None = None,
    ) -> Self:
        """Takes numeric rows and `y_for` their labels, which is -1 for a class new to the model."""
        for chunk in row_chunks(rows):
            classes = classes_only(y[chunk]).astype(np.int64) % (self._n_classes + 1)
            weight = part_of(weights, chunk)
            if self._residuals:
                self._residuals.add(
                    self._engine.numbers(rows[chunk]), y[chunk], part_of(groups, chunk), weight
                )
                said: np.ndarray = classes
            elif self._n_classes == 2:
                margins, known = self._engine.margins(rows[chunk]), classes < 2
                self._by_margin.add_sides(margins[known], classes[known], part_of(weight, known))
                said = margins > 0
            else:
                said = self._engine.classify(rows[chunk])
            cells = np.bincount(classes * self._n_classes + said, minlength=self._confusion.size)
            self._confusion += cells.reshape(self._confusion.shape)
            wrong = (said != classes).astype(np.int64)
            if weight is not None:
                np.add.at(self._weight_sums, (classes, wrong), weight[:, None] ** (1, 2))
                np.maximum.at(self._heaviest, classes, weight)
            if groups is not None:
                self._by_group_and_class.add_sides(
                    groups[chunk] * (self._n_classes + 1) + classes, wrong, weight
                )
        return self

    def results(self, doubt: str | None = None) -> Results:
        confusion = tuple(map(tuple, self._confusion[:-1].tolist()))
        weights = self._weights()
        sums = self._by_margin.sums.astype(float if weights else np.int64)
        by_margin = tuple(zip(self._by_margin.keys.tolist(), *sums.T.tolist(), strict=True)) or None
        residuals = self._residuals.residuals(bool(weights)) if self._residuals else None
        require(residuals or not self._residuals, "no row or window that was measured has any weight")
        detail = Detail(by_margin, weights, self._group_rates(), doubt, residuals)
        unknown = int(self._confusion[-1].sum())
        return Results(confusion, unknown, detail, self._model.evidence.heaviest_weight)

    def _weights(self) -> tuple[WeightSums, ...] | None:
        """Equal weights are kept too: they may be what is left when rows of weight 0 are set aside."""
        if not self._heaviest.any():
            return None
        return tuple(
            WeightSums(most, (right[0], right[1]), (wrong[0], wrong[1]))
            for most, (right, wrong) in zip(self._heaviest.tolist(), self._weight_sums.tolist(), strict=True)
        )

    def _group_rates(self) -> GroupRates | None:
        sums = self._by_group_and_class.sums
        if not sums.any():
            return None
        groups, classes = np.divmod(self._by_group_and_class.keys, self._n_classes + 1)
        whole = np.column_stack([np.bincount(groups, column) for column in sums.T])
        misses = tuple(_rate_counts(sums[classes == label]) for label in range(self._n_classes))
        return GroupRates(_rate_counts(whole), misses)


class StreamTally(Tally):
    """Counts windows, each against the label of its last sample, by recording or by group."""

    def __init__(self, model: Model, by_unit: bool = True) -> None:
        super().__init__(model)
        self.excerpts, self.grouped, self._by_unit = Excerpts(), False, by_unit
        self.units: dict[str, int] = {}
        self.unknown: set = set()  # labels that are no class of the model

    def play(self, pieces: Iterable[Piece]) -> Self:
        classes, indices = None, np.empty(0, int)
        for rows, ends in windows_of(self._model, pieces, self.excerpts):
            parts = []
            for piece, last in ends:
                assert piece.y is not None
                if piece.classes is not classes:
                    classes, indices = piece.classes, y_for(self._model, piece.classes)
                codes, self.grouped = piece.y[last], piece.group is not None
                last, y = last[codes >= 0], indices[codes[codes >= 0]]
                self.unknown |= {*piece.classes[piece.y[last[classes_only(y) < 0]]].tolist()}
                unit = self.units.setdefault(piece.unit, len(self.units)) if len(y) else 0
                weights = y[:0] if piece.weights is None else piece.weights[last]
                parts.append((codes >= 0, y, np.full(len(y), unit), weights))
            scored, y, units, weights = map(np.concatenate, zip(*parts, strict=True))
            self.add(rows[scored], y, units if self._by_unit else None, weights if len(weights) else None)
        return self

    def results(self, doubt: str | None = None) -> Results:
        """Windows of one recording are no independent draws, so it takes several to prove anything."""
        rates, noun = self._group_rates(), "group" if self.grouped else "recording"
        if rates is None or len(self.units) == 1:
            doubt = doubt or f"there is only one {noun}"
        elif all(sum(count for _, count in misses) <= 1 for misses in rates.misses):
            doubt = doubt or f"each class has only one {noun}"
        return super().results(doubt)

    def _group_rates(self) -> GroupRates | None:
        rates = super()._group_rates()
        return rates and replace(rates, of_recordings=not self.grouped)


def _rate_counts(right_and_wrong: np.ndarray) -> RateCounts:
    right, wrong = right_and_wrong[right_and_wrong.any(axis=1)].T
    # The slack keeps rounding error from lifting a rate that is a whole number of steps.
    steps = np.ceil(RATE_STEPS * (wrong / (right + wrong)) - 1e-9).astype(np.int64)
    return tuple(zip(*(part.tolist() for part in np.unique(steps, return_counts=True)), strict=True))
