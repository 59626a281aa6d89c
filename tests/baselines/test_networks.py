import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from qednet.baselines import LVQ, RBFNetwork
from qednet.baselines.controls import Controls
from qednet.baselines.descent import Objective
from qednet.baselines.networks import Layered, Radial
from tests.baselines.sources import ring

NETWORKS = {
    "one unit": Layered([4, 1]),
    "three units": Layered([4, 3]),
    "hidden layer": Layered([4, 5, 3]),
    "sum": Radial(4, 3, 6, 6, "sum"),
    "ratio": Radial(4, 3, 6, 6, "ratio"),
    "nearest": Radial(4, 3, 6, 6, "nearest"),
    "nearest, one radius": Radial(4, 3, 6, 1, "nearest"),
}


@pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
@pytest.mark.parametrize(
    ("cost", "activation"), [("squares", "tanh"), ("squares", "linear"), ("entropy", "tanh")]
)
def test_gradient_equals_finite_differences(network, cost, activation):
    rng = np.random.default_rng(0)
    rows, y = rng.normal(size=(20, 4)), np.arange(20) % max(2, network.n_outputs)
    noise = {"input_noise": 0.1, "weight_noise": 0.1, "target_noise": 0.1}
    controls = Controls(cost=cost, activation=activation, target=0.8, antiregularization=1e-3, **noise)
    objective = Objective(network, rows, y, controls, rng)
    weights, batch = rng.normal(0, 0.5, network.size), objective.draw()
    nudges = 1e-6 * np.eye(network.size)
    slopes = [(objective(weights + h, batch)[0] - objective(weights - h, batch)[0]) / 2e-6 for h in nudges]
    assert_allclose(objective(weights, batch)[1], slopes, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("shared_radius", [True, False])
def test_lvq_names_the_class_of_the_nearest_centre(shared_radius):
    X, y = ring(300)
    X, labels, others = X * [1, 50] + 7, np.array(["in", "out"])[y], ring(5000, seed=1)[0] * [1, 50] + 7
    lvq = LVQ(centres=5, shared_radius=shared_radius, random_state=0).fit(X, labels)
    distances = cdist(others, lvq.centres_, "seuclidean", V=X.var(axis=0)) / lvq.radii_
    assert (lvq.predict(others) == lvq.centre_classes_[distances.argmin(axis=1)]).all()
    assert (len(set(lvq.radii_)) == 1) == shared_radius


@pytest.mark.parametrize("model", [LVQ(), RBFNetwork(), RBFNetwork(ratio=False)], ids=str)
def test_training_improves_on_the_clusters(model):
    model.set_params(centres=5, random_state=0)
    trained = model.fit(*ring(600)).score(*ring(2000, seed=1))
    untrained = model.set_params(max_iter=1, learning_step=1e-9).fit(*ring(600)).score(*ring(2000, seed=1))
    assert trained > 0.95 and trained > untrained + 0.03
