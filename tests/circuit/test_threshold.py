import numpy as np
import pytest

from qednet.circuit.netlist import Ltu
from qednet.circuit.threshold import lower_threshold
from qednet.model import oracle
from qednet.model.flatten import chip_graph
from tests.netlist_values import evaluate
from tests.random_nets import SHAPES, all_codes, random_net


@pytest.mark.quick_one_in(2)
@pytest.mark.parametrize("shape", SHAPES)
def test_equals_the_oracle_on_every_input(shape):
    for seed in range(40):
        net = random_net(seed, shape)
        codes = all_codes(net)
        netlist = lower_threshold(chip_graph(net, True))
        y, scores = evaluate(netlist, net, codes)
        assert all(isinstance(node, Ltu) for node in netlist.nodes)
        np.testing.assert_array_equal(y, oracle.classify(net, codes))
        np.testing.assert_array_equal(
            scores + chip_graph(net, True).outputs["scores"].offset, oracle.scores(net, codes)
        )


def test_a_dense_net_keeps_its_weights_and_has_one_e_node_a_cell():
    net = random_net(0, "dense", n_units=8)
    nodes = lower_threshold(chip_graph(net)).nodes
    q_layer = [(node.weights, node.threshold) for node in nodes if node.layer == "Q-layer"]
    assert q_layer == [(tuple(term.weight for term in unit.terms), unit.threshold) for unit in net.q_layer]
    e_layer = [node for node in nodes if node.layer == "E-layer"]
    assert len(e_layer) == len(net.experts[0].outputs) > 1
    assert {weight for node in e_layer for weight in node.weights} == {-1, 1}
