"""`qed predict` prints one label for each row down to the last with data, or fails."""

import os
import subprocess
import sys
from itertools import takewhile

import msgspec
import numpy as np
import openpyxl
import pytest

from qednet.model import Columns, Direct, Evidence, Expert, Field, Model, Net, Term, Unit
from qednet.model.storage import dumps
from tests.hdl_tools import qed
from tests.sample_table import as_text, save


def save_model(folder, width, fill=None, classes=("low", "high")):
    """The second class if the first column is at least 5."""
    columns = Columns.numeric(width, list("abcd")[:width])
    inputs = tuple(msgspec.structs.replace(column, fill=fill) for column in columns.inputs)
    net = Net(2, 2, (Field(0, 4, 0, 0),), (Unit((Term(0, 1),), 5),), (Expert((0,), (0, 1)),), Direct())
    model = Model(classes, msgspec.structs.replace(columns, inputs=inputs), net, Evidence())
    (folder / "model.json").write_text(dumps(model), encoding="utf-8")


def save_sheet(folder, records):
    book = openpyxl.Workbook()
    for record in records:
        book.active.append([None if cell == "" else cell for cell in record])
    book.save(folder / "table.xlsx")
    return folder / "table.xlsx"


@pytest.mark.parametrize("count", [30, pytest.param(200, marks=pytest.mark.slow)])
def test_whatever_is_missing_from_the_rows(count, tmp_path):
    outcomes = []
    for seed in range(count):
        rng = np.random.default_rng(seed)
        width, fill = int(rng.integers(1, 5)), [None, 9.0, 9.0][rng.integers(3)]
        save_model(tmp_path, width, fill)
        values = rng.integers(3, 8, (rng.choice([1, 2, 5, 20]), width)).astype(float)
        values[rng.random(values.shape) < rng.choice([0, 0.3])] = np.nan
        values[rng.random(len(values)) < 0.2] = np.nan
        gap = str(rng.choice(["", "", "NA", "?"]))
        records = [[gap if np.isnan(value) else value for value in row] for row in values.tolist()]
        header = list("abcd")[:width] if rng.random() < 0.6 else None
        if seed % 10 == 0:
            # A sheet has no end but its last cell, and no start but its first.
            values = np.r_[np.full((1, width), 3), values, np.full((1, width), 3)]
            path = save_sheet(tmp_path, [*[header] * bool(header), [3] * width, *records, [3] * width])
        else:
            path = save(tmp_path, as_text(records, header, str(rng.choice(list(",;\t")))))
        result = qed("predict", tmp_path, path)
        if result.exit_code == 0:
            is_empty = [not any(record) for record in records] * (seed % 10 > 0)
            below = len(list(takewhile(bool, reversed(is_empty))))
            assert ("only empty cells" in result.stderr) == (below > 0), seed
            values = values[: len(values) - below] if fill is None else values
            assert result.stdout.split() == ["low" if a < 5 else "high" for a in values[:, 0]], seed
        elif fill is not None and header is not None:
            assert np.isnan(values).all() and "no rows of data" in result.stderr, seed
        outcomes.append(result.exit_code)
    assert set(outcomes) == {0, 1}


def test_a_row_of_empty_cells_needs_fills(tmp_path):
    path = save(tmp_path, "a,b\n2,2\n,\n\n7,7\n\n")
    save_model(tmp_path, 2, fill=9.0)
    assert qed("predict", tmp_path, path).stdout.split() == ["low", "high", "high"]
    save_model(tmp_path, 2)
    assert "line 3 has only empty cells" in qed("predict", tmp_path, path).stderr
    assert qed("predict", tmp_path, path, "--skip-lines", 3).stdout.split() == ["low", "high"]


def test_several_files_are_answered_in_their_order(tmp_path):
    save_model(tmp_path, 2)
    paths = save(tmp_path, "a,b\n7,0\n", "z.csv"), save(tmp_path, "b,a\n7,0\n7,1\n", "y.csv")
    assert qed("predict", tmp_path, *paths).stdout.split() == ["high", "low", "low"]
    assert qed("encode", tmp_path, *paths).stdout.split() == ["7", "0", "1"]


@pytest.mark.slow
def test_labels_reach_a_pipe_whole_under_a_code_page(tmp_path):
    classes = ("猫\N{IDEOGRAPHIC SPACE}科", "é\N{NO-BREAK SPACE}Ω\N{ZERO WIDTH NON-JOINER}ж")
    save_model(tmp_path, 1, classes=classes)
    command = "from qednet.cli import main; main()"
    result = subprocess.run(
        [sys.executable, "-c", command, "predict", tmp_path, save(tmp_path, "a\n1\n7\n")],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert tuple(result.stdout.decode("utf-8").splitlines()) == classes
