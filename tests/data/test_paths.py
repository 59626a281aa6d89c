"""Several files, or a folder, as one table."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from qednet._support.errors import QedError, QedWarning
from qednet.data import Paths, ReadOptions, read_chunks, read_labelled, read_labelled_chunks
from qednet.data.block import Request
from tests.sample_table import LABELS, NAMES, RECORDS, ROWS, as_text, save, with_cell

pytestmark = pytest.mark.filterwarnings("error::qednet._support.errors.QedWarning")

FRAME = pd.DataFrame(RECORDS, columns=NAMES)
BY_LABEL = np.argsort(LABELS, kind="stable")


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def assert_is_the_table(source, order=slice(None), **flags):
    dataset = read_labelled(source, ReadOptions(**flags), independent=True)
    assert np.array_equal(dataset.rows, ROWS[order]) and np.array_equal(dataset.labels, LABELS[order])
    chunks = list(read_labelled_chunks(source, Request(ReadOptions(**flags), dataset.columns), None))
    assert np.array_equal(np.concatenate([chunk.rows for chunk in chunks]), ROWS[order])
    assert np.array_equal(np.concatenate([chunk.labels for chunk in chunks]), LABELS[order])
    return dataset


def test_files_a_folder_and_a_pattern(tmp_path):
    paths = [put(tmp_path / f"run{i}.csv", as_text(RECORDS[5 * i : 5 * i + 5])) for i in range(12)]
    for name in (".hidden.csv", "_SUCCESS", "README.txt", "~$run1.xlsx", "build/a/rtl/a.v"):
        put(tmp_path / name, "x")
    put(tmp_path / "build/a/manifest.json", "{}")
    (tmp_path / "again").symlink_to(tmp_path)
    for source in (paths, tmp_path, tmp_path / "run*.csv"):
        assert assert_is_the_table(source).notes == ("12 files",)
    assert Paths.of(paths).stem == Paths.of(tmp_path / "*/*.csv").stem == tmp_path.name


def test_each_file_has_its_own_notation_and_order_of_columns(tmp_path):
    FRAME[:20].to_csv(tmp_path / "a.csv", index=False)
    FRAME[20:40][NAMES[::-1]].to_csv(tmp_path / "b.csv", sep=";", decimal=",")
    FRAME[40:].rename(columns=str.upper).to_excel(tmp_path / "c.xlsx", index=False)
    assert_is_the_table(tmp_path)


def test_what_a_folder_leaves_out_is_said(tmp_path):
    save(tmp_path, as_text())
    save(tmp_path, "{}", "more.json")
    with pytest.warns(QedWarning, match="left out 'more.json'"):
        assert_is_the_table(tmp_path)
    (tmp_path / "more.json").rename(tmp_path / "more.csv").write_text("")
    with pytest.warns(QedWarning, match="more.csv: it is empty"):
        assert_is_the_table(tmp_path)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (as_text().replace("height", "length"), r"b\.csv: its columns .* differ in 'height', 'length'"),
        (as_text(header=None), r"b\.csv: only one of it and .* seems to have a header"),
        (as_text(with_cell(2, 1, "tall")), r"b\.csv: line 4 .*'tall' is not a number"),
        (as_text(with_cell(2, 1, "")), r"line 4 \(data row 3\), column 'height' of .*b\.csv: the value is"),
    ],
    ids=["names", "header", "word", "gap"],
)
def test_a_fault_names_its_file(second, message, tmp_path):
    with pytest.raises(QedError, match=message):
        read_labelled([save(tmp_path, as_text(), "a.csv"), save(tmp_path, second, "b.csv")], ReadOptions())


@pytest.mark.parametrize("listed", [False, True])
def test_test_rows_among_the_files_are_not_trained_on(listed, tmp_path):
    paths = [save(tmp_path, as_text(RECORDS[9:]), "a.csv"), save(tmp_path, as_text(RECORDS[:9]), "b.csv")]
    dataset = read_labelled(paths if listed else tmp_path, ReadOptions(), paths[1])
    assert np.array_equal(dataset.rows, ROWS[9:]) and np.array_equal(dataset.test_rows, ROWS[:9])


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("{}.csv", "file"),
        ("{}.csv.gz", "file"),
        ("{}/1.csv", "folder"),
        ("{}_run_1.csv", "{}_*"),
        ("s1-{}.csv", "s*-{}.csv"),
        ("{}/day 1/1.csv", "{}/*/*"),
    ],
)
@pytest.mark.parametrize("header", [True, False])
def test_labels_from_names(name, pattern, header, tmp_path):
    for label, part in FRAME.groupby("kind"):
        part.drop(columns="kind").to_csv(put(tmp_path / name.format(label), ""), index=False, header=header)
    columns = assert_is_the_table(tmp_path, BY_LABEL, label_from=pattern).columns
    assert sum(len(rows) for rows, _ in read_chunks(tmp_path, columns, ReadOptions(), False)) == len(ROWS)
    with pytest.raises(QedError, match="--label-from"):
        list(read_chunks(tmp_path, columns, ReadOptions(), True))


def test_labels_and_groups_from_the_names_of_arrays(tmp_path):
    for i, name in enumerate(["ann_10", "ann_2", "bob_2"]):
        np.save(tmp_path / name, ROWS[20 * i : 20 * i + 20])
    paths = [tmp_path / f"{name}.npy" for name in ("ann_10", "ann_2", "bob_2")]
    dataset = read_labelled(paths, ReadOptions(label_from="*_{}", group_from="{}_*"))
    assert np.array_equal(dataset.rows, ROWS) and dataset.labels.tolist() == [10] * 20 + [2] * 40
    assert dataset.groups.tolist() == [0] * 40 + [1] * 20
    by_file = read_labelled(paths, ReadOptions(label_from="*_{}", group_from="file"))
    assert by_file.groups.tolist() == [0] * 20 + [1] * 20 + [2] * 20
    with pytest.raises(QedError, match=r"ann_10\.npy: its name does not fit --label-from"):
        read_labelled(paths, ReadOptions(label_from="{}-*"))


@pytest.mark.parametrize("index", [None, "run"])
def test_a_folder_from_dask(index, tmp_path):
    parts = dd.from_pandas(FRAME.assign(spare=range(60)).rename_axis(index), npartitions=12)
    parts = dd.concat([parts, parts[parts.spare < 0]]).drop(columns="spare")  # with empty parts
    parts.to_parquet(tmp_path / "t.parquet", write_metadata_file=True, compute_kwargs={"scheduler": "sync"})
    assert_is_the_table(tmp_path / "t.parquet")


def test_a_partitioned_folder_holds_a_column_in_its_names(tmp_path):
    FRAME.to_parquet(tmp_path, partition_cols=["kind"])
    with pytest.raises(QedError, match="name the label with --label"):
        read_labelled(tmp_path, ReadOptions())
    assert_is_the_table(tmp_path, BY_LABEL, label="kind")
