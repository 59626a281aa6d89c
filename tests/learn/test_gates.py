"""The search under a budget of threshold gates, and the commands around it."""

import json
import runpy
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons

from qednet import QEDClassifier, load
from qednet.circuit.gates.network import Network, weighted
from qednet.circuit.gates.sums import at_least
from qednet.circuit.gates.weights import least_weights, patterns
from qednet.learn.kernels.gate_experts import fit_gate, gate_values
from qednet.model import GateLimits
from qednet.model.flatten import chip_graph
from qednet.model.storage import read_model
from qednet.targets import target_of
from qednet.targets.threshold import ThresholdGates
from qednet.targets.unit_prices import cut_gates
from tests.gate_json import classes_by_json
from tests.hdl_tools import assert_passes, qed

MOONS = make_moons(3_000, noise=0.12, random_state=0)
BLOBS = make_blobs(3_000, 4, centers=5, cluster_std=2, random_state=0)
VOTE = Path(__file__).parents[1] / "fixtures/format1/vote.json"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build(source, *flags):
    rows, y = source
    rows = (255 * (rows - rows.min(axis=0)) / np.ptp(rows, axis=0)).astype(int)
    np.savez("rows.npz", X=rows[:500], y=y[:500], X_test=rows[500:], y_test=y[500:])
    result = qed("build", "rows.npz", "-o", "out", "--target", "threshold", *flags, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout), y[500:]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "gates", "fan_in", "weight", "flags"),
    [(MOONS, 40, 8, 15, []), (BLOBS, 90, 4, 3, ["--input-type", "u8"]), (MOONS, 60, 2, 1, [])],
)
def test_the_search_keeps_to_its_limits(source, gates, fan_in, weight, flags):
    limits = ["--gates", gates, "--max-fan-in", fan_in, "--max-weight", weight]
    built, y = build(source, *limits, "--effort", 0.05, *flags)
    assert built["gates"] <= gates and built["max_fan_in"] <= fan_in and built["max_weight"] <= weight
    assert built["luts"] is None and built["accuracy"] > 0.9
    assert f"depth {built['depth']}" in Path("out/report.html").read_text()
    assert_passes(Path("out"))
    assert qed("export", "out", "-o", "ip").exit_code == 0
    words = [int(word, 16) for word in qed("encode", "out", "rows.npz", "--part", "test").stdout.split()]
    network = json.loads(Path("ip/rows.ltu.json").read_text())
    assert np.mean(classes_by_json(network, words) == y) == pytest.approx(built["accuracy"])
    assert (
        network["gates"] == built["gates"]
        and min(u["margin"] for u in network["units"]) == built["min_margin"]
    )
    if "experts over" in built["shape"]:
        net = read_model("out").net
        assert (
            target_of(net).area(target_of(net).lower(chip_graph(net))).by_layer.get("experts", 0)
            <= built["experts"]
        )


@pytest.mark.slow
def test_building_for_mismatch_buys_margin():
    def loss(*flags):
        build(BLOBS, "--gates", 150, "--effort", 0.05, *flags)
        result = qed("eval", "out", "rows.npz", "--part", "test", "--mismatch", 0.05, "--json")
        chips = json.loads(result.stdout)["mismatch"]
        assert chips["yield"] == np.mean(1 - np.array(chips["errors"]) >= chips["min_accuracy"] - 1e-12)
        assert len(chips["errors"]) == 100
        assert chips["best_error"] <= chips["mean_error"] <= chips["worst_error"]
        assert flags or chips["best_error"] < chips["worst_error"]
        return chips["mean_error"] - chips["exact_error"]

    assert loss("--mismatch", 0.05) < min(0.01, loss())
    assert "Yield" in qed("eval", "out", "rows.npz", "--mismatch", 0.1, "--min-accuracy", 0.5).stdout


def test_a_released_model_maps_to_gates_and_back():
    design = load(VOTE).export("gates", target="threshold", max_fan_in=3, max_weight=2)
    assert design.luts is None and design.gates.max_fan_in == 3 and design.simulate().passed
    assert load("gates").export("again").gates == design.gates
    assert load("gates").export("back", target="xilinx").luts == load(VOTE).export("plain").luts


@pytest.mark.parametrize(
    ("flags", "needed"),
    [
        ("--target threshold --max-fan-in 1", "at least 2"),
        ("--target threshold --max-weight 0", "takes 1 to"),
        ("--target threshold --mismatch 0.3", "0 to 0.15"),
        ("--target threshold --gates 2", "Give at least 3"),
        ("--target threshold --luts 50", "--gates"),
        ("--target threshold --pipeline auto --clock-mhz 50", "number of stages"),
        ("--gates 50", "give --target threshold"),
        ("--mismatch 0.05", "give --target threshold"),
    ],
)
def test_limits_that_no_net_can_meet_say_what_is_needed(flags, needed):
    np.savez("rows.npz", X=BLOBS[0], y=BLOBS[1])
    result = qed("build", "rows.npz", *flags.split())
    assert result.exit_code == 1 and needed in " ".join(result.output.split()) and not Path("build").exists()


def test_the_least_budget_gives_a_net():
    classifier = QEDClassifier(target="threshold", gates=3, max_fan_in=2, max_weight=1, effort=0.02)
    assert classifier.fit(BLOBS[0][:100], BLOBS[1][:100]).export("out").gates.gates <= 3


@pytest.mark.parametrize("limits", [(8, 15), (3, 2), (2, 1), (8, 15, 0.05)], ids=str)
def test_the_price_of_a_cut_is_its_count_of_gates(limits):
    gate = GateLimits(*limits)
    rules, misses = ThresholdGates(gate).cell, []
    for level in range(1, 256):
        network = Network(gate, 8)
        network.owner = network.owner._replace(is_voter=True)
        cut = at_least(network, weighted([network.input(place) for place in range(8)]), level)
        misses.append(cut_gates(level, 8, rules) - len(network.cone([cut])))
    assert not any(misses)


@pytest.mark.parametrize("seed", range(5))
def test_an_expert_gets_the_best_weight_for_its_new_input(seed):
    rng = np.random.default_rng(seed)
    weights, gains = rng.integers(-3, 4, 4), rng.integers(-50, 50, 16)
    # The one slot on offer is the bit that place 0 reads already.
    firing = (gains * patterns(4)[:, 0]).astype(np.int32)[:, None]
    best = max(
        gains @ (patterns(4) @ [weight, *weights[1:]] >= threshold)
        for weight, threshold in product(range(-11, 12), range(-21, 22))
    )
    assert gate_values(firing, gains.astype(np.int32), weights)[0, 0] == best
    truth = int(fit_gate(gains, weights, 0, 15, 1_000)) >> np.arange(16) & 1
    assert gains @ truth >= best and least_weights(truth > 0, 15)


@pytest.mark.slow
def test_the_example(capsys):
    main = runpy.run_path(str(Path(__file__).parents[2] / "examples/bits_and_gates.py"))["main"]
    main("plot.png", bits=(2, 6), budgets=(16,))
    coarse, fine, searched, _ = (line.split()[2:] for line in capsys.readouterr().out.splitlines()[1:])
    assert float(coarse[0]) > float(fine[0]) - 3 and int(searched[1]) < int(coarse[1]) < int(fine[1])
    assert int(coarse[2]) < int(fine[2]) and Path("plot.png").stat().st_size
