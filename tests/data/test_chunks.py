import tracemalloc

import numpy as np
import pandas as pd
import pytest

from qednet._support.errors import QedError, QedWarning
from qednet.data import ReadOptions, block, delimited, read_chunks, read_labelled
from qednet.data.labels import class_indices
from qednet.model import Columns
from tests.sample_table import LABELS, NAMES, RECORDS, ROWS, as_text, save, with_cell

FRAME = pd.DataFrame(RECORDS, columns=NAMES)


def trained_on(tmp_path, text, **flags):
    return read_labelled(save(tmp_path, text, "train.csv"), ReadOptions(**flags)).columns


def read(tmp_path, text, columns=None, labelled=False, **flags):
    columns = columns or trained_on(tmp_path, as_text())
    rows, labels = zip(
        *read_chunks(save(tmp_path, text), columns, ReadOptions(**flags), labelled), strict=True
    )
    return (np.concatenate(rows), np.concatenate(labels)) if labelled else np.concatenate(rows)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(block, "_BLOCK_CELLS", 50)
    monkeypatch.setattr(delimited, "HEAD_RECORDS", 12)


@pytest.mark.parametrize(
    "frame",
    [
        FRAME[NAMES[::-1]],
        FRAME.drop(columns="kind"),
        FRAME.assign(kind=""),
        FRAME.assign(remarks="checked")[["remarks", *NAMES]],
        FRAME.rename(columns=lambda name: f" {name.upper()} "),
    ],
    ids=["reversed", "no label", "empty label", "another column", "another case"],
)
def test_columns_match_by_name(frame, tmp_path):
    assert np.array_equal(read(tmp_path, frame.to_csv(index=False)), ROWS)


def test_a_renamed_column_is_not_matched_by_position(tmp_path):
    with pytest.raises(QedError, match="lacks 'height', which the model reads"):
        read(tmp_path, as_text().replace("height", "length"))


def test_names_that_differ_only_in_case(tmp_path):
    columns = trained_on(tmp_path, "t,T,y\n1,2,a\n3,4,b\n")
    assert read(tmp_path, "T,t\n5,6\n", columns).tolist() == [[6, 5]]
    with pytest.raises(QedError, match="lacks 'T'"):
        read(tmp_path, "t,u\n5,6\n", columns)


@pytest.mark.parametrize("width", [4, 5])
def test_without_names_columns_match_by_position(width, tmp_path):
    assert np.array_equal(read(tmp_path, as_text([record[:width] for record in RECORDS], None)), ROWS)


@pytest.mark.parametrize("header", [None, ["kind", "a", "b"]])
def test_the_label_is_expected_where_training_had_it(header, tmp_path):
    table = [[n % 2, *record[:2]] for n, record in enumerate(RECORDS)]
    columns = trained_on(tmp_path, as_text(table, header), label="1")
    rows, labels = read(tmp_path, as_text(table, None), columns, labelled=True)
    assert np.array_equal(rows, ROWS[:, :2]) and labels.tolist() == [0, 1] * 30


@pytest.mark.parametrize("kept", [[0, 1, 2, 3, 4], [0, 1, 2, 3], [1, 2, 3]])
def test_a_dropped_column_may_be_there_or_not(kept, tmp_path):
    columns = trained_on(tmp_path, as_text(), drop=("width",))
    for header in (True, False):
        text = FRAME.iloc[:, kept].to_csv(index=False, header=header)
        assert np.array_equal(read(tmp_path, text, columns), ROWS[:, 1:])


def test_the_wrong_number_of_columns(tmp_path):
    with pytest.raises(QedError, match="3 columns, but the model takes 4"):
        read(tmp_path, as_text([record[:3] for record in RECORDS], None))


def test_a_label_under_another_name_must_be_named(tmp_path):
    text = as_text().replace("kind", "truth")
    with pytest.raises(QedError, match=r"no column 'kind'.*--label"):
        read(tmp_path, text, labelled=True)
    assert np.array_equal(read(tmp_path, text, labelled=True, label="truth")[1], LABELS)


def test_a_gap_at_predict_time_takes_the_stored_fill(tmp_path, small_blocks):
    text = as_text(with_cell(50, 2, ""))
    with pytest.raises(QedError, match=r"line 52 \(data row 51\), column 'count': the value is missing"):
        read(tmp_path, text)
    columns = trained_on(tmp_path, as_text(), fill="median")
    assert read(tmp_path, text, columns)[50, 2] == np.sort(ROWS[:, 2])[29]


def test_an_empty_first_or_last_cell_is_a_gap_and_no_margin(tmp_path):
    columns = trained_on(tmp_path, "a,b,c,y\n1,2,3,p\n5,6,7,q\n", fill=-1.0)
    assert read(tmp_path, ",8,9\n", columns).tolist() == [[-1, 8, 9]]
    assert read(tmp_path, "8,9,\n", columns).tolist() == [[8, 9, -1]]
    assert read(tmp_path, "8,9,1,\n", columns).tolist() == [[8, 9, 1]]
    with pytest.raises(QedError, match="may be a margin or missing values"):
        read(tmp_path, ",8,9,1\n", columns)


def test_an_unseen_category_sets_no_bit(tmp_path):
    with pytest.warns(QedWarning, match="'colour' holds text that training never saw, such as 'amber'"):
        assert read(tmp_path, as_text(with_cell(4, 3, "amber")))[4, 3:].tolist() == [0, 0, 0]


def test_infinity_passes_on_to_the_encoder(tmp_path):
    assert read(tmp_path, as_text(with_cell(4, 0, "-Infinity")))[4, 0] == -np.inf


def test_blocks_change_nothing(tmp_path, small_blocks):
    late_word = [[*record[:4], "other" if n > 50 else n % 2] for n, record in enumerate(RECORDS)]
    dataset = read_labelled(save(tmp_path, as_text(late_word)), ReadOptions())
    assert np.array_equal(dataset.rows, ROWS) and set(dataset.labels) == {"0", "1", "other"}
    chunks = list(read_chunks(tmp_path / "table.csv", dataset.columns, ReadOptions(), labelled=True))
    indices = np.concatenate([class_indices(["0", "1", "other"], labels) for _, labels in chunks])
    assert len(chunks) > 5 and indices.tolist() == [2 if n > 50 else n % 2 for n in range(60)]


@pytest.mark.parametrize(("column", "value"), [(1, "tall"), (3, "7")])
def test_a_late_cell_of_another_kind_is_refused(column, value, tmp_path, small_blocks):
    with pytest.raises(QedError, match="is not a number, though other cells of the column are"):
        read_labelled(save(tmp_path, as_text(with_cell(58, column, value))), ReadOptions())


def test_a_late_cell_in_a_nameless_column_is_refused(tmp_path, small_blocks):
    table = [["late" if n == 58 else "", *record] for n, record in enumerate(RECORDS)]
    with pytest.raises(QedError, match="line 60 has 'late' in a nameless column"):
        read(tmp_path, as_text(table, ["", *NAMES]))


WRITERS = {
    "c.npy": lambda path, matrix: np.save(path, matrix),
    "fortran.npy": lambda path, matrix: np.save(path, np.asfortranarray(matrix)),
    "fortran.npz": lambda path, matrix: np.savez(path, X=np.asfortranarray(matrix[:, :-1]), y=matrix[:, -1]),
    "table.csv": lambda path, matrix: np.savetxt(path, matrix, "%d", ","),
    "table.parquet": lambda path, matrix: pd.DataFrame(matrix).rename(columns=str).to_parquet(path),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * name.endswith("csv")) for name in WRITERS]
)
def test_memory_does_not_grow_with_the_file(name, tmp_path, monkeypatch):
    monkeypatch.setattr(block, "_BLOCK_CELLS", 4_000)
    peaks = []
    for length in (4_000, 4_000, 32_000):  # the first run pays for imports
        matrix = np.random.default_rng(0).integers(100, 999, (length, 8))
        WRITERS[name](tmp_path / name, matrix)
        start, shares = 0, []
        tracemalloc.start()
        listener = lambda _, share: shares.append(share)  # noqa: B023, E731
        for rows, labels in read_chunks(tmp_path / name, Columns.numeric(7), ReadOptions(), True, listener):
            assert np.array_equal(np.column_stack([rows, labels]), matrix[start : start + len(rows)])
            start += len(rows)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert start == length and shares == sorted(shares) and shares[-1] == 1
    # CPython 3.11 keeps up to 2,000 freed tuples of 20 items and reuses none. A copy of a block makes one.
    assert peaks[2] < 1.5 * peaks[1] + 2**16


@pytest.mark.parametrize(
    ("classes", "labels", "indices"),
    [
        ((3, 7), [7.0, 3.0, 5.0], [1, 0, -1]),
        ((3, 7), ["7", "3.0", "x"], [1, 0, -1]),
        (("10", "2"), [2, 10], [1, 0]),
        (("007", "7"), ["7", "007"], [1, 0]),
        ((False, True), ["TRUE", "false"], [1, 0]),
        ((2**60, 2**60 + 1), [str(2**60 + 1)], [1]),
    ],
)
def test_labels_match_classes_across_types(classes, labels, indices):
    assert class_indices(classes, labels).tolist() == indices
