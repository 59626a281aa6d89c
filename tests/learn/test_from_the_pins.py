"""The search under a budget that counts the whole design, on any target."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons

from qednet import QEDClassifier
from qednet._support.errors import QedError, QedWarning
from qednet.learn.fit import fit_model
from qednet.learn.settings import Settings
from qednet.model import oracle, storage
from qednet.targets import target_of
from qednet.targets.ecp5 import ECP5
from tests.hdl_tools import assert_passes, qed

TRAINING = 600
MOONS, SIDES = make_moons(3_000, noise=0.12, random_state=0)
UNIT_MOONS = (MOONS - MOONS.min(axis=0)) / np.ptp(MOONS, axis=0)
BYTES = (255 * UNIT_MOONS).astype(int)


def fit(rows, y, **settings):
    if "luts" in settings:
        settings["effort"] = 0.1
    model = fit_model(rows[:TRAINING], y[:TRAINING], Settings(**settings))
    assert storage.loads(storage.dumps(model)) == model
    assert target_of(model.net).size(model.net) <= settings.get("luts", np.inf)
    return model.net


def accuracy(net, rows, y):
    return (oracle.predict(net, rows[TRAINING:]) == y[TRAINING:]).mean()


def small_signal():
    return (2_000 + 150 * UNIT_MOONS).astype(int), SIDES, "u12"


def signed_fractions():
    return MOONS / 8, SIDES, "s16.10"


def common_offset():
    rng = np.random.default_rng(0)
    signals = rng.integers(-30, 30, (3_000, 3))
    return rng.integers(200, 3_800, (3_000, 1)) + signals, signals[:, 0] > signals[:, 1] + 9, "u12"


def decades():
    rng = np.random.default_rng(0)
    exponents = rng.uniform(0, 8, 3_000)
    rows = np.column_stack([10**exponents, rng.integers(1_000, size=3_000)]).astype(int)
    return rows, (exponents > 1.3) & (exponents < 2.6) | (exponents > 6.2), "u27"


@pytest.mark.parametrize("source", [small_signal, signed_fractions, common_offset, decades])
@pytest.mark.parametrize(
    "budget", [{}, pytest.param({"luts": 64}, marks=pytest.mark.slow)], ids=["single", "searched"]
)
def test_it_finds_the_signal_in_the_samples(source, budget):
    rows, y, kind = source()
    assert accuracy(fit(rows, y, input_type=kind, **budget), rows, y) > 0.94


@pytest.mark.slow
@pytest.mark.parametrize("target", ["ecp5", "ice40", "gowin"])
def test_experts_are_learned_for_four_input_luts(target):
    net = fit(BYTES, SIDES, input_type="u8", target=target, luts=60)
    assert net.target == target and accuracy(net, BYTES, SIDES) > 0.95
    assert all(len(expert.inputs) <= 4 for expert in net.experts if expert.nodes is None)


def test_a_column_whose_codes_hide_the_class_is_named():
    rows, y, _ = decades()
    rows[::2] *= -1  # so that no logarithm holds it
    with pytest.warns(QedWarning, match="encoding of column 'count' loses information.*input_type"):
        QEDClassifier(random_state=0).fit(pd.DataFrame(rows, columns=["count", "noise"]), y)


def test_well_behaved_columns_draw_no_warning():
    with warnings.catch_warnings(action="error"):
        fit(MOONS, SIDES, input_bits=3)


@pytest.mark.parametrize(
    ("values", "kind", "message"),
    [
        ([0, 300], "u8", r"'gain' has values from 0 to 300.*gain=u9 would hold it"),
        ([-3, 100], "u8", r"'gain' has values from -3 to 100.*gain=s8 would hold it"),
        ([0.5, 3], "u8", r"'gain' has fractions.*gain=u16.14 would hold it"),
        ([0, 1e300], "u8", r"'gain'.*scale it first"),
        ([0, 1], "gain=u8", r"gives column 'level' no type"),
        ([0, 1], "u8,gian=u4", r"names 'gian', which is no feature"),
        ([0, 1], "int8", r"'int8' is not an input type"),
        (["low", "high"], "u8", r"'gain' holds text"),
    ],
)
def test_values_must_fit_their_types(values, kind, message):
    with pytest.raises(QedError, match=message):
        QEDClassifier(input_type=kind).fit(pd.DataFrame({"level": [1, 2], "gain": values}), [0, 1])


@pytest.mark.slow
def test_a_retrained_net_drops_into_the_same_socket(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"idle": 0, "a": BYTES[:, 0], "spare": rng.integers(-9, 9, len(SIDES))})
    table = table.assign(b=BYTES[:, 1], side=SIDES)
    # The second build sees narrower values, and other columns that matter.
    later = table[table.a < 100].assign(side=lambda rows: (rows.spare > 0).astype(int))
    manifests = []
    for folder, rows in [("first", table[:400]), ("second", later[-400:])]:
        rows.to_csv(tmp_path / "net.csv", index=False)
        flags = ["--input-type", "u8,spare=s5", "--luts", 40, "--effort", 0.1, "-o", tmp_path / folder]
        assert qed("build", tmp_path / "net.csv", *flags).exit_code == 0
        manifests.append(json.loads((tmp_path / folder / "manifest.json").read_text()))
    first, second = manifests
    assert first["features"] != second["features"]
    socket = ("top", "input_port", "input_width", "output_width", "classes")
    assert [first[key] for key in socket] == [second[key] for key in socket] and first["input_width"] == 29
    words = [qed("encode", tmp_path / name, tmp_path / "net.csv").stdout for name in ("first", "second")]
    assert words[0] == words[1]
    # The checker wires the design. Only its number of vectors is changed.
    checker = (tmp_path / "first/sim/net_check.v").read_text()
    counts = [len((tmp_path / name / "sim/vectors.hex").read_text().split()) for name in ("first", "second")]
    (tmp_path / "second/sim/net_check.v").write_text(checker.replace(f"= {counts[0]}", f"= {counts[1]}"))
    assert_passes(tmp_path / "second")


@pytest.mark.parametrize(
    "budget", [{}, pytest.param({"luts": 40}, marks=pytest.mark.slow)], ids=["single", "searched"]
)
def test_max_inputs_keeps_the_columns_that_matter_together(budget):
    rng = np.random.default_rng(0)
    rows = rng.integers(256, size=(3_000, 8))
    rows[:, 6] = rows[:, 2]
    y = (rows[:, 2] > 127) != (rows[:, 5] > 127)
    net = fit(rows, y, input_type="u8", max_inputs=2, **budget)
    assert len({column for field in net.fields for column in field.columns}) == 2
    assert len(net.samples) == 8 and accuracy(net, rows, y) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("clock_mhz", [None, 200])
def test_a_limit_on_latency_gives_a_shallower_net(clock_mhz):
    chip = {"input_type": "u8", "target": "ecp5", "luts": 200}
    rows, y = np.column_stack([BYTES, BYTES[::-1]]), SIDES ^ SIDES[::-1]
    limit = 0.7 * ECP5.latency_ns(fit(rows, y, **chip), clock_mhz)
    net = fit(rows, y, **chip, latency_ns=limit, clock_mhz=clock_mhz)
    assert ECP5.latency_ns(net, clock_mhz) <= limit
    assert accuracy(net, rows, y) > 0.75


@pytest.mark.slow
def test_a_latency_that_no_net_can_meet_is_refused():
    with pytest.raises(QedError, match=r"latency_ns.*quickest net takes about \d"):
        fit(BYTES, SIDES, luts=40, latency_ns=0.1)


def test_a_single_net_cannot_be_steered():
    with pytest.raises(QedError, match=r"latency_ns.*give luts"):
        fit(BYTES, SIDES, latency_ns=10)
