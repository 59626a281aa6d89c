import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from qednet._support.errors import QedError
from qednet.data import ReadOptions, read_labelled
from qednet.data.frames import columns_of, rows_of
from qednet.model import Columns
from tests.sample_table import COLOURS, LABELS, NAMES, RECORDS, ROWS, as_text, save

FRAME = pd.DataFrame(RECORDS, columns=NAMES).drop(columns="kind")
POLARS = pl.DataFrame(FRAME.to_dict("list"))
FORMS = {
    "plain": FRAME,
    "objects": FRAME.astype(object),
    "categories": FRAME.astype({"colour": "category"}),
    "nullable": FRAME.convert_dtypes(),
    "arrow-backed": FRAME.convert_dtypes(dtype_backend="pyarrow"),
    "arrow": pa.table(FRAME),
    "sparse": FRAME.astype({"width": pd.SparseDtype(float), "count": pd.SparseDtype(int, 0)}),
    "polars": POLARS,
    "polars categories": POLARS.cast({"colour": pl.Categorical, "count": pl.Int128}),
    "polars enum": POLARS.cast({"colour": pl.Enum(["unused", *COLOURS]), "count": pl.UInt8}),
    "polars in chunks": pl.concat([POLARS[:7], POLARS[7:]], rechunk=False),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_reads_as_its_file_does(form, tmp_path):
    columns = columns_of(FORMS[form])
    assert columns.inputs == read_labelled(save(tmp_path, as_text()), ReadOptions()).columns.inputs
    assert np.array_equal(rows_of(FORMS[form], columns), ROWS)


@pytest.mark.parametrize(
    "rows",
    [FRAME.iloc[:, ::-1], FRAME.assign(extra=1), FRAME.to_numpy(), FRAME.astype({"count": "category"})],
)
def test_rows_match_by_name_or_else_by_position(rows):
    assert np.array_equal(rows_of(rows, columns_of(FRAME)), ROWS)


def test_sparse_dummies_are_their_dense_values():
    frame = pd.get_dummies(FRAME, sparse=True)
    assert np.array_equal(rows_of(frame, columns_of(frame)), ROWS)


@pytest.mark.parametrize("form", [form for form in FORMS if "polars" in form])
def test_parquet_from_polars(form, tmp_path):
    FORMS[form].cast({"count": pl.Int64}).with_columns(kind=LABELS).write_parquet(tmp_path / "t.parquet")
    assert np.array_equal(read_labelled(tmp_path / "t.parquet", ReadOptions()).rows, ROWS)


def test_a_masked_value_is_missing():
    with pytest.raises(QedError, match="missing"):
        rows_of(np.ma.masked_equal([[1, 2], [3, 4]], 3), Columns.numeric(2))


def test_an_array_of_numbers_is_not_copied():
    assert np.shares_memory(rows_of(ROWS, Columns.numeric(6)), ROWS)


def test_numbered_columns_are_not_names():
    assert columns_of(pd.DataFrame(ROWS)) == Columns.numeric(6)


@pytest.mark.parametrize("form", ["plain", "objects", "nullable"])
@pytest.mark.parametrize("name", ["width", "colour"])
def test_a_gap_is_named(form, name):
    frame = FORMS[form].copy()
    frame.loc[4, name] = None
    with pytest.raises(QedError, match=f"row 5, column '{name}': the value is missing"):
        rows_of(frame, columns_of(FRAME))


@pytest.mark.parametrize(("rows", "message"), [(ROWS[0], "Reshape your data"), (ROWS[:, 1:], "5 columns")])
def test_the_wrong_shape(rows, message):
    with pytest.raises(QedError, match=message):
        rows_of(rows, Columns.numeric(6))
