"""Adders, counters, multiplexers and argmax on each FPGA, against plain arithmetic."""

import numpy as np
import pytest

from qednet.circuit.argmax import first_largest
from qednet.circuit.builder import Builder, padded
from qednet.circuit.counters import at_least, total
from qednet.circuit.experts import _look_up
from qednet.circuit.finish import finish
from qednet.circuit.functions import FALSE, TRUE, negate, wire
from qednet.circuit.netlist import Add
from qednet.circuit.values import _outside
from qednet.targets import FPGAS
from qednet.targets.ecp5 import ECP5
from qednet.targets.gowin import GOWIN
from qednet.targets.ice40 import ICE40
from qednet.targets.xilinx import XILINX

every_fpga = pytest.mark.parametrize("fpga", FPGAS.values(), ids=FPGAS)


def built(fpga, inputs, make):
    builder = Builder({"x": inputs}, fpga.cells)
    return finish(builder, {"y": [make(builder)]})


def run(fpga, netlist, bits):
    """The value of y for each row of `bits`. Every node must be one that the FPGA has."""
    wires = {"": [np.zeros(len(bits), np.int64), np.ones(len(bits), np.int64)], "x": bits.T}

    def word(word):
        return sum((wires[bit.wire][bit.position] << i for i, bit in enumerate(word)), wires[""][0])

    def number(logics, room):
        assert all(len(logic.inputs) <= room for logic in logics)
        tables = [np.array([f.truth >> i & 1 for i in range(1 << len(f.inputs))]) for f in logics]
        return sum(
            table[word(f.inputs)] << i for i, (table, f) in enumerate(zip(tables, logics, strict=True))
        )

    for node in netlist.nodes:
        if isinstance(node, Add):
            assert node.width >= fpga.chain.shortest
            if node.subtracts and not fpga.chain.addend_inputs:
                assert fpga.chain.subtracts and not any(f.inputs and f.is_wiring for f in node.b)
            value = word(node.a) + number(node.b, fpga.chain.addend_inputs or 1) + word([node.carry])
        else:
            value = number(node.outputs, fpga.lut_inputs)
        wires[node.name] = [value >> i & 1 for i in range(node.width)]
    return word(netlist.outputs["y"][0])


def rows(inputs, rng):
    """Rows of every density, so that sums reach their extremes."""
    return (rng.random((600, inputs)) < np.linspace(-0.05, 1.05, 600)[:, None]).astype(np.int64)


def ones(first, count):
    return [(wire(i), 1) for i in range(first, first + count)]


@every_fpga
def test_adders_of_wires_inverters_and_constants(fpga):
    rng = np.random.default_rng(0)
    for _ in range(150):
        size = int(rng.integers(1, 9))
        bits, width = rows(2 * size + 1, rng), size + int(rng.integers(-1, 3))
        inverted = rng.random(2 * size + 1) < np.repeat(rng.choice([0, 0.3, 1], 3), [size, size, 1])
        inputs, values = [], bits ^ inverted
        for i, chance in enumerate(rng.random(2 * size + 1)):
            inputs.append(negate(wire(i)) if inverted[i] else wire(i))
            if chance < 0.15:
                inputs[i], values[:, i] = (TRUE, 1) if chance < 0.05 else (FALSE, 0)
        builder = Builder({"x": len(inputs)}, fpga.cells)
        netlist = finish(builder, {"y": [builder.add(inputs[:size], inputs[size:-1], inputs[-1], width)]})
        weights = [*(1 << np.arange(size)), *(1 << np.arange(size)), 1]
        assert np.array_equal(run(fpga, netlist, bits), values @ weights % 2**width)


@every_fpga
def test_counts_and_their_thresholds(fpga):
    rng = np.random.default_rng(1)
    for count in (*range(1, 20), 24, 31, 33, 47, 70):
        bits, offset, needed = rows(count, rng), int(rng.integers(4)), int(rng.integers(count + 2))
        builder = Builder({"x": count}, fpga.cells)
        number = [at_least(builder, ones(0, count), needed), *total(builder, ones(0, count), offset)]
        sums = bits.sum(axis=1)
        assert np.array_equal(
            run(fpga, finish(builder, {"y": [number]}), bits), 2 * (sums + offset) + (sums >= needed)
        )


@every_fpga
def test_weighted_sums_against_thresholds(fpga):
    rng = np.random.default_rng(2)
    for _ in range(40):
        count = int(rng.integers(3, 24))
        weights = rng.integers(1, rng.choice([2, 4, 8, 200]), size=count) << rng.integers(4, size=count)
        weights *= rng.choice([-1, 1], size=count)
        bits = rows(count, rng) ^ (weights < 0)
        threshold = int(rng.choice(bits @ weights))
        builder = Builder({"x": count}, fpga.cells)
        reached = at_least(builder, [(wire(i), w) for i, w in enumerate(weights.tolist())], threshold)
        assert np.array_equal(
            run(fpga, finish(builder, {"y": [[reached]]}), bits), bits @ weights >= threshold
        )


@pytest.mark.quick_one_in(3)
@every_fpga
@pytest.mark.parametrize("classes", [2, 3, 6, 11])
def test_the_first_largest_score_wins(fpga, classes):
    rng = np.random.default_rng(classes)
    for votes in (1, 2, 3, 6, 9):
        for biases in ([0] * classes, rng.integers(3, size=classes).tolist()):
            bits, tags = rows(classes * votes, rng), rng.permutation(classes)
            builder = Builder({"x": classes * votes}, fpga.cells)
            scores = [total(builder, ones(c * votes, votes), bias) for c, bias in enumerate(biases)]
            y = first_largest(builder, scores, tags.tolist(), 4)
            expected = tags[(bits.reshape(-1, classes, votes).sum(axis=2) + biases).argmax(axis=1)]
            assert np.array_equal(run(fpga, finish(builder, {"y": [padded(y, 4)]}), bits), expected)


def range_check(fpga, width, start, stop):
    return built(fpga, width, lambda builder: [_outside(builder, list(map(wire, range(width))), start, stop)])


@every_fpga
def test_a_range_check_is_right_on_every_number(fpga):
    rng, numbers = np.random.default_rng(0), np.arange(512)
    for _ in range(200):
        step = 1 << int(rng.integers(7))
        start = step * int(rng.integers(-2, 512 // step + 2))
        stop = start + step * int(rng.integers(1, rng.choice([5, 40])))
        outside = run(fpga, range_check(fpga, 9, start, stop), numbers[:, None] >> np.arange(9) & 1)
        assert np.array_equal(outside, (numbers < start) | (numbers >= stop)), (start, stop)


@pytest.mark.parametrize("start", [768, 896, 2**15 - 256])
def test_a_round_range_of_a_wide_sample_is_checked_in_two_luts(start):
    assert sum(node.cells for node in range_check(XILINX, 16, start, start + 512).nodes) == 2


def multiplexer(builder):
    first = [builder.mux(wire(4), wire(i), wire(i + 1)) for i in (0, 2)]
    return [builder.mux(wire(5), *first)]


@pytest.mark.parametrize("fpga", [ECP5, ICE40, GOWIN], ids=lambda fpga: fpga.name)
def test_prices_with_four_input_luts(fpga):
    def luts(inputs, make):
        return sum(node.cells for node in built(fpga, inputs, make).nodes)

    assert luts(6, multiplexer) == 2
    assert luts(7, lambda builder: total(builder, ones(0, 7))) == 6
    assert luts(63, lambda builder: [at_least(builder, ones(0, 63), 32)]) <= 1.5 * 63
    table = np.random.default_rng(0).integers(2, size=64)
    assert luts(6, lambda builder: _look_up(builder, list(map(wire, range(6))), table, 1)) <= 6
