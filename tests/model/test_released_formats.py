"""A released model.json opens whole in every later release."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qednet
from qednet.model.storage import dumps, read_model
from tests.hdl_tools import assert_passes, qed

FOLDER = Path(__file__).parents[1] / "fixtures/format1"
ROWS = FOLDER / "rows.csv"

pytestmark = pytest.mark.parametrize("shape", ["dense", "tree", "vote", "table"])


def test_it_gives_the_answers_that_it_gave(shape):
    path, expected = FOLDER / f"{shape}.json", json.loads((FOLDER / f"{shape}.expected.json").read_text())
    assert repr(json.loads(qed("predict", path, ROWS, "--json").stdout)) == repr(expected["labels"])
    assert [int(word, 16) for word in qed("encode", path, ROWS).stdout.split()] == expected["words"]
    probabilities = qednet.load(path).predict_proba(pd.read_csv(ROWS))
    np.testing.assert_allclose(probabilities, expected["probabilities"], atol=1e-6)
    certificate = json.loads(qed("inspect", path, "--json").stdout)["certificate"]
    assert certificate["error_bound"] == pytest.approx(expected["error_bound"], abs=1e-6)


def test_nothing_in_it_is_lost(shape):
    path = FOLDER / f"{shape}.json"
    assert json.loads(dumps(read_model(path)))["model"] == json.loads(path.read_text())["model"]


def test_it_still_becomes_verilog_that_equals_it(shape, tmp_path):
    assert qed("export", FOLDER / f"{shape}.json", "-o", tmp_path, "--data", ROWS).exit_code == 0
    assert_passes(tmp_path)
