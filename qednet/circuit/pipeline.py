"""Cuts a combinational netlist into stages of about equal delay, each of which ends in a register."""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import replace

from qednet.circuit.cells import Delays
from qednet.circuit.netlist import Add, Bit, Loadable, Logic, Ltu, Luts, Netlist, Node, Register, Word
from qednet.circuit.timing import Timer, estimate
from qednet.model.loadable import SETTINGS


def pipeline(netlist: Netlist, delays: Delays, stages: int) -> Netlist:
    """The same function, `stages` clocks later."""
    if stages == 0:
        return netlist
    timer = Timer(netlist, delays)

    def is_enough(allowed: int) -> bool:
        stage_of = _schedule(netlist, timer, allowed)
        return stage_of is not None and max(stage_of.values()) < stages

    shortest = bisect_left(range(estimate(netlist, delays).period), True, key=is_enough)
    stage_of = _schedule(netlist, timer, shortest)
    assert stage_of
    return _insert_registers(netlist, stage_of, stages)


def enough_stages(netlist: Netlist, delays: Delays, clock_mhz: float) -> int | None:
    """Stages that reach the clock, found in one pass, or None if some node may be too slow for it.

    It gives a register the fan-out that its signal has in all stages together, so fewer may do.
    """
    allowed = int(1e6 / clock_mhz) - delays.register
    if allowed < delays.level:
        return None
    stage_of = _schedule(netlist, Timer(netlist, delays), allowed)
    return None if stage_of is None else max(stage_of.values()) + 1


def fewest_stages(netlist: Netlist, delays: Delays, clock_mhz: float, most: int) -> int:
    """The fewest stages, from 1 to `most`, whose estimate reaches the clock, or else comes nearest."""

    def fmax_mhz(stages: int) -> float:
        return estimate(pipeline(netlist, delays, stages), delays).fmax_mhz

    stages = enough_stages(netlist, delays, clock_mhz)
    if stages is None or stages > most:
        clock_mhz = min(clock_mhz, fmax_mhz(most))
        return 1 + bisect_left(range(1, most), True, key=lambda stages: fmax_mhz(stages) >= clock_mhz)
    while stages > 1 and fmax_mhz(stages - 1) >= clock_mhz:
        stages -= 1
    return stages


def _schedule(netlist: Netlist, timer: Timer, allowed: int) -> dict[str, int] | None:
    """The earliest stage for each wire, with at most `allowed` of logic in each. None if a node has more."""
    stage_of = dict.fromkeys(netlist.inputs, 0)
    settled: dict[Bit, int] = {}
    stage = 0

    def settles(bit: Bit) -> int:
        # What an earlier stage made comes straight from a register, as a setting always does.
        return settled.get(bit, 0) if stage_of[bit.wire] == stage else 0

    for node in netlist.nodes:
        stage = max((stage_of[bit.wire] for bit in node.reads if bit.wire), default=0)
        if max(times := timer.outputs(node, settles)) > allowed:
            stage += 1
            if max(times := timer.outputs(node, settles)) > allowed:
                return None
        stage_of[node.name] = stage
        settled.update({Bit(node.name, i): time for i, time in enumerate(times)})
    return stage_of


def _insert_registers(netlist: Netlist, stage_of: dict[str, int], stages: int) -> Netlist:
    """Carries each bit from the stage that makes it to the last that reads it, and no further."""
    last_read: dict[Bit, int] = defaultdict(int)
    for node in netlist.nodes:
        for bit in node.reads:
            last_read[bit] = max(last_read[bit], stage_of[node.name])
    last_read.update(dict.fromkeys(netlist.output_bits, stages))

    crossing: list[dict[str, list[Bit]]] = [defaultdict(list) for _ in range(stages)]
    order = {name: i for i, name in enumerate(stage_of)}
    moving = (bit for bit in last_read if bit.wire not in ("", SETTINGS))  # no load starts under a row
    for bit in sorted(moving, key=lambda b: (order[b.wire], b.position)):
        for stage in range(stage_of[bit.wire], last_read[bit]):
            crossing[stage][bit.wire].append(bit)

    nodes: list[Node] = []
    latest: dict[Bit, Bit] = {}  # where each bit is to be found in the stage at hand
    for stage in range(stages):
        nodes += [_rewired(node, latest) for node in netlist.nodes if stage_of[node.name] == stage]
        for wire, bits in crossing[stage].items():
            name = f"{wire}_r{stage + 1}"
            nodes.append(Register(name, f"end of stage {stage + 1}", "", _moved(tuple(bits), latest)))
            latest.update({bit: Bit(name, i) for i, bit in enumerate(bits)})
    outputs = {port: tuple(_moved(word, latest) for word in words) for port, words in netlist.outputs.items()}
    return replace(netlist, nodes=tuple(nodes), outputs=outputs, latency=stages)


def _moved(word: Word, places: dict[Bit, Bit]) -> Word:
    return tuple(places.get(bit, bit) for bit in word)


def _rewired(node: Node, places: dict[Bit, Bit]) -> Node:
    def functions(logics: tuple[Logic, ...]) -> tuple[Logic, ...]:
        return tuple(Logic(_moved(logic.inputs, places), logic.truth) for logic in logics)

    if isinstance(node, Luts):
        return replace(node, outputs=functions(node.outputs))
    if isinstance(node, Add):
        carry = places.get(node.carry, node.carry)
        return replace(node, a=_moved(node.a, places), b=functions(node.b), carry=carry)
    if isinstance(node, Loadable):
        return replace(node, index=_moved(node.index, places))
    assert isinstance(node, Ltu)
    return replace(node, words=tuple(_moved(word, places) for word in node.words))
