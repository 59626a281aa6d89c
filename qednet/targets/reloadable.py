"""A family of FPGAs as the search sees it when tables, thresholds, offsets and biases must be loadable."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from functools import cache
from math import ceil

from msgspec.structs import replace

from qednet._support.limits import LOADED_TABLE_INPUTS, MAX_RAW_WIDTH
from qednet.model import Expert, Field, Net, SampleType, Term, Unit, Vote, WeightedSum
from qednet.model.front_end import FrontEnd
from qednet.model.graph import Clip, Graph
from qednet.model.net import Room
from qednet.model.wiring import UnitKind, is_slice, kind_of, with_room
from qednet.targets.fpga import Fpga
from qednet.targets.target import Cell

_MOST_BIAS_BITS = 2
# A slice is only wires, but no load can move its steps. So the search pays this for each bit that it reads.
SLICE_RENT = 1.25


class Reloadable(Fpga):
    """Its unit of price is one loadable table. Area is the family's own, which reads a net's `reloadable`."""

    is_reloadable = True

    @property
    def table_inputs(self) -> int:
        """The most, unless one fewer costs much less."""
        *_, narrower, widest = self.loading.tables
        return LOADED_TABLE_INPUTS - (widest > 1.5 * narrower)

    @property
    def expert_inputs(self) -> int:
        return self.table_inputs

    @property
    def cell(self) -> Cell:
        return Cell(self.table_inputs)

    @property
    def cells_a_price(self) -> int:
        return self.loading.tables[self.table_inputs - 1]

    def front_end_size(self, front_end: FrontEnd) -> int:
        return super().front_end_size(replace(front_end, reloadable=True))

    def code_prices(self, graph: Graph, most_bits: int) -> tuple[list[float], float]:
        [(code, _)] = graph.codes.items()
        low, high = code.level_range if isinstance(code, Clip) else (0, code.reads[0].high)
        width, tables = (high - low).bit_length(), self.loading.tables
        kept = [min(bits, code.width) for bits in range(most_bits + 1)]
        cells: list[float]
        if not isinstance(code, Clip):
            cells = [*super().code_prices(graph, most_bits)[0]]
        elif high - low == code.high and len(code.reads) == 1:
            return [SLICE_RENT * bits * (code.width > 1) for bits in kept], 0.0
        else:
            adders = width * (len(code.reads) - 1)
            if width > LOADED_TABLE_INPUTS:
                adders += ceil(width * (1 + self.loading.setting_bit))
            a_bit = tables[width - 1] if width <= LOADED_TABLE_INPUTS else 1
            cells = [bits and adders + bits * a_bit for bits in kept]
        return [count / self.cells_a_price for count in cells], self._cut_price(width) - 1

    def _cut_price(self, bits: int) -> float:
        """Each table after the first also reads the verdict of the one before."""
        whole, rest = divmod(max(1, bits - 1), LOADED_TABLE_INPUTS - 1)
        tables = self.loading.tables
        return (whole * tables[-1] + (rest and tables[rest])) / self.cells_a_price

    def committee_price(self, n_classes: int, votes: int) -> float:
        """No table merges with the counter behind it, and a bias is counted as a further vote."""
        scores, bias = (1, votes.bit_length()) if n_classes == 2 else (n_classes, _bias_bits(votes))
        head = super().committee_price(n_classes, votes + bias) - scores * (votes + bias)
        return self.loading.loader + head + scores * votes * self.cells_a_price

    def thrifty_votes(self, counts: set[int], most: int) -> set[int]:
        """From seven votes on, one that would fill a score's width gives way to the bias."""
        thrifty = super().thrifty_votes(counts, most + 1)
        return {min(most, votes - (votes > 3 and (votes + 1).bit_count() == 1)) for votes in thrifty}

    def adopt(self, net: Net) -> Net:
        """A committee from the search is given all the room to move that costs no more than it was priced."""
        net = super().adopt(net)
        if net.reloadable:
            return net
        net = replace(net, q_layer=self._with_movable_cuts(net))
        if isinstance(net.decision, WeightedSum):
            return _with_movable_sum(_without_empty_advisers(net), net.decision)
        return _with_movable_biases(_without_empty_tables(net))

    def _with_movable_cuts(self, net: Net) -> tuple[Unit, ...]:
        """The search prices a cut by the bits that its threshold needs. It gets all that a table holds."""
        summed = {term.field for unit in net.q_layer if len(unit.terms) > 1 for term in unit.terms}
        summed |= {term.field for unit in net.q_layer for term in unit.terms if term.drop}
        cuts = Counter(unit.terms[0].field for unit in net.q_layer if len(unit.terms) == 1)

        def goes_round_the_code(index: int) -> bool:
            field = net.fields[index]
            if is_slice(net, field):
                return False
            width = (len(field.levels(net.samples)) - 1).bit_length()
            saved = cuts[index] * (self._cut_price(width) - 1) * self.cells_a_price
            return saved <= (0 if index in summed else width + self.table_inputs)

        def movable(unit: Unit) -> Unit:
            if len(unit.terms) != 1 or (net.output_type and kind_of(net, unit) is UnitKind.WIRE):
                return unit  # the tables of a sum read whole runs of a code's bits, its top one too
            (term,) = unit.terms
            level = (unit.threshold if term.weight > 0 else 1 - unit.threshold) << term.drop
            drop = max(0, net.fields[term.field].bits - self.table_inputs)
            if goes_round_the_code(term.field) or level % (1 << drop):
                drop = term.drop
            level >>= drop
            return Unit((Term(term.field, term.weight, drop),), level if term.weight > 0 else 1 - level)

        return tuple(map(movable, net.q_layer))

    def movable_codes(
        self, offered: tuple[Field, ...], types: tuple[SampleType, ...], middles: Sequence[int]
    ) -> tuple[Field, ...]:
        """Each column gets a slice or a wider window for its cuts, and a cheap coarse window for its sums."""
        most_bits, codes = max(field.bits for field in offered), list[Field | None]()
        windowed = {f.column for f in offered if f.is_plain and len(f.levels(types)) > 1 << f.bits}
        for field in offered:
            sample, width = types[field.column], (len(field.levels(types)) - 1).bit_length()
            coarse = max(0, width - LOADED_TABLE_INPUTS)
            if field.mantissa is not None:
                codes.append(field)
            elif field.is_plain and width == field.bits:
                codes.append(field)
                if field.column not in windowed and width > 2:
                    start = (middles[field.column] >> sample.width - width) - (1 << width - 2)
                    codes.append(_coarser(replace(field, bits=width - 1, offset=start), types, coarse, 0))
            else:
                codes.append(_coarser(field, types, coarse, 0) if field.is_plain else None)
                # Of a narrow sample, the top bits show as much as a wider window.
                is_narrow = field.is_plain and width <= most_bits + 1
                drop = int(field.bits == most_bits) if not is_narrow else max(0, width - most_bits)
                codes.append(_coarser(field, types, drop, width if is_narrow else 1))
        return tuple(dict.fromkeys(filter(None, codes)))


def _coarser(field: Field, types: tuple[SampleType, ...], drop: int, doublings: int) -> Field | None:
    """The window about the same middle, in steps of 2**drop, and with its span doubled so often."""
    drop = min(drop, types[field.column].width - 1 - (types[field.column].point - field.shift))
    if (bits := field.bits - drop + doublings) < 2:
        return None
    middle = (field.offset + (1 << field.bits - 1) + (1 << drop) // 2) >> drop
    levels = replace(field, shift=field.shift - drop).levels(types)
    if field.is_plain:
        bits = min(bits, (len(levels) - 1).bit_length())
        levels = levels[: len(levels) + 1 - (1 << bits)]
    offset = min(max(middle - (1 << bits - 1), levels[0]), levels[-1])
    return replace(field, bits=bits, shift=field.shift - drop, offset=offset)


def _with_movable_sum(net: Net, rule: WeightedSum) -> Net:
    """The bias can move by all that the tables can add, or by the type's range if there are none."""
    reach = sum(weight * 2 * radix for weight, radix in zip(rule.weights, net.radices, strict=True))
    bits = reach.bit_length() or rule.type.width + rule.fraction
    return with_room(net, min(bits, MAX_RAW_WIDTH))


def _without_empty_advisers(net: Net) -> Net:
    """One that reads nothing gets the first bit."""
    return replace(net, advisers=tuple(a if a.inputs else Expert((0,), a.outputs * 2) for a in net.advisers))


def _without_empty_tables(net: Net) -> Net:
    """A vote with no Q-layer gives every row the same class."""
    if net.q_layer:
        return _without_empty_advisers(net)
    assert isinstance(net.decision, Vote)
    bias = list(net.decision.bias)
    for ballot in net.decision.ballots:
        expert = net.experts[ballot.expert]
        cell = sum(net.advisers[bit].outputs[0] << place for place, bit in enumerate(expert.inputs))
        bias[ballot.target] += ballot.weight * expert.outputs[cell]
    return replace(net, advisers=(), experts=(), decision=Vote((), tuple(bias), net.decision.tie_order))


def _with_movable_biases(net: Net) -> Net:
    vote = net.decision
    assert isinstance(vote, Vote)
    votes = max(Counter(ballot.target for ballot in vote.ballots).values(), default=0)
    if net.n_classes > 2:
        return with_room(net, _bias_bits(votes))
    # The first bias is the bar that the votes must pass, and it can lie anywhere among them.
    bar = min(max(vote.bias[0] - vote.bias[1] - vote.tie_order[0], -1), votes)
    room = Room((1,) * len(net.experts), (-1, 0), ((votes + 1).bit_length(), 0))
    return replace(net, decision=Vote(vote.ballots, (bar, 0), (0, 1)), reloadable=room)


def _bias_bits(votes: int) -> int:
    """What the width of a score has to spare; past three votes, at least one."""
    spare = (1 << votes.bit_length()) - votes
    return min(max(spare.bit_length() - 1, votes > 3), _MOST_BIAS_BITS)


def reloadable(family: Fpga) -> Reloadable:
    return _variant(type(family))(**{field.name: getattr(family, field.name) for field in fields(family)})


@cache
def _variant(kind: type[Fpga]) -> type[Reloadable]:
    """A family may be a subclass, with its own packer."""
    return (
        kind if issubclass(kind, Reloadable) else type(f"Reloadable{kind.__name__}", (Reloadable, kind), {})
    )
