import numpy as np
import pytest
from msgspec.structs import replace

from qednet._support.errors import QedError
from qednet.circuit.netlist import Loadable
from qednet.model import Ballot, Direct, Expert, Field, GateLimits, Net, SampleType, Term, Unit, Vote, oracle
from qednet.model.flatten import chip_graph
from qednet.model.scrambled import scrambled
from qednet.model.storage import dumps, loads
from qednet.model.wiring import with_room
from qednet.targets import FPGAS, target_of
from tests.netlist_values import evaluate
from tests.random_loads import reloadable_net
from tests.random_nets import as_model


def _without_contents(netlist):
    return [vars(node) | {"truth": 0} if isinstance(node, Loadable) else node for node in netlist.nodes]


@pytest.mark.parametrize("seed", range(24))
def test_every_load_gives_its_model_on_the_same_netlist(seed):
    first = as_model(reloadable_net(seed, target=list(FPGAS)[seed % 4 * (seed > 11)], typed=seed % 6 > 0))
    target, rng, netlists = target_of(first.net), np.random.default_rng(seed), []
    for model in (first, scrambled(first, seed)):
        net = model.net
        values = np.column_stack([rng.integers(t.lowest, t.highest + 1, 400) for t in net.port_types])
        netlists.append(netlist := target.pipelined(target.lower(chip_graph(net, scores=True)), seed % 3))
        y, scores = evaluate(netlist, net, values)
        codes = oracle.codes_at_port(net, values)
        assert np.array_equal(y, oracle.classify(net, codes))
        assert np.array_equal(
            scores + chip_graph(net, True).outputs["scores"].offset, oracle.scores(net, codes)
        )
        assert model.wiring == first.wiring
    assert _without_contents(netlists[0]) == _without_contents(netlists[1])


@pytest.mark.parametrize(("width", "luts"), [(1, 0), (5, 1), (6, 2), (9, 2), (10, 3), (13, 3)])
def test_a_cut_takes_a_lut_for_five_bits_and_one_for_each_four_more(width, luts):
    parts = (Field(0, width, 0, 0),), (Unit((Term(0, 1),), 1),), (Expert((0,), (0, 1)),)
    net = with_room(Net(2, 1, *parts, Vote((Ballot(0, 1),), (0, 0), (0, 1)), (SampleType(width),)), 0)
    target = target_of(net)
    assert target.area(target.lower(chip_graph(net))).by_layer.get("Q-layer", 0) == luts


def test_a_retrained_model_keeps_the_first_and_refuses_other_wiring():
    first = as_model(reloadable_net(1))
    retrained = replace(scrambled(first), first=first)
    assert loads(dumps(retrained)) == retrained
    reversed_ties = replace(first.net.decision, tie_order=first.net.decision.tie_order[::-1])
    with pytest.raises(QedError, match="other wiring"):
        replace(retrained, net=replace(first.net, decision=reversed_ties))


def test_numbers_beyond_the_room_and_fixed_hardware_are_refused():
    net = reloadable_net(1)
    with pytest.raises(QedError, match="bias is beyond"):
        replace(net, decision=replace(net.decision, bias=(99,) * net.n_classes))
    with pytest.raises(QedError, match="wider than its wiring"):
        replace(net, experts=(Expert((0,), (0, 7)), *net.experts[1:]))
    with pytest.raises(QedError, match="threshold gates"):
        replace(net, target="threshold", gate_limits=GateLimits(8, 15))
    with pytest.raises(QedError, match="adds up"):
        with_room(Net(2, 1, (Field(0, 1, 0, 0),), (), (Expert((), (0,)),), Direct()), 1)
