"""The model as gates, made from `model.Net` alone and as plainly as the oracle computes it."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from msgspec.structs import replace

from qednet._support.limits import LOADED_TABLE_INPUTS
from qednet.model import BossTable, Direct, Expert, Field, Net, SampleType, Unit, Vote, WeightedSum
from qednet.model.wiring import UnitKind, coded_fields, is_slice, kind_of
from qednet.verify.proof.contents import Loaded, Reader
from qednet.verify.proof.linear import Linear, Terms, binary, not_negative, weighted
from qednet.verify.proof.logic import FALSE, Logic, Word, constant


class Part(NamedTuple):
    """A value within the model, which a design may well have on wires of its own."""

    name: str
    bits: Word
    total: Linear | None = None  # if the bits are this sum in binary
    lead: Linear | None = None  # if the one bit says that this is at least 0
    reads: Word = []  # noqa: RUF012  # for a code, its samples
    near: Linear | None = None  # a long sum that must be near 0 for the bits to differ from each other
    fraction: int | None = None  # of a number's sum, the low bits that y drops and a design need not have


class Layers:
    """Sees each layer of the model once it is built, and says which literals the next is to read."""

    def settle(self, layer: str, parts: Sequence[Part]) -> list[Word]:
        """Literals that equal the bits of each part on every input."""
        return [part.bits for part in parts]


class Form(NamedTuple):
    """What a design says of itself, beyond its model."""

    raw: SampleType | None  # the type of every sample, if the encoder of --raw-width is in front
    scores: bool
    compares_pairs: (
        bool  # only a hint, as to which of two equal forms of the argmax is more like the design's
    )


def outputs(
    logic: Logic,
    net: Net,
    form: Form,
    row: Word,
    threshold: Word,
    layers: Layers,
    loaded: Loaded | None = None,
) -> dict[str, Word]:
    """The value that is due on each output port. With `loaded`, that of the wiring with those contents."""
    reference = _Wiring(logic, net, layers, loaded) if loaded else _Reference(logic, net, layers)
    rule = net.as_wired[0] if loaded else net.decision
    codes = reference.codes(row, form.raw)
    q_bits = reference.with_advice(reference.q_layer(codes))
    if isinstance(rule, WeightedSum):
        return {"y": reference.number(rule, codes, q_bits)}
    scores: list[Linear] = []
    tie_order: tuple[int, ...] = (0, 1)
    if isinstance(rule, Vote):
        scores, tie_order = reference.votes(rule, q_bits), rule.tie_order
    if net.threshold_port:
        if scores:
            margin = scores[1].minus(scores[0]).plus(tie_order[0] == 1)
        else:
            lowest = min(net.grades)
            grade = reference.decide(q_bits, [grade - lowest for grade in net.grades])
            [grade] = layers.settle("the margin", [Part("the margin", grade)])
            margin = Linear.of(weighted(grade), lowest)
        scores, tie_order = [Linear.of(weighted(threshold, signed=True)), margin], (0, 1)
    if scores:
        return reference.winner(scores, tie_order, form)

    table = net.decision.classes if isinstance(net.decision, BossTable) else net.experts[0].outputs
    y = (reference.decide(q_bits, table) + [FALSE] * net.output_width)[: net.output_width]
    if not form.scores:
        return {"y": y}
    return {"y": y, "scores": [logic.differ(y, constant(c, len(y))) ^ 1 for c in range(net.n_classes)]}


def score_range(net: Net) -> tuple[int, int]:
    """Limits that no score leaves. The port `scores` counts up from the first."""
    if port := net.threshold_type:
        return port.lowest, port.highest
    if not isinstance(net.decision, Vote):
        return 0, 1
    vote, radices = net.as_wired
    assert isinstance(vote, Vote)
    lows, highs = list(vote.bias), list(vote.bias)
    for ballot in vote.ballots:
        (highs if ballot.weight > 0 else lows)[ballot.target] += ballot.weight * (radices[ballot.expert] - 1)
    return min(lows), max(highs)


class _Reference:
    def __init__(self, logic: Logic, net: Net, layers: Layers) -> None:
        self.logic, self.net, self.layers = logic, net, layers

    def codes(self, row: Word, raw: SampleType | None) -> list[Word]:
        net = self.net
        if raw:
            types, starts = [raw] * len(net.fields), list(range(0, len(row), raw.width))
        else:
            types, starts = list(net.port_types), net.port_lsbs
        values = [row[start : start + kind.width] for start, kind in zip(starts, types, strict=False)]
        if not (raw or net.samples):
            return values
        parts = []
        for i, field in enumerate(net.fields):
            columns = (i,) if raw else field.columns
            levels = [_level(values[c], types[c].signed, field.shift - types[c].point) for c in columns]
            if raw and field.mantissa is not None:
                levels = [weighted(self._window(field, levels), 1, False)]
            code = self._window(field, levels) if field.mantissa is None else self._logarithm(field, *levels)
            parts.append(Part(f"field {i}", code, reads=[bit for c in columns for bit in values[c]]))
        return self.layers.settle("the encoder", parts)

    def _window(self, field: Field, levels: list[Terms]) -> Word:
        logic, value = self.logic, Linear.of(levels[0], -field.offset)
        if field.minus is not None:
            value = value.minus(Linear.of(levels[1]))
        reached, passed = not_negative(logic, value), not_negative(logic, value.plus(-field.max_level - 1))
        return [
            logic.any_of([passed, logic.all_of([reached, b])]) for b in binary(logic, value, field.level_bits)
        ]

    def _logarithm(self, field: Field, level: Terms) -> Word:
        assert field.mantissa is not None
        logic, mantissa = self.logic, field.mantissa
        magnitude = [literal for literal, weight in level if weight > 0]
        is_negative = logic.any_of(literal for literal, weight in level if weight < 0)
        code = magnitude[:mantissa] + [FALSE] * (field.bits - mantissa)
        for leading in range(mantissa, len(magnitude)):
            dropped = leading - mantissa
            larger = magnitude[dropped:leading] + constant(dropped + 1, field.bits - mantissa)
            code = [logic.mux(magnitude[leading], *pair) for pair in zip(code, larger, strict=True)]
        return [logic.all_of([bit, is_negative ^ 1]) for bit in code]

    def q_layer(self, codes: list[Word]) -> dict[int, int]:
        """The bit of each unit that some expert reads."""
        read, parts = self.net.units_read_by(*self.net.experts), []
        for index in read:
            unit = self.net.q_layer[index]
            terms = [pair for t in unit.terms for pair in weighted(codes[t.field][t.drop :], t.weight)]
            parts.append(self._comparison(f"unit {index}", Linear.of(terms, -unit.threshold)))
        return {index: bit for index, [bit] in zip(read, self.layers.settle("the units", parts), strict=True)}

    def with_advice(self, q_bits: dict[int, int]) -> dict[int, int]:
        """Adds the bit of each adviser that some expert depends on."""
        first, read = len(self.net.q_layer), set(self.net.bits_read_by(*self.net.experts))
        for layer in self.net.adviser_layers:
            bits, parts = [bit for bit in layer if bit in read], []
            for bit in bits:
                adviser = self.net.advisers[bit - first]
                word = self._expert(adviser, q_bits, adviser.outputs) or [FALSE]
                parts.append(Part(f"adviser {bit - first}", word))
            advice = self.layers.settle("the advisers", parts) if parts else []
            q_bits = q_bits | {bit: literal for bit, [literal] in zip(bits, advice, strict=True)}
        return q_bits

    def _comparison(self, name: str, lead: Linear) -> Part:
        return Part(name, [not_negative(self.logic, lead)], lead=lead)

    def _expert(self, expert: Expert, q_bits: dict[int, int], values: Sequence[int]) -> Word:
        """The value for the cell or node that fires."""
        logic, places = self.logic, range(max(values).bit_length())
        if expert.nodes is None:
            index = [q_bits[unit] for unit in expert.inputs]
            return [logic.look_up([value >> b & 1 for value in values], index) for b in places]
        fired = [
            logic.all_of([q_bits[unit] for unit in node.high] + [q_bits[unit] ^ 1 for unit in node.low])
            for node in expert.nodes
        ]
        # A model's nodes never overlap, so a bit is the default's unless a node that differs in it fires.
        default = values[-1]
        return [
            logic.any_of(f for f, value in zip(fired, values, strict=False) if (value ^ default) >> b & 1)
            ^ (default >> b & 1)
            for b in places
        ]

    def _experts(self, q_bits: dict[int, int]) -> list[Word]:
        parts = [
            Part(f"expert {i}", self._expert(e, q_bits, e.outputs)) for i, e in enumerate(self.net.experts)
        ]
        return self.layers.settle("the experts", parts)

    def decide(self, q_bits: dict[int, int], values: Sequence[int]) -> Word:
        """The value for the deciding cell, where there is no vote."""
        if isinstance(self.net.decision, Direct):
            return self._expert(self.net.experts[0], q_bits, values)
        logic, width = self.logic, max(values).bit_length()
        words = [constant(value, width) for value in values]
        # Each expert is a digit of the cell, the lowest first. No expert gives a digit beyond its radix.
        for digit, radix in zip(self._experts(q_bits), self.net.radices, strict=True):
            places = [min(place, radix - 1) for place in range(1 << len(digit))]
            words = [
                [logic.look_up([words[first + place][b] for place in places], digit) for b in range(width)]
                for first in range(0, len(words), radix)
            ]
        return words[0]

    def votes(self, vote: Vote, q_bits: dict[int, int]) -> list[Linear]:
        experts = self._experts(q_bits)
        terms: list[Terms] = [[] for _ in vote.bias]
        for ballot in vote.ballots:
            terms[ballot.target] += weighted(experts[ballot.expert], ballot.weight)
        return [Linear.of(*pair) for pair in zip(terms, vote.bias, strict=True)]

    def number(self, rule: WeightedSum, codes: list[Word], q_bits: dict[int, int]) -> Word:
        logic, kind = self.logic, rule.type
        addends = list(zip(self._experts(q_bits), rule.weights, strict=True))
        addends += [(codes[term.field][term.drop :], term.weight) for term in rule.terms]
        total = Linear.of([pair for addend in addends for pair in weighted(*addend)], rule.bias)
        wired, radices = self.net.as_wired
        assert isinstance(wired, WeightedSum)
        ends = [(radix - 1) * weight for radix, weight in zip(radices, wired.weights, strict=True)]
        ends += [(self.net.fields[term.field].max_code >> term.drop) * term.weight for term in rule.terms]
        low, high = (wired.bias + sum(side(0, end) for end in ends) for side in (min, max))
        # Only the bits that vary are sought in the design. Those above them follow from the top one.
        span = max((high - low).bit_length(), rule.fraction)
        base = low >> span << span if _width(low, high) > span + 1 else 0
        total, is_signed = total.plus(-base), low < base
        bits = binary(logic, total, _width(low - base, high - base))
        [word] = self.layers.settle("the sum", [Part("the sum", bits, total=total, fraction=rule.fraction)])

        width = max(_width(min(low, -1), high), len(word)) + rule.fraction + kind.width + 1
        whole = binary(logic, Linear.of(weighted(word, signed=is_signed), base), width)[rule.fraction :]
        sign = whole[-1]
        is_outside = logic.any_of(logic.xor(bit, sign) for bit in whole[kind.width - kind.signed :])
        is_outside = is_outside if kind.signed else logic.any_of([is_outside, sign])
        limits = zip(constant(kind.highest, kind.width), constant(kind.lowest, kind.width), strict=True)
        return [
            logic.mux(is_outside, bit, logic.mux(sign, *limit))
            for bit, limit in zip(whole, limits, strict=False)
        ]

    def winner(self, scores: list[Linear], tie_order: Sequence[int], form: Form) -> dict[str, Word]:
        by_pairs = form.compares_pairs or (len(scores) == 2 and not form.scores)
        words = self._in_binary(scores, form.scores) if form.scores or not by_pairs else []
        y = self._beats_all(scores, tie_order) if by_pairs else self._first_largest(words, tie_order)
        return {"y": y} | ({"scores": [bit for word in words for bit in word]} if form.scores else {})

    def _in_binary(self, scores: list[Linear], for_port: bool) -> list[Word]:
        low, high = min(score.low for score in scores), max(score.high for score in scores)
        if for_port or self.net.reloadable:
            low, high = score_range(self.net)
        totals, width = [score.plus(-low) for score in scores], max(1, (high - low).bit_length())
        parts = [
            Part(f"the score of class {c}", binary(self.logic, total, width), total=total)
            for c, total in enumerate(totals)
        ]
        return self.layers.settle("the sums", parts)

    def _first_largest(self, words: list[Word], tie_order: Sequence[int]) -> Word:
        logic, width = self.logic, self.net.output_width
        best, y = words[tie_order[0]], constant(tie_order[0], width)
        for target in tie_order[1:]:
            leads = logic.exceeds(words[target], best)
            best = [logic.mux(leads, *pair) for pair in zip(best, words[target], strict=True)]
            y = [logic.mux(leads, *pair) for pair in zip(y, constant(target, width), strict=True)]
        return y

    def _beats_all(self, scores: list[Linear], tie_order: Sequence[int]) -> Word:
        pairs = list(combinations(tie_order, 2))
        parts = [
            self._comparison(f"class {a} against class {b}", scores[a].minus(scores[b])) for a, b in pairs
        ]
        victories: list[Word] = [[] for _ in scores]
        for (early, late), [holds] in zip(pairs, self.layers.settle("the vote", parts), strict=True):
            victories[early].append(holds)
            victories[late].append(holds ^ 1)
        wins = [self.logic.all_of(of) for of in victories]
        places = range(self.net.output_width)
        return [self.logic.any_of(won for c, won in enumerate(wins) if c >> b & 1) for b in places]


class _Wiring(_Reference):
    """A reloadable net with any contents, as docs/reference/loading.md lays its tables and settings out."""

    def __init__(self, logic: Logic, net: Net, layers: Layers, loaded: Loaded) -> None:
        super().__init__(logic, net, layers)
        self._reader = Reader(logic, loaded)
        self._levels: dict[int, Word] = {}  # of each field that is read, less the lowest that it can be

    def codes(self, row: Word, raw: SampleType | None) -> list[Word]:
        net, logic, reader = self.net, self.logic, self._reader
        values = [
            row[start:][: kind.width] for start, kind in zip(net.port_lsbs, net.port_types, strict=True)
        ]
        if not net.samples:
            return values
        coded, terms, levels = coded_fields(net), {}, []
        for i in sorted({*coded, *(term.field for unit in net.q_layer for term in unit.terms)}):
            field, kinds = net.fields[i], net.samples
            terms[i], *minus = (
                _level(values[c], kinds[c].signed, field.shift - kinds[c].point) for c in field.columns
            )
            span, negated = field.levels(kinds), [(bit, -weight) for other in minus for bit, weight in other]
            level = Linear.of(terms[i] + negated, -span[0])
            word = binary(logic, level, (len(span) - 1).bit_length())
            levels.append(Part(f"the level of field {i}", word, total=level))
        self._levels = dict(zip(terms, self.layers.settle("the levels", levels), strict=True))
        parts = []
        for i in coded:
            field, bits, reads, near = net.fields[i], self._levels[i], self._levels[i], None
            if field.mantissa is not None:
                code = self._logarithm(field, terms[i])
            elif is_slice(net, field):
                code = bits
            elif len(bits) <= LOADED_TABLE_INPUTS:
                code, reads = [reader.look_up(bits) for _ in range(field.bits)], []
            else:
                offset = reader.setting(len(bits))
                window, reads = replace(field, offset=0, minus=None), bits + offset
                near = Linear.of(difference := weighted(bits) + weighted(offset, -1))
                code = self._window(window, [difference])
            parts.append(Part(f"field {i}", code, reads=reads, near=near))
        codes = dict(zip(coded, self.layers.settle("the encoder", parts), strict=True))
        return [codes.get(i, []) for i in range(len(net.fields))]

    def q_layer(self, codes: list[Word]) -> dict[int, int]:
        net, sums = self.net, {}

        def level(unit: Unit) -> Linear:
            return Linear.of(
                pair for t in unit.terms for pair in weighted(codes[t.field][t.drop :], t.weight)
            )

        kinds = [kind_of(net, unit) for unit in net.q_layer]
        for i, unit in enumerate(net.q_layer):
            if kinds[i] is UnitKind.SUM:
                low, high = net.sum_range(unit)
                total = level(unit).plus(-low)
                word = binary(self.logic, total, (high - low).bit_length())
                sums[i] = Part(f"the sum of unit {i}", word, total=total)
        totals = dict(zip(sums, self.layers.settle("the units' sums", [*sums.values()]), strict=True))
        parts = []
        for i, unit in enumerate(net.q_layer):
            if kinds[i] is UnitKind.WIRE:
                parts.append(self._comparison(f"unit {i}", level(unit).plus(-unit.threshold)))
                continue
            bits = totals.get(i) or [bit for term in unit.terms for bit in codes[term.field][term.drop :]]
            bits = self._levels[unit.terms[0].field] if kinds[i] is UnitKind.CUT else bits
            parts.append(Part(f"unit {i}", [self._reader.cascade(bits)]))
        return {i: bit for i, [bit] in enumerate(self.layers.settle("the units", parts))}

    def with_advice(self, q_bits: dict[int, int]) -> dict[int, int]:
        """In their order, which is that of the load, and as many at once as read only what is settled."""
        waiting, q_bits = list(self.net.advisers), dict(q_bits)
        while waiting:
            late = (i for i, adviser in enumerate(waiting) if max(adviser.inputs) >= len(q_bits))
            ready = waiting[: next(late, None)]
            advice = self._tables("adviser", ready, [1] * len(ready), q_bits)
            q_bits |= {i: bit for i, [bit] in enumerate(advice, len(q_bits))}
            del waiting[: len(ready)]
        return q_bits

    def _experts(self, q_bits: dict[int, int]) -> list[Word]:
        """And then the biases, as `Net.as_wired` has them."""
        room = self.net.reloadable
        assert room
        experts = self._tables("expert", self.net.experts, room.output_bits, q_bits)
        return experts + [self._reader.setting(bits) for bits in room.bias_bits]

    def _tables(
        self, kind: str, tables: Sequence[Expert], widths: Sequence[int], q_bits: dict[int, int]
    ) -> list[Word]:
        parts = [
            Part(
                f"{kind} {i}", [self._reader.look_up([q_bits[b] for b in table.inputs]) for _ in range(width)]
            )
            for i, (table, width) in enumerate(zip(tables, widths, strict=True))
        ]
        return self.layers.settle(f"the {kind}s", parts)


def _width(low: int, high: int) -> int:
    return max(~low, high).bit_length() + 1 if low < 0 else high.bit_length()


def _level(sample: Word, signed: bool, shift: int) -> Terms:
    """floor(sample * 2**shift)"""
    if shift >= 0:
        return weighted(sample, 1 << shift, signed)
    return weighted(sample[min(-shift, len(sample) - signed) :], 1, signed)
