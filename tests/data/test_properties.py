"""Seeded properties of the readers: nothing is misread in silence, and damage ends in a clear error."""

import csv
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from qednet._support.errors import QedError
from qednet.data import ReadOptions, read_chunks, read_labelled
from tests.damage import damaged
from tests.sample_table import LABELS, NAMES, RECORDS, ROWS, as_text, save

pytestmark = pytest.mark.filterwarnings("ignore::qednet._support.errors.QedWarning", "ignore:Reading `.npy`")

WORDS = ["red", "dark blue", "a;b", "x, y", 'say "hi"', "Ωmega", "tab\there", "p|q"]


def random_table(rng):
    """Columns of values, the last of them labels."""
    length = int(rng.choice([4, 12, 40]))

    def column(kind):
        if kind == "words":
            return np.resize(rng.choice(WORDS, 2, replace=False), length).tolist()
        if kind == "whole":
            return rng.integers(-5, 2000, length).tolist()
        return np.round(rng.normal(size=length) * 10.0 ** rng.integers(-2, 4), rng.integers(1, 6)).tolist()

    features = [column(rng.choice(["words", "whole", "real", "real"])) for _ in range(rng.integers(1, 6))]
    return [*features, column("words") if rng.random() < 0.5 else np.resize([3, 7], length).tolist()]


def saved_somehow(columns, rng):
    separator, mark = rng.choice(list(",;\t| ")), rng.choice(list("..,"))
    records = [
        [str(v).replace(".", mark) if isinstance(v, float) else v for v in row]
        for row in zip(*columns, strict=True)
    ]
    header = [f"col {i}" for i in range(len(columns))] if rng.random() < 0.7 else None
    quoting = int(rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    if separator == " " and any("tab\there" in record for record in records):
        quoting = csv.QUOTE_ALL  # a bare tab would part two cells
    lines = as_text(records, header, separator, quoting=quoting).splitlines()
    if rng.random() < 0.3:
        lines = [line + separator for line in lines]
    if rng.random() < 0.3:
        lines.insert(rng.integers(len(lines)), "")
    if rng.random() < 0.3:
        lines = [rng.choice(["Results", "Run of 5 May, second try", "# exported 2024-05-01"]), "", *lines]
    return rng.choice(["", "\ufeff"]) + rng.choice(["\n", "\r\n"]).join(lines)


def test_a_table_saved_any_way_is_read_rightly_or_refused(tmp_path):
    refused = []
    for seed in range(400):
        rng = np.random.default_rng(seed)
        *features, labels = columns = random_table(rng)
        try:
            dataset = read_labelled(save(tmp_path, saved_somehow(columns, rng)), ReadOptions())
        except QedError as error:
            assert "--" in str(error), seed  # it names a flag
            refused.append(seed)
            continue
        expected = []
        for values in features:
            is_text = isinstance(values[0], str)
            expected += [np.equal(values, word) for word in sorted(set(values))] if is_text else [values]
        assert np.array_equal(dataset.rows, np.transpose(expected)) and dataset.labels.tolist() == labels, (
            seed
        )
    assert len(refused) < 20, refused


def write_sample(path):
    frame = pd.DataFrame(RECORDS, columns=NAMES)[:12]
    match path.suffix:
        case ".csv" | ".gz":
            frame.to_csv(path, index=False, compression={"method": "infer", "mtime": 0})
        case ".parquet":
            frame.to_parquet(path)
        case ".xlsx":
            frame.to_excel(path, index=False)
        case ".npy":
            np.save(path, ROWS[:12])
        case ".npz":
            np.savez_compressed(path, X=ROWS[:12], y=LABELS[:12], X_test=ROWS[:2], y_test=LABELS[:2])
    return path.read_bytes()


def with_damaged_member(data, rng):
    """The archive itself stays sound, so the damage gets past its checksums."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(result := io.BytesIO(), "w") as new:
        victim = rng.choice(old.namelist())
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), rng) if name == victim else old.read(name))
    return result.getvalue()


@pytest.mark.parametrize(
    ("suffix", "damage", "trials"),
    [
        (".csv", damaged, 400),
        (".gz", damaged, 40),
        (".parquet", damaged, 200),
        (".npy", damaged, 300),
        (".npz", damaged, 200),
        (".npz", with_damaged_member, 200),
        (".xlsx", damaged, 30),
        (".xlsx", with_damaged_member, 60),
    ],
)
def test_damage_ends_in_a_clear_error(suffix, damage, trials, tmp_path):
    path = tmp_path / f"table{suffix}"
    data = write_sample(path)
    columns = read_labelled(path, ReadOptions()).columns

    def for_training():
        dataset = read_labelled(path, ReadOptions(fill="median"))
        return [(dataset.rows, dataset.labels)]

    refusals = 0
    for seed in range(trials):
        path.write_bytes(damage(data, np.random.default_rng(seed)))
        try:
            chunks = for_training() if seed % 2 else list(read_chunks(path, columns, ReadOptions(), True))
        except QedError as error:
            refusals += 1
            assert (
                str(error).startswith(f"{path}: ") and str(error).isprintable() and len(str(error)) < 1500
            ), seed
            # Text has no form to be broken, so an exception from further down would be our own fault.
            assert suffix != ".csv" or "damaged" not in str(error), seed
        else:
            assert all(
                len(rows) == len(labels) > 0 and not np.isnan(rows).any() for rows, labels in chunks
            ), seed
    assert refusals > trials / 3


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".parquet", ".xlsx", ".gz", ".xls"])
def test_text_under_another_extension(suffix, tmp_path):
    with pytest.raises(QedError, match=r"Save (it again|the table)"):
        read_labelled(save(tmp_path, as_text(), f"table{suffix}"), ReadOptions())


@pytest.mark.parametrize("suffix", [".csv", ".npy", ".npz", ".parquet", ".xlsx"])
def test_no_file_or_a_folder(suffix, tmp_path):
    with pytest.raises(QedError, match="cannot read it: No such file"):
        read_labelled(tmp_path / f"table{suffix}", ReadOptions())
    (tmp_path / f"table{suffix}").mkdir()
    with pytest.raises(QedError, match="a folder with no table"):
        read_labelled(tmp_path / f"table{suffix}", ReadOptions())
