"""Nets that read samples: every back end against the oracle, and the oracle against plain arithmetic."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from msgspec.structs import replace

from qednet._support.errors import QedError
from qednet.backends.engine import Engine
from qednet.backends.engine.words import hex_words
from qednet.backends.hdl.stimuli import telling_values
from qednet.bounds.code import encode_model
from qednet.model import Direct, Expert, Field, Net, SampleType, Term, Unit, oracle, storage
from qednet.model.flatten import chip_graph
from qednet.targets import FPGAS, target_of
from qednet.targets.xilinx import XILINX
from tests.bounds.decoder import decode_model
from tests.c_programs import Program
from tests.hdl_tools import assert_lint_clean, assert_passes, write
from tests.netlist_values import evaluate
from tests.random_nets import SHAPES, as_model, random_typed_field, random_typed_net, rows_for_samples


def nets(count, **options):
    return [random_typed_net(seed, SHAPES[seed % len(SHAPES)], **options) for seed in range(count)]


def hard_rows(net):
    """Telling samples, the same a hair lower, and values far beyond the types."""
    rows = rows_for_samples(net, telling_values(net)[:1500])
    beyond = np.random.default_rng(0).choice([-np.inf, -1e30, -5e-324, 2.0**33, np.inf], (20, rows.shape[1]))
    return np.vstack([rows, np.nextafter(rows, -np.inf), beyond])


def reader_of(field, types, drop=0):
    """A net whose class is the top bits of the code."""
    top = field.max_code >> drop
    units = tuple(Unit((Term(0, 1, drop),), level) for level in range(1, top + 1))
    expert = Expert(tuple(range(top)), tuple(cell.bit_count() for cell in range(1 << top)))
    return Net(top + 1, 2, (field,), units, (expert,), Direct(), types)


def code_by_the_manual(field, types, row):
    def level(column):
        sample = types[column]
        scaled = Fraction(min(max(row[column], -1e20), 1e20)) * 2**sample.point
        return sample.clip(math.floor(scaled)) >> sample.point - field.shift

    if field.mantissa is None:
        return min(
            max(level(field.column) - sum(map(level, field.columns[1:])) - field.offset, 0), field.max_code
        )
    digits = f"{max(level(field.column), 0):0{field.mantissa + 1}b}"
    if digits[0] == "0":
        return int(digits, 2)
    return int(f"{len(digits) - field.mantissa:b}{digits[1 : field.mantissa + 1]}", 2)


def test_the_oracle_encodes_as_the_manual_says():
    for net in nets(40):
        rows = hard_rows(net)[-120:]
        expected = [[code_by_the_manual(f, net.samples, row) for f in net.fields] for row in rows.tolist()]
        assert oracle.codes_of(net, rows).tolist() == expected
        assert oracle.codes_at_port(net, oracle.port_values(net, rows)).tolist() == expected


def test_the_engine_equals_the_oracle():
    for net in nets(80):
        rows, engine = hard_rows(net), Engine(net, n_checked=len(net.samples))
        np.testing.assert_array_equal(engine.encode(rows), oracle.codes_of(net, rows))
        np.testing.assert_array_equal(engine.classify(rows), oracle.predict(net, rows))
        bits = np.random.default_rng(0).integers(2, size=(40, len(net.samples)), dtype=np.uint8)
        np.testing.assert_array_equal(
            engine.classify_packed(np.packbits(bits, axis=1)), oracle.predict(net, bits)
        )
        rows[7, -1] = np.nan
        with pytest.raises(QedError, match=f"row 8, column {len(net.samples)} is missing"):
            engine.classify(rows)


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize("target", FPGAS)
def test_netlists_equal_the_oracle(target):
    for net in nets(60, target=target):
        samples = telling_values(net)
        expected = oracle.classify(net, oracle.codes_at_port(net, samples))
        for style in ("lut", "threshold") if target == "xilinx" else ("lut",):
            np.testing.assert_array_equal(
                evaluate(target_of(net).lower(chip_graph(net), style=style), net, samples)[0], expected
            )


@pytest.mark.slow
@pytest.mark.parametrize("target", ["xilinx", "ice40"])
def test_every_bit_of_every_kind_of_code_is_right_on_every_input(target):
    rng = np.random.default_rng(0)
    for _ in range(150):
        types = tuple(SampleType(int(rng.integers(1, 7)), bool(rng.integers(2))) for _ in range(2))
        field = random_typed_field(rng, types)
        # A second term makes the unit read the code itself, where a cut could go round it.
        other, drop = Field(1, 1, 1 - types[1].width, -types[1].signed), int(rng.integers(field.bits))
        units = tuple(Unit((Term(0, 1, drop), Term(1, 1)), t) for t in range((field.max_code >> drop) + 2))
        for unit in rng.permutation(len(units))[:4]:
            net = Net(2, 2, (field, other), (units[unit],), (Expert((0,), (0, 1)),), Direct(), types, target)
            samples = telling_values(net)
            expected = oracle.classify(net, oracle.codes_at_port(net, samples))
            for style in ("lut", "threshold"):
                np.testing.assert_array_equal(
                    evaluate(target_of(net).lower(chip_graph(net), style=style), net, samples)[0], expected
                )


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize("target", FPGAS)
def test_oracle_engine_c_and_verilog_agree(tmp_path, target):
    variants = [{}, {"pipeline": 2, "scores": True}, {"style": "threshold"}, {"interface": "axis"}]
    wanted = [
        lambda field, sample: field.mantissa is not None and sample.signed,
        lambda field, sample: field.minus is not None and sample.signed,
        lambda field, sample: field.minus is not None and not sample.signed,
        lambda field, sample: field.is_plain and sample.signed and sample.width == 32,
        lambda field, sample: field.is_plain and not sample.signed and sample.point,
    ]
    place, folders, program = [*FPGAS].index(target), [], Program()
    stream = (
        random_typed_net(seed, SHAPES[seed % len(SHAPES)], target) for seed in itertools.count(1000 * place)
    )
    for i, is_wanted in enumerate(wanted):
        net = next(n for n in stream if any(is_wanted(f, n.samples[f.column]) for f in n.fields))
        model, options = as_model(net), variants[(place + i) % 4]
        corners = list(itertools.product(*((t.lowest, t.clip(-1), 0, t.highest) for t in net.samples)))
        samples = np.vstack([corners, np.random.default_rng(i).permutation(telling_values(net))[:300]])
        rows = np.vstack([rows_for_samples(net, samples), hard_rows(net)[-100:]])
        samples, expected = oracle.port_values(net, rows), oracle.predict(net, rows)
        np.testing.assert_array_equal(Engine(net).classify(rows), expected)
        program.expect(model, "double", rows, "PUT(net_predict(row))", expected)
        program.expect(model, "net_sample_t", samples, "PUT(net_predict_samples(row))", expected)
        folders.append(write(tmp_path / str(i), net, name=f"net{i}", **options))
        assert assert_passes(folders[-1], samples).rows == len(rows)
    program.check(tmp_path)
    assert_passes(folders[0])
    assert_lint_clean(*folders)


def test_a_design_cannot_have_the_name_of_its_port(tmp_path):
    with pytest.raises(QedError, match="name of this design's port"):
        write(tmp_path, random_typed_net(0, "vote"), name="samples")


def test_the_printed_word_holds_every_column_in_twos_complement():
    types = (SampleType(4, True), SampleType(8), SampleType(6, True, 2))
    net = reader_of(Field(1, 1, -7, 0), types)
    samples = oracle.port_values(net, np.array([[-1, 300, -0.3], [7.9, 0x5A, 1.25]]))
    assert (
        hex_words(net, samples) == ["3efff", "055a7"] == [f"{word:05x}" for word in oracle.pack(net, samples)]
    )


def test_slices_are_free_and_windows_are_counted():
    for signed in (False, True):
        types = (SampleType(12, signed),)
        assert XILINX.size(reader_of(Field(0, 2, -10, -2 * signed), types)) <= 1
        assert XILINX.size(reader_of(Field(0, 2, -2, 255), types)) > 2


def test_the_saved_model_and_the_occam_code_keep_all_that_decides():
    for net in nets(30, target="ice40"):
        model, rows = as_model(net), hard_rows(net)
        assert storage.loads(storage.dumps(model)) == model
        decoded = decode_model(encode_model(model) + "0110").net
        np.testing.assert_array_equal(oracle.predict(decoded, rows), oracle.predict(net, rows))


@pytest.mark.parametrize(
    ("field", "message"),
    [
        (Field(0, 4, 1, 0), "bits that its sample lacks"),
        (Field(0, 4, -8, 0), "bits that its sample lacks"),
        (Field(0, 4, 0, 250), "beyond that of its input type"),
        (Field(0, 4, 0, 0, minus=2), "no input type"),
        (Field(0, 3, 0, 0, mantissa=1), "wrong bits"),
    ],
)
def test_a_field_must_follow_from_its_samples(field, message):
    net = reader_of(Field(0, 1, -7, 0), (SampleType(8),) * 2)
    with pytest.raises(QedError, match=message):
        replace(net, fields=(field,))


def test_only_a_net_with_types_has_differences():
    with pytest.raises(QedError, match="needs input types"):
        reader_of(Field(0, 1, 0, 0, minus=1), ())
