"""What is proved of a module: its ports, its answers, and the clock on which each comes.

A row goes in at clock 0, and its answer is read `latency` clocks later. The registers may hold anything when
it goes in, and other rows may follow it, so the proof holds for every row of every run.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qednet._support.progress import Progress
from qednet.model import Net, SampleType
from qednet.verify.proof import reference
from qednet.verify.proof.contents import CONTENTS, READY, Contents, Loaded
from qednet.verify.proof.deciders import Answer, Decider, Witness
from qednet.verify.proof.equivalence import Undecided, prove_equal
from qednet.verify.proof.logic import FALSE, TRUE, Logic, Patterns, Word, constant
from qednet.verify.proof.module import Module, Unrolling
from qednet.verify.proof.reference import Form, Layers
from qednet.verify.proof.search import Differs
from qednet.verify.proof.sweeping import sweep
from qednet.verify.proof.trials import packed


@dataclass(frozen=True)
class Claim:
    net: Net
    form: Form
    latency: int
    veto: int | None = None  # the class for which y_valid stays low
    # Of a reloadable design, what its tables hold. The module then has the inputs CONTENTS and READY.
    contents: Contents | None = None
    needs_ready: bool = False  # whether a row is taken only with READY

    def hold(self, logic: Logic, wires: Unrolling) -> Loaded | None:
        """Keeps any contents still. Returns them if they are free."""
        if not self.contents:
            return None
        wires.held[CONTENTS] = self.contents.word(logic)
        return self.contents.parts(wires.held[CONTENTS])

    def is_answer(self, logic: Logic, y: Word) -> int:
        return TRUE if self.veto is None else logic.differ(y, constant(self.veto, len(y)))

    @property
    def row_port(self) -> str:
        return "samples" if self.form.raw else self.net.port

    @property
    def row_types(self) -> tuple[SampleType, ...]:
        return (self.form.raw,) * len(self.net.fields) if self.form.raw else self.net.port_types

    @property
    def inputs(self) -> dict[str, int]:
        raw, threshold = self.form.raw, self.net.threshold_type
        widths = {self.row_port: raw.width * max(1, len(self.net.fields)) if raw else self.net.input_width}
        widths |= {"threshold": threshold.width} if threshold else {}
        return widths | ({"clk": 1, "rst": 1, "x_valid": 1} if self.latency else {})

    @property
    def results(self) -> dict[str, int]:
        low, high = reference.score_range(self.net)
        scores = self.net.n_classes * max(1, (high - low).bit_length())
        return {"y": self.net.output_width} | ({"scores": scores} if self.form.scores else {})

    @property
    def outputs(self) -> dict[str, int]:
        return self.results | ({"y_valid": 1} if self.latency else {})


@dataclass(frozen=True)
class Trace:
    """The inputs on each clock, and what the outputs then hold on the last."""

    clocks: list[dict[str, int]]
    row_clock: int  # the place in `clocks` of the row whose answer is wrong
    expected: dict[str, int]
    found: dict[str, int]


class Refuted(Exception):
    def __init__(self, trace: Trace) -> None:
        self.trace = trace


def prove_rows(
    claim: Claim,
    module: Module,
    probes: np.ndarray,
    deadline: float,
    progress: Progress,
    source: Module | None = None,
) -> dict[str, int]:
    """Returns as `prove_equal` does, or else raises `Refuted` or `Undecided`.

    It holds for every value of any inputs that the module has beyond the claim's. `probes` (rows, values) are
    inputs worth trying first: the values of a row, and then any threshold. If the module is a netlist, its
    `source` guides the proof.
    """
    for clocks in range(claim.latency, 0, -1):
        prove_valid(claim, module, clocks, deadline)
    run = _Run(claim, module, claim.latency, deadline)
    if source:
        progress("Matching the netlist to its source", 0)
        run.follow(source)
    if not (register := run.stale_register()):
        return run.prove(probes, progress)
    # A path with a register too many reads earlier rows, and a longer run shows which go wrong.
    longer = _Run(claim, module, claim.latency, deadline, history=claim.latency + 2)
    if not longer.stale_register():
        longer.prove(probes, progress)
    raise Undecided(f"an answer depends on what a register in {register} held before its row went in")


def check_ports(inputs: dict[str, int], outputs: dict[str, int], module: Module) -> None:
    due = {name: ("input", width) for name, width in inputs.items()}
    due |= {name: ("output", width) for name, width in outputs.items()}
    found = {name: (port.direction, len(port.bits)) for name, port in module.ports.items()}
    for name in due | found:
        if due.get(name) != found.get(name):
            has, needs = (f"a {p[1]}-bit {p[0]}" if p else "none" for p in (found.get(name), due.get(name)))
            raise Undecided(
                f"as its port {name} the design has {has}, but model.json and manifest.json call for {needs}"
            )


def prove_valid(claim: Claim, module: Module, clocks: int, deadline: float) -> None:
    """y_valid is x_valid delayed, unless a reset comes between. It is 0 from the first reset until then."""
    run = _Run(claim, module, clocks, deadline, is_valid=False)
    logic, wires = run.logic, run.wires
    [valid] = wires.output("y_valid", clocks)
    if clocks == claim.latency:
        resets = [wires.input("rst", clock)[0] for clock in range(clocks)]
        taken = wires.input("x_valid", 0) + (wires.input(READY, 0) if claim.needs_ready else [])
        due, applies = logic.all_of([*taken, logic.any_of(resets) ^ 1]), TRUE
        if claim.veto is not None:  # on such a clock, y itself is proved next
            due = logic.all_of([due, claim.is_answer(logic, wires.output("y", clocks))])
    else:
        due, [applies] = FALSE, wires.input("rst", 0)
    is_wrong = logic.all_of([applies, logic.xor(valid, due)])
    answer = run.decider.decide(is_wrong, ())
    if isinstance(answer, dict):
        raise Refuted(run.trace(answer, {"y_valid": [due]}))
    if register := run.stale_register(["y_valid"], applies):
        raise Undecided(f"y_valid may be x, from what a register in {register} held at the start")
    if answer is Answer.UNKNOWN:
        raise Undecided("the provers reached their limits. What remains is y_valid")


class _Run:
    """The module from `history` clocks before a row goes in until `last` clocks after."""

    def __init__(
        self,
        claim: Claim,
        module: Module,
        last: int,
        deadline: float,
        history: int = 0,
        is_valid: bool = True,
    ) -> None:
        self.claim, self.logic, self.clocks = claim, Logic(), range(-history, last + 1)
        self.decider = Decider(self.logic, deadline)
        fixed = {}
        if is_valid and claim.latency:  # only an answer that comes with y_valid has to be right
            fixed = {("x_valid", 0): TRUE} | {("rst", clock): FALSE for clock in range(last)}
        if is_valid and claim.needs_ready:
            fixed[READY, 0] = TRUE
        self.wires = Unrolling(self.logic, module, -history, fixed)
        self.loaded = claim.hold(self.logic, self.wires) if is_valid else None
        self.row = self.wires.input(claim.row_port, 0)
        self.threshold = self.wires.input("threshold", 0) if claim.net.threshold_port else []

    @cached_property
    def results(self) -> Word:
        return [bit for port in self.claim.results for bit in self.wires.output(port, self.clocks[-1])]

    def follow(self, source: Module) -> None:
        guide = Unrolling(self.logic, source, self.clocks[0], {})
        guide.inputs = self.wires.inputs
        for wires in (guide, self.wires):  # in this order, as a gate can only give way to an earlier one
            for port in self.claim.results:
                wires.output(port, self.clocks[-1])
        sweep(self.decider, guide, self.wires)

    def stale_register(self, ports: Iterable[str] = (), when: int = TRUE) -> str | None:
        """Where a register lies whose first value may reach the ports, which by default are the results."""
        logic, wires = self.logic, self.wires
        taints = [
            wires.taint(wires.module.ports[port].bits, self.clocks[-1])
            for port in ports or self.claim.results
        ]
        reached = logic.all_of([when, logic.any_of(taints)])
        if self.decider.decide(reached, ()) is Answer.NEVER:
            return None
        leaves = logic.cone([reached]).leaves
        if registers := [wires.state[leaf] for leaf in leaves if leaf in wires.state]:
            return registers[0]
        raise Undecided(
            f"an output depends on {next(wires.unknown[n] for n in leaves if n in wires.unknown)}"
        )

    def _due(self, layers: Layers) -> dict[str, Word]:
        return reference.outputs(
            self.logic, self.claim.net, self.claim.form, self.row, self.threshold, layers, self.loaded
        )

    def prove(self, probes: np.ndarray, progress: Progress) -> dict[str, int]:
        def due(layers: Layers) -> Word:
            words = self._due(layers)
            return [bit for port in self.claim.results for bit in words[port]]

        try:
            return prove_equal(
                self.decider, self.results, due, (self._patterns(probes), len(probes)), progress
            )
        except Differs as difference:
            raise Refuted(self.trace(difference.inputs, self._due(Layers()))) from None

    def _patterns(self, probes: np.ndarray) -> Patterns:
        widths = [value.width for value in self.claim.row_types]
        bits = [(column, place) for column, width in enumerate(widths) for place in range(width)]
        places = dict(zip(self.row, bits, strict=False))
        places |= {literal: (-1, place) for place, literal in enumerate(self.threshold)}
        return {literal >> 1: packed(probes[:, c] >> place & 1) for literal, (c, place) in places.items()}

    def trace(self, witness: Witness, due: dict[str, Word]) -> Trace:
        logic, wires = self.logic, self.wires
        ports = [port for port in self.claim.inputs if port != "clk"]
        inputs = [{port: wires.input(port, clock) for port in ports} for clock in self.clocks]
        found = {port: wires.output(port, self.clocks[-1]) for port in due}
        cone = logic.cone(bit for words in (*inputs, found, due) for word in words.values() for bit in word)
        values = logic.simulate(cone.gates, {leaf: int(witness.get(leaf, False)) for leaf in cone.leaves}, 1)

        def numbers(words: dict[str, Word]) -> dict[str, int]:
            return {
                port: sum((values[bit >> 1] ^ bit & 1) << i for i, bit in enumerate(word))
                for port, word in words.items()
            }

        return Trace(list(map(numbers, inputs)), self.clocks.index(0), numbers(due), numbers(found))
