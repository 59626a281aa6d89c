"""Every back end computes graphs that no net has, in which any kind of node feeds any other."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from qednet.backends.c.header import c_header
from qednet.backends.engine.lowering import numbers_program
from qednet.backends.engine.q_layer import code_reader
from qednet.backends.engine.runner import Engine
from qednet.model import Direct, Expert, Field, GateLimits, Net, SampleType
from qednet.model.graph import Output, layers
from qednet.targets.ice40 import ICE40
from qednet.targets.threshold import ThresholdGates
from qednet.targets.xilinx import XILINX
from tests.c_programs import Program
from tests.netlist_values import port_values
from tests.random_graphs import random_graph, values_of
from tests.random_nets import as_model

TYPES = (SampleType(4), SampleType(4, signed=True))
FIELDS = (Field(0, 4, 0, 0), Field(1, 3, 0, -3), Field(0, 2, -1, -1, minus=1))
NET = Net(6, 1, FIELDS, (), (Expert((), (0,)),), Direct(), TYPES)
ROWS = np.array(list(itertools.product(range(16), range(-8, 8))))
GRAPHS = [random_graph(NET, seed) for seed in range(24)]


def test_the_graphs_have_nearly_every_pair_of_kinds():
    pairs = {(type(source), type(node)) for graph in GRAPHS for node in graph.nodes for source in node.reads}
    assert len(pairs) >= 58


@pytest.mark.parametrize(
    ("style", "target"),
    [
        ("lut", XILINX),
        ("lut", ICE40),
        ("threshold", XILINX),
        ("threshold", ThresholdGates(GateLimits(6, 7))),
    ],
    ids=["xilinx", "ice40", "threshold style", "gates"],
)
@pytest.mark.parametrize("graphs", [GRAPHS[:6], pytest.param(GRAPHS[6:], marks=pytest.mark.slow)], ids=len)
def test_netlists(style, target, graphs):
    for graph in graphs:
        values = values_of(graph, ROWS)
        each = {node.name: Output((node,), node.width + 1, node.origin) for node in graph.nodes}
        for outputs in (graph.outputs, {"y": graph.outputs["y"]}, each):
            found = port_values(target.lower(replace(graph, outputs=outputs), style), NET, ROWS)
            for name, output in outputs.items():
                assert np.array_equal(found[name].T + output.offset, [values[n] for n in output.values]), name


def test_the_engine():
    engine = Engine(NET)
    for graph in GRAPHS:
        values, nodes = values_of(graph, ROWS), graph.nodes[len(TYPES) :]
        program = numbers_program(
            graph, nodes, np.dtype(np.int64), code_reader(graph, engine._encoder.placed)
        )
        assert np.array_equal(engine._columns(ROWS, program, len(nodes)).T, [values[node] for node in nodes])


def test_c(tmp_path, monkeypatch):
    program, graphs = Program(), iter(GRAPHS)
    monkeypatch.setitem(c_header.__globals__, "flatten", lambda net: next(graphs))
    for graph in GRAPHS:
        values = values_of(graph, ROWS)
        program.expect(
            as_model(NET),
            "int64_t",
            ROWS,
            """net_score_t scores[NET_CLASSES]; net_encode_integers(row, codes); net_scores(codes, scores);
            PUT(net_classify(codes)) for (int c = 0; c < NET_CLASSES; c++) PUT(scores[c])""",
            np.column_stack([values[node] for node in (graph.y, *graph.y.reads)]),
        )
    program.check(tmp_path, flags="-std=c99")


def test_a_layer_is_of_one_kind_and_reads_only_earlier_ones():
    for graph in GRAPHS:
        earlier = set()
        for layer in layers(graph.nodes):
            assert len({type(node) for node in layer}) == 1
            assert all(earlier.issuperset(node.reads) for node in layer)
            earlier.update(layer)
        assert earlier == set(graph.nodes)
