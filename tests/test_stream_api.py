"""Recordings from Python: a loaded model, and the estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import qednet
from qednet import QEDClassifier, QedError, estimator
from qednet.model import oracle, stream_oracle
from qednet.model.probability import probabilities
from qednet.predictor import Predictor
from tests.random_front_ends import random_samples, random_stream_model
from tests.random_nets import as_model, random_net
from tests.stream_signals import WINDOW, recordings

MODEL = random_stream_model(3)  # three channels, and a window of 12 after every 4
QUICK = {"input_type": "s10", "luts": 96, "effort": 0.01, "random_state": 0, "n_jobs": 1}


def some(model, *lengths):
    return [random_samples(model.front_end, length, seed).T for seed, length in enumerate(lengths)]


def window_labels(model, recording):
    said = oracle.predict(model.net, stream_oracle.features(model.front_end, recording.T))
    return np.array(model.classes)[said]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_recording_gets_the_mean_of_its_windows_probabilities(n_classes):
    model = random_stream_model(3, n_classes)
    given, predictor = some(model, 12, 15, *range(40, 70)), pickle.loads(pickle.dumps(Predictor(model)))
    codes = [oracle.codes_of(model.net, stream_oracle.features(model.front_end, x.T)) for x in given]
    expected = np.array([probabilities(model, of).mean(axis=0) for of in codes])
    np.testing.assert_allclose(predictor.predict_proba(given), expected, atol=1e-6)
    labels, scores = predictor.predict(given), predictor.decision_function(given)
    assert np.array_equal(labels, predictor.predict_proba(given).argmax(axis=1))
    assert np.array_equal(labels, scores > 0 if n_classes == 2 else scores.argmax(axis=1))


def test_a_recording_of_one_window_gets_the_chips_answer_in_every_form():
    X = np.array(some(MODEL, 400))[0].reshape(-1, 25, 16).transpose(1, 0, 2)[..., :12]
    expected = [window_labels(MODEL, x).item() for x in X]
    ragged = np.empty(len(X), object)
    ragged[:] = list(X)
    for form in (X, X.copy(), X + 0.5, X.astype(object), list(X), X.tolist(), ragged):
        assert Predictor(MODEL).predict(form).tolist() == expected
    assert len(set(expected)) > 1


def test_a_stream_gives_the_same_answers_whole_and_in_pieces():
    [recording], stream = some(MODEL, 301), Predictor(MODEL).stream()
    expected = window_labels(MODEL, recording).tolist()
    assert stream.feed(recording).tolist() == expected
    for pieces in (np.split(recording, [0, 5, 5, 11, 12, 200], axis=1), recording.T.tolist()):
        stream.reset()
        assert [label for piece in pieces for label in stream.feed(piece).tolist()] == expected


def test_a_gap_is_filled_if_the_model_has_a_fill():
    [whole], inputs = some(MODEL, 80), MODEL.columns.inputs
    columns = replace(MODEL.columns, inputs=(replace(inputs[0], fill=1.0), *inputs[1:]))
    whole[0, ::2] = 1
    gappy, predictor = np.where(whole == 1, np.nan, whole), Predictor(replace(MODEL, columns=columns))
    gappy[1:] = whole[1:]
    assert np.array_equal(predictor.predict_proba([gappy]), predictor.predict_proba([whole]))
    assert np.array_equal(predictor.stream().feed(gappy), window_labels(MODEL, whole))


def with_gap(*shape):
    X = np.zeros(shape)
    X[..., 2, 7] = np.nan
    return X


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros((5, 20, 3)), "20 channels, but the model has 3. Channels and time seem to be swapped"),
        (np.zeros((5, 2, 20)), r"2 channels, but the model has 3\.$"),
        (np.zeros((20, 3)), "not a table"),
        (pd.DataFrame(np.zeros((20, 3))), "not a table"),
        ([], "takes recordings"),
        (np.zeros((0, 3, 20)), "no samples"),
        ([np.zeros((3, 20)), np.zeros((3, 11))], r"X\[1\] has 11 samples, fewer than the window of 12"),
        ([np.zeros((3, 20)), np.zeros(20)], r"X\[1\] has shape \(20,\)"),
        ([[[0] * 20, [0] * 20, [0] * 19]], "as many in each channel"),
        ([np.zeros((3, 20)), with_gap(3, 20)], r"X\[1\]\[2, 7\] is missing"),
        (np.ma.masked_equal(np.arange(60).reshape(1, 3, 20), 21), r"X\[0\]\[1, 1\] is missing"),
        (np.full((1, 3, 20), "1"), "real numbers"),
    ],
)
def test_what_is_no_recording_is_named(X, message):
    with pytest.raises(QedError, match=message):
        Predictor(MODEL).predict(X)


def test_a_refused_piece_leaves_the_stream_as_it_was():
    [recording], stream = some(MODEL, 60), Predictor(MODEL).stream()
    stream.feed(recording[:, :5])
    for piece, message in ((recording.T, "swapped"), (with_gap(3, 9), r"samples\[2, 7\] is missing")):
        with pytest.raises(QedError, match=message):
            stream.feed(piece)
    assert np.array_equal(stream.feed(recording[:, 5:]), window_labels(MODEL, recording))


def test_a_model_of_rows_has_no_stream():
    with pytest.raises(QedError, match="classifies rows"):
        Predictor(as_model(random_net(0, "dense", [3]))).stream()


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ({}, {"X": np.zeros((4, 64, 3))}, "swapped"),
        ({"window": 32}, {"X": np.zeros((4, 64, 3))}, "swapped"),
        ({}, {"X": [np.zeros((n, 3)) for n in (64, 60, 64, 64)]}, "swapped"),
        ({"window": 32}, {"X": np.zeros((4, 64))}, "not a table"),
        ({"window": 65}, {}, "fewer than the window of 65"),
        ({"window": 0}, {}, "window"),
        ({"input_type": None}, {}, "input_type"),
        ({}, {"X": with_gap(4, 3, 64)}, r"X\[0\]\[2, 7\] is missing"),
        ({}, {"y": [0, 1, 0]}, "4 recordings, but y has 3"),
        ({}, {"y": None}, "y must have a label"),
        ({}, {"y": np.zeros((4, 63))}, r"64 samples, but y\[0\] has shape \(63,\)"),
        ({}, {"y": [0.5, 0.1, 0.2, 0.3]}, "continuous"),
        ({}, {"groups": np.zeros(256)}, "groups must have one entry for each of the 4 recordings"),
        ({}, {"sample_weight": [1, 1]}, "sample_weight must have one entry"),
    ],
)
def test_what_cannot_be_learned_from_is_named(options, given, message):
    with pytest.raises(ValueError, match=message):
        QEDClassifier(**QUICK | options).fit(**{"X": np.zeros((4, 3, 64)), "y": [0, 1, 0, 1]} | given)


def test_training_gets_each_samples_label_group_and_weight(monkeypatch):
    def fit_model(rows, labels, settings, groups, weights, timeline):
        seen.extend([rows[:, 0], labels, [settings.window], groups, weights, timeline.edges])
        return MODEL

    seen, X = [], [np.arange(3)[None], np.arange(2)[None]]
    monkeypatch.setattr(estimator.base, "fit_model", fit_model)
    QEDClassifier().fit(X, [[5, 5, 6], [6, 7]], sample_weight=[2, 3], groups=["b", "a"])
    expected = [[0, 1, 2, 0, 1], [5, 5, 6, 6, 7], [2], [1, 1, 1, 0, 0], [2, 2, 2, 3, 3], [0, 3, 5]]
    assert [list(part) for part in seen] == expected


def labelled(count, seed, length=WINDOW):
    X, y = recordings("energy", count, seed, length)
    return X.transpose(0, 2, 1), np.array(["calm", "rough"])[y]


@pytest.mark.slow
def test_it_learns_from_an_array_and_its_copies_agree(tmp_path):
    classifier, (X, y) = QEDClassifier(**QUICK, positive="calm").fit(*labelled(60, 0)), labelled(60, 1)
    assert (classifier.window_, classifier.n_features_in_) == (WINDOW, 1) and classifier.score(X, y) > 0.8
    labels = classifier.predict(X)
    assert np.array_equal(labels, classifier.classes_[classifier.predict_proba(X).argmax(axis=1)])
    assert np.array_equal(labels == "rough", classifier.decision_function(X) > 0)
    classifier.save(tmp_path / "model.json")
    for copy in (qednet.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(classifier))):
        assert np.array_equal(copy.predict(X), labels) and copy.stream().feed(X[3, 0]) == [labels[3]]
    assert clone(classifier).get_params() == classifier.get_params()


@pytest.mark.slow
def test_it_learns_from_a_label_for_each_sample_and_counts_groups(tmp_path):
    def logs(seed):
        X, y = labelled(24, seed, 3 * WINDOW)
        pairs = [(slice(i, i + 2), 5 * WINDOW + i) for i in range(0, 24, 2)]
        return [np.hstack(X[p])[:, :n] for p, n in pairs], [y[p].repeat(3 * WINDOW)[:n] for p, n in pairs]

    classifier = QEDClassifier(**QUICK, window=WINDOW, hop=32).fit(*logs(0), groups=np.arange(12) // 2)
    X, y = logs(1)
    right = [np.mean(classifier.stream().feed(x) == of[WINDOW - 1 :: 32]) for x, of in zip(X, y, strict=True)]
    assert classifier.score(X, y) == pytest.approx(np.mean(right)) and np.mean(right) > 0.7
    classifier.save(tmp_path / "model.json")
    evidence = qednet.load(tmp_path / "model.json").model.evidence
    assert sum(count for _, count in evidence.training_detail.groups.errors) == 6
    assert len(evidence.group_fingerprint) == 6


@pytest.mark.slow
def test_a_pipeline_is_cross_validated():
    pipeline = make_pipeline(FunctionTransformer(np.negative), QEDClassifier(**QUICK))
    scores = cross_val_score(pipeline, *labelled(80, 0), groups=np.arange(80) // 10, cv=GroupKFold(2))
    assert scores.min() > 0.7
