import numpy as np
import pytest

from qednet.learn.encoding.fields import fit_fields
from qednet.model import Field, oracle

NORMAL = np.random.default_rng(0).normal(size=2000)


def codes_of(column, bits=8):
    rows = np.asarray(column)[:, None]
    return oracle.encode(fit_fields(rows, bits), rows)[:, 0]


@pytest.mark.parametrize(
    ("column", "field"),
    [
        (np.array([0, 255], np.uint8), Field(0, 8, 0, 0)),
        (np.array([-128, 127], np.int8), Field(0, 8, 0, -128)),
        (np.array([3.0, 15.0]), Field(0, 4, 0, 0)),
        (np.array([True, False]), Field(0, 1, 0, 0)),
        (np.array([2**60 + 1, 2**60 + 6]), Field(0, 3, 0, 2**60 + 1)),
    ],
)
def test_whole_numbers_that_fit_keep_every_bit(column, field):
    assert fit_fields(column[:, None], 8) == (field,)


@pytest.mark.parametrize(
    "column",
    [
        NORMAL * 1e-9,
        NORMAL * 1e9,
        NORMAL * 1e200,
        NORMAL * 1e-3 + 1e6,
        np.append(NORMAL, [1e30, -1e30]),
        np.exp(2 * NORMAL),
        (NORMAL * 1e4).astype(np.int64) + 2**61,
        np.uint64(2**64 - 1) - np.abs(NORMAL * 1e4).astype(np.uint64),
    ],
)
def test_the_bulk_keeps_its_order_and_resolution(column):
    codes = codes_of(np.sort(column))
    assert (np.diff(codes) >= 0).all()
    assert len(np.unique(codes[100:-100])) > 40


def test_outliers_do_not_cost_whole_numbers_their_low_bits():
    column = np.append(np.rint(NORMAL * 5), [-9000, 9000])
    assert fit_fields(column[:, None], 8)[0].shift == 0


def test_one_bit_splits_the_rows_near_their_middle():
    assert 0.3 < codes_of(NORMAL + 5, bits=1).mean() < 0.7


def test_the_type_of_a_column_does_not_matter():
    rows = np.column_stack([NORMAL.round(2), np.rint(NORMAL * 300)])
    assert fit_fields(rows, 8) == fit_fields(rows.astype(np.float32), 8)
    assert fit_fields(rows[:, 1:], 8) == fit_fields(rows[:, 1:].astype(np.int32), 8)
