import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_blobs
from sklearn.model_selection import train_test_split

from qednet._support.errors import QedError, QedWarning
from qednet.baselines import SLP
from qednet.baselines.quantized import fit_quantized_slp
from qednet.learn.settings import Settings
from qednet.model import oracle
from qednet.targets.xilinx import XILINX


def accuracy(net, X, y):
    return np.mean(oracle.predict(net, X) == y)


@pytest.mark.parametrize(
    "load", [load_breast_cancer, load_wine, pytest.param(load_digits, marks=pytest.mark.slow)]
)
def test_four_bits_come_close_to_the_float_slp(load):
    X, X_test, y, y_test = train_test_split(*load(return_X_y=True), test_size=0.4, random_state=0)
    net = fit_quantized_slp(X, y, y.max() + 1, Settings())
    assert net.weight_bits == 4
    assert accuracy(net, X_test, y_test) > SLP().fit(X, y).score(X_test, y_test) - 0.03


def test_fewer_bits_take_less_area():
    X, y = load_breast_cancer(return_X_y=True)
    nets = [fit_quantized_slp(X, y, 2, Settings(bits=k, input_bits=n)) for k, n in ((2, 3), (8, 8))]
    assert 0 < XILINX.size(nets[0]) < XILINX.size(nets[1])
    assert len(nets[0].q_layer) == 1 and accuracy(nets[0], X, y) > 0.93


def test_classes_in_a_row_need_only_the_units_between_neighbours():
    X, y = make_blobs(600, centers=[[10 * i, 0] for i in range(6)], random_state=0)
    net = fit_quantized_slp(X, y, 6, Settings())
    assert accuracy(net, X, y) == 1 and len(net.q_layer) == 5


@pytest.mark.parametrize("n_classes", [2, 3])
def test_rows_that_are_all_alike_give_the_commonest_class(n_classes):
    y = np.array([*range(n_classes), 1, 1])
    with pytest.warns(QedWarning, match="every feature is constant"):
        net = fit_quantized_slp(np.ones((len(y), 2)), y, n_classes, Settings())
    assert oracle.predict(net, np.ones((1, 2))) == 1


def test_too_many_classes_are_refused():
    with pytest.raises(QedError, match="2 to 64 classes, not 65"):
        fit_quantized_slp(np.eye(65), np.arange(65), 65, Settings())
