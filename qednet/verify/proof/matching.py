"""Finds the wires of a design that hold each part of its model, and proves that they do.

Simulation suggests a wire, and no name is trusted. Once proved, the wire stands for the part, and later
proofs take it as a free variable. That keeps each small, and shows that the parts are wired as in the model.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from qednet._support.progress import Progress
from qednet.verify.proof.absorbed import absorbed_gate
from qednet.verify.proof.algebra import Algebra
from qednet.verify.proof.deciders import EXHAUSTIVE_LEAVES, Answer, Decider, Solver, Witness
from qednet.verify.proof.logic import TRUE, Patterns, Word
from qednet.verify.proof.reference import Layers, Part
from qednet.verify.proof.search import Search
from qednet.verify.proof.trials import steered

_PLAIN_TRIALS, _STEERED_TRIALS, _TRIALS_A_SUM = 2048, 8192, (8, 256)
# A sum of no more terms than this meets all its cases by chance.
_SHORT_SUM = 7
_MOST_FAILURES = 4  # for one bit
_WIDE_ARGMAX, _ARGMAX_CONFLICTS = 40, 50_000


class Matcher(Layers):
    """`outputs` are the design's. Its gates all come before those of the reference."""

    def __init__(self, decider: Decider, search: Search, outputs: Word, progress: Progress) -> None:
        self._decider, self._search, self._outputs, self._progress = decider, search, outputs, progress
        self._logic, self._rng = decider.logic, np.random.default_rng(decider.level)
        self._cuts: set[int] = set()
        self._last_layer: Word = []
        self.proved: dict[str, int] = {}  # how many parts of each layer were found on wires
        self.unproved: list[str] = []  # the parts for which a likely wire could not be proved

    def settle(self, layer: str, parts: Sequence[Part]) -> list[Word]:
        self._progress(f"Proving {layer}", 0)
        algebra, words = Algebra(self._decider, self._cuts, self._rng), []
        candidates = self._candidates(parts)
        found: dict[int, int] = {}  # for each literal of the reference, the design's
        absorbed: dict[int, Word] = {}  # the wires behind each bit that has none of its own
        for done, part in enumerate(parts):
            self._progress(f"Proving {layer}", done / len(parts))
            known = self._sum_bits(part, candidates, algebra)
            if part.fraction is not None:  # it is on one word of wires, and lookalikes are slow to rule out
                candidates |= {bit: [wire] for bit, wire in known if candidates[bit]}
            for bit in part.bits:
                if bit not in found:
                    found[bit] = self._match(part, bit, candidates[bit], known, algebra)
                    if found[bit] == bit and (gate := self._absorbed(part, bit, algebra)):
                        found[bit], absorbed[gate[0]] = gate
            words.append([found[bit] for bit in part.bits])
        self._search.follow_leads()
        wires = set(self._design_gates(parts))
        self.proved[layer] = sum(all(bit >> 1 in wires or self._is_free(bit) for bit in w) for w in words)
        # From the top bit down, an argmax need remember only the best score so far.
        self._last_layer = [wire for word in words for bit in word[::-1] for wire in absorbed.get(bit, [bit])]
        self._cuts |= {bit >> 1 for bit in self._last_layer if bit >> 1 in wires}
        return words

    def cut(self, literals: Word) -> None:
        """Later proofs take these as free, unless they then fail."""
        self._cuts |= {literal >> 1 for literal in literals if self._logic.fanins[literal >> 1]}

    def _is_free(self, literal: int) -> bool:
        return not self._logic.fanins[literal >> 1] or literal >> 1 in self._cuts

    def _design_gates(self, parts: Sequence[Part]) -> list[int]:
        """No output reads a sum's fraction, but the adders whose carries are read do have those bits."""
        logic, gates = self._logic, self._logic.cone(self._outputs).gates
        if any(part.fraction for part in parts):
            unread = [logic.full_adders[node].total for node in gates if node in logic.full_adders]
            return logic.cone([*self._outputs, *unread]).gates
        return gates

    def _candidates(self, parts: Sequence[Part]) -> dict[int, Word]:
        """For each bit of the parts, the literals of the design that simulation cannot tell from it."""
        logic, bits = self._logic, [bit for part in parts for bit in part.bits]
        design = self._design_gates(parts)
        cone = logic.cone([*(2 * node for node in design), *bits], self._cuts)
        sums = [
            s for part in parts if (s := part.total or part.lead or part.near) and len(s.terms) > _SHORT_SUM
        ]
        each = int(np.clip(_STEERED_TRIALS // max(1, len(sums)), *_TRIALS_A_SUM))
        leaves, trials = steered(self._rng, cone.leaves, sums, each, _PLAIN_TRIALS)
        gates = [node for node in design if node not in self._cuts]
        candidates = _alike(bits, gates, logic.simulate(cone.gates, leaves, trials), trials)
        # A design may take a short cut past a layer, which only real inputs can follow.
        if lacking := [bit for bit in bits if not candidates[bit] and not self._is_free(bit)]:
            values, trials = self._search.simulate([*(2 * node for node in design), *lacking])
            # A bit of a sum that no probe moves looks like every idle gate, and each is slow to rule out.
            summed = {bit for part in parts if part.total for bit in part.bits}
            idle = {bit for bit in summed.intersection(lacking) if values[bit >> 1] in (0, (1 << trials) - 1)}
            candidates |= _alike([bit for bit in lacking if bit not in idle], gates, values, trials)
        if any(part.reads for part in parts):
            real = _alike(bits, gates, *self._search.simulate([*self._outputs, *bits]))
            candidates = {
                bit: [c for c in candidates[bit] if c in set(real[bit])] or real[bit] for bit in bits
            }
        return candidates

    def _sum_bits(self, part: Part, candidates: dict[int, Word], algebra: Algebra) -> set[tuple[int, int]]:
        """Pairs of a bit and a candidate, from proving the low bits of a long sum all at once."""
        if part.total is None or len(part.total.terms) <= EXHAUSTIVE_LEAVES:
            return set()
        word: Word = []
        for place, bit in enumerate(part.bits):
            if not (self._is_free(bit) or candidates[bit] or place < (part.fraction or 0)):
                break
            word.append(
                bit if self._is_free(bit) or not candidates[bit] else self._next(word, candidates[bit])
            )
        return set(zip(part.bits, word, strict=False)) if word and algebra.is_sum(word, part.total) else set()

    def _next(self, word: Word, candidates: Word) -> int:
        """A top bit that seldom moves has many lookalikes. The likeliest is of the same adder as the last."""
        adder = [bit >> 1 for bit in self._logic.adders.get(word[-1] >> 1, ())] if word else []
        following = adder[adder.index(word[-1] >> 1) + 1 :][:1] if adder else []
        return next((candidate for candidate in candidates if candidate >> 1 in following), candidates[0])

    def _match(
        self, part: Part, bit: int, candidates: Word, known: Collection[tuple[int, int]], algebra: Algebra
    ) -> int:
        """The earliest literal that is proved to equal the bit. Any others in the design give way to it."""
        if bit <= TRUE and not part.reads:
            return bit
        equals, failures = [bit], 0
        for candidate in self._within_reach(part, bit, candidates):
            if (bit, candidate) in known or self._equal(part, bit, candidate, algebra):
                equals.append(candidate)
            elif (failures := failures + 1) == _MOST_FAILURES:
                break
        if failures and len(equals) == 1 and bit > TRUE:
            self.unproved.append(part.name)
        for literal in set(equals[1:]) - {min(equals)}:
            self._logic.merge(literal, min(equals))
        return min(equals)

    def _absorbed(self, part: Part, bit: int, algebra: Algebra) -> tuple[int, Word] | None:
        """A gate that is proved to give this bit of a long sum, and the design's wires that it reads."""
        total = part.total
        if not total or len(total.terms) <= _SHORT_SUM or part.fraction is not None or self._is_free(bit):
            return None
        guess = absorbed_gate(self._logic, self._outputs, self._cuts, bit, total, self._rng)
        return guess if guess and self._equal(part, bit, guess[0], algebra) else None

    def _within_reach(self, part: Part, bit: int, candidates: Word) -> Word:
        """Many gates hardly ever change, and so look alike. This keeps those that read what the bit does."""
        if len(candidates) <= _MOST_FAILURES and bit > TRUE:
            return candidates
        logic = self._logic
        allowed = {0, *logic.cone([bit, *part.reads], self._cuts).leaves}
        for node in logic.cone(candidates, self._cuts).gates:
            if allowed.issuperset(logic.fanins[node]):
                allowed.add(node)
        return [candidate for candidate in candidates if candidate >> 1 in allowed]

    def _equal(self, part: Part, bit: int, candidate: int, algebra: Algebra) -> bool:
        if bit == candidate:
            return True
        if part.lead and len(part.lead.terms) > EXHAUSTIVE_LEAVES and algebra.is_sign(candidate, part.lead):
            return True
        if part.near:  # a free offset makes all its values real, so a difference need not be traced back
            goal = self._logic.xor(candidate, bit)
            return self._decider.decide(goal, self._cuts, [part.near.lightest_first()]) is Answer.NEVER
        orders = [[candidate], [bit]]
        if total := part.total or part.lead:
            is_even = len({weight for _, weight in total.terms}) == 1
            orders = [[candidate]] if is_even else [total.lightest_first(), [candidate], total.literals]
        return self.compare([candidate], [bit], orders) is Answer.NEVER

    def compare_outputs(self, due: Word) -> Witness | Answer:
        """An argmax of many wide scores is short work for the SAT solver, and can stall a BDD."""
        goal = self._logic.differ(self._outputs, due)
        cone = self._logic.cone([goal], self._cuts)
        if len(cone.leaves) > _WIDE_ARGMAX and set(cone.leaves) <= {bit >> 1 for bit in self._last_layer}:
            conflicts = _ARGMAX_CONFLICTS << 2 * self._decider.level
            if Solver(self._decider, cone).find(goal, conflicts) is Answer.NEVER:
                return Answer.NEVER
        return self.compare(self._outputs, due)

    def compare(self, mine: Word, theirs: Word, orders: Sequence[Word] = ()) -> Witness | Answer:
        """Whether the two can differ. A difference counts only once it is traced back to the inputs."""
        logic, stops = self._logic, self._cuts
        goal, orders = logic.differ(mine, theirs), orders or [self._last_layer, theirs]
        while isinstance(answer := self._decider.decide(goal, stops, orders), dict):
            self._search.note(answer)
            sides = [set(logic.cone(side, stops).leaves) & stops for side in (mine, theirs)]
            # A wire that only one side reads was taken apart on the other.
            if not (opened := sides[0] ^ sides[1] or sides[0]):
                break
            stops = stops - opened
        return answer


def _alike(bits: Word, gates: list[int], values: Patterns, trials: int) -> dict[int, Word]:
    everywhere, classes = (1 << trials) - 1, defaultdict(list)
    for node in gates:
        first = values[node] & 1
        classes[values[node] ^ everywhere if first else values[node]].append(2 * node + first)
    alike = {}
    for bit in bits:
        first = values[bit >> 1] & 1
        members = classes[values[bit >> 1] ^ everywhere * first]
        alike[bit] = [member ^ first ^ bit & 1 for member in members]
    return alike
