"""Every back end gives the oracle's number, on random nets and at the extremes of every type."""

import json
import subprocess

import numpy as np
import pytest
from msgspec.structs import replace

from qednet._support.errors import QedError
from qednet.backends.engine.runner import Engine
from qednet.backends.hdl.design import HardwareOptions, design_files
from qednet.backends.hdl.stimuli import telling_values
from qednet.bounds.capacity import shape_of
from qednet.bounds.code import encode_model
from qednet.model import Expert, Field, Net, SampleType, Term, Unit, WeightedSum, oracle
from qednet.model.flatten import flatten
from qednet.model.storage import dumps, loads
from qednet.targets import FPGAS, TARGETS
from qednet.verify.toolchain.proving import prove
from tests.c_programs import STRICT, Program
from tests.hdl_tools import assert_lint_clean, assert_passes, need, qed, replace_in, write
from tests.netlist_values import evaluate
from tests.random_nets import as_model, random_correlated_sum, random_number_net, rows_for_samples

FAMILIES = list(FPGAS)
BYTE = (Field(0, 8, 0, 0),)
U8 = (SampleType(8),)


def summing(kind, terms=(), bias=0, fraction=0):
    return Net(0, 3, BYTE, (), (), WeightedSum(SampleType.named(kind), (), terms, bias, fraction), U8)


DEGENERATE = [
    summing("u8"),
    summing("s8", bias=-1, fraction=3),
    summing("u4", bias=2**59),
    summing("s32", bias=-(2**59)),
    summing("s1", (Term(0, -1, 7),)),
    summing("u32", (Term(0, 2**50),), -(2**57)),
    summing("u8", (Term(0, 1), Term(0, -1))),
    summing("s4", (Term(0, 1),), -100, fraction=16),
]
NETS = [random_number_net(seed, FAMILIES[seed % len(FAMILIES)]) for seed in range(42)] + DEGENERATE


def cases(net):
    samples = telling_values(net)
    return samples, oracle.classify(net, oracle.codes_at_port(net, samples))


def test_the_oracle_floors_and_saturates():
    bit, table = Unit.of_bit(0, 1, 8), Expert((0,), (0, 5))
    rule = WeightedSum(SampleType(6, signed=True), (2,), (Term(0, 3, 1),), -141, 2)
    net = Net(0, 3, BYTE, (bit,), (table,), rule)
    due = [min(max((3 * (x // 2) + 10 * (x // 2 % 2) - 141) // 4, -32), 31) for x in range(256)]
    assert oracle.predict(net, np.arange(256)[:, None]).tolist() == due
    assert {-32, 31} <= set(due)


def test_the_nets_reach_both_ends_of_wide_types_and_the_values_between():
    seen = set()
    for net in NETS[:42]:
        kind, y = net.output_type, cases(net)[1]
        if kind.width > 30:
            ends = {"low": kind.lowest, "high": kind.highest}
            seen |= {(kind.signed, name) for name, end in ends.items() if end in y and len(set(y)) > 2}
    assert len(seen) == 4


def test_the_engine_and_storage():
    for net in NETS:
        samples, y = cases(net)
        assert np.array_equal(Engine(net).classify(rows_for_samples(net, samples)), y)
        assert loads(text := dumps(as_model(net))).net == net and '"version": 4' in text


def test_netlists():
    for net in NETS:
        samples, y = cases(net)
        found, _ = evaluate(FPGAS[net.target].lower(flatten(net)), net, samples)
        assert np.array_equal(found, y % (1 << net.output_width))


@pytest.mark.parametrize("nets", [NETS[:4], pytest.param(NETS[4:], marks=pytest.mark.slow)], ids=len)
def test_c(tmp_path, nets):
    program = Program()
    for net in nets:
        (samples, y), model, scale = cases(net), as_model(net), 2.0**net.output_type.point
        program.expect(model, "net_sample_t", samples, "PUT(net_predict_samples(row))", y)
        statements = (
            f"PUT((int64_t)(net_predict(row) * {scale})) net_encode(row, codes); PUT(net_evaluate(codes))"
        )
        program.expect(model, "double", rows_for_samples(net, samples), statements, y.repeat(2))
    program.check(tmp_path)


def test_the_registers_header_gives_a_number_its_sign(tmp_path):
    need("cc")
    cases = [
        ("s12", 0x800, -2048),
        ("s12", 0x7FF, 2047),
        ("s32", 2**31, -(2**31)),
        ("u32", 2**32 - 1, 2**32 - 1),
    ]
    includes = checks = ""
    for i, (kind, word, due) in enumerate(cases):
        write(tmp_path / str(i), summing(kind), name=f"m{i}", interface="axil")
        includes += f'#include "{i}/m{i}_regs.h"\n'
        checks += (
            f"regs[M{i}_REG_NUMBER / 4] = {word}u; if (m{i}_regs_evaluate(regs, row) != {due}LL) return 1;"
        )
    (tmp_path / "main.c").write_text(
        f"{includes}int main(void) {{ uint32_t regs[8], row[1] = {{0}}; {checks} }}\n"
    )
    subprocess.run(["cc", *STRICT.split(), "main.c"], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True)


OPTIONS = [
    {},
    {"interface": "axil", "pipeline": 2},
    {"interface": "axis", "bus_width": 8, "pipeline": 1},
    {"language": "vhdl", "pipeline": 3},
    {"language": "vhdl", "interface": "axis"},
    {"language": "vhdl", "interface": "axil"},
]


@pytest.mark.quick_one_in(13)
@pytest.mark.parametrize("case", [*range(18), *range(42, len(NETS))])
def test_designs_pass_their_benches_and_are_proved(tmp_path, case):
    options = OPTIONS[(case + case // 6) % len(OPTIONS)]
    need("yosys", *["ghdl"] * ("language" in options))
    assert_passes(write(tmp_path, NETS[case], **options))
    if "language" not in options:
        assert_lint_clean(tmp_path)
    proof = prove(tmp_path, 120)
    assert proof.proved, proof


@pytest.mark.quick_one_in(6)
@pytest.mark.parametrize("seed", range(12))
def test_a_sum_whose_parts_depend_on_each_other_is_proved(tmp_path, seed):
    need("yosys")
    proof = prove(write(tmp_path, random_correlated_sum(seed)), 60)
    assert proof.proved, proof


@pytest.mark.slow
def test_a_model_whose_bias_is_off_by_one_is_refuted(tmp_path):
    need("yosys", "iverilog")
    net = random_number_net(4)
    other = replace(
        net, decision=replace(net.decision, bias=net.decision.bias + (1 << net.decision.fraction))
    )
    write(tmp_path / "right", net), write(tmp_path / "wrong", other)
    body = "module net ("
    right, wrong = ((tmp_path / name / "rtl/net.v").read_text() for name in ("right", "wrong"))
    replace_in(tmp_path / "right/rtl/net.v", right[right.index(body) :], wrong[wrong.index(body) :])
    assert prove(tmp_path / "right", 120).verdict == "counterexample"


def test_a_table_costs_one_lut_a_bit_where_the_chain_absorbs_it():
    rng = np.random.default_rng(0)
    units = tuple(Unit.of_bit(0, place, 8) for place in range(8))
    tables = tuple(
        Expert(tuple(rng.permutation(8)[:5].tolist()), tuple(rng.integers(8, size=32).tolist()))
        for _ in range(10)
    )
    net = Net(0, 3, BYTE, units, tables, WeightedSum(SampleType(12), (1,) * 10, (), 77), U8)
    assert FPGAS["xilinx"].size(net) == 30


@pytest.mark.parametrize(
    "option", [{"scores": True}, {"threshold_port": True}, {"style": "threshold"}], ids=str
)
def test_options_for_classes_are_refused(option):
    with pytest.raises(QedError, match="is for classes, and this model gives a number"):
        design_files(as_model(NETS[0]), HardwareOptions(**option))


@pytest.mark.slow
@pytest.mark.parametrize("links", [2, 16])
def test_yosys_counts_a_sum_of_narrow_tables_as_we_do(tmp_path, links):
    need("yosys")
    rng, units = np.random.default_rng(0), tuple(Unit.of_bit(0, place, 8) for place in range(8))
    tables = tuple(
        Expert(tuple(rng.permutation(8)[:5].tolist()), tuple(rng.integers(radix, size=32).tolist()))
        for radix in [2] * 16 + [4] * 6
    )
    weights = tuple(rng.choice([1, 1, 1, 2, 8], len(tables)).tolist())
    net = Net(0, 3, BYTE, units, tables, WeightedSum(SampleType(7), weights, (), -9, 0, links), U8)
    counted = json.loads(qed("synth", write(tmp_path, net), "--seeds", 0, "--json").stdout)["luts"]
    assert counted == FPGAS["xilinx"].size(net)


def test_what_does_not_cover_a_number_refuses_it():
    for refuse in (TARGETS["threshold"].adopt, shape_of, lambda net: encode_model(as_model(net))):
        with pytest.raises(QedError, match="gives a number"):
            refuse(NETS[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": (1,)}, "one weight an expert"),
        ({"terms": (Term(1, 1),)}, "field that does not exist"),
        ({"terms": (Term(0, 1, 8),)}, "drops all bits"),
        ({"terms": (Term(0, 2**53),)}, "can pass 2"),
    ],
)
def test_a_faulty_sum_is_refused(change, message):
    net = summing("u8")
    with pytest.raises(QedError, match=message):
        replace(net, decision=replace(net.decision, **change))


@pytest.mark.slow
@pytest.mark.parametrize(("target", "pedestal"), [("xilinx", 0), ("xilinx", 3 << 24), ("ice40", 5 << 20)])
def test_a_long_sum_with_a_fraction_and_a_pedestal_is_proved(tmp_path, target, pedestal):
    need("yosys")
    rng, fields = np.random.default_rng(0), tuple(Field(column, 8, 0, 0) for column in range(6))
    units = tuple(Unit.of_bit(field, place, 8) for field in range(6) for place in range(8))
    tables = tuple(
        Expert(tuple(rng.permutation(48)[:4].tolist()), tuple(rng.integers(8, size=16).tolist()))
        for _ in range(40)
    )
    terms = tuple(Term(field, weight, drop) for field in range(6) for weight, drop in ((8, 0), (-2, 1)))
    weights = tuple((1 << rng.integers(4, size=40)).tolist())
    rule = WeightedSum(SampleType(24), weights, terms, pedestal - 900, 3)
    proof = prove(write(tmp_path, Net(0, 3, fields, units, tables, rule, U8 * 6, target)), 120)
    assert proof.proved, proof
