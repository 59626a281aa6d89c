import numpy as np
import pytest

from qednet._support.errors import QedError
from qednet.data import ReadOptions, read_labelled
from tests.sample_table import RECORDS, ROWS, as_text, save


def read(tmp_path, records=RECORDS, **flags):
    return read_labelled(save(tmp_path, as_text(records)), ReadOptions(**flags))


def test_a_split_parts_the_rows_by_its_seed(tmp_path):
    dataset = read(tmp_path)
    split = dataset.split(0.2, seed=1)
    assert (len(split.rows), len(split.test_rows)) == (48, 12)
    rows, labels = [*split.rows.tolist(), *split.test_rows.tolist()], [*split.labels, *split.test_labels]
    assert sorted(zip(rows, labels, strict=True)) == sorted(zip(ROWS.tolist(), dataset.labels, strict=True))
    assert np.array_equal(split.test_rows, dataset.split(0.2, seed=1).test_rows)
    assert not np.array_equal(split.test_rows, dataset.split(0.2, seed=2).test_rows)
    assert dataset.split(0, seed=1) is dataset and split.split(0.5, seed=1) is split


@pytest.mark.parametrize("fill", ["median", "mean"])
def test_held_out_rows_leave_no_trace(fill, tmp_path):
    held_heights = read(tmp_path).split(0.4, seed=0).test_rows[:, 1]
    records = [["" if n % 5 == 0 else record[0], *record[1:]] for n, record in enumerate(RECORDS)]
    altered = [[r[0] and 1e6, r[1], 1e6, "amber", "fox"] if r[1] in held_heights else r for r in records]
    split, other = (read(tmp_path, table, fill=fill).split(0.4, seed=0) for table in (records, altered))

    assert split.columns == other.columns
    assert np.array_equal(split.rows, other.rows) and np.array_equal(split.labels, other.labels)
    assert set(other.test_rows[:, 0]) == {1e6, split.columns.inputs[0].fill}
    assert not other.test_rows[:, 3:].any()


@pytest.mark.parametrize("holdout", [0.999, 1, -0.1, float("nan")])
def test_a_split_must_leave_training_rows(holdout, tmp_path):
    with pytest.raises(QedError, match="holdout"):
        read(tmp_path).split(holdout, seed=0)
