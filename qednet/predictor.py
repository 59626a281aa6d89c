"""A trained model, ready to answer on the engine."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from qednet._support.errors import QedError, require
from qednet._support.files import write_file
from qednet.backends.engine import Scorer
from qednet.backends.engine.front_end import FrontEndRunner
from qednet.backends.engine.windows import unvetoed
from qednet.data.stream_arrays import piece_of, recordings_of
from qednet.model import Model, storage

if TYPE_CHECKING:
    from qednet.flow.design import Design


class Predictor:
    """What `qednet.load` returns. One may be shared between threads, and pickled.

    A stream's model takes recordings in place of rows: an array (recordings, channels, time), or a list of
    (channels, time). A recording's probabilities are the mean of its windows', and its label the likeliest.
    Its number is the mean of theirs. It is an anomaly if any window is, and has the highest of their margins.
    """

    def __init__(self, model: Model, threads: int | None = None) -> None:
        self.model = model
        self.classes = np.array(model.classes)
        if tuple(self.classes.tolist()) != model.classes:  # NumPy rounded huge integers, or cut text at a NUL
            self.classes = np.array(model.classes, object)
        columns = model.columns
        self._engine = Scorer(model, threads, self.classes, 0 if model.front_end else len(columns.inputs))
        is_plain = len(columns.inputs) == columns.count and all(
            (c.index, c.category) == (i, None) for i, c in enumerate(columns.inputs)
        )
        self._plain_shape = (columns.count,) if is_plain else None

    def predict(self, X: Any) -> np.ndarray:
        """The label or number of each row of X: an array (rows, columns), or a DataFrame matched by name."""
        if self.model.net.output_type:
            return (self._mean_of_windows if self.model.front_end else self._apply)(self._engine.numbers, X)
        if self.model.front_end:
            if self.model.anomaly:
                return self.classes[(self.decision_function(X) > 0).astype(int)]
            return self.classes[self.predict_proba(X).argmax(axis=1)]
        return self._apply(self._engine.classify, X)

    def predict_positions(self, X: Any) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each recording: the index of the last sample read for each answer, and the answers."""
        stream, found = self.stream(), []
        recordings = recordings_of(X, stream.window, self.model.columns)
        for rows in np.split(recordings.rows, recordings.edges[1:-1]):
            stream.reset()
            answers = stream.feed(rows.T)
            found.append((stream.positions, answers))
        return found

    def predict_packed(self, packed: np.ndarray) -> np.ndarray:
        """The labels of rows of 0 and 1, given as `numpy.packbits(X, axis=1)`."""
        packed, n_bytes = np.asarray(packed), -(-self.model.columns.count // 8)
        require(not self.model.front_end, "a stream's model takes recordings, not packed bits")
        require(self._plain_shape, "this model drops columns or reads text, so it cannot take packed bits")
        require(
            packed.dtype == np.uint8 and packed.shape[1:] == (n_bytes,),
            f"packed rows must be uint8 of shape (rows, {n_bytes}), not {packed.dtype} of {packed.shape}. "
            "Make them with numpy.packbits(X, axis=1).",
        )
        answers, kind = self._engine.classify_packed(packed), self.model.net.output_type
        return answers * 2.0**-kind.point if kind else answers

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities (rows, classes), in the order of `classes`. The likeliest is what `predict` gives."""
        require(self.model.classes, "this model gives a number, so it has no probabilities. Use predict.")
        require(not self.model.anomaly, "normal rows alone give no probabilities. Use decision_function.")
        return (self._mean_of_windows if self.model.front_end else self._apply)(self._engine.probabilities, X)

    def decision_function(self, X: Any) -> np.ndarray:
        """Whole-number scores.

        With two classes they are the margins (rows), above 0 just where the label is `classes[1]`. The port
        `threshold` is compared with the same numbers. Otherwise they are (rows, classes), and the argmax of
        each row is its class.

        A recording's scores are its probabilities, or with two classes the second less the first.
        """
        require(self.model.classes, "this model gives a number, so it has no scores. Use predict.")
        if self.model.front_end and self.model.anomaly:
            margins, edges = self._by_window(self._engine.margins, X)
            return np.maximum.reduceat(margins, edges[:-1])
        if self.model.front_end:
            shares = self.predict_proba(X)
            return shares[:, 1] - shares[:, 0] if len(self.classes) == 2 else shares
        return self._apply(self._engine.margins if len(self.classes) == 2 else self._engine.class_scores, X)

    def stream(self) -> "Stream":
        """The start of a recording, to be fed in pieces as the chip is."""
        if not self.model.front_end:
            raise QedError(
                f"this model {'classifies' if self.model.classes else 'answers'} rows. "
                "Only one that was trained with a window has a stream."
            )
        return Stream(FrontEndRunner(self.model.front_end), self._engine)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a model file, which `qednet.load` and every command can read."""
        write_file(Path(path), storage.dumps(self.model))

    def export(self, folder: str | PathLike[str], **options: Any) -> "Design":
        """Writes the hardware as `qed export` does, whose flags are the options: `pipeline=2`, `name="net"`.

        `data` takes rows, not a file. The design has `luts`, `simulate()`, `prove()` and `synthesize()`.
        """
        from qednet.flow.design import export  # slow to import

        return export(self.model, folder, options)

    def _repr_html_(self) -> str:
        from qednet.flow.report.page import summary_html

        return summary_html(self.model)

    def _mean_of_windows(self, run: Callable[[np.ndarray], np.ndarray], X: Any) -> np.ndarray:
        answers, edges = self._by_window(run, X)
        return (np.add.reduceat(answers, edges[:-1]).T / np.diff(edges)).T

    def _by_window(self, run: Callable[[np.ndarray], np.ndarray], X: Any) -> tuple[np.ndarray, np.ndarray]:
        """The answers, and the edges of each recording's among them."""
        front_end = self.model.front_end
        assert front_end
        require(not front_end.trigger, "a recording has many events, or none. Use predict_positions.")
        recordings = recordings_of(X, front_end.window, self.model.columns)
        pieces = FrontEndRunner(front_end).feed_rows(recordings.rows, recordings.edges[1:-1])
        answers, lasts = map(np.concatenate, zip(*[(run(rows), at) for rows, at in pieces], strict=True))
        return answers, lasts.searchsorted(recordings.edges)

    def _apply(self, run: Callable[[np.ndarray], np.ndarray], X: Any) -> np.ndarray:
        if isinstance(X, np.ndarray) and X.shape[1:] == self._plain_shape and not hasattr(X, "mask"):
            try:
                return run(X)
            except QedError:
                pass  # the slower way fills a missing value, or names its column
        from qednet.data.frames import rows_of  # pandas is slow to import, and arrays do not need it

        return run(rows_of(X, self.model.columns))


class Stream:
    """One recording as it arrives, in fixed memory. It serves one thread."""

    def __init__(self, runner: FrontEndRunner, engine: Scorer) -> None:
        self._runner, self._engine, self.window = runner, engine, runner.front_end.window
        self._taken, self.positions = 0, np.empty(0, np.int64)

    def feed(self, samples: Any) -> np.ndarray:
        """The labels or numbers of the windows or events that end among these next samples (channels, time).

        `positions` then has the index in the recording of the last sample read for each.
        """
        model = self._engine.model
        given = piece_of(samples, model.columns)
        answer = self._engine.numbers if self._engine.net.output_type else self._engine.classify
        pieces = (unvetoed(model, *piece) for piece in self._runner.feed_rows(given))
        answers, lasts = map(np.concatenate, zip(*[(answer(rows), at) for rows, at in pieces], strict=True))
        self.positions, self._taken = self._taken + lasts, self._taken + len(given)
        return answers

    def reset(self) -> None:
        """Starts a new recording."""
        self._runner.reset()
        self._taken, self.positions = 0, np.empty(0, np.int64)


def load(path: str | PathLike[str], threads: int | None = None) -> Predictor:
    """Reads a model file or a build folder.

    Large batches are shared among `threads`: by default NUMBA_NUM_THREADS, or else one for each core.
    """
    return Predictor(storage.read_model(Path(path)), threads)
