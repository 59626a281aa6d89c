"""No class, file or row is dropped or merged without a word."""

import json
import warnings

import h5py
import numpy as np
import pandas as pd
import pytest

from qednet._support.errors import QedError, QedWarning
from qednet.data import ReadOptions, read_chunks, read_labelled
from tests.hdl_tools import qed
from tests.sample_table import LABELS, NAMES, RECORDS, ROWS, as_text, save

pytestmark = pytest.mark.filterwarnings(
    "error::qednet._support.errors.QedWarning",
    "ignore:serializing objects with pickle",  # as pandas does in to_hdf
)

FRAME = pd.DataFrame(RECORDS, columns=NAMES)
CODES = np.unique(LABELS, return_inverse=True)[1]
ARFF = "@relation r\n@attribute a numeric\n@attribute 'b c' real\n@attribute class integer [0,2]\n@data\n"


def read(path, **flags):
    return read_labelled(path, ReadOptions(**flags))


def recordings(folder, names):
    rng = np.random.default_rng(0)
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / name, rng.normal(size=(40, 2)) + rng.normal(0, 3, 2), delimiter=",")
    return folder


def test_a_folder_may_start_with_an_underscore(tmp_path):
    recordings(tmp_path, [f"{word}/{name}.csv" for word in ("_unknown_", "yes") for name in ("a", "_b")])
    dataset = read(tmp_path, label_from="folder")
    assert len(dataset.rows) == 160 and set(dataset.labels) == {"_unknown_", "yes"}
    (tmp_path / "no").mkdir()
    with pytest.warns(QedWarning, match="no: it is an empty folder"):
        read(tmp_path, label_from="folder")


def test_rows_that_take_their_label_from_a_file_are_one_group(tmp_path):
    recordings(tmp_path, [f"{word}_{n}.csv" for word in "abc" for n in range(2)])
    dataset = read(tmp_path, label_from="{}_*")
    assert dataset.groups.tolist() == np.repeat(range(6), 40).tolist()
    assert all(set(dataset.split(0.5, seed).labels) == set("abc") for seed in range(20))
    assert read_labelled(tmp_path, ReadOptions(label_from="{}_*"), independent=True).groups is None


@pytest.mark.filterwarnings("default::qednet._support.errors.QedWarning")
def test_one_file_a_class_earns_no_guarantee(tmp_path):
    result = qed(
        "build",
        recordings(tmp_path / "d", ["a.csv", "b.csv"]),
        "--label-from",
        "file",
        "--json",
        "-o",
        tmp_path / "out",
    )
    assert "each class comes from a single file" in result.stderr
    assert "single file" in json.loads(result.stdout)["certificate"]["withheld"]


@pytest.mark.parametrize("dtype", [int, float, bool])
@pytest.mark.parametrize("header", [True, False])
def test_indicators_are_one_label(dtype, header, tmp_path):
    pd.get_dummies(FRAME, columns=["kind"], dtype=dtype).to_csv(
        path := tmp_path / "t.csv", index=False, header=header
    )
    dataset, labels = read(path), np.char.add("kind_", LABELS) if header else CODES
    assert np.array_equal(dataset.rows, ROWS) and np.array_equal(dataset.labels, labels)
    [(rows, found)] = read_chunks(path, dataset.columns, ReadOptions(), labelled=True)
    assert np.array_equal(rows, ROWS) and np.array_equal(found, labels)
    [(rows, _)] = read_chunks(path, dataset.columns, ReadOptions(), labelled=False)
    assert np.array_equal(rows, ROWS)


def test_indicators_that_are_named(tmp_path):
    pd.get_dummies(FRAME.kind).join(FRAME.drop(columns="kind")).to_csv(
        path := tmp_path / "t.csv", index=False
    )
    dataset = read(path, label="cat,dog,eel")
    assert np.array_equal(dataset.rows, ROWS) and np.array_equal(dataset.labels, LABELS)
    with pytest.warns(QedWarning, match="look like indicators of one label"):
        read(path, label="dog")
    with pytest.raises(QedError, match="a single 1 among 0s"):
        read(path, label="cat,dog")


@pytest.mark.parametrize("codes", [["01E2", "0100"], ["1e2", "100"], ["7E0", "7E1"]])
def test_hexadecimal_codes_stay_apart(codes, tmp_path):
    path = save(
        tmp_path,
        as_text([[code, r[0], code] for code, r in zip(codes * 30, RECORDS, strict=True)], list("abc")),
    )
    with pytest.raises(QedError, match=r"may be a hexadecimal code.*--text 'a'"):
        read(path)
    dataset = read(path, text=("a",))
    assert dataset.rows.shape[1] == 3 and dataset.labels.tolist() == codes * 30


@pytest.mark.parametrize("name", ["t.ts", "t.txt"])
def test_a_series_file_is_refused_by_name(name, tmp_path):
    with pytest.raises(QedError, match="Build with --window"):
        read(save(tmp_path, "# note\n@problemName Toy\n@data\n1,2:1\n3,4:2\n", name))


def test_a_label_joined_to_a_value_makes_no_classes(tmp_path):
    with pytest.raises(QedError, match="holds a measurement"):
        read(save(tmp_path, "".join(f"{r[0]},{r[1]}:{r[4]}\n" for r in RECORDS)))


@pytest.mark.parametrize(
    "line", ["{},{},{}", "{}\t{}\t{}", "{}, {} {} % note", "{},{},{},{{2}}", "{{0 {},1 {},2 {}}}, {{2}}"]
)
def test_arff_as_weka_reads_it(line, tmp_path):
    lines = (line.format(*row[:2], code) for row, code in zip(ROWS, CODES, strict=True))
    dataset = read(save(tmp_path, ARFF + "\n".join(lines), "t.arff"))
    assert np.array_equal(dataset.rows, ROWS[:, :2]) and dataset.weights is None
    assert list(map(str, dataset.labels)) == list(map(str, CODES))


def test_arff_weights_count(tmp_path):
    assert read(save(tmp_path, ARFF + "1,2,0\n3,4,1,{0.5}\n", "t.arff")).weights.tolist() == [1, 0.5]


@pytest.mark.parametrize("layout", ["fixed", "table"])
@pytest.mark.parametrize("library", [None, "blosc", "blosc:zstd", "bzip2"])
def test_booleans_and_filters_of_pytables(layout, library, tmp_path):
    frame = FRAME.assign(count=CODES > 0)
    frame.to_hdf(tmp_path / "t.h5", key="d", format=layout, complib=library, complevel=library and 5)
    assert np.array_equal(read(tmp_path / "t.h5").rows[:, :3], np.c_[ROWS[:, :2], CODES > 0])


def test_a_missing_filter_is_named(tmp_path):
    with h5py.File(tmp_path / "t.h5", "w") as file, warnings.catch_warnings(action="ignore"):
        file.create_dataset("X", (9, 2), float, compression=305, allow_unknown_filter=True)
    with pytest.raises(QedError, match=r"HDF5 filter 305.*Save it with"):
        read(tmp_path / "t.h5")


def test_a_virtual_dataset_needs_its_source(tmp_path):
    layout = h5py.VirtualLayout(ROWS.shape, float)
    layout[:] = h5py.VirtualSource("part.h5", "rows", ROWS.shape)
    with h5py.File(tmp_path / "part.h5", "w") as part, h5py.File(tmp_path / "t.h5", "w") as file:
        part["rows"], file["y"] = ROWS, CODES
        file.create_virtual_dataset("X", layout)
    assert np.array_equal(read(tmp_path / "t.h5").rows, ROWS)
    (tmp_path / "part.h5").unlink()
    with pytest.raises(QedError, match=r"its source 'rows' in 'part\.h5' cannot be read"):
        read(tmp_path / "t.h5")


def test_arrays_that_are_left_out_are_named(tmp_path):
    np.savez(tmp_path / "t.npz", X=ROWS, y=CODES, X_val=ROWS)
    assert read(tmp_path / "t.npz").notes == ("left out 'X_val'",)
