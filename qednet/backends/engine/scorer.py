"""A model's scores and probabilities, for numeric rows."""

from functools import cached_property
from typing import Any

import numpy as np

from qednet.backends.engine.assembly import Program
from qednet.backends.engine.layout import BLOCK_ROWS
from qednet.backends.engine.lowering import cell_program, numbers_program, ranking_program
from qednet.backends.engine.runner import Engine
from qednet.backends.engine.softmax import Softmax, softmax_for
from qednet.model import Model, Vote
from qednet.model.flatten import with_margin
from qednet.model.margin import cell_grades
from qednet.model.probability import cell_probabilities

# Probabilities are made about this many at a time, so that only the result grows with the rows.
PIECE_VALUES = 2**17
_LONG = np.dtype(np.int64)


class Scorer(Engine):
    """An engine that also tells how sure its model is."""

    def __init__(
        self, model: Model, threads: int | None = None, answers: np.ndarray | None = None, n_checked: int = 0
    ) -> None:
        super().__init__(model.net, answers, threads, n_checked)
        self.model = model
        self._is_vote = isinstance(model.net.decision, Vote)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.model, self._threads, self._answers, self._n_checked)

    def numbers(self, rows: np.ndarray) -> np.ndarray:
        """The value that y stands for on each row, for a model that gives a number. Each is exact."""
        assert self.net.output_type
        return self.classify(rows) * 2.0**-self.net.output_type.point

    def margins(self, rows: np.ndarray) -> np.ndarray:
        """The margin of each row, for a model of two classes."""
        return self._encoder.run(rows, self._margin_program, _LONG)

    def class_scores(self, rows: np.ndarray) -> np.ndarray:
        """Whole numbers (rows, classes) whose first largest, in each row, is that of its class.

        Those of a vote are its scores, with one more for a winner that only its tie order puts first.
        Those of a table are the ranks of its probabilities.
        """
        if not self._is_vote:
            return self._tabulated(rows, self._cell_ranks)
        return self._columns(rows, self._ranking_program, self.net.n_classes)

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        """Probabilities (rows, classes)."""
        if not self._is_vote:
            return self._tabulated(rows, self._cell_probabilities)
        result = np.empty((len(rows), self.net.n_classes))
        for piece in self._pieces(rows, self._scoring_program):
            columns = self._columns(rows[piece], self._scoring_program, self.net.n_classes + 1)
            self._softmax(columns, result[piece])
        return result

    def _pieces(self, rows: np.ndarray, program: Program) -> list[slice]:
        program.words_for(len(rows))  # no piece may be large enough to ask for the quickest words
        length = max(1, PIECE_VALUES // self.net.n_classes // BLOCK_ROWS) * BLOCK_ROWS
        return [slice(start, start + length) for start in range(0, len(rows), length)]

    def _tabulated(self, rows: np.ndarray, table: np.ndarray) -> np.ndarray:
        """For each row, the entry of `table` for the cell that decides its class."""
        result = np.empty((len(rows), self.net.n_classes), table.dtype)
        for piece in self._pieces(rows, self._cell_program):
            cells = self._encoder.run(rows[piece], self._cell_program, _LONG)
            # Every cell is in the table; any mode but "raise" spares NumPy a copy of the result.
            table.take(cells, axis=0, out=result[piece], mode="clip")
        return result

    @cached_property
    def _margin_program(self) -> Program:
        assert self.net.n_classes == 2
        if self._is_vote:
            graph = with_margin(self._graph, ())
            return numbers_program(graph, graph.outputs["margin"].values, _LONG, self._read)
        return cell_program(self._graph, np.array(cell_grades(self.model), _LONG), self._read)

    @cached_property
    def _ranking_program(self) -> Program:
        return ranking_program(self._graph, _score_type(*self._score_range), self._read)

    @cached_property
    def _scoring_program(self) -> Program:
        """Writes each score, and then the class."""
        vote = self._graph.y
        return numbers_program(self._graph, [*vote.reads, vote], _score_type(*self._score_range), self._read)

    @property
    def _score_range(self) -> tuple[int, int]:
        scores = self._graph.y.reads
        return min(score.low for score in scores), max(score.high for score in scores)

    @cached_property
    def _cell_program(self) -> Program:
        return cell_program(self._graph, np.arange(len(self._cell_probabilities), dtype=_LONG), self._read)

    @cached_property
    def _cell_probabilities(self) -> np.ndarray:
        return cell_probabilities(self.model)

    @cached_property
    def _cell_ranks(self) -> np.ndarray:
        distinct, ranks = np.unique(self._cell_probabilities, return_inverse=True)
        return ranks.reshape(-1, self.net.n_classes).astype(_score_type(0, len(distinct)))

    @cached_property
    def _softmax(self) -> Softmax:
        low, high = self._score_range
        return softmax_for(self.model, high - low + 1)


def _score_type(low: int, high: int) -> np.dtype:
    """Writing many scores a row takes longer than finding them, unless they are short.

    The type also holds one more than `high`, and the difference of any two scores.
    """
    return np.dtype(np.int16 if max(high, 0) + 1 - min(low, 0) < 2**15 else np.int64)
