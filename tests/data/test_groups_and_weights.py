import numpy as np
import pandas as pd
import pytest

from qednet._support.errors import QedError
from qednet.data import ReadOptions, block, read_chunks, read_labelled, read_labelled_chunks
from qednet.data.block import Request
from qednet.data.groups_and_weights import GroupNumbers
from tests.sample_table import LABELS, NAMES, RECORDS, ROWS, save

pytestmark = pytest.mark.filterwarnings("error::qednet._support.errors.QedWarning")

SUBJECTS = [f"s{9 - n // 10}" for n in range(60)]
GROUPS, WEIGHTS = np.arange(60) // 10, np.arange(60) % 4 / 2
FRAME = pd.DataFrame(RECORDS, columns=NAMES).assign(w=WEIGHTS, who=SUBJECTS)[["who", *NAMES, "w"]]
BOTH = ReadOptions(group="who", sample_weight="w")


def saved(tmp_path, frame=FRAME, name="table.csv", header=True):
    return save(tmp_path, frame.to_csv(index=False, header=header), name)


def joined(chunks, field):
    return np.concatenate([getattr(chunk, field) for chunk in chunks])


def test_groups_and_weights_are_neither_features_nor_the_label(tmp_path):
    dataset = read_labelled(saved(tmp_path), BOTH)
    assert np.array_equal(dataset.rows, ROWS) and np.array_equal(dataset.labels, LABELS)
    assert np.array_equal(dataset.groups, GROUPS) and np.array_equal(dataset.weights, WEIGHTS)
    assert [dataset.group_names[group] for group in dataset.groups] == SUBJECTS


def test_a_dropped_column_is_kept_as_numbers(tmp_path):
    dataset = read_labelled(saved(tmp_path), ReadOptions(label="kind", drop=("who",)))
    assert dataset.groups is None and np.array_equal(dataset.dropped["who"], GROUPS)


def test_a_split_keeps_each_rows_group_and_weight(tmp_path):
    frame = FRAME.assign(w=FRAME["width"] - FRAME["width"].min(), who=FRAME["kind"])
    split = read_labelled(saved(tmp_path, frame), BOTH).split(0.3, 0)
    for rows, labels, groups, weights in (
        (split.rows, split.labels, split.groups, split.weights),
        (split.test_rows, split.test_labels, split.test_groups, split.test_weights),
    ):
        assert np.allclose(weights, rows[:, 0] - ROWS[:, 0].min())
        assert np.array_equal(np.array(split.group_names)[groups], labels)


def test_a_group_has_one_number_in_the_training_and_the_test_file(tmp_path):
    train, test = FRAME.assign(who=GROUPS), FRAME.assign(who=GROUPS + 4.0)
    dataset = read_labelled(saved(tmp_path, train), BOTH, saved(tmp_path, test, "test.csv"))
    assert np.array_equal(dataset.test_groups, GROUPS + 4) and len(dataset.group_names) == 10
    assert np.array_equal(dataset.test_weights, WEIGHTS)
    dataset = read_labelled(saved(tmp_path), BOTH, saved(tmp_path, FRAME[NAMES], "test.csv"))
    assert dataset.test_groups is None and dataset.test_weights is None


def test_chunks_bring_the_columns_that_the_model_was_built_with(tmp_path, monkeypatch):
    monkeypatch.setattr(block, "_BLOCK_CELLS", 50)
    columns = read_labelled(saved(tmp_path), BOTH).columns
    for header in (True, False):
        chunks = list(
            read_labelled_chunks(
                saved(tmp_path, header=header), Request(ReadOptions(), columns), GroupNumbers()
            )
        )
        assert len(chunks) > 5 and np.array_equal(joined(chunks, "groups"), GROUPS)
        assert np.array_equal(joined(chunks, "weights"), WEIGHTS)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("absent", [[], ["who", "w"], ["who", "w", "kind"], ["kind"], ["who"], ["w", "kind"]])
def test_a_model_reads_files_with_or_without_them(absent, header, tmp_path):
    columns = read_labelled(saved(tmp_path), BOTH).columns
    frame = FRAME.drop(columns=absent)
    path, options = saved(tmp_path, frame, header=header), ReadOptions()
    if not header and 0 < len(absent) < 3:
        with pytest.raises(QedError, match="match the model's in more than one way"):
            list(read_chunks(path, columns, options, False))
        number = {name: str(n) for n, name in enumerate(frame, 1)}
        options = ReadOptions(
            label=number.get("kind"), group=number.get("who"), sample_weight=number.get("w")
        )
    [(rows, _)] = read_chunks(path, columns, options, False)
    assert np.array_equal(rows, ROWS)


def test_arrays_of_groups_and_weights(tmp_path):
    arrays = {"X": ROWS, "y": LABELS, "groups": SUBJECTS, "sample_weight": WEIGHTS}
    np.savez(tmp_path / "a.npz", **arrays, **{f"{name}_test": array[::-1] for name, array in arrays.items()})
    dataset = read_labelled(tmp_path / "a.npz", ReadOptions())
    assert np.array_equal(dataset.groups, GROUPS) and np.array_equal(dataset.test_groups, GROUPS[::-1])
    assert np.array_equal(dataset.weights, WEIGHTS) and np.array_equal(dataset.test_weights, WEIGHTS[::-1])
    np.savez(tmp_path / "a.npz", **arrays | {"groups": GROUPS[1:]})
    with pytest.raises(QedError, match=r"groups has shape \(59,\).*each of the 60 rows"):
        read_labelled(tmp_path / "a.npz", ReadOptions())


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("who", "", "the group is missing"),
        ("who", "NA", "the group is missing"),
        ("w", "", "the weight is missing"),
        ("w", "-1", "the weight is -1, but must be from 0"),
        ("w", "inf", "the weight is inf"),
        ("w", "heavy", "the weight 'heavy' is not a number"),
    ],
)
def test_a_faulty_cell_is_named(column, cell, message, tmp_path):
    frame = FRAME.astype(str)
    frame.loc[4, column] = cell
    with pytest.raises(QedError, match=rf"data row 5\), column '{column}': {message}"):
        read_labelled(saved(tmp_path, frame), ReadOptions(group="who", sample_weight="w", fill="median"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"group": "whom"}, "no column 'whom'. Give --group one of"),
        ({"group": "kind", "label": "kind"}, "--label and --group both name column 'kind'"),
        ({"sample_weight": "w", "label": "kind"}, "every sample weight is 0"),
    ],
)
def test_faulty_flags(flags, message, tmp_path):
    with pytest.raises(QedError, match=message):
        read_labelled(saved(tmp_path, FRAME.assign(w=0)), ReadOptions(**flags))
