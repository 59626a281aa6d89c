import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from qednet._support.errors import QedError
from qednet.data import ReadOptions, read_chunks, read_labelled
from qednet.model import Columns

X = np.random.default_rng(0).integers(0, 100, (40, 6))
Y = np.arange(40) % 3


def read(tmp_path, saver=np.savez, **arrays):
    saver(tmp_path / "data.npz", **arrays)
    return read_labelled(tmp_path / "data.npz", ReadOptions())


def chunks(path, columns=None, labelled=False, **flags):
    [chunk] = read_chunks(path, columns or Columns.numeric(6), ReadOptions(**flags), labelled)
    return chunk


@pytest.mark.parametrize(
    "keys",
    [
        ("X", "y", "X_test", "y_test"),
        ("x_train", "y_train", "x_test", "y_test"),
        ("X_train", "Y_train", "X_test", "Y_test"),
        ("train_images", "train_labels", "test_images", "test_labels"),
        ("data", "target", "data_test", "target_test"),
    ],
)
def test_usual_keys(keys, tmp_path):
    dataset = read(tmp_path, **dict(zip(keys, (X[:30], Y[:30], X[30:], Y[30:]), strict=True)))
    assert np.array_equal(np.vstack([dataset.rows, dataset.test_rows]), X)
    assert np.array_equal(np.hstack([dataset.labels, dataset.test_labels]), Y)
    assert np.array_equal(chunks(tmp_path / "data.npz")[0], X[:30])


@pytest.mark.parametrize("saver", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "rows",
    [
        X.reshape(40, 2, 3),
        X.reshape(40, 2, 3, 1),
        np.asfortranarray(X),
        np.asfortranarray(X.reshape(40, 2, 3)),
        X.astype(">i2"),
        X.astype(np.uint8),
        X.astype(np.float16),
        X.astype(np.longdouble),
        X.astype(str),
    ],
    ids=lambda rows: f"{rows.dtype}{rows.shape}{'F' * np.isfortran(rows)}",
)
def test_any_shape_order_and_type_of_rows(rows, saver, tmp_path):
    dataset = read(tmp_path, saver, X=rows, y=Y)
    assert np.array_equal(dataset.rows, X) and dataset.rows.dtype.isnative
    np.save(tmp_path / "rows.npy", rows)
    assert np.array_equal(chunks(tmp_path / "rows.npy")[0], X)


@pytest.mark.parametrize("labels", [Y[:, None], Y[None, :], np.eye(3)[Y], np.eye(3, dtype=bool)[Y]])
def test_one_hot_and_column_shaped_labels(labels, tmp_path):
    assert read(tmp_path, X=X, y=labels).labels.tolist() == Y.tolist()


def test_names_and_byte_labels(tmp_path):
    dataset = read(tmp_path, X=X, y=np.array([b"a", b"b", b"c"])[Y], feature_names=list("uvwxyz"))
    assert dataset.columns == Columns.numeric(6, list("uvwxyz")) and dataset.labels[:3].tolist() == list(
        "abc"
    )
    np.savez(tmp_path / "new.npz", X=X[:, ::-1], feature_names=list("zyxwvu"))
    assert np.array_equal(chunks(tmp_path / "new.npz", dataset.columns)[0], X)


def test_labels_of_an_npy(tmp_path):
    for name, array in {"rows": X, "labels": Y, "both": np.column_stack([X, Y]).astype(float)}.items():
        np.save(tmp_path / name, array)
    apart = {"label_file": str(tmp_path / "labels.npy")}
    for path, flags in ((tmp_path / "both.npy", {}), (tmp_path / "rows.npy", apart)):
        dataset = read_labelled(path, ReadOptions(**flags))
        assert np.array_equal(dataset.rows, X) and list(map(str, dataset.labels)) == list(map(str, Y))
        assert np.array_equal(chunks(path, labelled=True, **flags)[1], Y)
    with pytest.raises(QedError, match=r"no labels.*--label-file"):
        chunks(tmp_path / "rows.npy", labelled=True)
    with pytest.raises(QedError, match="7 columns, but the model takes 6"):
        chunks(tmp_path / "both.npy")


def test_a_vector_is_one_row_or_one_feature(tmp_path):
    np.save(tmp_path / "row.npy", X[0])
    assert np.array_equal(chunks(tmp_path / "row.npy")[0], X[:1])
    assert np.array_equal(chunks(tmp_path / "row.npy", Columns.numeric(1))[0], X[:1].T)


def test_named_fields_are_columns(tmp_path):
    np.save(tmp_path / "events.npy", np.rec.fromarrays([X[:, 0], X[:, 1] / 2, Y], names="a,b,kind"))
    dataset = read_labelled(tmp_path / "events.npy", ReadOptions())
    assert np.array_equal(dataset.rows, X[:, :2] / [1, 2]) and dataset.columns.label == "kind"


def test_a_test_file_gives_its_test_rows(tmp_path):
    np.savez(tmp_path / "train.npz", X=X[:30], y=Y[:30])
    np.savez(tmp_path / "plain.npz", X=X[30:], y=Y[30:])
    np.savez(tmp_path / "both.npz", X=X[:30], y=Y[:30], X_test=X[30:], y_test=Y[30:])
    for name in ("plain.npz", "both.npz"):
        assert np.array_equal(
            read_labelled(tmp_path / "train.npz", ReadOptions(), tmp_path / name).test_rows, X[30:]
        )


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"arr_0": X, "arr_1": Y}, "no array y, only 'arr_0', 'arr_1'.*numpy.savez"),
        ({"X": X}, "no array y"),
        ({"X": X, "x": X, "y": Y}, "each of 'X', 'x' could be X"),
        ({"X": X, "y": Y, "X_test": X}, "X_test but no y_test"),
        ({"X": X, "y": Y[1:]}, "X has 40 rows but y has 39"),
        ({"X": X, "y": Y, "X_test": X[:, 1:], "y_test": Y}, "X_test.* 5 columns, but the model takes 6"),
        ({"X": X, "y": Y, "feature_names": ["a"]}, "1 feature_names for 6 columns"),
        ({"X": X[:0], "y": Y[:0]}, "X is empty"),
        ({"X": 3, "y": 1}, "single value"),
        ({"X": X * 1j, "y": Y}, "complex128"),
        ({"X": X, "y": np.ones((40, 3))}, "row 1 is not one-hot"),
        ({"X": X, "y": np.where(Y == 2, np.nan, Y)}, "row 3 of y has no label"),
        ({"X": X, "y": Y * 0}, "only one class"),
        ({"X": np.where(np.eye(40, 6, -4), np.nan, X), "y": Y}, "row 5, column 1: the value is missing"),
    ],
)
def test_faults(arrays, message, tmp_path):
    with pytest.raises(QedError, match=message):
        read(tmp_path, **arrays)


@pytest.mark.parametrize("key", ["X", "y", "feature_names"])
def test_a_pickle_is_never_loaded(key, tmp_path, monkeypatch):
    arrays = {"X": X, "y": Y, "feature_names": np.array(list("abcdef"))}
    np.savez(tmp_path / "data.npz", **arrays | {key: arrays[key].astype(object)})
    monkeypatch.delattr(pickle, "load")
    with pytest.raises(QedError, match=f"{key} holds pickled Python objects.*astype"):
        read_labelled(tmp_path / "data.npz", ReadOptions())


def test_a_shape_beyond_the_file_allocates_nothing(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.npz", "w") as archive:
        for key in "Xy":
            with archive.open(f"{key}.npy", "w") as member:
                header = {"descr": "<f8", "fortran_order": False, "shape": (10**15,)}
                np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(QedError, match="cut short"):
        read_labelled(tmp_path / "data.npz", ReadOptions())


def test_numpy_files_need_no_table_library(tmp_path):
    np.savez(tmp_path / "data.npz", X=X, y=Y, X_test=X, y_test=Y)
    script = (
        "import sys; from qednet.data import ReadOptions, read_labelled;"
        "read_labelled('data.npz', ReadOptions());"
        "print({'pandas', 'pyarrow', 'openpyxl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).strip() == "set()"
