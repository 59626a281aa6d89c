from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from qednet._support.errors import QedError
from qednet.data import ReadOptions, read_labelled
from tests.sample_table import LABELS, NAMES, RECORDS, ROWS, as_text, save

FRAME = pd.DataFrame(RECORDS, columns=NAMES)
FORMS = {
    "plain": FRAME,
    "categories": FRAME.astype({"colour": pd.CategoricalDtype(["red", "unused", "dark green", "blue"])}),
    "categorical label": FRAME.astype({"kind": "category"}),
    "nullable integers": FRAME.astype({"count": "Int16"}),
    "numbers as text": FRAME.astype(str),
    "decimals": FRAME.assign(width=[Decimal(str(value)) for value in FRAME.width]),
    "a stored index": FRAME.set_axis(np.arange(60) ** 2),
}


def read(frame, tmp_path, **flags):
    frame.to_parquet(tmp_path / "table.parquet", row_group_size=25)
    return read_labelled(tmp_path / "table.parquet", ReadOptions(**flags))


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(form, tmp_path):
    dataset = read(FORMS[form], tmp_path)
    assert np.array_equal(dataset.rows, ROWS) and np.array_equal(dataset.labels, LABELS)
    assert dataset.columns == read_labelled(save(tmp_path, as_text()), ReadOptions()).columns


def test_a_null_is_a_missing_value(tmp_path):
    frame = FRAME.astype({"count": "Int64"})
    frame.loc[30, "count"] = None
    with pytest.raises(QedError, match="row 31, column 'count': the value is missing"):
        read(frame, tmp_path)


def test_dates_are_refused_unless_dropped(tmp_path):
    frame = FRAME.assign(when=pd.Timestamp("2020-01-01"))
    with pytest.raises(QedError, match=r"'when' holds timestamp.*leave it out"):
        read(frame, tmp_path, label="kind")
    assert np.array_equal(read(frame, tmp_path, label="kind", drop=("when",)).rows, ROWS)


def test_labels_keep_their_stated_type(tmp_path):
    assert read(FRAME.assign(kind=["2", "10"] * 30), tmp_path).labels[:2].tolist() == ["2", "10"]


def test_no_rows(tmp_path):
    with pytest.raises(QedError, match="no rows of data"):
        read(FRAME[:0], tmp_path)
