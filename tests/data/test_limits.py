import numpy as np
import pandas as pd
import pytest

from qednet._support import limits
from qednet._support.errors import QedError
from qednet.data import ReadOptions, read_chunks, read_labelled
from qednet.model import Columns
from tests.sample_table import LABELS, NAMES, RECORDS, ROWS, as_text, save, with_cell


def refuses(path, message):
    with pytest.raises(QedError, match=message):
        read_labelled(path, ReadOptions())


@pytest.mark.slow
def test_features(tmp_path):
    width = limits.MAX_FEATURES + 1
    np.savez(tmp_path / "wide.npz", X=np.zeros((2, width), bool), y=[0, 1])
    refuses(tmp_path / "wide.npz", "65,536 features")
    refuses(save(tmp_path, "1," * width + "0\n"), "65,536 features")


def test_classes(tmp_path):
    np.savez(tmp_path / "data.npz", X=np.zeros((1025, 1)), y=np.arange(1025))
    refuses(tmp_path / "data.npz", "1,025 different labels.*limit is 1,024 classes")
    refuses(save(tmp_path, as_text([[0, f"c{n}"] for n in range(1025)], "ab")), "limit is 1,024 classes")


def test_categories(tmp_path):
    refuses(save(tmp_path, as_text([[f"c{n}", n % 2] for n in range(1025)], "ab")), "over 1,024 .*--drop 'a'")


def test_lengths_of_text(tmp_path, monkeypatch):
    refuses(save(tmp_path, as_text(with_cell(4, 4, "x" * 257))), "limit of 256 characters")
    refuses(save(tmp_path, as_text(with_cell(4, 3, "x" * 200_000))), "line 6 has a cell of over")
    monkeypatch.setattr(limits, "MAX_LINE_LENGTH", 100)
    refuses(save(tmp_path, as_text(with_cell(4, 3, "x" * 100))), "line 6 is over the limit of 100")


@pytest.mark.parametrize("name", ["table.csv", "table.npz", "table.parquet"])
def test_values_to_train_on(name, tmp_path, monkeypatch):
    save(tmp_path, as_text())
    np.savez(tmp_path / "table.npz", X=ROWS, y=LABELS)
    pd.DataFrame(RECORDS, columns=NAMES).to_parquet(tmp_path / "table.parquet")
    columns = read_labelled(tmp_path / name, ReadOptions()).columns
    monkeypatch.setattr(limits, "MAX_TRAINING_VALUES", 200)
    refuses(tmp_path / name, "limit of 200 values.*qed eval")
    assert np.array_equal(next(read_chunks(tmp_path / name, columns, ReadOptions(), False))[0], ROWS)


def test_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_NPZ_BYTES", 1000)
    monkeypatch.setattr(limits, "MAX_UNPACKED_XLSX_BYTES", 1000)
    pd.DataFrame(RECORDS, columns=NAMES).to_excel(tmp_path / "table.xlsx")
    refuses(tmp_path / "table.xlsx", "unpacks to")
    np.savez_compressed(tmp_path / "packed.npz", X=ROWS, y=LABELS)
    refuses(tmp_path / "packed.npz", "unpacks to.*uncompressed")
    with pytest.raises(QedError, match="unpacks to"):
        next(read_chunks(tmp_path / "packed.npz", Columns.numeric(6), ReadOptions(), False))
    np.savez(tmp_path / "plain.npz", X=ROWS, y=LABELS)
    assert np.array_equal(read_labelled(tmp_path / "plain.npz", ReadOptions()).rows, ROWS)
