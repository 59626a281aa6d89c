"""The value of each node in a Builder's logic, and the lowering of the nodes that are built on demand."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import NamedTuple

from qednet.circuit.builder import Builder, Role, constant, padded
from qednet.circuit.counters import Weighted, at_least, positive, total, weighted
from qednet.circuit.functions import AND, FALSE, OR, TRUE, XOR, Function, Number, negate, wire
from qednet.circuit.running_sum import Addend, running_sum
from qednet.model.graph import Clip, Input, Logarithm, Node, Operand, RunningSum, Sum, Table, as_sum


class Value(NamedTuple):
    """An unsigned number plus a constant. A signed value becomes one when its sign bit is inverted."""

    bits: Number
    origin: int


class Values:
    """Codes and sums are built for each reader, as far as it needs them, so none pays for unread bits."""

    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.built: dict[Node, Number] = {}  # the nodes that have been lowered whole
        self._starts = dict(zip(builder.inputs, accumulate(builder.inputs.values(), initial=0), strict=False))
        self._words: dict[tuple[Node, int, int], Number] = {}

    def of(self, node: Node, drop: int = 0) -> Value:
        """node >> drop"""
        match node:
            case Input():
                bits = [wire(self._starts[node.port] + node.lsb + bit) for bit in range(drop, node.width)]
                bits[-1:] = map(negate, bits[-1:]) if node.signed else bits[-1:]
            case Clip() | Logarithm():
                with self._role(node, f"the code {node.name}"):
                    bits = self._clip(node, drop) if isinstance(node, Clip) else self._logarithm(node, drop)
                    bits = [self.builder.share(bit) for bit in bits]
            case Sum():
                bits = self.word(node, node.origin, node.width)[drop:]
            case _:
                bits = self.built[node][drop:]
        return Value(bits, node.origin >> drop)

    def terms(self, operands: Iterable[Operand]) -> tuple[Weighted, int]:
        """Their sum, as weighted bits plus a constant."""
        values = [(self.of(source, drop), weight) for source, weight, drop in operands]
        terms = [term for value, weight in values for term in weighted(value.bits, weight)]
        return terms, sum(weight * value.origin for value, weight in values)

    def word(self, node: Node, offset: int, width: int) -> Number:
        """node - offset, modulo 2**width."""
        if offset == node.origin and not isinstance(node, Sum):
            return padded(self.of(node).bits, width)
        if (key := (node, offset, width)) in self._words:
            return self._words[key]
        if isinstance(node, RunningSum):
            word = self._running_sum(node, offset, width)
        elif isinstance(node, Sum) and _is_one_word(node) and 2 * (node.bias - offset) % (1 << width) == 0:
            word = self._extended(node.terms[0], width)
            word[-1] = negate(word[-1]) if (node.bias - offset) % (1 << width) else word[-1]
        elif isinstance(node, Sum) and _is_of_two_words(node) and 2 * offset % (1 << width) == 0:
            word = self._on_one_adder(node, width)
            word[-1] = negate(word[-1]) if offset % (1 << width) else word[-1]
        else:
            terms, floor = self.positive_terms(node)
            # A floor below the offset is never reached; with the sum taken modulo its width, it can wrap.
            word = padded(self.total(node, terms, (floor - offset) % (1 << width), offset), width)
        return self._words.setdefault(key, word)

    def _running_sum(self, node: RunningSum, offset: int, width: int) -> Number:
        addends, bias = [], node.bias - offset
        for source, weight, drop in node.terms:
            bits, origin = self.of(source, drop)
            addends.append(Addend(bits, weight, isinstance(source, Table)))
            bias += weight * origin
        # A sum that may be negative is asked for with its sign bit inverted, which its readers absorb.
        half = node.signed << width >> 1
        with self._role(node, node.title):
            word = running_sum(self.builder, addends, bias + half, width, node.links)
        return [*word[:-1], negate(word[-1])] if half else word

    def _extended(self, term: Operand, width: int) -> Number:
        """In two's complement, or in ones' complement if its weight is negative."""
        bits, origin = self.of(term.source, term.drop)
        bits = [*bits[:-1], *[negate(bits[-1])] * width][:width] if origin else padded(bits, width)
        return bits if term.weight > 0 else [negate(bit) for bit in bits]

    def _on_one_adder(self, node: Sum, width: int) -> Number:
        first, second = sorted(node.terms, key=lambda term: -term.weight)
        a, b = self._extended(first, width), self._extended(second, width)
        with self._role(node, node.title):
            return self.builder.add(a, b, TRUE if second.weight < 0 else FALSE, width)

    def positive_terms(self, node: Node) -> tuple[Weighted, int]:
        """The node as bits of positive weight, plus a constant."""
        terms, origin = self.terms(as_sum(node).terms)
        terms, least = positive(terms)
        return terms, least + origin + as_sum(node).bias

    def total(self, node: Node, terms: Weighted, addend: int, offset: int) -> Number:
        with self._role(node, f"{node.title}, less {offset}"):
            return total(self.builder, terms, addend)

    def reaches(self, code: Clip | Logarithm, least: int) -> Function:
        """Whether the code is at least `least`, by a comparison that goes round the encoder."""
        if not 0 < least <= code.high:
            return TRUE if least <= 0 else FALSE
        level, origin = self._level(code)
        return at_least(self.builder, weighted(level), code.first_level(least) - origin)

    @contextmanager
    def _role(self, node: Node, note: str) -> Iterator[None]:
        readers, self.builder.role = self.builder.role, Role(node.name, node.role.layer, note)
        yield
        self.builder.role = readers

    def _level(self, code: Clip | Logarithm) -> Value:
        values = [self.of(source, drop) for source, _, drop in code.terms]
        match [term.weight for term in code.terms]:
            case [1]:
                return values[0]
            case [1, -1] if isinstance(code, Clip) and values[1].bits:
                return _difference(self.builder, values[0], values[1], code.offset)
        terms, origin = self.terms(code.terms)
        terms, least = positive(terms)
        return Value(total(self.builder, terms), origin + least)

    def _clip(self, code: Clip, drop: int) -> Number:
        """Outside its range, each bit of the code equals its top bit."""
        builder, top = self.builder, self.reaches(code, (code.high + 1) // 2)
        if drop >= code.width - 1:
            return [top][: code.width - drop]
        level, origin = self._level(code)
        start = code.offset - origin
        outside = _outside(builder, level, start, start + code.high + 1)
        inside = _less_constant(builder, padded(level, code.width - 1), start)
        return [*(builder.mux(outside, bit, top) for bit in inside[drop:]), top]

    def _logarithm(self, code: Logarithm, drop: int) -> Number:
        """A leading-one detector: a tournament among the exponents, which the higher wins if it has a one."""
        builder, (magnitude, origin) = self.builder, self._level(code)
        is_positive = magnitude.pop() if origin < 0 else TRUE
        skipped = min(drop, code.mantissa)
        entrants = [(TRUE, magnitude[skipped : code.mantissa])] + [
            (magnitude[one], magnitude[one - code.mantissa + skipped : one])
            for one in range(code.mantissa, len(magnitude))
        ]
        while len(entrants) > 1:
            winners = []
            for (low_found, low), (found, high) in zip(entrants[::2], entrants[1::2], strict=False):
                bits = [builder.mux(found, *pair) for pair in zip(low, high, strict=True)]
                winners.append((builder.any_of([low_found, found]), [*bits, found]))
            entrants = winners + [(found, [*bits, FALSE]) for found, bits in entrants[2 * len(winners) :]]
        return [builder.lookup(AND, [bit, is_positive]) for bit in entrants[0][1][drop - skipped :]]


def _is_one_word(node: Sum) -> bool:
    return [term.weight for term in node.terms] == [1] and isinstance(node.reads[0], RunningSum | Clip)


def _is_of_two_words(node: Sum) -> bool:
    """Whether it is a + b or a - b, and no count of votes, which LUTs make better than a carry chain."""
    weights = sorted(term.weight for term in node.terms)
    has_word = any(isinstance(source, Input | Sum) for source in node.reads)
    return has_word and not node.bias and weights in ([1, 1], [-1, 1])


def _difference(builder: Builder, value: Value, minus: Value, offset: int) -> Value:
    width = max(len(value.bits), len(minus.bits))
    origin = value.origin - minus.origin - (1 << len(minus.bits)) + 1
    # A carry moves the sum by one, which is worth having where it lines the offset up with a power of two.
    carry = (offset - origin) & 1
    pairs = zip(padded(value.bits, width), padded([negate(bit) for bit in minus.bits], width), strict=True)
    # Only the second operand of an adder can take an inverter.
    a, b = zip(*(sorted(pair, key=lambda bit: not bit.is_wiring) for pair in pairs), strict=True)
    return Value(builder.add(list(a), list(b), TRUE if carry else FALSE, width + 1), origin - carry)


def _outside(builder: Builder, number: Number, start: int, stop: int) -> Function:
    """Whether the number is below `start`, or reaches `stop`. Round ends need no comparison."""
    unread = ((start | stop) & -(start | stop)).bit_length() - 1
    bits, first, last = number[unread:], start >> unread, (stop >> unread) - 1
    n_low = (last - first).bit_length()
    if start <= 0 or stop >> len(number) or n_low >= builder.lut_inputs:
        below = negate(at_least(builder, weighted(number), start))
        return builder.lookup(OR, [below, at_least(builder, weighted(number), stop)])
    # Within the range, a carry ripples past the low bits at most once. It clears a run, and sets `pivot`.
    pivot = max(0, (first ^ last).bit_length() - 1)
    n_low = min(n_low, pivot)
    ends = {(value >> pivot & 1) << n_low | value % (1 << n_low) for value in range(first, last + 1)}
    strays = tuple(int(pattern not in ends) for pattern in range(2 << n_low))
    return builder.any_of(
        [
            *builder.tabulate(strays, [*bits[:n_low], bits[pivot]], 1),
            *(negate(builder.lookup(XOR, [bit, bits[pivot]])) for bit in bits[n_low:pivot]),
            *(negate(bit) if first >> place & 1 else bit for place, bit in enumerate(bits) if place > pivot),
        ]
    )


def _less_constant(builder: Builder, number: Number, value: int) -> Number:
    """number - value, modulo its width."""
    addend = -value % (1 << len(number))
    if not addend:
        return number
    passed = (addend & -addend).bit_length() - 1
    rest, addend = number[passed:], addend >> passed
    if len(rest) > builder.lut_inputs:
        return number[:passed] + builder.add(rest, constant(addend), FALSE, len(rest) + 1)[:-1]
    sums = tuple((pattern + addend) % (1 << len(rest)) for pattern in range(1 << len(rest)))
    return number[:passed] + builder.tabulate(sums, rest, len(rest))
