import json

import numpy as np
import pytest
from sklearn.datasets import make_moons

from qednet.learn.search import auto_budget
from tests.hdl_tools import qed


@pytest.mark.slow
def test_an_automatic_budget_shows_its_curve_and_builds_the_smallest_good_net(tmp_path, monkeypatch):
    monkeypatch.setattr(auto_budget, "AUTO_BUDGETS", (2, 32, 256))
    rows, y = make_moons(3_400, noise=0.2, random_state=0)
    np.savez(tmp_path / "moons.npz", X=rows[:400], y=y[:400], X_test=rows[400:], y_test=y[400:])
    built = qed("build", tmp_path / "moons.npz", "--luts", "auto", "--effort", 0.05, "-o", tmp_path / "out")
    facts = json.loads(qed("inspect", tmp_path / "out", "--json").stdout)
    small, middle, large = facts["curve"]
    assert facts["luts"] == middle["area"] <= 32 < large["area"]
    assert small["accuracy"] + 0.01 < middle["accuracy"] > large["accuracy"] - 0.01
    assert facts["holdout"]["error"] < 0.06
    assert f"{middle['accuracy']:.1%}" in built.stdout
    assert 'id="curve"' in (tmp_path / "out/report.html").read_text("utf-8")
