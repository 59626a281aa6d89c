import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import qednet
from qednet import QEDClassifier, QEDRegressor


def expected_failures(estimator):
    reason = "training draws at random, so a weight of 3 equals three copies only in distribution"
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@pytest.mark.slow
@parametrize_with_checks(
    [QEDClassifier(), QEDClassifier(luts=12, effort=0.01), QEDRegressor(luts=16, effort=0.01)],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("QEDClassifier", QEDClassifier(refine=False))


@pytest.mark.slow
def test_grid_search_over_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), QEDClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"qedclassifier__bits": [1, 4]}, cv=3).fit(*load_wine(return_X_y=True))
    assert search.best_score_ > 0.92


def test_a_frame_with_text_trains_and_its_saved_model_agrees(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.normal(size=300), "colour": rng.choice(["red", "green", "blue"], 300)})
    y = pd.Series(np.where((frame["size"] > 0) & (frame["colour"] != "red"), "keep", "drop"))
    model = QEDClassifier(random_state=0).fit(frame, y)
    assert model.score(frame, y) > 0.98
    model.save(tmp_path / "model.json")
    assert np.array_equal(qednet.load(tmp_path / "model.json").predict(frame), model.predict(frame))


def test_a_regressor_takes_a_frame_and_its_saved_model_agrees(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.normal(size=300), "colour": rng.choice(["red", "green", "blue"], 300)})
    y = 2 * frame["size"] + 3 * (frame["colour"] == "red")
    model = QEDRegressor(luts=40, effort=0.02, random_state=0).fit(frame, y)
    assert model.score(frame, y) > 0.9 and model.output_type_.startswith("s")
    model.save(tmp_path / "model.json")
    assert np.array_equal(qednet.load(tmp_path / "model.json").predict(frame), model.predict(frame))
    with pytest.raises(qednet.QedError, match="use QEDRegressor"):
        QEDClassifier().fit(frame, y)


@pytest.mark.quick_one_in(8)
@pytest.mark.parametrize("seed", range(9))
def test_a_regressor_ends_its_search_when_no_table_gains_anything(seed):
    """Twelve rows tell little, so it need only do as well as their mean."""
    X, y = np.indices((3, 4)).reshape(2, -1).T + 1, np.repeat([1, 2, 1, 2], [4, 4, 2, 2])
    assert QEDRegressor(luts=16, effort=0.01, random_state=seed).fit(X, y).score(X, y) > -0.01
