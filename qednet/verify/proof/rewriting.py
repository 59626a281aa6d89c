"""Rewrites a sum of gates' outputs, gate by gate, as a polynomial in what they read.

Each step is an identity over the integers. Within adders and counters the products cancel, so the polynomial
stays about as long as the sum, however many inputs there are.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection

from qednet.verify.proof import tables
from qednet.verify.proof.linear import Linear
from qednet.verify.proof.logic import Logic

Product = frozenset[int]  # of nodes
Polynomial = dict[Product, int]

# Products to allow, beyond a few for each term of the sum, before concluding that they will not cancel.
_SPARE_PRODUCTS = 5_000
_MOST_LEFT_OVER = 100


def definition(logic: Logic, node: int) -> Linear:
    """The sum bit of a full adder, in terms of its operands and its carry."""
    operands, total, carry = logic.full_adders[node]
    sign = -1 if total & 1 else 1
    return Linear.of([*((literal, sign) for literal in operands), (carry, -2 * sign)], total & 1)


def is_sum_bit(logic: Logic, node: int) -> bool:
    return node in logic.full_adders and logic.full_adders[node].total >> 1 == node


class Rewriting:
    """`constant_of` gives the value of a carry that never changes, or else None.

    With `exact` the result equals the sum. Otherwise the two agree modulo `modulus`.
    """

    def __init__(
        self,
        logic: Logic,
        stops: Collection[int],
        modulus: int,
        exact: bool,
        constant_of: Callable[[int], int | None],
    ) -> None:
        self._logic, self._stops, self._constant_of = logic, stops, constant_of
        self._modulus, self._exact = modulus, exact
        self._products: Polynomial = {}
        self._products_with: defaultdict[int, dict[Product, None]] = defaultdict(dict)

    def reduce(self, total: Linear) -> Linear | None:
        """The sum in terms of the stops, of any discarded carries, and of a few products; or else None."""
        self._add(_polynomial(total))
        readers = self._count_readers([literal >> 1 for literal in total.literals])
        most = _SPARE_PRODUCTS + 4 * len(total.terms)
        ready = [node for node, count in readers.items() if not count]
        tangled: list[int] = []
        while ready or tangled:
            # Products that wait to cancel would multiply if the gates under them were opened first.
            if ready and self._is_tangled(ready[-1]):
                tangled.append(ready.pop())
                continue
            node = ready.pop() if ready else tangled.pop(self._mildest(tangled))
            self._add(self._change(node))
            if len(self._products) > most:
                return None
            for operand in self._operands(node):
                readers[operand] -= 1
                if not readers[operand]:
                    ready.append(operand)
        if sum(len(product) > 1 for product in self._products) > _MOST_LEFT_OVER:
            return None
        all_of = self._logic.all_of
        return Linear.of(
            (all_of(2 * node for node in sorted(nodes)), c) for nodes, c in self._products.items()
        )

    def _operands(self, node: int) -> list[int]:
        """The gates that a node's definition reads."""
        logic, nodes = self._logic, list(self._logic.fanins[node])
        if adder := logic.full_adders.get(node):
            nodes = [literal >> 1 for literal in (*adder.operands, adder.carry) if literal >> 1 != node]
        return [n for n in nodes if self._is_gate(n)]

    def _is_gate(self, node: int) -> bool:
        return bool(self._logic.fanins[node]) and node not in self._stops

    def _count_readers(self, roots: list[int]) -> Counter[int]:
        pending = list(filter(self._is_gate, roots))
        readers = Counter(dict.fromkeys(pending, 0))
        while pending:
            for operand in self._operands(pending.pop()):
                if operand not in readers:
                    pending.append(operand)
                readers[operand] += 1
        return readers

    def _is_tangled(self, node: int) -> bool:
        return any(len(product) > 1 for product in self._products_with[node])

    def _mildest(self, nodes: list[int]) -> int:
        """The place of a node whose definition leaves the polynomial no longer, or else grows it least."""
        growths = []
        for place in reversed(range(len(nodes))):
            growth = 0
            for product, change in self._change(nodes[place]).items():
                before = self._products.get(product, 0)
                growth += bool(self._reduced(before + change)) - bool(before)
            if growth <= 0:
                return place
            growths.append((growth, place))
        return min(growths)[1]

    def _change(self, node: int) -> Polynomial:
        """What to add so that the node gives way to its definition. That is 0 on every input."""
        change: defaultdict[Product, int] = defaultdict(int)
        if self._products_with[node] and (value := self._value(node)) is not None:
            for product in self._products_with[node]:
                coefficient, others = self._products[product], product - {node}
                change[product] -= coefficient
                for factors, multiple in value.items():
                    change[others | factors] += coefficient * multiple
        return change

    def _value(self, node: int) -> Polynomial | None:
        logic = self._logic
        if is_sum_bit(logic, node):
            return _polynomial(definition(logic, node))
        if node in logic.full_adders and not self._is_tangled(node):
            # No other bit cancelled this carry, so the design throws it away.
            if self._products[frozenset([node])] % self._modulus == 0:
                return None
            value = self._constant_of(node)
            return None if value is None else {frozenset(): value}
        fanins = logic.fanins[node]
        terms = tables.polynomial(logic.truths[node], len(fanins))
        products = {frozenset(fanins[i] for i in inputs): coefficient for inputs, coefficient in terms}
        return {product: coefficient for product, coefficient in products.items() if 0 not in product}

    def _reduced(self, coefficient: int) -> int:
        return coefficient if self._exact else coefficient % self._modulus

    def _add(self, change: Polynomial) -> None:
        for product, amount in change.items():
            if coefficient := self._reduced(self._products.pop(product, 0) + amount):
                self._products[product] = coefficient
                for node in product:
                    self._products_with[node][product] = None
            else:
                for node in product:
                    self._products_with[node].pop(product, None)


def _polynomial(total: Linear) -> Polynomial:
    products = {frozenset([literal >> 1]): -w if literal & 1 else w for literal, w in total.terms}
    return products | {frozenset(): total.low + sum(w for literal, w in total.terms if literal & 1)}
