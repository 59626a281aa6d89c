"""The net as a plain list of linear threshold units, for other threshold-logic flows."""

import json
from dataclasses import asdict, replace

from msgspec import to_builtins

from qednet._support.errors import require
from qednet.backends.hdl.options import HardwareOptions
from qednet.backends.hdl.ports import Ports
from qednet.circuit.gates.figures import levels_of, margin_of
from qednet.circuit.netlist import Bit, Ltu
from qednet.model import Model
from qednet.targets import target_of


def ltu_json(model: Model, options: HardwareOptions) -> str:
    """Each unit reads single bits, so a weight on a field becomes one weight for each of the field's bits."""
    require(not model.front_end, "threshold units in JSON hold no state, so they cannot describe a stream")
    ports = Ports(model, replace(options, pipeline=0, raw_width=None, raw_signed=None))
    target = target_of(model.net)
    netlist = target.lower(ports.graph, "threshold")
    manifest = ports.manifest()
    network = {
        "format": "qednet-ltu",
        "version": 1,
        **{
            key: manifest[key]
            for key in ("classes", "input_width", "inputs", "features", "scores", "threshold")
        },
        "y": [_signal(bit) for bit in netlist.outputs["y"][0]],
        "score_bits": [[_signal(bit) for bit in score] for score in netlist.outputs.get("scores", ())],
    }
    nodes = [node for node in netlist.nodes if isinstance(node, Ltu)]
    described = [_unit(node) for node in nodes]
    if figures := target.figures(ports.graph):
        network |= {"limits": to_builtins(model.net.gate_limits), **asdict(figures)}
        levels = levels_of(netlist)
        for unit, node in zip(described, nodes, strict=True):
            unit |= {"level": levels[node.name], "margin": margin_of(node)}
    # One key or one unit a line: fully indented, a large net would take millions.
    lines = [f"  {json.dumps(key)}: {json.dumps(value)}," for key, value in network.items()]
    units = [f"    {json.dumps(unit)}" for unit in described]
    return "\n".join(["{", *lines, '  "units": [', ",\n".join(units), "  ]", "}\n"])


def _unit(node: Ltu) -> dict[str, object]:
    return {
        "name": node.name,
        "layer": node.layer,
        "fan_in": len(node.reads),
        "inputs": [_signal(bit) for bit in node.reads],
        "weights": [
            w << i for word, w in zip(node.words, node.weights, strict=True) for i in range(len(word))
        ],
        "threshold": node.threshold,
    }


def _signal(bit: Bit) -> str:
    return f"{bit.wire}[{bit.position}]" if bit.wire in ("x", "threshold") else bit.wire or str(bit.position)
