"""The choice among shapes must not rest on the teacher alone."""

import numpy as np
import pytest

from qednet.learn.fit import fit_model
from qednet.learn.sampling import Sampling
from qednet.learn.search import fit as budgeted
from qednet.learn.search.validation import Jury
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.distillation import PoolMaker
from qednet.learn.teacher.ensemble import Teacher
from qednet.learn.teacher.synthetic import Source
from qednet.model import oracle
from qednet.progress import silent
from qednet.targets.xilinx import XILINX

ROWS = 2_000
ALL_RIGHT = np.zeros(ROWS, int)


def jury(groups=None, weights=None):
    return Jury(np.empty((ROWS, 0)), ALL_RIGHT, np.ones(ROWS) if weights is None else weights, groups)


def wrong_on(start, stop):
    return ((start <= np.arange(ROWS)) & (np.arange(ROWS) < stop)).astype(int)


@pytest.mark.parametrize(("expected_lead", "correction"), [(-0.05, 0.15), (0.1, 0), (0.2, -0.1)])
def test_a_clear_lead_replaces_the_expected_one(expected_lead, correction):
    found = jury().correction(ALL_RIGHT, wrong_on(0, 200), expected_lead)
    assert found == pytest.approx(correction, abs=0.002)


def test_chance_seldom_overrules_a_teacher_that_is_right():
    rng = np.random.default_rng(0)
    pairs = rng.random((400, 2, ROWS)) < 0.1
    assert 0.05 < np.mean([jury().correction(*pair, 0.0) != 0 for pair in pairs]) < 0.15


def test_a_lead_on_one_group_of_ten_is_no_evidence():
    rival = wrong_on(0, 200)
    assert jury(np.arange(ROWS) // 200).correction(ALL_RIGHT, rival, 0.0) == 0
    assert jury(np.arange(ROWS) % 10).correction(ALL_RIGHT, rival, 0.0) > 0.09


def test_rows_count_by_their_weight():
    weights = 1 + 8 * wrong_on(0, 200)
    assert jury(weights=weights).correction(ALL_RIGHT, wrong_on(0, 200), 0.0) == pytest.approx(0.5, abs=0.01)


def test_the_trials_learn_nothing_from_the_held_groups():
    groups = np.arange(600) // 30
    rows, y = np.column_stack([groups, np.arange(600) % 30]).astype(float), np.arange(600) % 2
    rng = np.random.default_rng(0)
    source = Source(rows, y, 2, rng, sampling=Sampling(groups))
    held = np.unique(groups[source.is_held])
    assert len(held) == 3 and np.isin(groups, held).sum() - source.is_held.sum() <= 2
    assert not source.is_held[source.neighbours[source.known]].any()

    source.weights = 1.0 + 1e6 * source.is_held  # marks each copy of a held row
    pools = PoolMaker(source, Budget(XILINX, 32), np.ones(2), Settings(effort=0.01), rng)
    assert np.ptp(pools.draw(1, silent).taught.targets.sum(axis=0)) < 0.01
    source.learn_the_rest()
    assert np.ptp(pools.draw(1, silent).taught.targets.sum(axis=0)) > 1


def test_real_rows_choose_the_simple_net_when_the_teacher_is_wrong(monkeypatch):
    rows = np.random.default_rng(0).uniform(-1, 1, (6_000, 3))
    y = (rows[:, 0] > 0.2).astype(int)
    honest = Teacher.probabilities

    def wrong_in_spots(teacher, points):
        in_spot = np.sin(3 * points[:, 1]) * np.sin(3 * points[:, 2]) > 0.45
        return np.where(in_spot[:, None], honest(teacher, points)[:, ::-1], honest(teacher, points))

    def accuracy():
        net = fit_model(rows[:2_000], y[:2_000], Settings(luts=128, effort=0.05)).net
        return (oracle.predict(net, rows[2_000:]) == y[2_000:]).mean()

    monkeypatch.setattr(Teacher, "probabilities", wrong_in_spots)
    assert accuracy() > 0.96
    monkeypatch.setattr(budgeted, "FEWEST_JURORS", len(rows))
    assert accuracy() < 0.9
