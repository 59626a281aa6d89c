"""From pieces of recordings to the rows that a stream's net reads, in constant memory."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from qednet.backends.engine.front_end import FrontEndRunner, samples_of
from qednet.bounds.excerpts import Excerpts
from qednet.data.rows import filled
from qednet.data.timeline import Piece
from qednet.model import Model, oracle

_STEP, _BATCH = 2**16, 2**12  # in samples, and in windows


class Windows(NamedTuple):
    rows: np.ndarray
    # Each piece in which some of them end, with the places in it of their last samples.
    ends: list[tuple[Piece, np.ndarray]]


def unvetoed(model: Model, rows: np.ndarray, lasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of the windows that get an answer."""
    if model.veto is None or not len(rows):
        return rows, lasts
    kept = oracle.predict(model.net, rows) != model.veto
    return rows[kept], lasts[kept]


def windows_of(model: Model, pieces: Iterable[Piece], excerpts: Excerpts | None = None) -> Iterator[Windows]:
    """Batches of those that get an answer, in order, none empty. `excerpts` is shown the labelled samples."""
    front_end = model.front_end
    assert front_end
    runner, rows, ends, count, held = FrontEndRunner(front_end), [], [], 0, 0
    for piece in pieces:
        if piece.start == 0:
            runner.reset()
        for first in range(0, len(piece.samples), _STEP):
            span, before = slice(first, first + _STEP), piece.start + first
            samples = samples_of(front_end.channels, filled(piece.samples[span], model.columns))
            if excerpts and piece.y is not None:
                excerpts.add(samples, before == 0, piece.y[span] >= 0)
            found, lasts = unvetoed(model, *runner.feed(samples))
            if len(found):
                rows.append(found)
                ends.append((piece, first + lasts))
            count, held = count + len(found), held + samples.size
            if count >= _BATCH or (count and held >= 16 * _STEP):
                yield Windows(np.concatenate(rows), ends)
                rows, ends, count, held = [], [], 0, 0
    if count:
        yield Windows(np.concatenate(rows), ends)
