"""Proves long sums, on which a BDD or a SAT solver would choke, by following them through their adders."""

import numpy as np

from qednet.verify.proof.carries import Carries
from qednet.verify.proof.deciders import Answer, Decider
from qednet.verify.proof.linear import Linear, Terms, binary, weighted
from qednet.verify.proof.logic import FALSE, Patterns, Word, constant
from qednet.verify.proof.rewriting import Rewriting, is_sum_bit
from qednet.verify.proof.trials import steered, unpacked

_STEERED_TRIALS, _PLAIN_TRIALS = 1536, 512
_MOST_GUESSES = 400
# With more discarded carries than this, a sum is taken modulo their weight.
_MOST_FREE_CARRIES = 16


class Algebra:
    """The sums are in terms of the nodes in `stops`, or of a little logic on those."""

    def __init__(self, decider: Decider, stops: set[int], rng: np.random.Generator) -> None:
        self._decider, self._logic, self._stops, self._rng = decider, decider.logic, stops, rng
        self._carries = Carries(decider, stops)

    def is_sum(self, word: Word, total: Linear) -> bool:
        """Whether the word is proved to be the sum, modulo its width.

        Stops may depend on each other, as where a bit of an adder happens to equal a unit. What that keeps
        from cancelling is proved to be 0 from the logic behind them.
        """
        logic = self._logic
        self._simulate(word, total)
        rewriting = Rewriting(logic, self._stops, 1 << len(word), False, self._carries.constant_of)
        if (rest := rewriting.reduce(Linear.of(weighted(word)).minus(total))) is None:
            return False
        is_wrong, stops = logic.any_of(binary(logic, rest, len(word))), self._stops
        while isinstance(answer := self._decider.decide(is_wrong, stops), dict):
            if not (opened := stops.intersection(logic.cone([is_wrong], stops).leaves)):
                break
            stops = stops - opened
        return answer is Answer.NEVER

    def is_sign(self, literal: int, lead: Linear) -> bool:
        """Whether the literal is proved to say that `lead` is at least 0.

        The sum is first restated on the last adders before the literal. What is left is a short comparison.
        """
        logic = self._logic
        gates = logic.cone([literal], self._stops).gates
        words = self._words(gates)
        if not words:
            return False
        walls = self._stops | words.keys()
        guess = self._guess(literal, lead, gates, words, walls)
        width = max(lead.high - lead.low, *(weight for _, weight in guess.terms), 1).bit_length()
        rewriting = Rewriting(logic, self._stops, 1 << width, True, self._carries.constant_of)
        if (excess := rewriting.reduce(guess.minus(lead))) is None:
            return False
        restated = guess.minus(excess).plus(-lead.low)  # from 0 to the span of `lead`, on every real input
        if sum(weight % (1 << width) == 0 for _, weight in restated.terms) <= _MOST_FREE_CARRIES:
            width = max(width, restated.high.bit_length(), restated.low.bit_length()) + 1
        word = binary(logic, restated, width)
        is_possible = logic.exceeds(word, constant(lead.high - lead.low, width)) ^ 1
        is_reached = logic.exceeds(constant(-lead.low, width), word) ^ 1
        is_wrong = logic.all_of([is_possible, logic.xor(literal, is_reached)])
        walls |= {bit >> 1 for bit in restated.literals} & (logic.full_adders.keys() | logic.adders.keys())
        return self._decider.decide(is_wrong, walls, [restated.lightest_first(), [literal]]) is Answer.NEVER

    def _words(self, gates: list[int]) -> dict[int, Word]:
        """The adders' outputs among the gates, each with its whole word. A comparator's carry is not one."""
        logic, present = self._logic, set(gates)
        words: dict[int, Word] = {}
        for node in gates:
            if node in logic.adders and node not in words:
                word = logic.adders[node]
                own = [bit >> 1 for bit in word if logic.adders.get(bit >> 1) is word and bit >> 1 in present]
                if any(is_sum_bit(logic, bit) for bit in own):
                    used = max(i for i, bit in enumerate(word) if bit >> 1 in present or i == 0)
                    words |= dict.fromkeys(own, word[: max(used + 1, len(word) - 1)])
        return words

    def _simulate(self, roots: Word, total: Linear) -> tuple[Patterns, int]:
        """Also simulates the outputs of full adders that the roots do not read."""
        logic = self._logic
        gates = logic.cone(roots, self._stops).gates
        adders = [logic.full_adders[node] for node in gates if node in logic.full_adders]
        unread = [bit for adder in adders for bit in (adder.total, adder.carry)]
        cone = logic.cone([*roots, *unread, *total.literals], self._stops)
        leaves, trials = steered(self._rng, cone.leaves, [total], _STEERED_TRIALS, _PLAIN_TRIALS)
        values = logic.simulate(cone.gates, leaves, trials)
        self._carries.observe(values, trials)
        return values, trials

    def _guess(
        self, literal: int, lead: Linear, gates: list[int], words: dict[int, Word], walls: set[int]
    ) -> Linear:
        """A sum of what lies between the last adders and the literal, which equals `lead` in simulation."""
        logic, top = self._logic, self._logic.cone([literal], walls)
        last = list({id(words[node]): words[node] for node in top.leaves if node in words}.values())
        present = set(gates)
        # A comparison leaves out the lowest bits of a sum if they cannot matter.
        unread = [
            adder.total
            for node in gates
            if (adder := logic.full_adders.get(node)) and adder.total >> 1 not in present
        ]
        # A top bit alone may be a sign.
        singles = [word[-1] for word in last] + [2 * node for node in top.leaves + top.gates] + unread
        guesses = [weighted(word) for word in last] + [[(bit, 1)] for bit in singles if bit != FALSE]
        guesses = guesses[:_MOST_GUESSES]
        values, trials = self._simulate([literal, *(bit for terms in guesses for bit, _ in terms)], lead)

        def column(terms: Terms) -> np.ndarray:
            bits = (float(w) * (unpacked(values[bit >> 1], trials) ^ bit & 1) for bit, w in terms)
            return sum(bits, np.zeros(trials))

        weights = _fit([column(terms) for terms in guesses], column(lead.terms))
        return Linear.of((bit, w * weight) for place, weight in weights.items() for bit, w in guesses[place])


def _fit(columns: list[np.ndarray], target: np.ndarray) -> dict[int, int]:
    """Whole weights that give the target but for a constant, for as few of the first columns as will do."""
    basis = np.full((1, len(target)), len(target) ** -0.5)
    chosen, residual = [], target - target.mean()
    for place, column in enumerate(columns):
        if np.abs(residual).max() < 0.1:
            break
        new = column - basis.T @ (basis @ column)
        if (length := np.linalg.norm(new)) > 1e-3:
            chosen.append(place)
            basis = np.vstack([basis, new / length])
            residual -= basis[-1] * (basis[-1] @ residual)
    matrix = np.column_stack([*(columns[place] for place in chosen), np.ones(len(target))])
    scales = np.linalg.norm(matrix, axis=0)
    weights = np.linalg.lstsq(matrix / scales, target)[0] / scales
    return {place: round(weight) for place, weight in zip(chosen, weights, strict=False)}
