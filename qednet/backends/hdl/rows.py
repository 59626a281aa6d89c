"""A user's file of rows or recordings, as inputs for a test bench."""

import numpy as np

from qednet._support.errors import QedError, require
from qednet._support.progress import Progress, silent
from qednet._support.wording import arg
from qednet.backends.engine.front_end import samples_of
from qednet.backends.hdl.names import quoted
from qednet.backends.hdl.ports import Ports
from qednet.backends.hdl.recordings import clocks_of
from qednet.data import Paths, ReadOptions, Source, read_chunks
from qednet.data.block import Request
from qednet.data.pieces import PieceReader
from qednet.data.rows import filled
from qednet.model import Model, oracle


def read_port_values(
    path: Source, model: Model, options: ReadOptions, progress: Progress = silent
) -> np.ndarray | list[np.ndarray]:
    """For a stream, the samples of each recording."""
    if not (front_end := model.front_end):
        return oracle.port_values(model.net, _read_rows(path, model, options, progress))
    recordings: list[list[np.ndarray]] = []
    for piece in PieceReader(path, Request(options, model.columns, False, window=front_end.window), progress):
        recordings += [[]] * (piece.start == 0)
        recordings[-1].append(samples_of(front_end.channels, filled(piece.samples, model.columns)))
    return list(map(np.concatenate, recordings))


def read_stimuli(path: Source, ports: Ports, options: ReadOptions, progress: Progress = silent) -> np.ndarray:
    if front_end := ports.front_end:
        recordings = list(read_port_values(path, ports.saved_model, options, progress))
        is_answered = max(map(len, recordings)) >= front_end.window
        require(is_answered, f"{Paths.of(path)}: no recording fills a window, so there is no answer to check")
        return clocks_of(ports, recordings)
    return stimuli_for(_read_rows(path, ports.model, options, progress), ports, Paths.of(path))


def stimuli_for(rows: np.ndarray, ports: Ports, source: object) -> np.ndarray:
    """The values on the classifier's input port, for each numeric row. A message calls the rows `source`."""
    model, samples = ports.model, ports.raw
    require(len(rows), f"{source} has no rows")
    if samples is None:
        return oracle.port_values(model.net, rows)
    columns = [field.column for field in model.net.fields]
    values = rows[:, columns].astype(np.float64)
    unfit = (values != np.floor(values)) | (values < samples.lowest) | (values > samples.highest)
    if unfit.any():
        row, i = np.argwhere(unfit)[0]
        raise QedError(
            f"{source}: row {row + 1}, column {quoted(model.columns.inputs[columns[i]].name)} holds "
            f"{values[row, i]}, but this design takes whole numbers from {samples.lowest} to "
            f"{samples.highest}. Give such samples, or export with a wider {arg('raw_width')} or with none."
        )
    return values.astype(np.int64)


def _read_rows(path: Source, model: Model, options: ReadOptions, progress: Progress) -> np.ndarray:
    chunks = [rows for rows, _ in read_chunks(path, model.columns, options, False, progress) if len(rows)]
    require(chunks, f"{Paths.of(path)} has no rows")
    return np.concatenate(chunks)
