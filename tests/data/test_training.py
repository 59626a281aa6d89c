import numpy as np
import pytest

from qednet._support.errors import QedError, QedWarning
from qednet.data import ReadOptions, read_labelled
from tests.sample_table import LABELS, NAMES, RECORDS, ROWS, as_text, save, with_cell

pytestmark = pytest.mark.filterwarnings("error::qednet._support.errors.QedWarning")


def read(tmp_path, content, **flags):
    return read_labelled(save(tmp_path, content), ReadOptions(**flags))


def with_first_column(name, values):
    return as_text([[value, *record] for value, record in zip(values, RECORDS, strict=True)], [name, *NAMES])


def test_the_label_may_be_any_column(tmp_path):
    dataset = read(tmp_path, as_text([record[::-1] for record in RECORDS], NAMES[::-1]), label="Kind")
    assert dataset.columns.label == "kind" and np.array_equal(dataset.labels, LABELS)
    assert [column.index for column in dataset.columns.inputs] == [0, 0, 0, 1, 2, 3]


@pytest.mark.parametrize("drop", [("height", "colour"), ("HEIGHT, colour",), ("2,4",)])
def test_drop(drop, tmp_path):
    dataset = read(tmp_path, as_text(), drop=drop)
    assert np.array_equal(dataset.rows, ROWS[:, [0, 2]])
    assert [column.index for column in dataset.columns.inputs] == [0, 2] and dataset.columns.count == 4


def test_a_dropped_column_may_hold_anything(tmp_path):
    text = with_first_column("notes, if any", ["", 1, "1,5", 'a "b",\nc'] * 15)
    assert np.array_equal(read(tmp_path, text, drop=("notes, if any",)).rows, ROWS)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"label": "sort"}, "no column 'sort'. Give --label one of 'width'"),
        ({"drop": ("6",)}, "no column '6'.*number from 1 to 5"),
        ({"drop": ("kind",)}, "--drop names the label"),
        ({"drop": ("1,2,3,4",)}, "no feature besides the label"),
    ],
)
def test_flags_that_name_no_usable_column(flags, message, tmp_path):
    with pytest.raises(QedError, match=message):
        read(tmp_path, as_text(), **flags)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", range(1, 61)),
        ("n", np.random.default_rng(0).permutation(60) + 1000),
        ("event", np.arange(60) ** 2),
        ("patient_id", [5, 9, 2] * 20),
        ("sample", [f"S-{n}" for n in range(60)]),
    ],
)
def test_an_id_is_warned_of(name, values, tmp_path):
    text = with_first_column(name, values)
    with pytest.warns(QedWarning, match=f"'{name}' looks like a row number or an ID.*--drop '{name}'"):
        read(tmp_path, text)
    assert np.array_equal(read(tmp_path, text, drop=(name,)).rows, ROWS)


def test_measurements_that_all_differ_are_no_id(tmp_path):
    read(tmp_path, with_first_column("lipid", np.random.default_rng(0).permutation(10_000)[:60]))


def test_numbers_among_categories_need_the_text_flag(tmp_path):
    text = with_first_column("doors", ["2", "4", "5more"] * 20)
    with pytest.raises(QedError, match=r"line 4 .*'5more' is not a number.*--text 'doors'"):
        read(tmp_path, text)
    dataset = read(tmp_path, text, text=("doors",))
    assert [column.category for column in dataset.columns.inputs[:3]] == ["2", "4", "5more"]
    assert np.array_equal(dataset.rows[:3, :3], np.eye(3))


@pytest.mark.parametrize("form", ["${}", "{}%", "{} kg", "2024-01-01 00:{:02}"])
def test_dressed_numbers_do_not_become_categories_unnoticed(form, tmp_path):
    with pytest.raises(QedError, match=r"'a' looks like numbers or dates.*--text 'a'"):
        read(tmp_path, with_first_column("a", [form.format(n % 30) for n in range(60)]))
    with pytest.warns(QedWarning, match="'a' looks like numbers or dates"):
        read(tmp_path, with_first_column("a", [form.format(n % 3) for n in range(60)]))


def test_true_and_false_are_one_bit(tmp_path):
    dataset = read(tmp_path, with_first_column("wet", ["TRUE", "false", "True"] * 20))
    assert dataset.rows[:3, 0].tolist() == [1, 0, 1] and dataset.rows.shape[1] == ROWS.shape[1] + 1


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "?", "#N/A", "null"])
def test_a_missing_value_is_refused_or_filled(gap, tmp_path):
    text = as_text(with_cell(4, 2, gap))
    with pytest.raises(QedError, match=r"data row 5\), column 'count': the value is missing.*--fill-missing"):
        read(tmp_path, text)
    others = np.delete(ROWS[:, 2], 4)
    for fill, value in (("median", np.median(others)), ("mean", others.mean()), (-1.0, -1)):
        dataset = read(tmp_path, text, fill=fill)
        assert dataset.rows[4, 2] == dataset.columns.inputs[2].fill == pytest.approx(value)


def test_a_missing_category_is_refused_or_sets_no_bit(tmp_path):
    text = as_text(with_cell(4, 3, ""))
    with pytest.raises(QedError, match=r"data row 5\), column 'colour': the value is missing"):
        read(tmp_path, text)
    assert read(tmp_path, text, fill="median").rows[4, 3:].tolist() == [0, 0, 0]


def test_an_empty_column(tmp_path):
    with pytest.raises(QedError, match=r"'a' has no values.*--drop 'a'"):
        read(tmp_path, with_first_column("a", ["", "NA"] * 30), fill="median")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["-1", "+1"], [-1, 1]),
        (["3", "7.0", "1e2"], [3, 7, 100]),
        (["0.5", "2"], [0.5, 2.0]),
        (["False", "True"], [False, True]),
        (["FALSE", "TRUE"], ["FALSE", "TRUE"]),
        (["007", "7"], ["007", "7"]),
        (["2", "10", "other"], ["2", "10", "other"]),
        (["9007199254740993", "9007199254740992"], [2**53 + 1, 2**53]),
        (["99999999999999999998", "99999999999999999999"], ["99999999999999999998", "99999999999999999999"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["a", "A", "none"], ["a", "A", "none"]),
        (["e\u0301", "\xe9", " b\0"], ["\xe9", "\xe9", "b"]),
        (['=1+1, "x"\n*/', "<b>"], ['=1+1, "x"\n*/', "<b>"]),
    ],
)
def test_labels_take_the_type_that_their_spelling_shows(written, expected, tmp_path):
    records = [[*record[:4], written[n % len(written)]] for n, record in enumerate(RECORDS)]
    labels = read(tmp_path, as_text(records)).labels[: len(written)].tolist()
    assert labels == expected and list(map(type, labels)) == list(map(type, expected))


@pytest.mark.parametrize("gap", ["NA", "nan", "?"])
def test_a_gap_among_numbered_classes_is_no_class(gap, tmp_path):
    records = [[*record[:4], gap if n == 4 else n % 2] for n, record in enumerate(RECORDS)]
    with pytest.raises(QedError, match=r"data row 5\), column 'kind': the label is missing"):
        read(tmp_path, as_text(records))


@pytest.mark.parametrize(
    ("label", "message"), [("Cat", "'Cat' and 'cat' are taken as different"), ("NA", "'NA' is taken as text")]
)
def test_doubtful_labels_are_warned_of(label, message, tmp_path):
    with pytest.warns(QedWarning, match=message):
        read(tmp_path, as_text(with_cell(4, 4, label)))


def test_a_measurement_as_the_label_is_warned_of(tmp_path):
    with pytest.warns(QedWarning, match=r"'height' has \d+ different labels in 60 rows"):
        read(tmp_path, as_text(), label="height")


def test_integers_beyond_floats_stay_exact(tmp_path):
    values = [2**60 + n % 7 for n in range(60)]
    records = [[value, record[2], record[4]] for value, record in zip(values, RECORDS, strict=True)]
    assert read(tmp_path, as_text(records, ["a", "b", "c"])).rows[:, 0].tolist() == values
    with pytest.warns(QedWarning, match=r"beyond 2\^53 are rounded"):
        read(tmp_path, with_first_column("a", values))
