"""One table in each format, as that format's usual writer saves it."""

import bz2
import gzip
import lzma
import pickle
import subprocess
import sys
import warnings
import zipfile

import awkward as ak
import h5py
import hdf5storage
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import uproot
from sklearn.datasets import dump_svmlight_file

from qednet._support.errors import QedError, QedWarning
from qednet.data import ReadOptions, block, read_chunks, read_labelled
from qednet.data.paths import find_files
from qednet.data.sources import read_blocks
from qednet.model import Columns
from tests.damage import damaged
from tests.sample_table import LABELS, NAMES, RECORDS, ROWS, as_text, save

pytestmark = pytest.mark.filterwarnings(
    "error::qednet._support.errors.QedWarning",
    "ignore:serializing objects with pickle",  # as pandas does in to_hdf
)

FRAME = pd.DataFrame(RECORDS, columns=NAMES)
CODES = np.unique(LABELS, return_inverse=True)[1] + 1
ARFF_HEAD = """% A comment, with commas
@RELATION 'a relation'

@attribute width REAL
@attribute\t'height'\tinteger [0,9999]
@attribute count numeric
@attribute colour {red, 'dark green', blue}
@attribute kind {eel,dog,cat}
@DATA
"""
ARFF = ARFF_HEAD + "".join(f"{a},{b}, {c},'{d}',{e}\n" for a, b, c, d, e in RECORDS) + "%\n%\n"


def sparse_arff():
    """A value that is left out is 0, or the first of its attribute's list."""
    pairs = ([f"{i} '{v}'" for i, v in enumerate(record) if v not in (0, "red", "eel")] for record in RECORDS)
    return ARFF_HEAD + "".join("{" + ", ".join(line) + "}\n" for line in pairs)


def write_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file.create_dataset(name, data=values, compression="gzip")


def write_matlab_73(path, variables):
    hdf5storage.savemat(str(path), variables, store_python_metadata=False, truncate_existing=True)


def write_root(path, **trees):
    with uproot.recreate(path) as file:
        for name, columns in trees.items():
            file.mktree(name, {key: ak.Array(values) for key, values in columns.items()})


def write_ntuple(path):
    with uproot.recreate(path) as file:
        file.mkrntuple("events", ak.Array(FRAME.to_dict("list")))  # a plain dict would have its keys sorted


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def compound():
    types = {"colour": "S10", "kind": "S3"}
    return FRAME.to_records(index=False, column_dtypes=types).view(np.ndarray)


# These keep the columns' names, and their text.
TABLES = {
    "dense.arff": lambda path: path.write_text(ARFF),
    "sparse.arff": lambda path: path.write_text(sparse_arff()),
    "windows.ARFF": lambda path: path.write_bytes(ARFF.replace("\n", "\r\n").encode("utf-8-sig")),
    "arff.dat": lambda path: path.write_text(ARFF),
    "packed.arff.gz": lambda path: path.write_bytes(gzip.compress(ARFF.encode())),
    "packed.csv.bz2": lambda path: path.write_bytes(bz2.compress(as_text().encode())),
    "packed.csv.xz": lambda path: path.write_bytes(lzma.compress(as_text().encode())),
    "pandas.csv.zip": lambda path: FRAME.to_csv(path, index=False),
    "mac.zip": lambda path: write_zip(
        path, {"d/t.csv": as_text(), "__MACOSX/d/._t.csv": "x", "d/README.txt": "x", "d/t.names": "x"}
    ),
    "parquet.zip": lambda path: write_zip(path, {"t.parquet": FRAME.to_parquet()}),
    "parquet_without_extension": lambda path: FRAME.to_parquet(path),
    "compound.h5": lambda path: write_hdf5(path, {"run/events": compound()}),
    "fixed.h5": lambda path: FRAME.to_hdf(path, key="d"),
    "objects.h5": lambda path: FRAME.astype({"colour": object, "kind": object}).to_hdf(path, key="d"),
    "table.h5": lambda path: FRAME.to_hdf(path, key="d", format="table", data_columns=["count"]),
    "categories.h5": lambda path: FRAME.astype({"kind": "category"}).to_hdf(path, key="d", format="table"),
    "indexed.h5": lambda path: FRAME.assign(a=1, b=2).set_index(["a", "b"]).to_hdf(path, key="d"),
    "indexed_table.h5": lambda path: (
        FRAME.assign(a=1, b=2).set_index(["a", "b"]).to_hdf(path, key="d", format="table")
    ),
    "tree.root": lambda path: write_root(path, events=FRAME.to_dict("list")),
    "ntuple.root": write_ntuple,
}
DOUBLES = CODES.astype(float)
# These hold a matrix, and numbers as labels.
MATRICES = {
    "from_1.libsvm": lambda path: dump_svmlight_file(ROWS, CODES, str(path), zero_based=False),
    "from_0.svm": lambda path: dump_svmlight_file(ROWS, CODES, str(path), comment="a, b"),
    "libsvm.txt": lambda path: dump_svmlight_file(ROWS, CODES, str(path), query_id=CODES),
    "plain.mat": lambda path: scipy.io.savemat(path, {"X": ROWS, "y": DOUBLES}, oned_as="column"),
    "version_4.mat": lambda path: scipy.io.savemat(path, {"X": ROWS, "Y": DOUBLES}, format="4"),
    "by_column.mat": lambda path: scipy.io.savemat(path, {"X": ROWS.T, "y": DOUBLES}),
    "sparse.mat": lambda path: scipy.io.savemat(path, {"X": scipy.sparse.csc_array(ROWS), "y": DOUBLES}),
    "struct.mat": lambda path: scipy.io.savemat(path, {"s": {"data": ROWS, "labels": DOUBLES, "fs": 8}}),
    "packed.mat": lambda path: scipy.io.savemat(path, {"X": ROWS, "y": DOUBLES}, do_compression=True),
    "version_73.mat": lambda path: write_matlab_73(path, {"X": ROWS, "y": DOUBLES}),
    "struct_73.mat": lambda path: write_matlab_73(path, {"s": {"X": ROWS.T, "y": DOUBLES[:, None]}}),
    "plain.h5": lambda path: write_hdf5(path, {"X": ROWS, "y": CODES}),
    "windows.hdf5": lambda path: write_hdf5(path, {"X": ROWS.reshape(-1, 3, 2), "Y": CODES, "Z": CODES}),
    "array.root": lambda path: write_root(path, events={"x": ROWS, "y": CODES}),
}


def written(folder, name):
    (TABLES | MATRICES)[name](folder / name)
    return folder / name


def applied(path, columns, labelled=False, **flags):
    rows, labels = zip(*read_chunks(path, columns, ReadOptions(**flags), labelled), strict=True)
    return (np.concatenate(rows), np.concatenate(labels)) if labelled else np.concatenate(rows)


@pytest.mark.parametrize("name", TABLES | MATRICES)
def test_every_format_gives_the_table(name, tmp_path, monkeypatch):
    monkeypatch.setattr(block, "_BLOCK_CELLS", 20)
    path = written(tmp_path, name)
    dataset, labels = read_labelled(path, ReadOptions()), LABELS if name in TABLES else CODES
    assert np.array_equal(dataset.rows, ROWS)
    assert list(map(repr, dataset.labels.tolist())) == list(map(repr, labels.tolist()))
    assert np.array_equal(applied(path, dataset.columns), ROWS)
    assert np.array_equal(applied(path, dataset.columns, labelled=True)[1], labels)
    if name in TABLES:
        assert dataset.columns == read_labelled(save(tmp_path, as_text()), ReadOptions()).columns
    elif name != "array.root":
        assert np.array_equal(applied(path, Columns.numeric(6), labelled=True)[0], ROWS)


@pytest.mark.parametrize(
    "name", ["dense.arff", "sparse.arff", "from_1.libsvm", "mac.zip", "packed.csv.xz", "packed.mat"]
)
def test_damage_ends_in_a_clear_error(name, tmp_path):
    path = written(tmp_path, name)
    data, refusals = path.read_bytes(), 0
    for seed in range(60):
        path.write_bytes(damaged(data, np.random.default_rng(seed)))
        try:
            with warnings.catch_warnings(action="ignore"):  # damage may leave a file that is only doubtful
                read_labelled(path, ReadOptions())
        except QedError as error:
            refusals += 1
            assert str(error).startswith(f"{path}: ") and str(error).isprintable(), seed
    assert refusals > 20


@pytest.mark.parametrize("name", ["plain.mat", "version_73.mat", "plain.h5", "table.h5", "tree.root"])
def test_a_file_that_was_cut_short(name, tmp_path):
    path = written(tmp_path, name)
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(QedError, match="it is damaged"):
        read_labelled(path, ReadOptions())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.feather", b"", "does not read Arrow or Feather files. Save the table as CSV"),
        ("t.csv", b'[{"a": 1}]', "does not read JSON files"),
        ("t.dat", pickle.dumps([1]), "does not read pickle files"),
        ("t", b"SQLite format 3\0", "does not read SQLite files"),
        ("t.tar.gz", b"", "does not read tar files. Unpack it"),
        ("t.mat.gz", b"", "packed MATLAB file.*Unpack it"),
    ],
)
def test_a_format_that_is_not_read_is_named(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(QedError, match=message) as caught:
        read_labelled(tmp_path / name, ReadOptions())
    assert "--" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "library", "reader", "extra"),
    [("plain.h5", "h5py", "hdf5", "hdf5"), ("tree.root", "uproot", "root", "root")],
)
def test_a_missing_extra_is_named(name, library, reader, extra, tmp_path, monkeypatch):
    path = written(tmp_path, name)
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"qednet.data.{reader}", raising=False)
    with pytest.raises(QedError, match=rf"needs {library}: pip install 'qednet\[{extra}\]'"):
        read_labelled(path, ReadOptions())


@pytest.mark.slow
def test_no_reader_needs_pandas(tmp_path):
    FRAME.to_excel(tmp_path / "t.xlsx", index=False)
    names = ["parquet.zip", "dense.arff", "from_0.svm", "plain.mat", "table.h5", "tree.root"]
    paths = [tmp_path / "t.xlsx", *(written(tmp_path, name) for name in names)]
    script = """
import sys

class NoPandas:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, NoPandas())
from qednet.data import ReadOptions, read_labelled
print({read_labelled(path, ReadOptions()).rows.shape for path in sys.argv[1:]})
"""
    result = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True)
    assert result.stdout == "{(60, 6)}\n", result.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2,3,red", "does not have one value for each"),
        ("1,2,3,pink,cat", "has a value that its attribute does not list"),
        ("1,x,3,red,cat", "'x' is not a number"),
        ("1,?,3,red,cat", "column 'height': the value is missing"),
        ("1,2,3,red,?", "the label is missing"),
    ],
)
def test_a_faulty_arff_line_is_named(line, message, tmp_path):
    path = save(tmp_path, f"{ARFF}{line}\n", "t.arff")
    with pytest.raises(QedError, match=f"line 72 .*{message}"):
        read_labelled(path, ReadOptions())
    assert np.array_equal(read_labelled(path, ReadOptions(skip_lines=(range(72, 73),))).rows, ROWS)


def test_arff_rows_with_nothing_in_them_are_rows(tmp_path):
    columns = read_labelled(save(tmp_path, ARFF, "t.arff"), ReadOptions(fill=7.0)).columns
    rows = applied(save(tmp_path, ARFF_HEAD + "{}\n?,?,?,?,?\n", "new.arff"), columns)
    assert rows.tolist() == [[0, 0, 0, 0, 0, 1], [7, 7, 7, 0, 0, 0]]


@pytest.mark.parametrize("name", ["from_1.libsvm", "dense.arff", "packed.csv.xz"])
def test_each_block_knows_the_rows_before_it(name, tmp_path, monkeypatch):
    monkeypatch.setattr(block, "_BLOCK_CELLS", 50)
    blocks = list(read_blocks(find_files(written(tmp_path, name)), block.Request(ReadOptions())))
    ends = np.cumsum([each.length for each in blocks]).tolist()
    assert len(blocks) > 1 and [each.start for each in blocks] == [0, *ends[:-1]]


def test_libsvm_features_keep_their_index_in_every_file(tmp_path):
    columns = read_labelled(save(tmp_path, "+1 1:1 3:3\n-1 2:2\n", "t.libsvm"), ReadOptions()).columns
    assert applied(save(tmp_path, "1 2:5\n-1\n", "new.libsvm"), columns).tolist() == [[0, 5, 0], [0, 0, 0]]
    for index in (0, 4):
        with pytest.warns(QedWarning, match=f"the index {index}, which training never saw"):
            applied(save(tmp_path, f"1 {index}:5\n", "new.libsvm"), columns)


def test_libsvm_for_another_formats_model_asks_where_indices_start(tmp_path):
    path = save(tmp_path, "1 1:5 2:6\n", "t.libsvm")
    with pytest.raises(QedError, match="--first-index"):
        applied(path, Columns.numeric(3))
    assert applied(path, Columns.numeric(3), first_index=0).tolist() == [[0, 5, 6]]
    assert applied(path, Columns.numeric(3), first_index=1).tolist() == [[5, 6, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 1:1\n0 2:1 1:1\n", "line 2 .* rising indices"),
        ("1 1:1\n0,1 1:1\n", "line 2 .* one number as the label"),
        ("1 1:1\n0 99999999:1\n", "the limit is 65,536 features"),
        ("1 1:1\n0 60000:1\n" * 10_000, "20,000 rows of 60,000 values are over the limit"),
    ],
    ids=["order", "labels", "width", "size"],
)
def test_faulty_libsvm(text, message, tmp_path):
    with pytest.raises(QedError, match=message):
        read_labelled(save(tmp_path, text, "t.libsvm"), ReadOptions())


def test_libsvm_queries_are_groups(tmp_path):
    dataset = read_labelled(written(tmp_path, "libsvm.txt"), ReadOptions(group="qid"))
    assert [dataset.group_names[group] for group in dataset.groups] == list(map(str, CODES))


@pytest.mark.parametrize("write", [scipy.io.savemat, write_matlab_73, write_hdf5])
def test_arrays_by_their_own_names(write, tmp_path):
    path = tmp_path / ("t.h5" if write is write_hdf5 else "t.mat")
    words = LABELS.astype("S" if write is write_hdf5 else object)[:, None]
    write(path, {"fea": ROWS, "other": ROWS[:9] + 1, "gnd": words, "subject": DOUBLES})
    with pytest.raises(QedError, match=r"no array X, only .*'fea'.*--table"):
        read_labelled(path, ReadOptions())
    with pytest.raises(QedError, match=r"no array y, only .*'gnd'.*--label"):
        read_labelled(path, ReadOptions(table="fea"))
    dataset = read_labelled(path, ReadOptions(table="fea", label="gnd", group="subject"))
    assert np.array_equal(dataset.rows, ROWS) and np.array_equal(dataset.labels, LABELS)
    assert sorted(dataset.group_names) == ["1", "2", "3"]


def test_hdf5_groups_of_training_and_test_rows(tmp_path):
    arrays = {"train/x": ROWS[9:], "train/y": CODES[9:], "test/x": ROWS[:9], "test/y": CODES[:9]}
    write_hdf5(tmp_path / "t.h5", arrays)
    dataset = read_labelled(tmp_path / "t.h5", ReadOptions())
    assert np.array_equal(np.r_[dataset.test_rows, dataset.rows], ROWS)


def test_a_vector_for_each_column_has_no_last_column(tmp_path):
    scipy.io.savemat(tmp_path / "t.mat", {"a": ROWS[:, 0], "kind": DOUBLES, "z": ROWS[:, 1], "fs": 8})
    with pytest.raises(QedError, match="have no order, so name the label with --label"):
        read_labelled(tmp_path / "t.mat", ReadOptions())
    dataset = read_labelled(tmp_path / "t.mat", ReadOptions(label="kind"))
    assert np.array_equal(dataset.rows, ROWS[:, :2]) and dataset.labels.dtype == np.int64


@pytest.mark.parametrize("layout", ["fixed", "table"])
def test_gaps_dates_and_booleans_from_to_hdf(layout, tmp_path):
    frame = FRAME.assign(kind=LABELS == "cat", day=pd.Timestamp("2024-05-01"))[["day", *NAMES]]
    frame.loc[3, "colour"] = None
    frame.to_hdf(tmp_path / "t.h5", key="d", format=layout)
    with pytest.raises(QedError, match="'day' holds date"):
        read_labelled(tmp_path / "t.h5", ReadOptions())
    dataset = read_labelled(tmp_path / "t.h5", ReadOptions(drop=("day",), fill="median"))
    assert dataset.rows[3, 3:].tolist() == [0, 0, 0] and dataset.labels.dtype == bool


@pytest.mark.filterwarnings("ignore::pandas.errors.PerformanceWarning")
def test_a_pickle_in_hdf5_runs_nothing(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    FRAME.assign(colour=Touch()).to_hdf(tmp_path / "t.h5", key="d")
    with pytest.raises(QedError, match="'colour' holds date or object values"):
        read_labelled(tmp_path / "t.h5", ReadOptions())
    assert not (tmp_path / "touched").exists()


def test_one_matrix_needs_its_label_named(tmp_path):
    scipy.io.savemat(tmp_path / "t.mat", {"runs": np.c_[ROWS, CODES]})
    with pytest.raises(QedError, match="--label"):
        read_labelled(tmp_path / "t.mat", ReadOptions())
    dataset = read_labelled(tmp_path / "t.mat", ReadOptions(label=str(ROWS.shape[1] + 1)))
    assert np.array_equal(dataset.rows, ROWS) and np.array_equal(dataset.labels, CODES)


def test_root_trees_as_classes(tmp_path):
    def tree(rows):
        return {"pt": rows[:, 0], "jets": [[1.0] * int(n) for n in rows[:, 2]], "eta": rows[:, 1]}

    path = tmp_path / "t.root"
    write_root(path, signal=tree(ROWS[:20]), background=tree(ROWS[20:]), runs={"n": [1]})
    with pytest.raises(QedError, match=r"3 trees .*--table.*--label-from tree"):
        read_labelled(path, ReadOptions())
    dataset = read_labelled(path, ReadOptions(label_from="tree", table="signal,background"), independent=True)
    with_count = ROWS[:, [0, 2, 1]].astype(float)  # the tree also holds the number of jets
    with_count[:, 1] = np.floor(with_count[:, 1])
    assert np.array_equal(dataset.rows, with_count)
    assert dataset.labels.tolist() == ["signal"] * 20 + ["background"] * 40
    assert dataset.notes == ("left out 'jets', of no fixed length",)
    assert np.array_equal(applied(path, dataset.columns, table="signal"), with_count[:20])


def test_a_zip_with_several_tables(tmp_path):
    write_zip(tmp_path / "t.zip", {"d/train.csv": as_text(), "d/test.csv": as_text(RECORDS[:9])})
    with pytest.raises(QedError, match=r"holds 2 files .*--table"):
        read_labelled(tmp_path / "t.zip", ReadOptions())
    assert np.array_equal(read_labelled(tmp_path / "t.zip", ReadOptions(table="train.csv")).rows, ROWS)
