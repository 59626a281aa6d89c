"""Feeds arrays of any type and layout to the kernels, in threads when they are large."""

import _thread
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numba
import numpy as np

from qednet._support.errors import QedError, require
from qednet.backends.engine.assembly import Program
from qednet.backends.engine.derived import code_maker, is_derivable
from qednet.backends.engine.encode_kernel import kernel_for
from qednet.backends.engine.encoding import is_exact, plan_encoding
from qednet.backends.engine.interpreter import interpreter
from qednet.backends.engine.layout import ANSWER_SIZE, ANSWER_SIZES, BLOCK_ROWS
from qednet.backends.engine.lowering import classifying_program, numbers_program
from qednet.backends.engine.q_layer import TermReader, code_reader, packed_reader
from qednet.model import Field, Net, SampleType, oracle
from qednet.model.flatten import flatten
from qednet.model.graph import Graph

# A thread is worth starting for about half a millisecond of work. A step is a value that is encoded, or a
# word of the program that is run on a block, since the two take about as long.
THREAD_STEPS = 2**20
# Threads take small parts as they go, so that none waits for one that started late or shares its core.
PARTS_A_THREAD = 8
# Rows that need converting are converted this many values at a time, to stay in the cache.
CONVERTED_VALUES = 2**16
_BYTE, _SINGLE, _DOUBLE = np.dtype(np.uint8), np.dtype(np.float32), np.dtype(np.float64)

# Runs a program on rows, writes to a flat output with some bytes between fields, and tells if it met a NaN.
Kernel = Callable[[np.ndarray, np.ndarray, np.ndarray, int], bool]


class Engine:
    """Equals the oracle on every net.

    `answers` is what to give for each class; by default, its index. A NaN is an error in any column that the
    net reads, and in the first `n_checked` columns whether it reads them or not.
    """

    def __init__(
        self, net: Net, answers: np.ndarray | None = None, threads: int | None = None, n_checked: int = 0
    ) -> None:
        require(
            threads is None or (isinstance(threads, Integral) and threads >= 1),
            f"threads must be a whole number of at least 1, not {threads!r}",
        )
        self.net = net
        indices = np.arange(net.n_classes, dtype=np.int64)
        self._answers = answers = indices if answers is None else answers
        # The kernel writes small answers itself, which saves a pass over the rows.
        is_small = answers.itemsize in ANSWER_SIZES and not answers.dtype.hasobject
        self._written = answers if is_small else indices
        if net.output_type:
            self._answers = self._written = indices
        self._threads = threads
        self._n_checked = n_checked
        unread = sorted(set(range(n_checked)) - {column for field in net.fields for column in field.columns})
        # Any field that follows from the samples serves to notice a NaN.
        checks = tuple(Field(c, 1, net.samples[c].point if net.samples else 0, 0) for c in unread)
        self._encoder = _Encoder(net.fields + checks, threads, net.samples)

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, (self.net, self._answers, self._threads, self._n_checked)

    def classify(self, rows: np.ndarray) -> np.ndarray:
        """The answer for each numeric row. A number is in steps of its type, as on the port y."""
        written = self._encoder.run(rows, self._classifying, self._written.dtype)
        return written if self._written is self._answers else self._answers.take(written)

    def classify_packed(self, packed: np.ndarray) -> np.ndarray:
        """The same for rows of 0 and 1, as `numpy.packbits(rows, axis=1)` gives them."""
        if self._encoder.derives:
            return self.classify(np.unpackbits(packed, axis=1))
        encoder, program = self._packed
        written = encoder.run(packed, program, self._written.dtype)
        return written if self._written is self._answers else self._answers.take(written)

    def encode(self, rows: np.ndarray) -> np.ndarray:
        """The codes (rows, fields)."""
        return self._columns(rows, self._copying, len(self.net.fields))

    def _columns(self, rows: np.ndarray, program: Program, n_outputs: int) -> np.ndarray:
        """The whole numbers (rows, outputs) that a program writes."""
        dtype = np.dtype(f"i{program.answer_size}")
        return self._encoder.run(rows, program, dtype, n_outputs).reshape(n_outputs, len(rows)).T

    @cached_property
    def _graph(self) -> Graph:
        return flatten(self.net)

    @cached_property
    def _read(self) -> TermReader:
        return code_reader(self._graph, self._encoder.placed)

    @cached_property
    def _classifying(self) -> Program:
        return classifying_program(self._graph, self._written, self._read)

    @cached_property
    def _copying(self) -> Program:
        return numbers_program(self._graph, list(self._graph.codes), np.dtype(np.int64), self._read)

    @cached_property
    def _packed(self) -> tuple["_Encoder", Program]:
        whole_bytes = tuple(Field(i, 8, 0, 0) for i in {field.column // 8 for field in self.net.fields})
        program = classifying_program(self._graph, self._written, packed_reader(self._graph))
        return _Encoder(whole_bytes, self._threads), program


class _Encoder:
    """Encodes some fields, and runs a program on their codes."""

    def __init__(
        self, fields: tuple[Field, ...], threads: int | None, types: tuple[SampleType, ...] = ()
    ) -> None:
        self._fields, self._types = fields, types
        self._columns = list(dict.fromkeys(column for field in fields for column in field.columns))
        self._n_columns = max(self._columns, default=-1) + 1
        self.derives = not all(field.is_plain and is_exact(field, _DOUBLE) for field in fields)
        # The code bytes are laid out by these. Derived codes are made first, as columns of their own.
        self.placed = tuple(Field(i, f.bits, 0, 0) for i, f in enumerate(fields)) if self.derives else fields
        self._threads = threads or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
        self._kernels: dict[tuple[np.dtype, int], Kernel] = {}

    def run(self, rows: np.ndarray, program: Program, dtype: np.dtype, n_outputs: int = 1) -> np.ndarray:
        """A flat array of each output in turn. For a single row, this method is much of the time."""
        shape = rows.shape
        if len(shape) != 2 or shape[1] < self._n_columns:
            raise QedError(f"the net needs rows of {self._n_columns} columns, not an array {shape}")
        key, out_step = (rows.dtype, rows.strides[0]), shape[0] * dtype.itemsize
        kernel = self._kernels.get(key) or self._kernels.setdefault(key, self._choose_kernel(*key))
        words = program.words_for(shape[0])
        if self._threads > 1 and (blocks := shape[0] // BLOCK_ROWS) > 1:
            worthwhile = (rows.size + blocks * program.steps) // THREAD_STEPS
            if worthwhile > 1:
                kernel = _in_threads(kernel, min(self._threads, worthwhile, blocks))
        out = np.empty(n_outputs * out_step, _BYTE)
        if kernel(rows, words, out, out_step):
            for column in self._columns:
                oracle.refuse_missing(rows[:, column], column)
        return out.view(dtype)

    def _choose_kernel(self, dtype: np.dtype, row_step: int) -> Kernel:
        require(dtype.kind in "biuf", f"the rows must be real numbers, not {dtype}")
        width = self._n_columns
        if self.derives:
            is_quick = self._types or all(is_derivable(field, dtype) for field in self._fields)
            derive = code_maker(self._fields, self._types) if is_quick else self._through_oracle
            return _in_pieces(_direct(self.placed, _SINGLE, 4), width, derive)
        is_native = dtype.isnative and (dtype.kind in "iu" or dtype in (_SINGLE, _DOUBLE))
        wider = _BYTE if dtype.kind == "b" else _SINGLE if dtype.itemsize < 4 else _DOUBLE
        exact: np.dtype = dtype if is_native else wider
        if not all(is_exact(field, exact) for field in self._fields):
            exact = _DOUBLE
        if is_native and exact == dtype:
            return _direct(self._fields, dtype, row_step)
        kernel = _direct(self._fields, exact, width * exact.itemsize)
        return _in_pieces(kernel, width, lambda rows: np.ascontiguousarray(rows[:, :width], exact))

    def _through_oracle(self, rows: np.ndarray) -> np.ndarray:
        """The codes of fields beyond float64, such as an offset past 2^52."""
        try:
            return oracle.encode(self._fields, rows).astype(_SINGLE)
        except QedError:  # `run` reports it, with the row's number in the whole array
            return np.full((len(rows), len(self._fields)), np.nan, _SINGLE)


def _direct(fields: tuple[Field, ...], dtype: np.dtype, row_step: int) -> Kernel:
    width, remainder = divmod(row_step, dtype.itemsize)
    needed = max([2, *(field.column + 1 for field in fields)])
    tiled = not remainder and needed <= width <= max(4 * needed, 1024)
    plan = plan_encoding(fields, dtype, width if tiled else None)
    return partial(kernel_for(dtype), interpreter().address, *plan)


def _run_part(
    kernel: Kernel, part: np.ndarray, start: int, program: np.ndarray, out: np.ndarray, step: int
) -> bool:
    """Runs on the rows that begin at `start` in the whole."""
    return kernel(part, program, out[start * int(program[ANSWER_SIZE]) :], step)


def _in_pieces(kernel: Kernel, width: int, convert: Callable[[np.ndarray], np.ndarray]) -> Kernel:
    length = BLOCK_ROWS * max(1, CONVERTED_VALUES // (BLOCK_ROWS * max(width, 1)))

    def run(rows: np.ndarray, *rest: Any) -> bool:
        met_nan = False
        for start in range(0, len(rows), length):
            met_nan |= _run_part(kernel, convert(rows[start : start + length]), start, *rest)
        return met_nan

    return run


def _in_threads(kernel: Kernel, n_threads: int) -> Kernel:
    def run(rows: np.ndarray, *rest: Any) -> bool:
        length = -(-len(rows) // (n_threads * PARTS_A_THREAD * BLOCK_ROWS)) * BLOCK_ROWS
        starts = iter(range(0, len(rows), length))

        def take_parts() -> bool:
            return sum(_run_part(kernel, rows[start : start + length], start, *rest) for start in starts) > 0

        # The threads end with the call, so a fork has nothing to lose.
        others = [_start_thread(take_parts) for _ in range(n_threads - 1)]
        try:
            return any([take_parts(), *(other.result() for other in others)])
        finally:
            wait(others)

    return run


def _start_thread(work: Callable[[], bool]) -> Future[bool]:
    """`Thread.start` would hold the caller until the other core wakes, for up to half a millisecond."""
    outcome: Future[bool] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    _thread.start_new_thread(run, ())
    return outcome
