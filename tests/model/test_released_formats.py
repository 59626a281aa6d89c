"""A released model.json opens whole in every later release."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import qednet
from qednet.model import stream_oracle
from qednet.model.storage import dumps, read_model
from tests.hdl_tools import assert_passes, qed

FIXTURES = Path(__file__).parents[1] / "fixtures"
MODELS = {
    "format1": ["dense", "tree", "vote", "table"],
    "format2": ["pins", "detector", "gates", "pupil"],
    "format3": ["advised"],
    "format4": ["device", "logarithm"],
}

of_rows = pytest.mark.parametrize(
    "path",
    [FIXTURES / folder / f"{name}.json" for folder, names in MODELS.items() for name in names],
    ids=lambda path: path.stem,
)


@of_rows
def test_it_gives_the_answers_that_it_gave(path):
    rows, expected = path.with_name("rows.csv"), json.loads(path.with_suffix(".expected.json").read_text())
    assert repr(json.loads(qed("predict", path, rows, "--json").stdout)) == repr(expected["labels"])
    assert [int(word, 16) for word in qed("encode", path, rows).stdout.split()] == expected["words"]
    probabilities = qednet.load(path).predict_proba(pd.read_csv(rows))
    np.testing.assert_allclose(probabilities, expected["probabilities"], atol=1e-6)
    certificate = json.loads(qed("inspect", path, "--json").stdout)["certificate"]
    assert certificate["error_bound"] == pytest.approx(expected["error_bound"], abs=1e-6)


@of_rows
def test_nothing_in_it_is_lost(path):
    assert json.loads(dumps(read_model(path)))["model"] == json.loads(path.read_text())["model"]


@of_rows
@pytest.mark.quick_one_in(3)
def test_it_still_becomes_verilog_that_equals_it(path, tmp_path):
    assert qed("export", path, "-o", tmp_path, "--data", path.with_name("rows.csv")).exit_code == 0
    assert_passes(tmp_path)


def test_a_streams_model_gives_the_answers_that_it_gave_and_loses_nothing():
    path = FIXTURES / "format4" / "stream.json"
    model, expected = qednet.load(path), json.loads(path.with_suffix(".expected.json").read_text())
    recording = pd.read_csv(path.with_name("samples.csv")).to_numpy()
    assert stream_oracle.features(model.model.front_end, recording).tolist() == expected["features"]
    assert model.stream().feed(recording.T).tolist() == expected["labels"]
    assert json.loads(dumps(model.model))["model"] == json.loads(path.read_text())["model"]


def test_a_built_regressor_keeps_its_answers_and_its_certificate():
    path = FIXTURES / "format4" / "regressor.json"
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    assert json.loads(qed("predict", path, path.with_suffix(".csv"), "--json").stdout) == expected["answers"]
    certificate = json.loads(qed("inspect", path, "--json").stdout)["certificate"]
    assert [certificate["error_within"], certificate["share"]] == expected["within"]
    assert json.loads(dumps(read_model(path)))["model"] == json.loads(path.read_text())["model"]


def test_a_model_of_events_gives_the_answers_that_it_gave_and_loses_nothing():
    path = FIXTURES / "format4" / "events.json"
    model, expected = qednet.load(path), json.loads(path.with_suffix(".expected.json").read_text())
    [(places, labels)] = model.predict_positions([np.array(expected["samples"])])
    assert (places.tolist(), labels.tolist()) == (expected["places"], expected["labels"])
    assert json.loads(dumps(model.model))["model"] == json.loads(path.read_text())["model"]


def test_a_detector_of_anomalies_gives_the_margins_that_it_gave_and_loses_nothing():
    path = FIXTURES / "format4" / "anomaly.json"
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    margins = qed("predict", path, path.with_name("rows.csv"), "--scores", "--json").stdout
    assert json.loads(margins) == expected["margins"]
    assert (
        json.loads(qed("inspect", path, "--json").stdout)["certificate"]["fpr_bound"] == expected["fpr_bound"]
    )
    assert json.loads(dumps(read_model(path)))["model"] == json.loads(path.read_text())["model"]
