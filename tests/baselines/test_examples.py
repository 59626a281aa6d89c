"""The perceptron examples run, draw their plots, and show what they say that they show."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, capsys):
    def printed_rows(name):
        """The figures of each printed line, by the words that start it."""
        plot = tmp_path / "plot.png"
        runpy.run_path(str(EXAMPLES / name))["main"](plot)
        assert plot.read_bytes().startswith(b"\x89PNG")
        lines = [
            re.split(r"\s{2,}", line.strip(), maxsplit=1) for line in capsys.readouterr().out.splitlines()
        ]
        return [(line[0], np.array(re.findall(r"\d[\d.]*", line[-1]), float)) for line in lines]

    return printed_rows


def test_slp_evolution(run):
    rows = run("slp_evolution.py")
    narrow, wide = dict(rows[1:7]), dict(rows[8:])
    assert len(narrow | wide) == 7
    iterations, errors = np.array(list(narrow.values())).T
    assert (np.diff(iterations) >= 0).all() and (np.diff(errors[:4]) < 0).all()
    assert wide["pseudo-Fisher"][1] < wide["Euclidean"][1]


@pytest.mark.slow
def test_scissors_effect(run):
    curves = dict(run("scissors_effect.py"))
    simple, complex_ = curves["Euclidean"], curves["Fisher or pseudo-Fisher"]
    assert curves["rows"][complex_.argmax()] == 20
    assert (curves["SLP, first iteration"] == simple).all()
    for later in (complex_, curves["SLP, last iteration"]):
        assert (simple[2:5] < later[2:5]).all() and later[-1] < simple[-1]


@pytest.mark.slow
def test_overtraining(run):
    errors = dict(run("overtraining.py"))
    first, least, last = errors["linear unit"]
    assert first == least == pytest.approx(0.016, abs=0.002) and last > 8 * first
    assert first < errors["targets 1"][2] < errors["targets 0.8"][2]
    first, least, last = errors["targets 0.8, random start"]
    assert first > 2 * least and last > 1.2 * least
