"""Runs the raw-address kernels on copies of their buffers, each with guards around it.

A buffer that a kernel writes lies between guard bytes. One that it only reads lies against a page that
cannot be read, so that a stray load ends the process.
"""

import ctypes
import mmap

import numpy as np
from numpy.lib.array_utils import byte_bounds

from qednet.backends.engine.encode_kernel import SPARE_BYTES, kernel_for
from qednet.backends.engine.layout import ANSWER_SIZE, BLOCK_ROWS, GROUPS, PLANE_BYTES, VECTOR_BYTES

GUARD = 0xA5
MARGIN = 4 * VECTOR_BYTES
SPANS_BYTES = 32
NO_ACCESS = 0
Interpreter = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 10)

mprotect = ctypes.CDLL(None).mprotect
mprotect.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int


def bytes_at(address, size):
    return np.frombuffer((ctypes.c_uint8 * size).from_address(address), np.uint8)


def between_pages(content, at_end):
    """A copy of some bytes that ends, or starts, where a page that allows no access does."""
    room = (len(content) // mmap.PAGESIZE + 1) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * mmap.PAGESIZE), np.uint8)
    for page in (0, mmap.PAGESIZE + room):
        assert mprotect(memory.ctypes.data + page, mmap.PAGESIZE, NO_ACCESS) == 0
    copy = memory[mmap.PAGESIZE + (room - len(content) if at_end else 0) :][: len(content)]
    copy[:] = content
    return copy


class Writable:
    def __init__(self, content):
        self._whole = between_pages(np.pad(content, MARGIN, constant_values=GUARD), at_end=True)
        self.bytes = self._whole[MARGIN:-MARGIN]
        self.address = self._whole.ctypes.data + MARGIN

    def is_intact(self):
        return (self._whole[:MARGIN] == GUARD).all() and (self._whole[-MARGIN:] == GUARD).all()


class GuardedKernels:
    """Stands in for `kernel_for`. `faults` names each buffer that was overrun."""

    def __init__(self, at_end):
        self.at_end, self.faults, self.calls = at_end, set(), 0

    def __call__(self, dtype):
        return lambda *arguments: self._run(kernel_for(dtype), *arguments)

    def _readable(self, array):
        """A copy with the same strides, which spans no byte more than the array does."""
        if not array.size:
            return array
        low, high = byte_bounds(array)
        copy = between_pages(bytes_at(low, high - low), self.at_end)
        return np.ndarray(array.shape, array.dtype, copy, array.ctypes.data - low, array.strides)

    def _run(self, kernel, interpreter, steps, n_tiles, width, depth, rows, program, out, out_step):
        self.calls += 1
        # The rest of `out` belongs to other parts, which other threads may be writing.
        is_own = np.arange(len(out)) % max(out_step, 1) < len(rows) * int(program[ANSWER_SIZE])
        results, program = Writable(np.full(len(out), GUARD, np.uint8)), self._readable(program)
        blocks = []

        def interpret(*arguments):
            self._interpret(Interpreter(interpreter), program, not blocks, *arguments)
            blocks.append(arguments)

        stand_in = Interpreter(interpret)
        address = ctypes.cast(stand_in, ctypes.c_void_p).value
        plan = self._readable(steps), n_tiles, width, depth
        met_nan = kernel(address, *plan, self._readable(rows), program, results.bytes, out_step)
        if not results.is_intact() or (results.bytes[~is_own] != GUARD).any():
            self.faults.add("out")
        assert len(blocks) == -(-len(rows) // BLOCK_ROWS)  # ctypes swallows an error in the stand-in
        out[is_own] = results.bytes[is_own]
        return met_nan

    def _interpret(
        self, interpreter, program, is_first, at, codes, group_step, planes, spare, spans, places, *rest
    ):
        """The encoder's scratch is one block, in which an overrun goes unseen. Here each part is apart."""
        # The planes follow the codes, and the encoder must leave them alone.
        own_planes = bytes_at(planes, int(program[PLANE_BYTES]))
        expected = np.full(len(own_planes), GUARD, np.uint8)
        expected[: 2 * VECTOR_BYTES] = np.repeat([0, 255], VECTOR_BYTES)
        if is_first:
            own_planes[2 * VECTOR_BYTES :] = GUARD
        if (own_planes != expected).any():
            self.faults.add("codes")
        written = {
            "planes": Writable(expected),
            "spare": Writable(bytes_at(spare, SPARE_BYTES)),
            "spans": Writable(bytes_at(spans, SPANS_BYTES)),
        }
        codes = self._readable(bytes_at(codes, GROUPS * group_step))
        places = self._readable(bytes_at(places, 2 * BLOCK_ROWS))
        addresses = (buffer.address for buffer in written.values())
        interpreter(at, codes.ctypes.data, group_step, *addresses, places.ctypes.data, *rest)
        self.faults.update(name for name, buffer in written.items() if not buffer.is_intact())
