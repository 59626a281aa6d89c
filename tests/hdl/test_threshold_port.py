import json

import numpy as np
import pytest
from msgspec.structs import replace

from qednet._support.errors import QedError
from qednet.backends.hdl.bench import VECTORS, stimuli_of
from qednet.backends.hdl.folder import read_ports
from qednet.model import oracle
from qednet.model.flatten import chip_graph
from qednet.model.margin import with_threshold_port
from qednet.model.storage import dumps, loads
from qednet.targets import FPGAS
from qednet.verify.toolchain.simulation import simulate
from tests.hdl_tools import assert_lint_clean, assert_passes, need, qed, replace_in, write
from tests.netlist_values import evaluate
from tests.random_nets import SHAPES, all_codes, as_model, random_net, random_typed_net, with_counts


def two_class_model(seed, shape, **sizes):
    return with_counts(as_model(random_net(seed, shape, n_classes=2, **sizes)), seed)


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize("shape", SHAPES)
def test_both_styles_equal_the_model_on_every_input_at_every_threshold(shape):
    for seed in range(12):
        net = with_threshold_port(two_class_model(seed, shape, field_bits=[3, 3])).net
        port, fpga = net.threshold_type, list(FPGAS.values())[seed % 4]
        values = np.arange(port.lowest, port.highest + 1)
        codes, thresholds = all_codes(net).repeat(len(values), axis=0), np.tile(values, 64)
        margins = oracle.margins(net, codes)
        assert port.lowest < margins.min() and margins.max() <= port.highest
        np.testing.assert_array_equal(margins > 0, oracle.classify(net, codes))
        for style in ("lut", "threshold"):
            y, _ = evaluate(fpga.lower(chip_graph(net), style=style), net, codes, thresholds)
            np.testing.assert_array_equal(y, margins > thresholds)
            y, scores = evaluate(fpga.lower(chip_graph(net, True), style), net, codes, thresholds)
            np.testing.assert_array_equal(y, margins > thresholds)
            np.testing.assert_array_equal(scores[:, 1] - scores[:, 0], margins - thresholds)


DESIGNS = [
    ("dense", {}),
    ("vote", {"pipeline": 3, "scores": True}),
    ("sparse", {"style": "threshold", "pipeline": 2}),
    ("table", {"style": "threshold", "scores": True, "raw_width": 6}),
    ("vote", {"interface": "axis"}),
    ("dense", {"interface": "axis", "bus_width": 8, "raw_width": 8, "pipeline": 2, "scores": True}),
]


@pytest.mark.quick_one_in(5)
@pytest.mark.parametrize(("shape", "options"), DESIGNS)
def test_the_bench_tries_every_value_of_the_port(tmp_path, shape, options):
    write(tmp_path, two_class_model(3, shape, field_bits=[3, 4]), threshold_port=True, **options)
    ports = read_ports(tmp_path)
    tried = stimuli_of(ports, (tmp_path / VECTORS).read_text().split())[:, -1]
    assert set(tried) == set(range(ports.threshold.lowest, ports.threshold.highest + 1))
    assert_passes(tmp_path)
    assert_lint_clean(tmp_path)


def test_a_typed_net_takes_the_port_beside_its_samples(tmp_path):
    write(tmp_path, random_typed_net(2, "vote", n_classes=2), threshold_port=True, pipeline=2)
    assert_passes(tmp_path)
    assert_lint_clean(tmp_path)


def test_rows_without_thresholds_can_be_simulated(tmp_path):
    model = two_class_model(3, "vote", field_bits=[3, 4])
    assert assert_passes(write(tmp_path, model, threshold_port=True), all_codes(model.net)).rows == 128


def test_the_bench_notices_a_threshold_that_comes_a_clock_late(tmp_path):
    need("iverilog")
    write(tmp_path, two_class_model(3, "vote", field_bits=[3, 4]), threshold_port=True, interface="axis")
    replace_in(tmp_path / "rtl/net_axis.v", ".threshold(row_threshold)", ".threshold(threshold)")
    assert simulate(tmp_path).wrong


def test_export_adds_the_port_or_leaves_it_out_or_follows_the_model(tmp_path):
    plain = two_class_model(1, "dense")
    for i, (model, flags, has_port) in enumerate(
        [
            (plain, [], False),
            (plain, ["--threshold-port"], True),
            (with_threshold_port(plain), [], True),
            (with_threshold_port(plain), ["--no-threshold-port"], False),
        ]
    ):
        (tmp_path / "m.json").write_text(dumps(model))
        assert qed("export", tmp_path / "m.json", "-o", tmp_path / str(i), *flags).exit_code == 0
        about = json.loads((tmp_path / f"{i}/manifest.json").read_text())["threshold"]
        assert bool(about) == has_port == (" threshold," in (tmp_path / f"{i}/rtl/m.v").read_text())
        assert has_port == ("threshold[0]" in (tmp_path / f"{i}/m.ltu.json").read_text())


def test_the_port_needs_two_classes_and_a_name_of_its_own(tmp_path):
    with pytest.raises(QedError, match="needs two classes, and there are 3"):
        write(tmp_path, random_net(0, "vote", n_classes=3), threshold_port=True)
    with pytest.raises(QedError, match="name of this design's port"):
        write(tmp_path, two_class_model(0, "vote"), threshold_port=True, name="threshold")


def test_grades_are_saved_and_must_agree_with_the_classes():
    model = with_threshold_port(two_class_model(1, "dense"))
    assert len(set(model.net.grades)) > 2
    assert loads(dumps(model)) == model
    with pytest.raises(QedError, match="grades do not fit"):
        replace(model.net, grades=tuple(1 - grade for grade in model.net.grades))
