"""QEDDetector."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import qednet
from qednet import QEDDetector, QedError
from tests.test_estimator import expected_failures


def quick(**options):
    return QEDDetector(**{"luts": 32, "effort": 0.01, "random_state": 0} | options)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:even a false-positive rate")  # the checks' tables are tiny
@pytest.mark.filterwarnings("ignore:at this rate the net flags only")
@parametrize_with_checks([quick()], expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    # Two checks want an alarm among the training rows, and ten votes are too coarse to be sure of one.
    check(quick(luts=None) if check.func.__name__.startswith("check_outliers") else estimator)


def test_its_signs_are_scikit_learns_and_its_saved_model_has_the_chips(tmp_path):
    rows = np.random.default_rng(0).lognormal(size=(500, 2))
    detector, new = quick(max_fpr=0.05).fit(rows), np.array([[1, 1], [1, 1e9], [-1e9, 1]])
    assert detector.predict(new).tolist() == [1, -1, -1] and detector.certificate_.fpr_bound == 0.05
    detector.save(tmp_path / "model.json")
    loaded = qednet.load(tmp_path / "model.json")
    assert loaded.predict(new).tolist() == [0, 1, 1]
    assert np.array_equal(loaded.decision_function(rows), -detector.decision_function(rows))
    with pytest.raises(QedError, match=r"takes 598 normal rows.*raise max_fpr"):
        quick(max_fpr=0.01).fit(rows)


@pytest.mark.parametrize("odd", [1e300, np.finfo(float).tiny, 2.0**60])
def test_constant_and_extreme_columns(odd):
    rng = np.random.default_rng(0)
    for varying in (np.zeros(100), odd * rng.random(100)):
        rows = np.column_stack([np.full(100, 3.0), varying])
        detector = quick(independent=True).fit(rows)
        assert np.mean(detector.predict(rows) < 0) <= 0.1
        assert detector.predict([[9.0, varying[0]]]).tolist() == [-1]


def test_far_rows_among_those_that_set_the_threshold_are_named_as_the_cause():
    rows = np.random.default_rng(0).normal(size=(400, 2))
    rows[-40:] += 100
    with pytest.raises(QedError, match="lie far outside the others' range"):
        quick(max_fpr=0.05, ordered=True).fit(rows)


@pytest.mark.slow
def test_a_recording_is_an_anomaly_if_any_window_is():
    noise = np.random.default_rng(0).normal(0, 8, (101, 1, 64)).round()
    detector = quick(window=16, input_type="s8", luts=120).fit(noise[1:])
    noise[0, 0, 20] = 127
    assert detector.predict(noise[:1]).tolist() == [-1] and detector.stream().feed(noise[0])[1] == 1
    assert np.mean(detector.predict(noise[1:]) < 0) < 0.3
