"""The choice among shapes must not rest on the teacher alone."""

import numpy as np
import pytest

from qednet._support.progress import silent
from qednet.learn.fit import fit_model
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.sampling import Sampling
from qednet.learn.search import fit as budgeted
from qednet.learn.search.distiller import Distiller
from qednet.learn.search.validation import ValidationRows
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.teacher.ensemble import Teacher
from qednet.learn.teacher.synthetic import Synthesizer
from qednet.learn.training_set import TrainingSet
from qednet.model import oracle
from qednet.targets.xilinx import XILINX

ROWS = 2_000


def validation(groups=None, weights=None):
    return ValidationRows(
        np.empty((ROWS, 0)), np.zeros(ROWS, int), np.ones(ROWS) if weights is None else weights, groups
    )


def ahead_on(start, stop):
    return ((start <= np.arange(ROWS)) & (np.arange(ROWS) < stop)).astype(int)


@pytest.mark.parametrize(("expected_lead", "correction"), [(-0.05, 0.15), (0.1, 0), (0.2, -0.1)])
def test_a_clear_lead_replaces_the_expected_one(expected_lead, correction):
    found = validation().correction(ahead_on(0, 200), expected_lead)
    assert found == pytest.approx(correction, abs=0.002)


def test_chance_seldom_overrules_a_teacher_that_is_right():
    rng = np.random.default_rng(0)
    pairs = rng.random((400, 2, ROWS)) < 0.1
    assert (
        0.05 < np.mean([validation().correction(1.0 * one - other, 0.0) != 0 for one, other in pairs]) < 0.15
    )


def test_a_lead_on_one_group_of_ten_is_no_evidence():
    leads = ahead_on(0, 200)
    assert validation(np.arange(ROWS) // 200).correction(leads, 0.0) == 0
    assert validation(np.arange(ROWS) % 10).correction(leads, 0.0) > 0.09


def test_held_groups_of_another_class_mix_do_not_favour_a_constant():
    y = np.r_[np.arange(500) % 10 == 0, np.arange(1_500) % 30 < 19].astype(int)  # half of all rows
    real, is_held = (
        TrainingSet(np.empty((ROWS, 1)), y, Sampling(np.arange(ROWS) // 100)),
        np.arange(ROWS) < 500,
    )
    held = ValidationRows.among(real, np.ones(ROWS), is_held)
    always_0_over_always_1 = 1.0 - 2 * held.y
    assert held.correction(always_0_over_always_1, 0.0) == 0
    assert ValidationRows.among(real, np.ones(ROWS), is_held & (y == 0)) is None


def test_rows_count_by_their_weight():
    weights = 1 + 8 * ahead_on(0, 200)
    assert validation(weights=weights).correction(ahead_on(0, 200), 0.0) == pytest.approx(0.5, abs=0.01)


def test_the_trials_learn_nothing_from_the_held_groups():
    groups = np.arange(600) // 30
    rows, y = np.column_stack([groups, np.arange(600) % 30]).astype(float), np.arange(600) % 2
    rng = np.random.default_rng(0)
    source = Synthesizer(TrainingSet(rows, y, Sampling(groups)), np.ones(600), rng)
    held = np.unique(groups[source.is_held])
    assert len(held) == 3 and np.isin(groups, held).sum() - source.is_held.sum() <= 2
    assert not source.is_held[source.neighbours[source.known]].any()

    source.weights = 1.0 + 1e6 * source.is_held  # marks each copy of a held row
    distiller = Distiller(source, ClassLoss(np.ones(2)), Budget(XILINX, 32), Settings(effort=0.01), rng)
    assert np.ptp(distiller.draw(1, silent).targets.sum(axis=0)) < 0.01
    source.learn_the_rest()
    assert np.ptp(distiller.draw(1, silent).targets.sum(axis=0)) > 1


@pytest.mark.slow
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
    monkeypatch.setattr(
        budgeted, "best_of_rivals", lambda found, *_: found
    )  # a shallow tree would mend it too
    assert accuracy() > 0.96
    monkeypatch.setattr("qednet.learn.search.validation.FEWEST_ROWS", len(rows))
    assert accuracy() < 0.9
