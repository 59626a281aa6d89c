import pickle

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import rankdata

from qednet.backends.engine import Scorer, assembly, scorer
from qednet.model import Ballot, Calibration, Evidence, Vote, oracle
from qednet.model.margin import margin_range, with_threshold_port
from qednet.model.probability import probabilities
from tests.random_nets import SHAPES, as_model, random_net, random_typed_net, with_counts


def random_rows(model, count=1300):
    return np.random.default_rng(count).uniform(-40, 60, (count, len(model.columns.inputs)))


def assert_scores_like_the_oracle(model, rows):
    engine, codes = Scorer(model), oracle.codes_of(model.net, rows)
    classes, shares = oracle.classify(model.net, codes), probabilities(model, codes)
    np.testing.assert_allclose(engine.probabilities(rows), shares, rtol=1e-9, atol=1e-250)
    np.testing.assert_array_equal(engine.probabilities(rows).argmax(axis=1), classes)
    scores = engine.class_scores(rows)
    np.testing.assert_array_equal(scores.argmax(axis=1), classes)
    if isinstance(model.net.decision, Vote):
        expected = oracle.scores(model.net, codes)
        expected[np.arange(len(rows)), classes] += expected.argmax(axis=1) != classes
        np.testing.assert_array_equal(scores, expected)
    else:
        np.testing.assert_array_equal(rankdata(scores), rankdata(shares))


@pytest.mark.parametrize("native_rows", [assembly.NATIVE_ROWS, 0])
@pytest.mark.parametrize("shape", SHAPES)
def test_scores_and_probabilities_equal_the_oracles(shape, native_rows, monkeypatch):
    monkeypatch.setattr(assembly, "NATIVE_ROWS", native_rows)
    for seed in range(10):
        net = (random_typed_net if seed % 3 == 0 else random_net)(seed, shape)
        model = with_counts(as_model(net), seed) if seed % 4 else as_model(net)
        rows = random_rows(model)
        assert_scores_like_the_oracle(model, np.asfortranarray(rows) if seed % 2 else rows)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_margin_is_the_ports_and_decides_and_ranks_as_the_probability_does(shape):
    for seed in range(10):
        model = with_counts(as_model(random_net(seed, shape, n_classes=2)), seed)
        rows, ported, (low, high) = random_rows(model), with_threshold_port(model), margin_range(model)
        margins, shares = Scorer(model).margins(rows), Scorer(model).probabilities(rows)[:, 1]
        np.testing.assert_array_equal(margins, oracle.margins(ported.net, oracle.codes_of(model.net, rows)))
        np.testing.assert_array_equal(margins, Scorer(ported).margins(rows))
        np.testing.assert_array_equal(margins > 0, Scorer(ported).classify(rows))
        assert low <= margins.min() and margins.max() <= high
        order = np.argsort(margins)
        steps, rises = np.diff(margins[order]), np.diff(shares[order])
        assert (rises > -1e-15).all() and not rises[steps == 0].any()


def test_scores_too_wide_for_a_short_or_a_table():
    net = random_net(0, "vote", n_classes=2, n_experts=9)
    ballots = tuple(Ballot(i, i % 2, 255 - 500 * (i % 3 == 0)) for i in range(9))
    for bias in [(0, 5), (2**15 - 2500, 2**15 - 2400), (2**31, 2**31 - 7), (-(2**31), 2**31)]:
        model = as_model(replace(net, decision=Vote(ballots, bias, (1, 0))))
        rows = random_rows(model)
        assert_scores_like_the_oracle(model, rows)
        np.testing.assert_array_equal(
            Scorer(model).margins(rows), oracle.margins(model.net, oracle.codes_of(net, rows))
        )


@pytest.mark.parametrize("calibration", [Calibration(-1, (0, 1, 2)), Calibration(900, (0, -800, 800))])
def test_extreme_calibrations(calibration):
    model = replace(as_model(random_net(2, "vote", n_classes=3)), evidence=Evidence(calibration=calibration))
    assert_scores_like_the_oracle(model, random_rows(model))


@pytest.mark.parametrize("shape", ["vote", "dense"])
def test_pieces_no_rows_and_a_pickled_copy(shape, monkeypatch):
    model = with_counts(as_model(random_net(1, shape, n_classes=3)))
    engine, rows = Scorer(model), random_rows(model)
    whole = engine.probabilities(rows)
    monkeypatch.setattr(scorer, "PIECE_VALUES", 1)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(engine)).probabilities(rows), whole)
    assert engine.probabilities(rows[:0]).shape == engine.class_scores(rows[:0]).shape == (0, 3)
