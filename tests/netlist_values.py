"""Evaluates a netlist in NumPy, with registers as plain wires."""

import numpy as np

from qednet.circuit.netlist import Add, Loadable, Ltu, Luts
from qednet.model.flatten import loadable_graph
from qednet.model.graph import Setting


def evaluate(netlist, net, codes, thresholds=0):
    """The value of y (rows) and of the scores (rows, classes)."""
    ports = port_values(netlist, net, codes, thresholds)
    return ports["y"][:, 0], ports.get("scores")


def port_values(netlist, net, codes, thresholds=0):
    """The values (rows, values) on each output port."""
    rows = len(codes)
    x = [(codes[:, i] >> b) & 1 for i, value in enumerate(net.port_types) for b in range(value.width)]
    wires = {"": [np.zeros(rows, np.int64), np.ones(rows, np.int64)], "x": x}
    wires["threshold"] = [
        np.broadcast_to(thresholds, rows) >> b & 1 for b in range(netlist.inputs.get("threshold", 0))
    ]

    if net.reloadable:
        settings = (node for node in loadable_graph(net).nodes if isinstance(node, Setting))
        wires["load_settings"] = [wires[""][s.value >> b & 1] for s in settings for b in range(s.width)]

    def number(bits):
        return sum((bit << i for i, bit in enumerate(bits)), wires[""][0])

    def word(bits):
        return number(wires[bit.wire][bit.position] for bit in bits)

    def logic(function):
        table = np.array([function.truth >> i & 1 for i in range(1 << len(function.inputs))])
        return table[word(function.inputs)]

    for node in netlist.nodes:
        if isinstance(node, Luts):
            value = number(map(logic, node.outputs))
        elif isinstance(node, Add):
            value = word(node.a) + number(map(logic, node.b)) + word([node.carry])
        elif isinstance(node, Loadable):
            value = node.truth >> word(node.index) & 1
        elif isinstance(node, Ltu):
            total = sum((w * word(bits) for w, bits in zip(node.weights, node.words, strict=True)), word([]))
            value = (total >= node.threshold).astype(np.int64)
        else:
            value = word(node.data)
        assert node.name not in wires
        wires[node.name] = [(value >> i) & 1 for i in range(node.width)]
    return {port: np.array([word(bits) for bits in words]).T for port, words in netlist.outputs.items()}
