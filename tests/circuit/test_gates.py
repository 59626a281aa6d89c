import json
from itertools import product

import numpy as np
import pytest

from qednet.backends.hdl.options import HardwareOptions
from qednet.backends.hdl.stimuli import telling_values
from qednet.backends.ltu_json import ltu_json
from qednet.circuit.gates.chips import Chips
from qednet.circuit.gates.margins import margin
from qednet.circuit.gates.weights import Weighing, least_weights, patterns, truth_of
from qednet.model import Direct, Expert, Field, GateLimits, Net, Term, Unit, oracle
from qednet.targets import target_of
from qednet.targets.threshold import ThresholdGates
from qednet.verify.toolchain.proving import prove
from tests.gate_json import classes_by_json
from tests.hdl_tools import assert_lint_clean, assert_passes, need, write
from tests.random_nets import SHAPES, as_model, random_net, random_typed_net, with_counts

LIMITS = [(2, 1), (3, 1), (2, 9), (4, 2), (5, 4), (8, 15), (8, 15, 0.05), (6, 3, 0.15), (30, 500)]


def gate_net(seed, shape, limits, **sizes):
    net = (
        random_typed_net(seed, shape, most_bits=12, **sizes) if seed % 2 else random_net(seed, shape, **sizes)
    )
    return ThresholdGates(GateLimits(*limits)).adopt(net)


@pytest.mark.quick_one_in(7)
@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_gate_is_within_the_limits_and_the_json_gives_the_oracles_class(shape, limits):
    for seed in range(LIMITS.index(limits), 27, len(LIMITS)):
        net = gate_net(seed, shape, limits)
        network = json.loads(ltu_json(as_model(net), HardwareOptions()))
        units = network["units"]
        assert all(len(u["inputs"]) <= limits[0] and max(map(abs, u["weights"])) <= limits[1] for u in units)
        assert network["gates"] == len(units) == target_of(net).size(net)
        assert network["wires"] == sum(len(unit["inputs"]) for unit in units)
        values = telling_values(net)
        expected = oracle.classify(net, oracle.codes_at_port(net, values))
        np.testing.assert_array_equal(classes_by_json(network, oracle.pack(net, values)), expected)
        assert not Chips(net, 0, 1, np.random.default_rng(0)).errors(values, expected).any()


@pytest.mark.quick_one_in(5)
@pytest.mark.parametrize(
    ("shape", "limits", "options"),
    [
        ("vote", (2, 1), {"scores": True}),
        ("vote", (8, 15), {"pipeline": 3, "threshold_port": True}),
        ("dense", (4, 2), {"threshold_port": True, "scores": True}),
        ("sparse", (3, 1), {"interface": "axis"}),
        ("table", (8, 15, 0.05), {"language": "vhdl"}),
    ],
    ids=str,
)
def test_the_hardware_equals_the_model(tmp_path, shape, limits, options):
    need("yosys", "ghdl" if "language" in options else "iverilog")
    net = gate_net(1, shape, limits, n_classes=2 if "threshold_port" in options else 3)
    assert_passes(write(tmp_path, with_counts(as_model(net)), **options))
    assert prove(tmp_path, 120).proved
    if "language" not in options:
        assert_lint_clean(tmp_path)


def test_each_function_of_four_inputs_gets_its_least_weights():
    lightest = {}
    for weights in product(range(-3, 4), repeat=4):
        for threshold in range(-9, 11):
            truth = (patterns(4) @ weights >= threshold).tobytes()
            lightest[truth] = min(lightest.get(truth, 99), sum(map(abs, weights)))
    assert len(lightest) == 1_882  # the known number of them
    for truth, total in lightest.items():
        assert sum(map(abs, least_weights(np.frombuffer(truth, bool), 15).weights)) == total
    assert least_weights(patterns(2).sum(axis=1) == 1, 15) is None
    assert least_weights(truth_of(Weighing((2, 1, 1), 2)), 1) is None


@pytest.mark.parametrize("gate", [Weighing((1, 1), 2), Weighing((3, -2, 1, 1), 1), Weighing((-1, -1), 0)])
def test_a_gate_is_right_within_its_margin_and_not_beyond(gate):
    def slips(share):
        for *signs, trip in product((-share, share), repeat=len(gate.weights) + 1):
            sums = patterns(len(signs)) @ (gate.weights * (1 + np.array(signs)))
            if ((sums > (gate.threshold - 0.5) * (1 + trip)) != truth_of(gate)).any():
                return True
        return False

    assert not slips(0.999 * margin(gate)) and slips(1.001 * margin(gate))


def test_chips_slip_as_often_as_their_gaussian_errors_say():
    fields, both = (Field(0, 1, 0, 0), Field(1, 1, 0, 0)), Unit((Term(0, 1), Term(1, 1)), 2)
    net = ThresholdGates(GateLimits(2, 1)).adopt(
        Net(2, 1, fields, (both,), (Expert((0,), (0, 1)),), Direct())
    )
    errors = Chips(net, 0.2, 4_000, np.random.default_rng(0)).errors(np.array([[1, 1]]), np.array([1]))
    # Two weights of 1 against a trip point of 1.5: 0.5 / (0.2 * sqrt(4.25)) is 1.21 deviations.
    assert errors.mean() == pytest.approx(0.113, abs=0.015)
