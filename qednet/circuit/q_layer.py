"""Lowers threshold units: narrow ones to counters, and wide ones to adder trees that share sums."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qednet.circuit import heaps
from qednet.circuit.builder import Builder, Role
from qednet.circuit.counters import Weighted, at_least, weighted
from qednet.circuit.functions import FALSE, Function, Number, negate
from qednet.circuit.values import Values
from qednet.model.graph import Clip, Logarithm, Node, Operand, Threshold

_NARROW_BITS = 40
# Shared pairs are sought among operands this close in a unit, which keeps the search linear in its length.
_PAIR_REACH = 24
_NOTED_TERMS = 8


class _Value(NamedTuple):
    """A signed value as an unsigned number, at most `most`, plus a constant."""

    bits: Number
    most: int
    offset: int = 0


class _Operand(NamedTuple):
    value: int  # index into the list of values
    shift: int
    sign: int


def lower_thresholds(known: Values, units: Sequence[Threshold]) -> None:
    """No unit may read another."""
    builder = known.builder
    values: list[_Value] = []
    value_of: dict[tuple[Node, int], int] = {}
    wide: dict[Threshold, list[_Operand]] = {
        unit: [] for unit in units if sum(term.source.width - term.drop for term in unit.terms) > _NARROW_BITS
    }
    for unit in wide:
        for source, weight, drop in unit.terms:
            value = value_of.setdefault((source, drop), len(values))
            if value == len(values):
                bits, origin = known.of(source, drop)
                values.append(_Value(bits, (source.high >> drop) - origin, origin))
            wide[unit] += [_Operand(value, shift, sign) for shift, sign in _signed_digits(weight)]
    builder.role = Role("q_shared", "Q-layer", "partial sums that several units use")
    _share_pairs(builder, values, wide)

    def fires(unit: Threshold, terms: Weighted, origin: int) -> Function:
        builder.role = _unit_role(unit)
        return builder.share(at_least(builder, terms, unit.threshold - origin))

    cuts: defaultdict[Clip | Logarithm, list[Threshold]] = defaultdict(list)
    for unit in units:
        if unit in wide:
            builder.role = _unit_role(unit)
            difference = _adder_tree(builder, values, wide[unit])
            known.built[unit] = [fires(unit, weighted(difference.bits), difference.offset)]
        elif len(unit.terms) == 1 and isinstance(code := unit.reads[0], Clip | Logarithm):
            cuts[code].append(unit)
        else:
            known.built[unit] = [fires(unit, *known.terms(unit.terms))]
    # Cuts come last, so that they know which bits of a code the sums have paid for already.
    for code, group in cuts.items():
        since = builder.next_signal
        direct = [_cut(known, code, unit) for unit in group]
        through_code = [fires(unit, *known.terms(unit.terms)) for unit in group]
        for unit, bit in zip(group, builder.cheapest([direct, through_code], since), strict=True):
            known.built[unit] = [bit]


def _cut(known: Values, code: Clip | Logarithm, unit: Threshold) -> Function:
    """A unit of one term, as a comparison of the samples themselves."""
    least, is_inverted = unit.cut
    known.builder.role = _unit_role(unit)
    reached = known.reaches(code, least)
    return known.builder.share(negate(reached) if is_inverted else reached)


def _unit_role(unit: Threshold) -> Role:
    def show(term: Operand) -> str:
        code = f"({term.source.name} >> {term.drop})" if term.drop else term.source.name
        times = "" if abs(term.weight) == 1 else f"{abs(term.weight)}*"
        return f"{'-' if term.weight < 0 else '+'} {times}{code}"

    total = f"a weighted sum of {len(unit.terms)} fields"
    if len(unit.terms) <= _NOTED_TERMS:
        total = " ".join(map(show, unit.terms)).removeprefix("+ ") or "0"
    return Role(unit.name, unit.role.layer, f"{unit.name} = ({total} >= {unit.threshold})")


def _signed_digits(weight: int) -> Iterator[tuple[int, int]]:
    """The fewest (shift, sign) pairs whose sign << shift add up to the weight."""
    while weight:
        shift = (weight & -weight).bit_length() - 1
        odd = weight >> shift
        sign = odd // 3 if abs(odd) == 3 else 2 - odd % 4
        yield shift, sign
        weight -= sign << shift


def _shifted(value: _Value, shift: int) -> _Value:
    return _Value([FALSE] * shift + value.bits, value.most << shift, value.offset << shift)


def _negated(value: _Value) -> _Value:
    bits = [bit if bit == FALSE else negate(bit) for bit in value.bits]
    return _Value(bits, heaps.most(bits), -heaps.most(bits) - value.offset)


def _add(builder: Builder, a: _Value, b: _Value) -> _Value:
    most = a.most + b.most
    overlap = min(len(a.bits), len(b.bits))
    low = next((i for i in range(overlap) if FALSE not in (a.bits[i], b.bits[i])), overlap)
    # Below the first position where both have a bit, the sum is only wiring.
    passed = [y if x == FALSE else x for x, y in zip(a.bits[:low], b.bits[:low], strict=True)]
    rest = a.bits[low:] + b.bits[low:]
    if low < overlap:
        rest = builder.add(a.bits[low:], b.bits[low:], FALSE, most.bit_length() - low)
    return _Value(passed + rest, most, a.offset + b.offset)


def _share_pairs(builder: Builder, values: list[_Value], units: dict[Threshold, list[_Operand]]) -> None:
    """Replaces pairs of operands that recur across units by one shared sum, the commonest first."""
    while True:
        places = defaultdict(list)
        for unit, operands in units.items():
            operands.sort()
            for i, a in enumerate(operands):
                for j, b in enumerate(operands[i + 1 : i + _PAIR_REACH], i + 1):
                    places[a.value, b.value, b.shift - a.shift, a.sign * b.sign].append((unit, i, j))
        taken: set[tuple[Threshold, int]] = set()
        recurring = [(pattern, found) for pattern, found in places.items() if len(found) > 1]
        for (first, second, shift, sign), found in sorted(recurring, key=lambda item: -len(item[1])):
            free = [(unit, i, j) for unit, i, j in found if not {(unit, i), (unit, j)} & taken]
            per_unit = Counter(unit for unit, _, _ in free)
            free = [place for place in free if per_unit[place[0]] == 1]
            if len(free) < 2:
                continue
            addend = _shifted(values[second], max(shift, 0))
            augend = _shifted(values[first], max(-shift, 0))
            values.append(_add(builder, augend, addend if sign > 0 else _negated(addend)))
            for unit, i, j in free:
                taken |= {(unit, i), (unit, j)}
                a, b = units[unit][i], units[unit][j]
                units[unit].append(_Operand(len(values) - 1, min(a.shift, b.shift), a.sign))
        if not taken:
            return
        for unit, operands in units.items():
            units[unit] = [operand for i, operand in enumerate(operands) if (unit, i) not in taken]


def _adder_tree(builder: Builder, values: list[_Value], operands: list[_Operand]) -> _Value:
    """Adds up each sign apart, the smallest first, so that adders are narrow and only the last subtracts."""
    sums = []
    for sign in (1, -1):
        addends = [_shifted(values[o.value], o.shift) for o in operands if o.sign == sign] or [_Value([], 0)]
        queue = [(addend.most, i) for i, addend in enumerate(addends)]
        heapq.heapify(queue)
        while len(queue) > 1:
            addends.append(_add(builder, addends[heapq.heappop(queue)[1]], addends[heapq.heappop(queue)[1]]))
            heapq.heappush(queue, (addends[-1].most, len(addends) - 1))
        sums.append(addends[-1])
    return _add(builder, sums[0], _negated(sums[1]))
