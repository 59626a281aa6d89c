"""Neither trainer may lose to a rule that anyone could write down."""

from dataclasses import replace
from itertools import combinations, permutations
from math import comb

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from qednet import QEDClassifier
from qednet._support import limits
from qednet._support.errors import QedWarning
from qednet.learn.fit import fit_model
from qednet.learn.kernels.units import MAX_TERMS
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.search.rivals import best_of_rivals
from qednet.learn.settings import Settings
from qednet.learn.shapes import planes
from qednet.learn.shapes.assemble import assemble
from qednet.learn.shapes.budget import Budget
from qednet.learn.single import fit as single
from qednet.learn.single.pairwise import pairwise_vote
from qednet.learn.teacher.given import GivenTeacher
from qednet.learn.training_set import TrainingSet
from qednet.model import Direct, Expert, Field, Net, Term, Unit, oracle
from qednet.targets import target_of
from qednet.targets.xilinx import XILINX
from tests.learn.distilled import distilled

TRAINED = 1_500
ROWS = TRAINED + 5_000


def oblique_plane(rng):
    rows = rng.normal(size=(ROWS, 24))
    return rows, rows @ rng.normal(size=24) > 0


def correlated_features(rng):
    causes = rng.normal(size=(ROWS, 12))
    return causes @ rng.normal(size=(12, 12)) + 4 * rng.normal(size=(ROWS, 1)), causes[:, 0] > 0


def majority_of_bits(rng):
    rows = rng.integers(2, size=(ROWS, 25))
    return rows, rows.sum(axis=1) > 12


def three_planes(rng):
    rows = rng.normal(size=(ROWS, 8))
    return rows, (rows @ rng.normal(size=(8, 3))).argmax(axis=1)


def noisy_box(rng):
    rows = rng.random((ROWS, 10))
    return rows, ((rows[:, 0] > 0.3) & (rows[:, 1] < 0.6)) ^ (rng.random(ROWS) < 0.05)


def very_noisy_tree(rng):
    rows = rng.normal(size=(ROWS, 20))
    return rows, np.where(rows[:, 0] > 0, rows[:, 1] > 0.5, rows[:, 2] > -0.4) ^ (rng.random(ROWS) < 0.25)


def score(model, rows, y):
    return (oracle.predict(model.net, rows[TRAINED:]) == y[TRAINED:]).mean()


def area(model):
    return target_of(model.net).size(model.net)


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", [oblique_plane, correlated_features, majority_of_bits, three_planes, noisy_box, very_noisy_tree]
)
def test_the_search_is_within_two_points_of_a_plane_a_tree_and_the_single_net(source):
    rows, y = source(np.random.default_rng(0))
    known = rows[:TRAINED], y[:TRAINED]
    rivals = [LogisticRegression(C=100, max_iter=1_000), DecisionTreeClassifier(max_depth=4, random_state=0)]
    scores = [rival.fit(*known).score(rows[TRAINED:], y[TRAINED:]) for rival in rivals]
    if area(plain := fit_model(*known, Settings())) <= 256:
        scores.append(score(plain, rows, y))
    searched = fit_model(*known, Settings(luts=256, effort=0.05))
    assert area(searched) <= 256
    assert score(searched, rows, y) >= max(scores) - 0.02


@pytest.mark.slow
@pytest.mark.parametrize("input_type", [None, "s8"])
def test_a_dense_plane_joins_the_vote_where_neither_would_do_alone(input_type, monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.integers(-128, 128, (ROWS, 22))
    normal = rng.choice([-1, 1], 20)

    def plane_with_holes(rows):
        in_a_hole = (rows[:, 0] // 64 + rows[:, 1] // 64) % 3 == 0
        return np.eye(2)[1 * ((rows[:, 2:] @ normal > 0) & ~in_a_hole)]

    # A teacher that knows the rule, so that only the shapes are put to the test.
    teacher, y = (
        GivenTeacher(lambda rows: (plane_with_holes(rows), None), True),
        plane_with_holes(rows).argmax(axis=1),
    )
    settings = Settings(luts=256, effort=0.05, input_type=input_type, teacher=teacher)
    both = fit_model(rows[:TRAINED], y[:TRAINED], settings)
    assert area(both) <= 256 and len(both.net.experts) > 1
    assert max(len(unit.terms) for unit in both.net.q_layer) > MAX_TERMS
    monkeypatch.setattr(planes, "LEAST_ROOM", 1)
    assert score(both, rows, y) > score(fit_model(rows[:TRAINED], y[:TRAINED], settings), rows, y) + 0.02


@pytest.mark.slow
def test_many_linear_classes_get_more_planes_than_a_single_net_can_hold():
    rng = np.random.default_rng(0)
    rows = (32 * rng.normal(size=(ROWS, 8))).round().clip(-128, 127)
    y = (rows @ rng.normal(size=(8, 7))).argmax(axis=1)
    known = rows[:TRAINED], y[:TRAINED]
    linear = LogisticRegression().fit(rows[:TRAINED] / 32, y[:TRAINED])
    searched = fit_model(*known, Settings(luts=1_024, effort=0.05, input_type="s8"))
    assert area(searched) <= 1_024
    assert limits.MAX_AUTO_Q_NODES < len(searched.net.q_layer) <= comb(7, 2)
    assert score(searched, rows, y) >= linear.score(rows[TRAINED:] / 32, y[TRAINED:]) - 0.02


@pytest.mark.parametrize("lut_inputs", [1, 2, 4, 6])
def test_the_class_that_loses_no_pair_wins(lut_inputs):
    # Class 5 is in no pair, and classes 0 and 4 never meet.
    pairs = [pair for pair in combinations(range(5), 2) if pair != (0, 4)]
    experts, vote = pairwise_vote(pairs, range(6), lut_inputs)
    fields = tuple(Field(column, 1, 0, 0) for column in range(len(pairs)))
    units = tuple(Unit((Term(field, 1),), 1) for field in range(len(pairs)))
    ranks = np.array([rank for rank in permutations(range(5)) if {rank[0], rank[4]} != {3, 4}])
    codes = np.column_stack([ranks[:, second] > ranks[:, first] for first, second in pairs]).astype(int)
    assert (oracle.classify(Net(6, 2, fields, units, experts, vote), codes) == ranks.argmax(axis=1)).all()


@pytest.mark.slow
def test_the_search_matches_the_single_net_in_its_area_where_some_features_nearly_cancel():
    rng = np.random.default_rng(1)
    y = rng.integers(3, size=9_000)
    rows = (0.55 * rng.normal(size=(3, 20))[y] + rng.normal(size=(9_000, 20))) @ rng.normal(size=(20, 20))
    known = rows[:4_000], y[:4_000]
    plain = fit_model(*known, Settings())
    searched = fit_model(*known, Settings(luts=area(plain), effort=0.05))
    by_plain, by_search = (oracle.predict(model.net, rows[4_000:]) for model in (plain, searched))
    assert (by_search == y[4_000:]).mean() >= (by_plain == y[4_000:]).mean() - 0.02


def long_tail(rng):
    values = rng.lognormal(0, 3, ROWS)
    return values, values > 0.2


def far_apart_ranges(rng):
    values = rng.normal(size=ROWS) + 1_000 * (rng.random(ROWS) < 0.3)
    return values, values > 0


def cut_in_the_upper_range(rng):
    values = rng.normal(size=ROWS) - 5e4 * (rng.random(ROWS) < 0.5)
    return values, values > 0.3


@pytest.mark.parametrize("source", [long_tail, far_apart_ranges, cut_in_the_upper_range])
def test_the_default_net_finds_one_threshold_on_an_awkward_column(source):
    rng = np.random.default_rng(1)
    values, y = source(rng)
    rows = np.column_stack([rng.normal(size=ROWS), values])
    assert score(fit_model(rows[:TRAINED], y[:TRAINED], Settings()), rows, y) > 0.97


@pytest.mark.slow
def test_the_default_net_drops_the_bits_that_do_not_pay(monkeypatch):
    def area_and_score(seed):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(ROWS, 12))
        y = rows @ np.geomspace(2, 0.02, 12) + rows[:, 0] * rows[:, 1] + rng.logistic(size=ROWS) > 0
        model = fit_model(rows[:TRAINED], y[:TRAINED], Settings())
        return area(model), score(model, rows, y)

    # Over several tables, since the number of units on any one is partly luck.
    lean_area, lean_score = np.mean([area_and_score(seed) for seed in range(4)], axis=0)
    monkeypatch.setattr(single, "BIT_PRICE", 0)
    full_area, full_score = np.mean([area_and_score(seed) for seed in range(4)], axis=0)
    assert lean_area < 0.85 * full_area
    assert lean_score > full_score - 0.01


def bins(rng, n):
    rows = rng.integers(256, size=(n, 4))
    return rows, rows[:, 2] // 22


def noisy_rule(rng, n):
    rows = rng.integers(256, size=(n, 12))
    rule = np.where(rows[:, 3] > 90, rows[:, 7] > 170, rows[:, 1] < 45)
    return rows, (rule ^ (rng.random(n) < 0.1)).astype(int)


@pytest.mark.parametrize(("source", "least"), [(bins, 0.99), (noisy_rule, 0.88)])
def test_a_search_that_finds_nothing_gives_way_to_the_single_net_or_a_shallow_tree(
    source, least, monkeypatch
):
    def constant(search, effort, rng):
        data = search.data
        return assemble(data, np.zeros((1, 1)), [Expert((), (0,))], Direct())

    monkeypatch.setattr("qednet.learn.search.fit.best_net", constant)
    rng = np.random.default_rng(0)
    net = QEDClassifier(luts=100, input_type="u8", effort=0.02).fit(*source(rng, 1_500))
    assert net.score(*source(rng, 4_000)) >= least


@pytest.mark.parametrize("groups_differ", [False, True])
def test_training_rows_have_no_say_where_groups_differ(groups_differ):
    """The teacher leans to class 0 everywhere. A tree is right on every training row."""
    rng, budget = np.random.default_rng(0), Budget(XILINX, 60)
    rows = rng.integers(256, size=(400, 2)).astype(float)
    y = (rows[:, 0] > 127).astype(int)
    data = distilled(rows, y, budget, 0.01, rng)
    leaning = data.scoring._replace(targets=np.tile([[0.55], [0.45]], len(data.scoring.rows)))
    data = replace(data, scoring=leaning, groups_differ=groups_differ)
    constant = assemble(data, np.zeros((1, 1)), [Expert((), (0,))], Direct())
    best = best_of_rivals(constant, TrainingSet(rows, y), ClassLoss(np.ones(2)), data, budget, Settings())
    assert (best is constant) == groups_differ


def test_the_rivals_add_no_warning_of_their_own():
    with pytest.warns(QedWarning, match="every feature is constant") as caught:
        fit_model(np.ones((60, 2)), np.arange(60) % 3 > 0, Settings(luts=20, effort=0.01))
    assert len(caught) == 1
