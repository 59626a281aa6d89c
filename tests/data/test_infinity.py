import numpy as np
import pandas as pd
import pytest

from qednet import QEDClassifier
from qednet._support.errors import QedWarning
from qednet._support.progress import silent
from qednet.data import Dataset, ReadOptions, read_labelled
from qednet.flow.compare.entrants import choose_entrants
from qednet.learn.fit import fit_model
from qednet.learn.settings import Settings
from qednet.model import Columns
from qednet.predictor import Predictor
from tests.sample_table import ROWS, as_text, save, with_cell

pytestmark = pytest.mark.filterwarnings("error")

X = np.random.default_rng(0).normal(size=(400, 3))
X[np.abs(X) > 1.5] *= np.inf
X[:, 2] = np.inf
Y = (X[:, 0] > 0).astype(int)


@pytest.mark.parametrize("fill", ["mean", "median"])
def test_infinity_is_read_with_a_warning_and_moves_no_fill(fill, tmp_path):
    path = save(tmp_path, as_text(with_cell(4, 1, "-inf")))
    with pytest.warns(QedWarning, match="line 6 .*'height': the value is infinite. Infinity saturates"):
        dataset = read_labelled(path, ReadOptions(fill=fill))
    assert dataset.rows[4, 1] == -np.inf
    assert dataset.columns.inputs[1].fill == pytest.approx(getattr(np, fill)(np.delete(ROWS[:, 1], 4)))


@pytest.mark.parametrize(
    "settings",
    [Settings(), pytest.param(Settings(luts=32, effort=0.05), marks=pytest.mark.slow)],
    ids=["single", "budget"],
)
def test_training_counts_the_errors_that_prediction_makes(settings):
    model = fit_model(X, Y, settings)
    wrong = Predictor(model).predict(X) != Y
    assert wrong.sum() == len(Y) - np.trace(model.evidence.training) < 20
    assert not wrong[np.isinf(X[:, 0])].any()


def test_a_frame_may_hold_infinity():
    frame = pd.DataFrame(X, columns=list("abc"))
    with pytest.warns(QedWarning, match=r"column 'a': the value is infinite \(\d+ are, in all"):
        assert QEDClassifier(random_state=0).fit(frame, Y).score(frame, Y) > 0.95


def test_the_baselines_of_a_comparison_take_it_too():
    for entrant in choose_entrants(Settings(), ["slp", "quantized"]):
        assert (entrant.fit(Dataset(X, Y, Columns.numeric(X.shape[1])), silent).predict(X) == Y).mean() > 0.9
