"""Tables whose label, index or numbers could be taken for something else."""

import numpy as np
import pandas as pd
import pytest

from qednet._support.errors import QedError, QedWarning
from qednet.data import ReadOptions, read_chunks, read_labelled
from tests.sample_table import LABELS, NAMES, RECORDS, ROWS, as_text, save

pytestmark = pytest.mark.filterwarnings("error::qednet._support.errors.QedWarning")

FRAME = pd.DataFrame(RECORDS, columns=NAMES)
CODES = np.unique(LABELS, return_inverse=True)[1]
INDICES = {
    "numbers": pd.Index(np.arange(60) ** 2 % 7),
    "text": pd.Index(np.resize(["a", "b"], 60)),
    "times": pd.date_range("2024-05-01", periods=60, freq="s"),
    "seconds": pd.Index(np.arange(60) / 8),
    "two levels": pd.MultiIndex.from_product([["a", "b"], range(30)]),
}


def assert_is_the_table(path, **flags):
    dataset = read_labelled(path, ReadOptions(**flags))
    assert np.array_equal(dataset.rows, ROWS) and np.array_equal(dataset.labels, LABELS)
    [(rows, labels)] = read_chunks(path, dataset.columns, ReadOptions(), labelled=True)
    assert np.array_equal(rows, ROWS) and np.array_equal(labels, LABELS)
    return dataset


@pytest.mark.parametrize("index", INDICES)
@pytest.mark.parametrize("named", [False, True])
def test_a_parquet_index_is_no_label_and_no_feature(index, named, tmp_path):
    frame = FRAME.set_axis(INDICES[index])
    names = ("run", "step")[: frame.index.nlevels] * named
    frame.rename_axis(list(names) or [None] * frame.index.nlevels).to_parquet(tmp_path / "t.parquet")
    assert assert_is_the_table(tmp_path / "t.parquet").columns.count == 4
    assert_is_the_table(tmp_path / "t.parquet", drop=names)


def test_a_parquet_index_serves_if_it_is_asked_for(tmp_path):
    FRAME.assign(run=CODES).set_index(["kind", "run"]).to_parquet(tmp_path / "t.parquet")
    assert len(assert_is_the_table(tmp_path / "t.parquet", label="kind", group="run").group_names) == 3


@pytest.mark.parametrize("index", INDICES)
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_an_unnamed_index_is_left_out_though_it_repeats(index, suffix, tmp_path):
    frame, path = FRAME.set_axis(INDICES[index]), tmp_path / f"t{suffix}"
    frame.to_csv(path) if suffix == ".csv" else frame.to_excel(path)
    assert "left out" in assert_is_the_table(path).notes[-1]


def test_an_index_that_pandas_read_back_and_wrote_again(tmp_path):
    FRAME.set_axis(INDICES["numbers"]).to_csv(path := tmp_path / "t.csv")
    pd.read_csv(path).to_csv(path)
    assert_is_the_table(path)


@pytest.mark.parametrize("widths", [(3, 1), (2, 1), (2, 2, 1), (1, 3, 1)])
def test_a_header_of_joined_frames_is_questioned(widths, tmp_path):
    rows = np.c_[np.random.default_rng(0).normal(size=(60, sum(widths) - 1)).round(3), CODES]
    path = save(tmp_path, as_text(rows.tolist(), [i for width in widths for i in range(width)]))
    with pytest.raises(QedError, match="may be a header or data"):
        read_labelled(path, ReadOptions())
    assert np.array_equal(read_labelled(path, ReadOptions(header=True)).rows, rows[:, :-1])


def test_a_first_row_of_bits_is_no_header(tmp_path):
    bits = np.r_[[[0, 1, 0, 1]], np.random.default_rng(0).integers(2, size=(40, 4))]
    assert len(read_labelled(save(tmp_path, as_text(bits.tolist(), None)), ReadOptions()).rows) == 41


@pytest.mark.parametrize(
    "names",
    [range(2, 182, 3), range(60, 0, -1), [f"car {i}" for i in range(60)], [5, 5.1, *range(6, 64)]],
    ids=["subset", "sorted", "text", "resampled"],
)
@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_the_row_names_of_r(names, separator, tmp_path):
    records = [[str(name), *record] for name, record in zip(names, RECORDS, strict=True)]
    assert_is_the_table(save(tmp_path, as_text(records, NAMES, separator, quoting=2), "t.txt"))


@pytest.mark.parametrize("decimal", [None, ",", "."])
def test_a_sheets_numbers_are_never_parsed_as_text(decimal, tmp_path):
    numbers = [1.125, 1125, 0.875, -12.345, 1e-7, 2.5e20]
    spelt = [f"{i}{decimal or ','}5" for i in range(6)]
    frame = pd.DataFrame({"a": numbers, "b": spelt, "c": numbers[:3] + spelt[3:], "y": [0.5, 1.125] * 3})
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    dataset = read_labelled(tmp_path / "t.xlsx", ReadOptions(decimal=decimal))
    halves = [i + 0.5 for i in range(6)]
    assert dataset.rows.T.tolist() == [numbers, halves, numbers[:3] + halves[3:]]
    assert dataset.labels.tolist() == [0.5, 1.125] * 3


MEASURED, BITS, COUNTS = ROWS[:, 0], ROWS[:, 3].astype(int), ROWS[:, 2].astype(int) % 20


def table_of(folder, columns, header=None):
    return save(folder, as_text(list(zip(*columns, strict=True)), header))


@pytest.mark.parametrize(
    ("columns", "header", "likely", "last"),
    [
        ([LABELS, MEASURED, BITS], ["label", "a", "flag"], "'label'", "'flag'"),
        ([MEASURED, CODES, BITS], ["a", "Class", "flag"], "'Class'", "'flag'"),
        ([MEASURED, LABELS, COUNTS], None, "2", "3"),
        ([CODES, MEASURED, COUNTS], None, "1", "3"),
        ([LABELS, MEASURED, BITS], None, "1", "3"),
    ],
)
def test_a_likelier_label_is_named(columns, header, likely, last, tmp_path):
    path = table_of(tmp_path, columns, header)
    with pytest.warns(QedWarning, match=f"give --label {likely}, or else --label {last}"):
        read_labelled(path, ReadOptions())
    for label in (likely, last):
        read_labelled(path, ReadOptions(label=label.strip("'")))


@pytest.mark.parametrize("last", [ROWS[:, 1], np.arange(60) * 37 % 1009], ids=["fractions", "whole"])
def test_a_measurement_is_refused_as_the_label(last, tmp_path):
    with pytest.raises(QedError, match=r"holds a measurement .* give --label 1\."):
        read_labelled(table_of(tmp_path, [CODES, MEASURED, last]), ReadOptions())


@pytest.mark.parametrize(
    ("columns", "header"),
    [
        ([BITS, MEASURED, CODES], None),
        ([BITS, MEASURED, CODES / 2], None),
        ([LABELS, MEASURED, BITS], ["animal", "a", "sick"]),
        ([MEASURED, CODES, BITS], ["x", "y", "inside"]),
    ],
)
def test_an_ordinary_label_draws_no_doubt(columns, header, tmp_path):
    labels = read_labelled(table_of(tmp_path, columns, header), ReadOptions()).labels
    assert np.array_equal(labels, columns[-1])
