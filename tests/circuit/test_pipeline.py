from collections import Counter

import numpy as np
import pytest

from qednet.circuit.netlist import Add, Bit, Logic, Luts, Netlist, Register
from qednet.circuit.pipeline import enough_stages, fewest_stages
from qednet.circuit.timing import Timer, estimate
from qednet.model.flatten import chip_graph
from qednet.targets.ecp5 import ECP5
from qednet.targets.xilinx import XILINX
from tests.netlist_values import evaluate
from tests.random_nets import SHAPES, all_codes, random_net


def stage_delays(netlist):
    """The longest path in each stage. Every node must read from a single stage."""
    timer, stage_of, settles, longest = (
        Timer(netlist, XILINX.delays),
        {"x": 0},
        Counter(),
        [0] * (netlist.latency + 1),
    )
    for node in netlist.nodes:
        [stage] = {stage_of[bit.wire] for bit in node.reads if bit.wire} or {0}
        stage_of[node.name] = stage + isinstance(node, Register)
        if not isinstance(node, Register):
            times = timer.outputs(node, settles.__getitem__)
            settles.update({Bit(node.name, i): time for i, time in enumerate(times)})
            longest[stage] = max(longest[stage], *times)
    outputs = [bit for bit in netlist.output_bits if bit.wire]
    assert all((stage_of[bit.wire], settles[bit]) == (netlist.latency, 0) for bit in outputs)
    return longest[:-1]


@pytest.mark.quick_one_in(7)
@pytest.mark.parametrize("style", ["lut", "threshold"])
@pytest.mark.parametrize("shape", SHAPES)
def test_keeps_the_function_and_gives_every_path_the_same_latency(shape, style):
    for seed in range(8):
        net = random_net(seed, shape)
        flat, codes = XILINX.lower(chip_graph(net, True), style), all_codes(net)
        for stages in (1, 2, 5, 30):
            staged = XILINX.pipelined(flat, stages)
            assert staged.latency == len(stage_delays(staged)) == stages
            for ours, theirs in zip(evaluate(staged, net, codes), evaluate(flat, net, codes), strict=True):
                np.testing.assert_array_equal(ours, theirs)


def inverters(count):
    names = ["x", *(f"n{i}" for i in range(count))]
    nodes = (Luts(names[i + 1], "", "", (Logic((Bit(names[i], 0),), 0b01),)) for i in range(count))
    return Netlist({"x": 1}, tuple(nodes), {"y": ((Bit(names[-1], 0),),)})


def test_every_input_of_a_late_adder_waits_for_it():
    chain = inverters(6)
    [[late]] = chain.outputs["y"]
    early = Bit("x", 0)
    adder = Add("sum", "", "", (late, early), (Logic((early,), 0b10),) * 2, early, absorbs=True, cells=2)
    netlist = Netlist({"x": 1}, (*chain.nodes, adder), {"y": ((Bit("sum", 0), Bit("sum", 1)),)})
    assert len(stage_delays(XILINX.pipelined(netlist, 3))) == 3


def test_stages_share_the_delay_evenly():
    assert stage_delays(XILINX.pipelined(inverters(12), 4)) == [3 * XILINX.delays.lut] * 4


def test_spare_stages_go_where_the_design_is_narrowest():
    net = random_net(1, "vote", field_bits=[6] * 6, n_units=30, n_experts=20, n_classes=2)
    flat = XILINX.lower(chip_graph(net))
    bits = [
        sum(n.width for n in XILINX.pipelined(flat, s).nodes if isinstance(n, Register)) for s in (40, 50)
    ]
    assert bits[1] - bits[0] == 10


def test_the_estimate_adds_up_the_longest_path():
    delays = XILINX.delays
    assert estimate(inverters(12), delays) == (delays.register + 12 * delays.lut, 12, 0)
    staged = estimate(XILINX.pipelined(inverters(12), 4), delays)
    assert staged == (delays.register + 3 * delays.lut, 3, 4)
    assert staged.latency_ns(100) == 40
    assert staged.latency_ns(5000) == pytest.approx(4 * staged.period / 1000)


@pytest.mark.quick_one_in(2)
@pytest.mark.parametrize("clock_mhz", [20, 150, 300, 2000])
def test_no_fewer_stages_reach_the_clock(clock_mhz):
    for seed in range(3):
        net = random_net(seed, "vote")
        flat = ECP5.lower(chip_graph(net))
        stages = fewest_stages(flat, ECP5.delays, clock_mhz, 64)
        fewer, reached = (
            estimate(ECP5.pipelined(flat, s), ECP5.delays).fmax_mhz for s in (stages - 1, stages)
        )
        if clock_mhz == 2000:
            assert enough_stages(flat, ECP5.delays, clock_mhz) is None
            assert fewer < estimate(ECP5.pipelined(flat, 64), ECP5.delays).fmax_mhz <= reached
        else:
            assert reached >= clock_mhz and (stages == 1 or fewer < clock_mhz)
        assert ECP5.latency_ns(net, clock_mhz) >= stages * 1000 / clock_mhz
