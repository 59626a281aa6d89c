"""Labels that are numbers: read from each format, split, and told from classes."""

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from scipy.io import savemat

from qednet._support.errors import QedError, QedWarning
from qednet._support.wording import command_line
from qednet.bounds.dependence import find_dependence, find_leaks
from qednet.data import ReadOptions, read_labelled
from qednet.data.recordings import read_recordings
from qednet.model import Columns

RNG = np.random.default_rng(0)
X = RNG.integers(0, 99, (40, 2))
Y = RNG.integers(-4000, 4000, 40) / 8


def lines(form, labels=Y, head=""):
    return head + "".join(form.format(a, b, y) + "\n" for (a, b), y in zip(X, labels, strict=True))


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


def numbers(path, **options):
    return read_labelled(path, ReadOptions(**options), numeric=True)


def stream(path, **options):
    return read_recordings(path, ReadOptions(**options), 4, numeric=True)


ARFF = "@relation r\n@attribute a real\n@attribute b real\n@attribute y {}\n@data\n"
SAVERS = {
    "t.csv": lambda path: written(path, lines("{},{},{}", head="a,b,y\n")),
    "bare.csv": lambda path: written(path, lines("{},{},{:.7e}")),
    "german.csv": lambda path: written(path, lines("{};{};{}", head="a;b;y\n").replace(".", ",")),
    "t.arff": lambda path: written(path, lines("{},{},{}", head=ARFF.format("real"))),
    "nominal.arff": lambda path: written(
        path, lines("{},{},{}", head=ARFF.format("{" + ",".join(map(str, Y)) + "}"))
    ),
    "t.libsvm": lambda path: written(path, lines("{2} 1:{0} 2:{1}")),
    "t.npz": lambda path: np.savez(path, X=X, y=Y.astype(np.float32)[:, None]),
    "text.npz": lambda path: np.savez(path, X=X, y=Y.astype(str)),
    "t.npy": lambda path: np.save(path, np.column_stack([X, Y])),
    "t.mat": lambda path: savemat(path, {"X": X, "y": Y}),
    "t.parquet": lambda path: parquet.write_table(pa.table({"a": X[:, 0], "b": X[:, 1], "y": Y}), path),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAVERS)
def test_each_format_gives_the_same_numbers_for_training_and_testing(tmp_path, name):
    SAVERS[name](path := tmp_path / name)
    data = read_labelled(path, ReadOptions(), path, numeric=True)
    assert data.labels.dtype == data.test_labels.dtype == np.float64
    assert data.labels.tolist() == data.test_labels.tolist() == Y.tolist()


def test_one_number_spelt_in_two_ways_is_one_number(tmp_path):
    path = written(tmp_path / "t.csv", lines("{},{},{}", ["1.1", "1.10", "007", "1e2"] * 10, "a,b,y\n"))
    assert numbers(path).labels.tolist() == [1.1, 1.1, 7, 100] * 10


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("", "line 7 .* the label is missing"),
        ("NA", "line 7 .* the label is missing"),
        ("-inf", "line 7 .* the label is infinite"),
        ("1e200", r"line 7 .* the label is beyond 1e\+50"),
        ("3 keV", "line 7 .* the label '3 keV' is not a number"),
    ],
)
def test_a_label_that_is_no_number_is_refused_by_its_line(tmp_path, cell, message):
    path = written(tmp_path / "t.csv", lines("{},{},{}", [*Y[:5], cell, *Y[6:]], "a,b,y\n"))
    with pytest.raises(QedError, match=message):
        numbers(path)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.where(np.arange(40) == 3, np.nan, Y), "row 4 of .* is missing"),
        (np.eye(2)[np.arange(40) % 2], "2 columns. A model gives one number"),
        (np.ones(40), "only one value"),
    ],
)
def test_an_array_of_labels_must_hold_one_varying_number_a_row(tmp_path, y, message):
    np.savez(tmp_path / "t.npz", X=X, y=y)
    with pytest.raises(QedError, match=message):
        numbers(tmp_path / "t.npz")


def test_files_are_labelled_by_their_names_and_held_out_whole(tmp_path):
    for load in ("0.5", "1.25", "2", "-3", "10"):
        written(tmp_path / f"run_{load}.csv", lines("{},{}", head="a,b\n"))
    split = numbers(tmp_path, label_from="run_{}").split(0.2, 0)
    assert {*split.labels, *split.test_labels} == {0.5, 1.25, 2, -3, 10}
    assert len({*split.test_labels}) == 1 and split.test_doubt is None
    assert stream(tmp_path, label_from="run_{}").classes.tolist() == [-3, 0.5, 1.25, 2, 10]
    with pytest.raises(QedError, match="by its name: the label 'run_-3' is not a number"):
        numbers(tmp_path, label_from="file")


@pytest.mark.parametrize("count", [40, 2000])
@pytest.mark.parametrize("name", ["t.csv", "t.npz"])
def test_a_measurement_taken_for_classes_names_the_flag(tmp_path, name, count):
    table = RNG.normal(size=(count, 3))
    np.savetxt(tmp_path / "t.csv", table, delimiter=",")
    np.savez(tmp_path / "t.npz", X=table[:, :2], y=table[:, 2])
    with command_line(), pytest.raises(QedError, match="give --output-type"):
        read_labelled(tmp_path / name, ReadOptions())


def test_many_whole_numbers_taken_for_classes_draw_a_warning(tmp_path):
    np.savez(tmp_path / "t.npz", X=RNG.normal(size=(2000, 2)), y=RNG.integers(0, 150, 2000) * 3)
    with command_line(), pytest.warns(QedWarning, match="150 different numbers.*give --output-type"):
        read_labelled(tmp_path / "t.npz", ReadOptions())


def test_a_sample_has_its_own_number_or_none(tmp_path):
    sparse = np.where(np.arange(40) % 3, Y, np.nan)
    cells = ["" if np.isnan(y) else y for y in sparse]
    np.savez(tmp_path / "s.npz", X=X, y=sparse)
    for path in (written(tmp_path / "s.csv", lines("{},{},{}", cells, "a,b,target\n")), tmp_path / "s.npz"):
        assert np.array_equal(stream(path).values(), sparse, equal_nan=True)


def test_intervals_and_ts_files_give_numbers(tmp_path):
    spans = written(tmp_path / "spans.csv", "start,end,label\n0,10,1.5\n20,40,-2\n")
    found = stream(written(tmp_path / "s.csv", lines("{},{}", head="a,b\n")), intervals=str(spans))
    assert np.array_equal(found.values(), np.repeat([1.5, np.nan, -2], [10, 10, 20]), equal_nan=True)
    path = written(tmp_path / "s.ts", "@targetLabel true\n@data\n1,5,2,4:0.25\n4,3,9,1:7\n")
    assert stream(path).values().tolist() == [0.25] * 4 + [7] * 4
    with command_line(), pytest.raises(QedError, match="give --output-type"):
        read_recordings(path, ReadOptions(), 4)


def test_recordings_are_split_whole_or_else_after_a_gap(tmp_path):
    samples, y = RNG.integers(0, 99, (40_000, 1)), RNG.permutation(40_000) / 4
    np.savez(tmp_path / "many.npz", X=samples, y=y, recording=np.arange(40_000) // 4000)
    split = stream(tmp_path / "many.npz").split(0.2, 4, RNG)
    assert (len(split.units), len(split.test.units), split.test_doubt) == (8, 2, None)
    assert sorted([*split.values(), *split.test.values()]) == sorted(y)
    np.savez(tmp_path / "one.npz", X=samples, y=y)
    split = stream(tmp_path / "one.npz").split(0.2, 4, RNG)
    assert np.array_equal(split.values(), y[:31_600]) and np.array_equal(split.test.values(), y[32_000:])
    assert split.test_doubt == "there is only one recording"


def test_a_table_sorted_by_its_number_is_independent_and_a_drift_is_not():
    rng, columns = np.random.default_rng(1), Columns.numeric(3)
    rows = rng.normal(size=(3000, 3))
    y = rows @ [1, 2, 3] + rng.normal(size=3000)
    assert find_dependence(rows, y, columns) == find_leaks(rows, y, columns) == []
    assert find_dependence(rows[y.argsort()], np.sort(y), columns) == []
    [drift] = find_dependence(rows, y + 20 * np.sin(np.arange(3000) / 50), columns)
    assert drift.strong and "neighbouring rows" in drift.seen
    assert find_dependence(np.tile(rows, (2, 1)), np.tile(y, 2), columns)[0].of_copies
    assert [leak.column for leak in find_leaks(rows, np.exp(rows[:, 1]), columns)] == ["x1"]


def test_the_last_part_of_a_recording_keeps_its_windows_on_their_labels(tmp_path):
    y = np.where(np.arange(1000) % 4 == 3, np.arange(1000), np.nan)
    np.savez(tmp_path / "one.npz", X=RNG.integers(0, 99, (1000, 1)), y=y)
    assert not np.isnan(stream(tmp_path / "one.npz").split(0.2, 4, RNG).test.values()[3::4]).any()
