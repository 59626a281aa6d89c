"""Shows that a carry which a design throws away is constant, so that its adder never overflows."""

import heapq
from collections import defaultdict

from qednet.verify.proof.deciders import Answer, Decider
from qednet.verify.proof.linear import Linear
from qednet.verify.proof.logic import Patterns
from qednet.verify.proof.rewriting import definition, is_sum_bit

# A carry is half of a sum, so the bound is kept in small fractions of 1.
_ONE = 1 << 128
_DEEPEST_WINDOW = 5


class Carries:
    def __init__(self, decider: Decider, stops: set[int]) -> None:
        self._decider, self._logic, self._stops = decider, decider.logic, stops
        self._walls = stops | self._logic.adders.keys()
        self._known: dict[int, int | None] = {}
        self._likely: dict[int, int] = {}

    def observe(self, values: Patterns, trials: int) -> None:
        """Only a carry that was constant in the latest trials is worth an attempt."""
        constants = {0: 0, (1 << trials) - 1: 1}
        self._likely = {node: constants[value] for node, value in values.items() if value in constants}

    def constant_of(self, node: int) -> int | None:
        if (value := self._likely.get(node)) is None:
            return self._known.get(node)
        if node not in self._known:
            self._decider.check_time()
            never = self._by_bound(2 * node ^ value) or self._by_window(2 * node ^ value)
            self._known[node] = value if never else None
        return self._known[node]

    def _by_bound(self, goal: int) -> bool:
        """Follows a bound on the literal down through adders, until even its greatest value is below 1."""
        logic, weights, queue = self._logic, defaultdict(int, {goal >> 1: 0}), [-(goal >> 1)]
        greatest = 0

        def add(total: Linear, times: int) -> None:
            nonlocal greatest
            greatest += total.low * times
            for literal, weight in total.terms:
                if (node := literal >> 1) not in weights:
                    heapq.heappush(queue, -node)
                before = weights[node]
                weights[node] += (-weight if literal & 1 else weight) * times
                greatest += max(0, weights[node]) - max(0, before) + weight * times * (literal & 1)

        add(Linear.of([(goal, 1)]), _ONE)
        while queue and greatest >= _ONE:
            node = -heapq.heappop(queue)
            weight, itself = weights[node], Linear.of([(2 * node, 1)])
            if not weight or weight % 2 or node in self._stops or node not in logic.full_adders:
                continue
            if is_sum_bit(logic, node):
                add(definition(logic, node).minus(itself), weight)
            elif node != goal >> 1 and (value := self.constant_of(node)) is not None:
                add(itself.plus(-value), -weight)
            else:
                # Twice a carry is at most the sum of its operands, and the same holds for their inverses.
                operands, _, carry = logic.full_adders[node]
                flip = carry & 1 ^ (weight < 0)
                slack = [*((literal ^ flip, 1) for literal in operands), (carry ^ flip, -2)]
                add(Linear.of(slack), abs(weight) // 2)
        return greatest < _ONE

    def _by_window(self, goal: int) -> bool:
        """Tries the carry's own adder with the logic in front, then the adders that feed it, and so on."""
        logic, edge = self._logic, {goal >> 1}
        opened: set[int] = set()
        for _ in range(_DEEPEST_WINDOW):
            opened |= (
                edge | {bit >> 1 for node in edge for bit in logic.adders.get(node, ())} & logic.adders.keys()
            )
            opened |= {logic.full_adders[node].carry >> 1 for node in opened & logic.full_adders.keys()}
            operands = {fanin for node in opened for fanin in logic.fanins[node]} - opened
            leaves = logic.cone((2 * node for node in operands), self._walls).leaves
            if self._decider.decide(goal, set(leaves) - opened) is Answer.NEVER:
                return True
            if not (edge := {node for node in operands if node in logic.adders and node not in self._stops}):
                break
        return False
