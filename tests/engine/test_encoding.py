"""The engine's encoder against the oracle's, on hard values, and on rows of every type and layout."""

import ctypes
import mmap
import sys

import numpy as np
import pytest

from qednet._support.errors import QedError
from qednet.backends.engine import Engine
from qednet.model import Direct, Expert, Field, Net, oracle

FIELDS = [
    Field(1, bits, shift, offset)
    for bits in (1, 8, 9, 16)
    for shift in (-960, -60, -45, -44, -37, -36, -30, -16, -15, -8, -7, -1, 0, 3, 30, 127, 128, 150, 960)
    for offset in (0, -3, 77)
] + [
    Field(1, 8, shift, sign * 2**power + nudge)
    for shift in (-2, 0, 5)
    for sign in (1, -1)
    for power in (21, 23, 24, 31, 50, 52, 53, 61)
    for nudge in (-255, -100, 0)
]


def engine_for(*fields):
    return Engine(Net(1, 1, fields, (), (Expert((), (0,)),), Direct()))


def assert_equals_oracle(fields, rows):
    np.testing.assert_array_equal(engine_for(*fields).encode(rows), oracle.encode(fields, rows), str(fields))


def hard_values(field, dtype):
    """The edges of the first, middle and last codes with their neighbours, and the type's own extremes."""
    edges = [
        field.offset + code + d for code in (0, field.max_code // 2, field.max_code) for d in (-1, 0, 1, 2)
    ]
    if dtype.kind == "f":
        info = np.finfo(dtype)
        with np.errstate(over="ignore", under="ignore"):
            values = np.ldexp(np.array(edges, np.float64), -field.shift).astype(dtype)
            extremes = np.array([0, info.smallest_subnormal, info.tiny, 5, info.max, np.inf], dtype)
            values = np.concatenate([values, extremes, -extremes])
            return np.concatenate(
                [values, *(np.nextafter(values, dtype.type(end)) for end in (np.inf, -np.inf))]
            )
    info = np.iinfo(dtype)
    whole = [edge >> field.shift if field.shift >= 0 else edge << -field.shift for edge in edges]
    nearby = [value + d for value in (*whole, 0, info.min, info.max, 2**24, 2**53) for d in (-1, 0, 1)]
    return np.array([value for value in nearby if info.min <= value <= info.max], dtype)


@pytest.mark.parametrize("dtype", ["f4", "f8", "f2", ">f4", "i1", "u1", "i2", "i4", "i8", "u8", ">i8"])
def test_hard_values(dtype):
    for field in FIELDS:
        values = hard_values(field, np.dtype(dtype))
        rows = np.resize(values, 512 + len(values))[:, None].repeat(2, axis=1).astype(dtype)
        assert_equals_oracle((field,), rows)


def test_booleans():
    rows = np.random.default_rng(0).random((700, 3)) < 0.5
    assert_equals_oracle((Field(2, 1, 0, 0), Field(0, 4, 2, -1)), rows)


def random_fields(rng, width):
    columns = rng.permutation(width)[: max(1, width * 2 // 3)].tolist()
    return tuple(Field(c, int(rng.integers(1, 13)), int(rng.integers(-2, 4)), -9) for c in columns)


def unaligned(rows):
    copy = np.empty(rows.nbytes + 1, np.uint8)[1:].view(rows.dtype).reshape(rows.shape)
    copy[:] = rows
    return copy


LAYOUTS = {
    "C": lambda rows: rows,
    "Fortran": np.asfortranarray,
    "without the last column": lambda rows: np.column_stack([rows, rows[:, 0]])[:, :-1],
    "every other row": lambda rows: rows[::2],
    "every other column": lambda rows: rows.repeat(2, axis=1)[:, ::2],
    "reversed": lambda rows: rows[::-1, ::-1],
    "one row repeated": lambda rows: np.broadcast_to(rows[0], rows.shape),
    "sliding window": lambda rows: np.lib.stride_tricks.sliding_window_view(rows[:, 0], rows.shape[1]),
    "unaligned": unaligned,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["f4", "f8", "u1"])
def test_layouts(layout, dtype):
    for width in (1, 2, 3, 10, 15, 16, 17, 33, 130):
        rng = np.random.default_rng(width)
        rows = (100 * rng.random((1100, width))).astype(dtype)
        assert_equals_oracle(random_fields(rng, width), LAYOUTS[layout](rows))


def test_one_engine_takes_any_number_of_rows_in_any_layout():
    rng = np.random.default_rng(0)
    fields, rows = random_fields(rng, 7), rng.normal(0, 30, (1100, 7))
    engine = engine_for(*fields)
    for count in (0, 1, 2, 63, 64, 65, 511, 512, 513, 1024, 1025):
        for arrange in LAYOUTS.values() if count > 7 else [np.array]:
            arranged = arrange(rows[:count])
            np.testing.assert_array_equal(engine.encode(arranged), oracle.encode(fields, arranged))


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
@pytest.mark.parametrize(("count", "width", "gap"), [(512, 3, 0), (512, 5, 2), (513, 10, 0), (70, 1, 0)])
def test_nothing_is_read_past_the_last_row(count, width, gap):
    size = 16 * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.float32)
    fence = ctypes.c_void_p(memory.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(fence, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    values = memory[: size // 4][gap - count * (width + gap) :]
    values[:] = np.arange(len(values)) % 200
    fields = tuple(Field(i, 8, 0, 0) for i in range(width))
    for strides in ((4 * (width + gap), 4), (4, 4 * count)):
        assert_equals_oracle(fields, np.lib.stride_tricks.as_strided(values, (count, width), strides))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("offset", [0, 2**30, 2**60])
def test_nan_is_an_error_that_names_its_row_and_column(dtype, order, offset):
    engine = engine_for(Field(0, 8, 0, 0), Field(2, 8, 0, offset))
    for row, nan in ((0, np.nan), (300, -np.nan), (40_100, np.nan)):
        rows = np.ones((40_101, 3), dtype, order)
        rows[row, 2] = nan
        with pytest.raises(QedError, match=f"row {row + 1}, column 3 is missing"):
            engine.classify(rows)


def test_nan_in_an_unread_column_is_an_error_only_on_request():
    engine, rows = engine_for(Field(1, 8, 0, 0)), np.tile([np.nan, 7, np.inf], (600, 1))
    assert engine.encode(rows).ravel().tolist() == [7] * 600
    with pytest.raises(QedError, match="row 1, column 1 is missing"):
        Engine(engine.net, n_checked=3).classify(rows)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (np.ones((4, 2)), "needs rows of 3 columns"),
        (np.ones(3), "needs rows of 3 columns"),
        (np.ones((4, 3), complex), "must be real numbers"),
        (np.full((4, 3), "a"), "must be real numbers"),
    ],
)
def test_unusable_rows_are_refused(rows, message):
    with pytest.raises(QedError, match=message):
        engine_for(Field(2, 8, 0, 0)).classify(rows)
