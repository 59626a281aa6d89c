"""The port map, as a reader needs it."""

from typing import Any, NamedTuple

from qednet._support.errors import counted
from qednet.flow.report.facts import Facts


class Port(NamedTuple):
    name: str
    direction: str
    bits: int
    meaning: str


def core_ports(facts: Facts, manifest: dict[str, Any]) -> list[Port]:
    """With an empty manifest, the ports that every core has."""
    values = "each feature column's sample" if facts.from_pins else "the features' codes"
    values = "one sample of each channel" if facts.stream else values
    ports = [
        Port(facts.input_port, "in", facts.input_width, f"{values}, the first in the low bits"),
        Port("y", "out", facts.output_width, facts.output),
    ]
    if scores := manifest.get("scores"):
        meaning = f"{counted(scores['width'], 'bit')} a class, the first in the low bits"
        ports.append(Port("scores", "out", scores["width"] * len(facts.classes), meaning))
    latency = manifest.get("latency")
    if facts.stream:
        span = "gate" if facts.stream.trigger else "window"
        when = f", {counted(latency, 'clock')} after the {span}'s last sample" if latency else ""
        ports += [
            Port("clk", "in", 1, "takes at most one sample a clock"),
            Port("rst", "in", 1, "synchronous, active high; starts a recording"),
            Port("x_valid", "in", 1, "samples holds the next sample"),
            Port("y_valid", "out", 1, f"y holds an answer{when}"),
        ]
    elif latency:
        ports += [
            Port("clk", "in", 1, "takes one row a clock"),
            Port("rst", "in", 1, "synchronous, active high"),
            Port("x_valid", "in", 1, f"{facts.input_port} holds a row"),
            Port("y_valid", "out", 1, f"x_valid, {counted(latency, 'clock')} later"),
        ]
    return ports
