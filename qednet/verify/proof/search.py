"""Looks for an input on which a design and its model differ."""

import numpy as np

from qednet.verify.proof.deciders import Decider, Solver, Witness
from qednet.verify.proof.logic import Patterns, Word
from qednet.verify.proof.trials import noise

# At level 0. Each level allows four times as many.
_ROUNDS, _RARE_GATES = 4, 50
_RARE_CONFLICTS = 300
_TRIALS_A_LEAD, _LEADS_AT_ONCE = 1024, 16


class Differs(Exception):
    """Ends the proof, with values of the variables on which the design is wrong."""

    def __init__(self, inputs: Witness) -> None:
        self.inputs = inputs


class Search:
    """`is_wrong` compares the design's `outputs` with the model's. `probes` are inputs worth trying."""

    def __init__(self, decider: Decider, outputs: Word, is_wrong: int, probes: Patterns, trials: int) -> None:
        self._decider, self._logic, self._outputs, self._is_wrong = decider, decider.logic, outputs, is_wrong
        self._rng, self._trials = np.random.default_rng(0), trials
        variables = [node for node, fanins in enumerate(self._logic.fanins) if node and not fanins]
        self._probes = noise(self._rng, variables, trials) | probes
        self._leads: list[Witness] = []

    def simulate(self, roots: Word) -> tuple[Patterns, int]:
        """What the probes give, and how many there are."""
        return self._logic.simulate(self._logic.cone(roots).gates, self._probes, self._trials), self._trials

    def try_probes(self) -> None:
        self._try(self._probes, self._trials)

    def note(self, witness: Witness) -> None:
        """Keeps the inputs on which some part of the design went wrong, or may have."""
        if lead := {node: value for node, value in witness.items() if node in self._probes}:
            self._leads.append(lead)

    def follow_leads(self) -> None:
        """A wrong part shows only if the rest of the row lets it, so each lead is tried with many others."""
        while self._leads:
            leads, self._leads = self._leads[:_LEADS_AT_ONCE], self._leads[_LEADS_AT_ONCE:]
            trials = _TRIALS_A_LEAD * len(leads)
            patterns = self._mixed(trials)
            for place, lead in enumerate(leads):
                block = (1 << _TRIALS_A_LEAD) - 1 << place * _TRIALS_A_LEAD
                for node, value in lead.items():
                    patterns[node] = patterns[node] & ~block | block * value
            self._try(patterns, trials)

    def widen(self) -> None:
        """Tries many more rows, and then rows that wake the gates which none of them did."""
        trials, factor = _TRIALS_A_LEAD * _LEADS_AT_ONCE, 4**self._decider.level
        for _ in range(_ROUNDS * factor):
            values = self._try(self._mixed(trials), trials)
        design, idle = self._logic.cone(self._outputs), {0: 0, (1 << trials) - 1: 1}
        asleep = [2 * node ^ idle[values[node]] for node in design.gates if values.get(node) in idle]
        solver = Solver(self._decider, design)
        for goal in self._widest_first(asleep, design.gates)[: _RARE_GATES * factor]:
            if isinstance(found := solver.find(goal, _RARE_CONFLICTS * factor), dict):
                self.note({leaf: found[leaf] for leaf in self._logic.cone([goal]).leaves})
        self.follow_leads()

    def _widest_first(self, literals: Word, gates: list[int]) -> Word:
        """A gate that waits for one row in all reads the most variables."""
        reads = {0: 0} | {node: 1 << place for place, node in enumerate(self._probes)}
        for node in gates:
            reads[node] = 0
            for fanin in self._logic.fanins[node]:
                reads[node] |= reads[fanin]
        return sorted(literals, key=lambda literal: -reads[literal >> 1].bit_count())

    def _mixed(self, trials: int) -> Patterns:
        """Probes from a random start, with from none to half of their bits flipped."""
        start, copies = int(self._rng.integers(self._trials)), trials // self._trials + 2
        repeat = ((1 << self._trials * copies) - 1) // ((1 << self._trials) - 1)
        flips = noise(self._rng, self._probes, trials)
        for calm in noise(self._rng, range(4), trials).values():
            thinning = noise(self._rng, self._probes, trials)
            flips = {node: flip & (thinning[node] | calm) for node, flip in flips.items()}
        everywhere = (1 << trials) - 1
        return {
            node: probe * repeat >> start & everywhere ^ flips[node] for node, probe in self._probes.items()
        }

    def _try(self, patterns: Patterns, trials: int) -> Patterns:
        self._decider.check_time()
        values = self._logic.simulate(self._logic.cone([self._is_wrong]).gates, patterns, trials)
        if wrong := values[self._is_wrong >> 1] ^ ((1 << trials) - 1) * (self._is_wrong & 1):
            first = wrong & -wrong
            raise Differs({node: bool(pattern & first) for node, pattern in patterns.items()})
        return values
