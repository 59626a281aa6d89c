"""The C header on a simulated ATmega328P, whose int has 16 bits and whose double has 32."""

import re
import subprocess

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.microcontroller import run
from qednet.backends.c.header import c_header
from qednet.backends.hdl.stimuli import telling_values
from qednet.model import Direct, Expert, Field, Net, SampleType, Term, Unit, oracle
from qednet.predictor import Predictor
from qednet.targets import target_of
from tests.hdl_tools import need
from tests.random_nets import SHAPES, as_model, random_net, random_typed_net, rows_for, with_counts

# The routines of libgcc that work on 64 bits or on reals, such as __ashldi3 and __addsf3.
WIDE_OR_REAL = re.compile(r"__\w*(di[23]|[sd]f)")


@pytest.fixture(autouse=True)
def tools():
    need("avr-gcc", "simavr")


def some(values, count=60):
    return values[np.random.default_rng(0).permutation(len(values))[:count]]


@pytest.mark.parametrize(("n_fields", "n_classes"), [(32, 26), (150, 2)])
def test_a_net_of_128_luts_needs_under_200_bytes_of_ram(tmp_path, n_fields, n_classes):
    net = random_net(3, "vote", [3] * n_fields, n_units=90, n_experts=70, n_classes=n_classes)
    assert target_of(net).size(net) >= 128
    codes = np.random.default_rng(0).integers(8, size=(1800 // n_fields, n_fields))
    fair = net.decision.bias - np.median(oracle.scores(net, codes), axis=0).astype(int)
    net, rows = replace(net, decision=replace(net.decision, bias=tuple(fair.tolist()))), rows_for(net, codes)
    result = run(as_model(net), rows, "float", "net_predict_float(row)", tmp_path)
    assert result.answers == oracle.predict(net, rows).tolist() and len(set(result.answers)) > 1
    assert len(net.q_layer) // 8 < result.ram < 200


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize("seed", range(8))
def test_samples_need_no_wide_or_real_arithmetic(tmp_path, seed):
    net = random_typed_net(seed + 20, SHAPES[seed % len(SHAPES)])
    samples = some(telling_values(net))
    result = run(as_model(net), samples, "net_sample_t", "net_predict_samples(row)", tmp_path)
    assert result.answers == oracle.classify(net, oracle.codes_at_port(net, samples)).tolist()
    assert not list(filter(WIDE_OR_REAL.match, result.symbols))


def test_nor_does_a_sum_past_32_bits(tmp_path):
    fields, terms = tuple(Field(i, 16, 0, 0) for i in range(3)), tuple(Term(i, 32767) for i in range(3))
    units, types = (Unit(terms, 2**32 + 2**30),), (SampleType(16),) * 3
    model = as_model(Net(2, 16, fields, units, (Expert((0,), (0, 1)),), Direct(), types))
    samples = np.array([[65535, 65535, third] for third in (0, 32775, 32776, 65535)])
    result = run(model, samples, "net_sample_t", "net_predict_samples(row)", tmp_path)
    assert result.answers == oracle.predict(model.net, samples).tolist() == [0, 0, 1, 1]
    assert not list(filter(WIDE_OR_REAL.match, result.symbols))


def test_doubles_and_an_offset_past_32_bits(tmp_path):
    fields = (Field(0, 8, 3, 2**40), Field(1, 8, -960, -1))
    units = (Unit((Term(0, 1),), 1), Unit((Term(1, 1),), 1))
    net = Net(4, 4, fields, units, (Expert((0, 1), (0, 1, 2, 3)),), Direct())
    rows = np.array([[2.0**37, -1], [2.0**37 + 2**14, -(2.0**-149)], [-np.inf, 0], [np.inf, 1], [np.nan, 0]])
    result = run(as_model(net), rows, "double", "net_predict(row)", tmp_path)
    assert result.answers == [0, 1, 2, 3, -1]
    assert list(filter(WIDE_OR_REAL.match, result.symbols))


@pytest.mark.parametrize("shape", ["dense", "vote"])
def test_margins(tmp_path, shape):
    model = with_counts(as_model(random_net(2, shape, [4, 4], n_units=9, n_classes=2)))
    rows = rows_for(model.net, some(telling_values(model.net)))
    call = "__extension__({ uint16_t codes[NET_CODES]; net_encode_float(row, codes); net_margin(codes); })"
    assert (
        run(model, rows, "float", call, tmp_path).answers == Predictor(model).decision_function(rows).tolist()
    )


def test_labels_can_stay_in_flash(tmp_path):
    model = as_model(random_net(0, "dense", [1], n_classes=26))
    model = replace(model, classes=tuple(letter * 9 for letter in "abcdefghijklmnopqrstuvwxyz"))
    result = run(model, np.array([[0], [25]]), "int", "pgm_read_byte(net_label_P(row[0]) + 8)", tmp_path)
    assert bytes(result.answers) == b"az" and result.ram < 26


@pytest.mark.slow
def test_it_compiles_as_arduinos_cpp_even_with_more_margins_than_an_array_holds(tmp_path):
    net = random_net(0, "dense", [4] * 4, n_units=15, n_classes=2)
    cells = tuple(np.random.default_rng(0).integers(2, size=2**15).tolist())
    model = with_counts(as_model(replace(net, experts=(Expert(tuple(range(15)), cells),))))
    (tmp_path / "net.h").write_text(c_header(model, "net"))
    (tmp_path / "main.cpp").write_text(
        '#include "net.h"\nfloat x[NET_INPUTS];\nint main() { return *net_label(net_predict_float(x)); }\n'
    )
    assert "arrays are too short" in (tmp_path / "net.h").read_text()
    command = "avr-g++ -mmcu=atmega328p -std=c++11 -pedantic -Os -Wall -Wextra -Werror main.cpp"
    subprocess.run(command.split(), cwd=tmp_path, check=True)
