"""What is proved of a stream's design, by induction on the clocks since a reset.

Names pair some of the design's registers with the reference's, and three things are then proved:

- One clock of rst gives the paired registers the reference's first state, whatever any register held.
- On any other clock they step as the reference does, whatever the other registers hold.
- Whatever the paired registers hold on each clock, the rest of the design is a classifier of rows, with the
  features for its row and window_valid for its x_valid.

A wrong pairing can only make one of these fail.
"""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from qednet._support.progress import Progress
from qednet.model.front_end import FrontEnd
from qednet.verify.proof.claim import Claim, Refuted, prove_rows, prove_valid
from qednet.verify.proof.contents import READY
from qednet.verify.proof.deciders import Answer, Decider, OutOfTime
from qednet.verify.proof.equivalence import LEVELS, Undecided
from qednet.verify.proof.front_end import WINDOW_VALID, FrontEndReference, extended
from qednet.verify.proof.logic import FALSE, TRUE, Logic, Word, constant
from qednet.verify.proof.matching import Matcher
from qednet.verify.proof.module import Module, Net, Unrolling
from qednet.verify.proof.search import Search
from qednet.verify.proof.sequences import seek_sequence

_NAME = re.compile(r"(?:.*\.)?(\w+?)(_n)?")
_TRIALS = 2048


class _Pair(NamedTuple):
    """A register of the design that is taken for one of the reference's."""

    nets: list[Net]
    is_complement: bool
    title: str

    def bits(self, word: Word) -> Word:
        """What it holds where the reference's holds this word."""
        return [bit ^ self.is_complement for bit in extended(word, len(self.nets))]


def prove_stream(
    claim: Claim, front_end: FrontEnd, module: Module, probes: np.ndarray, deadline: float, progress: Progress
) -> dict[str, int]:
    """As `prove_rows`. `claim` and `probes` are those of the core, whose latency is one clock less."""
    try:
        induction = _Induction(front_end, module, deadline)
        progress("Proving the reset", 0)
        induction.prove_reset(claim)
        parts = induction.prove_step(claim, progress)
        return parts | induction.prove_core(claim, probes, progress)
    except Undecided:
        if claim.contents and claim.contents.values is None:
            raise
        progress("Seeking a counterexample", 0)
        with suppress(OutOfTime):
            seek_sequence(claim, front_end, module, deadline)
        raise


def stream_ports(claim: Claim, front_end: FrontEnd) -> tuple[dict[str, int], dict[str, int]]:
    """The widths of the inputs, and of the outputs."""
    samples = sum(channel.width for channel in front_end.channels)
    return claim.inputs | {"samples": samples, "clk": 1, "rst": 1, "x_valid": 1}, claim.results | {
        "y_valid": 1
    }


class _Induction:
    def __init__(self, front_end: FrontEnd, module: Module, deadline: float) -> None:
        self._front_end, self._module, self._logic = front_end, module, Logic()
        self._decider = Decider(self._logic, deadline)
        self._reference = FrontEndReference(self._logic, front_end)
        self._pairs: dict[str, _Pair] = {}
        unpaired = module.registers()
        for path, wire in sorted(module.netnames.items()):
            name, suffix = found.groups() if (found := _NAME.fullmatch(path)) else ("", "")
            is_register = len(unpaired.keys() & wire.bits) == len(wire.bits)
            if is_register and name in self._reference.state and name not in self._pairs:
                places = [unpaired.pop(net) for net in wire.bits]
                self._pairs[name] = _Pair(wire.bits, bool(suffix), f"the register {path} in {places[0]}")

    def prove_reset(self, claim: Claim) -> None:
        resets = {"a clock without ready": {(READY, 0): FALSE}} if claim.contents else {}
        for cause, fixed in (resets | {"one clock of rst": {("rst", 0): TRUE}}).items():
            wires = Unrolling(self._logic, self._module, 0, fixed)
            for name, pair in self._pairs.items():
                first = pair.bits(constant(self._reference.initial[name], len(pair.nets)))
                is_wrong = self._logic.differ(wires.values(pair.nets, 1), first)
                if not self._never(self._logic.any_of([is_wrong, wires.taint(pair.nets, 1)])):
                    raise Undecided(f"{cause} may not give {pair.title} its first value")
        # The proof of the core takes the paired registers as known, but before the reset they are x.
        for clock in range(1, claim.latency + 2):
            self._require_known(wires, self._module.ports["y_valid"].bits, clock, "y_valid")

    def prove_step(self, claim: Claim, progress: Progress) -> dict[str, int]:
        logic, reference = self._logic, self._reference
        wires = Unrolling(logic, self._module, 0, {("rst", 0): FALSE, (READY, 0): TRUE})
        loaded = claim.hold(logic, wires)
        [x_valid], samples = wires.input("x_valid", 0), wires.input("samples", 0)
        for name, pair in self._pairs.items():
            wires.assume(pair.nets, pair.bits(reference.state[name]))
        open_words = {name: wires.values(pair.nets, 1) for name, pair in self._pairs.items()}
        for pair in self._pairs.values():
            self._require_known(wires, pair.nets, 1, pair.title)
        for self._decider.level in LEVELS:
            outputs = [bit for word in open_words.values() for bit in word]
            # Most states are never reached, so a difference here is no counterexample.
            search = Search(self._decider, outputs, FALSE, {}, _TRIALS)
            matcher = Matcher(self._decider, search, outputs, progress)
            # The gates that keep a word within its limits would hide from a BDD which bits belong together.
            matcher.cut([bit for word in reference.state.values() for bit in word])
            after = reference.step(x_valid, samples, matcher, loaded)
            for name, word in list(open_words.items()):
                progress("Proving the registers", 1 - len(open_words) / len(self._pairs))
                # The limits hold on every clock of a run, and so on the next one too.
                within = (reference.is_within(name, state[name]) for state in (reference.state, after))
                is_possible, pair = logic.all_of(within), self._pairs[name]
                mine, due = (
                    [logic.all_of([is_possible, b]) for b in w] for w in (word, pair.bits(after[name]))
                )
                answer = matcher.compare(mine, due, [word, due])
                if isinstance(answer, dict):
                    raise Undecided(f"{pair.title} may not step as the model's does{self._shortfall()}")
                if answer is Answer.NEVER:
                    del open_words[name]
            if not open_words:
                return {"the registers": len(self._pairs)}
        raise Undecided(
            f"the provers reached their limits. What remains is {', '.join(list(open_words)[:5])}"
        )

    def prove_core(self, claim: Claim, probes: np.ndarray, progress: Progress) -> dict[str, int]:
        """A bit that no register is paired with, as when the net never reads it, drives nothing here."""
        reference, row = self._reference, list[Net]()
        for name, kind in zip(reference.features, self._front_end.feature_types, strict=True):
            low, high = reference.limits[name]
            if low < kind.lowest or high > kind.highest:
                raise Undecided(f"{name} may leave the type that the model gives it")
            row += self._nets(name, kind.width)
        paired = [net for pair in self._pairs.values() for net in pair.nets]
        core = self._module.with_inputs(paired, {"samples": row, "x_valid": self._nets(WINDOW_VALID, 1)})
        deadline = self._decider.deadline
        try:
            if not claim.latency:
                prove_valid(claim, core, 0, deadline)
            return prove_rows(claim, core, probes, deadline, progress)
        except Refuted as refutation:
            ports = " or ".join(
                p for p, due in refutation.trace.expected.items() if refutation.trace.found[p] != due
            )
            cause = f"{ports} is wrong for some values of the front end's registers{self._shortfall()}"
            raise Undecided(cause) from None

    def _nets(self, name: str, width: int) -> list[Net]:
        pair = self._pairs.get(name)
        nets = pair.nets[:width] if pair and not pair.is_complement else []
        return nets + [f"{name}[{place}]" for place in range(len(nets), width)]

    def _shortfall(self) -> str:
        """The likely cause of a failure."""
        needed = {name: len(set(word) - {FALSE}) for name, word in self._reference.variables.items()}
        for name, pair in self._pairs.items():
            if len(pair.nets) < needed[name]:
                return f", and {pair.title} has {len(pair.nets)} of the {needed[name]} bits that it needs"
        return ""

    def _never(self, goal: int) -> bool:
        return self._decider.decide(goal, ()) is Answer.NEVER

    def _require_known(self, wires: Unrolling, nets: list[Net], clock: int, title: str) -> None:
        if not self._never(reached := wires.taint(nets, clock)):
            leaves = self._logic.cone([reached]).leaves
            sources = [f"what a register in {wires.state[n]} holds" for n in leaves if n in wires.state]
            sources += [wires.unknown[n] for n in leaves if n in wires.unknown]
            raise Undecided(f"{title} may depend on {sources[0]}, of which the model knows nothing")
