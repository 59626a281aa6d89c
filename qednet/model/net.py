"""The part of a model that decides: encoder, Q-layer, experts and decision rule."""

import sys
from collections.abc import Mapping, Sequence
from itertools import accumulate
from math import prod

import numpy as np
from msgspec.structs import force_setattr, replace

from qednet._support import limits
from qednet._support.errors import require
from qednet.model.fields import Field
from qednet.model.gate_limits import GateLimits
from qednet.model.part import Part
from qednet.model.samples import SampleType


class Term(Part, frozen=True, array_like=True):
    """weight * (code >> drop), for the code of one field."""

    field: int
    weight: int
    drop: int = 0


class Unit(Part, frozen=True):
    """A linear threshold unit, which fires when the sum of its terms is at least the threshold."""

    terms: tuple[Term, ...]
    threshold: int

    def __post_init__(self) -> None:
        require(abs(self.threshold) <= limits.MAX_THRESHOLD, "a threshold is beyond 2^50")
        require(
            len({t.field for t in self.terms}) == len(self.terms) or self.code_bit,
            "a unit reads a field twice",
        )

    @classmethod
    def of_bit(cls, field: int, place: int, bits: int) -> "Unit":
        """The unit that equals one bit of a code of `bits` bits. It takes no logic."""
        return cls((Term(field, 1, place), Term(field, -2, place + 1))[: bits - place], 1)

    @property
    def code_bit(self) -> tuple[int, int] | None:
        """The field and the place, if it is `of_bit` for a bit below the top."""
        match self.terms, self.threshold:
            case (Term(field, 1, place), above), 1 if above == Term(field, -2, place + 1):
                return field, place
        return None

    def on_fields(self, numbers: Mapping[int, int] | Sequence[int]) -> "Unit":
        """The same unit, after its fields were given these new numbers."""
        return Unit(tuple(replace(term, field=numbers[term.field]) for term in self.terms), self.threshold)


class ENode(Part, frozen=True, array_like=True):
    """A node of a sparse E-layer: weight +1 on the Q bits in `high`, -1 on those in `low`."""

    high: tuple[int, ...]
    low: tuple[int, ...]


class Expert(Part, frozen=True):
    """An E-layer and a D-layer, which together map Q bits to one whole number.

    Without `nodes` the E-layer is dense: cell c, in which bit i of c is Q bit inputs[i], gives outputs[c].
    With `nodes`, node j gives outputs[j], and the last output is the default for when no node fires.
    """

    inputs: tuple[int, ...]  # numbers of Q bits or advisers, as are the entries of each node
    outputs: tuple[int, ...]
    nodes: tuple[ENode, ...] | None = None

    def __post_init__(self) -> None:
        require(len(set(self.inputs)) == len(self.inputs), "an expert reads a Q bit twice")
        if self.nodes is None:
            require(
                len(self.inputs) <= limits.MAX_DENSE_INPUTS,
                f"a dense E-layer reads at most {limits.MAX_DENSE_INPUTS} Q bits",
            )
            require(len(self.outputs) == 1 << len(self.inputs), "an expert needs one output a cell")
        else:
            require(len(self.outputs) == len(self.nodes) + 1, "an expert needs one output a node, plus one")
            _check_sparse_nodes(self.inputs, self.nodes)
        require(min(self.outputs) >= 0, "an expert's output is negative")

    def renumbered(self, numbers: Mapping[int, int]) -> "Expert":
        """The same expert, after its inputs were given these new numbers."""

        def moved(bits: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(numbers[bit] for bit in bits)

        nodes = self.nodes and tuple(ENode(moved(node.high), moved(node.low)) for node in self.nodes)
        return Expert(moved(self.inputs), self.outputs, nodes)


def _check_sparse_nodes(inputs: tuple[int, ...], nodes: tuple[ENode, ...]) -> None:
    require(
        max(len(nodes), len(inputs)) <= limits.MAX_SPARSE_NODES,
        f"a sparse E-layer has at most {limits.MAX_SPARSE_NODES:,} nodes and as many inputs",
    )
    position = {unit: i for i, unit in enumerate(inputs)}
    high, low = np.zeros((2, len(nodes), len(inputs)), np.float32)
    for j, node in enumerate(nodes):
        units = node.high + node.low
        require(len(set(units)) == len(units), "an E node reads a Q bit twice")
        require(set(units) <= position.keys(), "an E node reads a Q bit that its expert does not list")
        high[j, [position[unit] for unit in node.high]] = 1
        low[j, [position[unit] for unit in node.low]] = 1
    # Two nodes are apart just when one wants some bit high and the other wants it low.
    conflicts = high @ low.T > 0
    apart = np.count_nonzero(conflicts | conflicts.T)
    require(apart == len(nodes) * (len(nodes) - 1), "two E nodes of one expert overlap")


class Direct(Part, frozen=True, tag="direct", tag_field="rule"):
    """The output of the only expert is the class: Fine's QED net."""


class Ballot(Part, frozen=True, array_like=True):
    """Adds weight times an expert's output to the score of one class."""

    expert: int
    target: int
    weight: int = 1


class Vote(Part, frozen=True, tag="vote", tag_field="rule"):
    """The class of highest score wins; among equals, the one that comes first in `tie_order`."""

    ballots: tuple[Ballot, ...]
    bias: tuple[int, ...]
    tie_order: tuple[int, ...]


class BossTable(Part, frozen=True, tag="table", tag_field="rule"):
    """A class for each combination of the experts' outputs.

    The index is a mixed-radix number. The first expert is its lowest digit, and an expert's radix is its
    largest output plus one.
    """

    classes: tuple[int, ...]


class Room(Part, frozen=True):
    """How far loads can move a reloadable net's numbers. Its hardware is as wide as this asks."""

    output_bits: tuple[int, ...]  # of each expert
    lowest_bias: tuple[int, ...]
    bias_bits: tuple[int, ...]  # each bias is its lowest plus a number of this many bits, which may be none


class WeightedSum(Part, frozen=True, tag="sum", tag_field="rule"):
    """A number: y is (bias + weighted outputs of the experts + terms) >> fraction, saturated to `type`."""

    type: SampleType
    weights: tuple[int, ...]  # one for each expert
    terms: tuple[Term, ...]
    bias: int
    fraction: int = 0
    links: int = 16  # the most experts that a chip adds one after another; it changes no value

    def __post_init__(self) -> None:
        require(
            0 <= self.fraction <= limits.MAX_FRACTION, f"a sum has 0 to {limits.MAX_FRACTION} fraction bits"
        )
        require(self.links >= 1, "a sum's `links` is below 1")
        require(all(self.weights) and all(term.weight for term in self.terms), "a sum has a weight of zero")
        require(len(self.terms) <= limits.MAX_EXPERTS, f"a sum has over {limits.MAX_EXPERTS:,} terms")


class Net(Part, frozen=True):
    n_classes: int  # 0 if it gives a number
    weight_bits: int
    fields: tuple[Field, ...]
    q_layer: tuple[Unit, ...]
    experts: tuple[Expert, ...]
    decision: Direct | Vote | BossTable | WeightedSum
    # With a type for each column of the numeric rows, the port is `samples` and the encoder is on the chip.
    samples: tuple[SampleType, ...] = ()
    target: str = "xilinx"  # the hardware that its area is counted on
    # With the port, the chip says class 1 if the margin is above the input `threshold`. At 0 it is this net.
    threshold_port: bool = False
    grades: tuple[int, ...] = ()  # with the port and no vote, the margin of each deciding cell
    gate_limits: GateLimits | None = None  # if the target is threshold gates
    # Tables that cast no vote. Experts and later advisers read each as a Q bit, numbered after the Q-layer.
    advisers: tuple[Expert, ...] = ()
    device: str | None = None  # the target's part whose delays and size apply, if the user named one
    reloadable: Room | None = (
        None  # with it, the chip's tables, thresholds, offsets and biases can be written
    )

    def __post_init__(self) -> None:
        if self.output_type:
            require(self.n_classes == 0, "a model that gives a number has no classes")
        else:
            require(
                1 <= self.n_classes <= limits.MAX_CLASSES, f"a model has 1 to {limits.MAX_CLASSES:,} classes"
            )
        require(len(self.fields) <= limits.MAX_FEATURES, f"over {limits.MAX_FEATURES:,} fields")
        require(
            (self.target == "threshold") == bool(self.gate_limits), "gate limits go with the target threshold"
        )
        # msgspec leaves a default out of the file only if it is the very same object.
        force_setattr(self, "target", sys.intern(self.target))
        self._check_fields()
        self._check_q_layer()
        self._check_experts()
        self._check_decision()
        if self.reloadable:
            self._check_room(self.reloadable)
        self._check_threshold_port()

    def _check_fields(self) -> None:
        if self.samples:
            for field in self.fields:
                field.check_against(self.samples)
        else:
            require(all(f.minus is None for f in self.fields), "a difference needs input types")

    def _check_q_layer(self) -> None:
        require(len(self.q_layer) <= limits.MAX_UNITS, f"over {limits.MAX_UNITS:,} Q nodes")
        require(
            1 <= self.weight_bits <= limits.MAX_WEIGHT_BITS,
            f"weights have 1 to {limits.MAX_WEIGHT_BITS} bits",
        )
        largest = max_weight(self.weight_bits)
        for unit in self.q_layer:
            for term in unit.terms:
                require(0 <= term.field < len(self.fields), "a unit reads a field that does not exist")
                require(0 <= term.drop < self.fields[term.field].bits, "a term drops all bits of its code")
                require(1 <= abs(term.weight) <= largest, "a weight is zero or too wide for weight_bits")

    def _check_experts(self) -> None:
        require(len(self.tables) <= limits.MAX_EXPERTS, f"over {limits.MAX_EXPERTS:,} experts")
        for earlier, table in enumerate(self.tables):
            require(
                all(0 <= bit < len(self.q_layer) + min(earlier, len(self.advisers)) for bit in table.inputs),
                "an expert reads a Q bit that does not exist",
            )
        require(
            all(adviser.nodes is None and max(adviser.outputs) <= 1 for adviser in self.advisers),
            "an adviser is dense, and gives 0 or 1",
        )
        require(not (self.advisers and isinstance(self.decision, Direct)), "the direct rule has no advisers")

    def _check_decision(self) -> None:
        rule, classes = self.decision, range(self.n_classes)
        if isinstance(rule, Direct):
            require(len(self.experts) == 1, "the direct rule takes exactly one expert")
            require(max(self.experts[0].outputs) in classes, "an expert names a class that does not exist")
        elif isinstance(rule, BossTable):
            require(len(rule.classes) <= limits.MAX_BOSS_CELLS, "the boss table is too large")
            require(len(rule.classes) == prod(self.radices), "the boss table does not fit its experts")
            require(all(c in classes for c in rule.classes), "the boss names a class that does not exist")
        elif isinstance(rule, WeightedSum):
            self._check_sum(rule)
        else:
            require(len(rule.bias) == self.n_classes, "the vote needs one bias a class")
            require(max(map(abs, rule.bias)) <= limits.MAX_BIAS, "a bias is beyond 2^31")
            require(sorted(rule.tie_order) == list(classes), "the tie order must list each class once")
            require(max(self.radices, default=0) <= limits.MAX_VOTE + 1, f"a vote is over {limits.MAX_VOTE}")
            for ballot in rule.ballots:
                require(0 <= ballot.expert < len(self.experts), "a ballot's expert does not exist")
                require(ballot.target in classes, "a ballot's class does not exist")
                require(1 <= abs(ballot.weight) <= limits.MAX_VOTE, "a ballot's weight is zero or too large")

    def _check_room(self, room: Room) -> None:
        require(not self.gate_limits, "a reloadable net needs an FPGA: threshold gates have fixed weights")
        require(self.biases, "a reloadable net adds up its experts' outputs")
        most = limits.MAX_LOADED_INPUTS
        require(
            all(table.nodes is None and 1 <= len(table.inputs) <= most for table in self.tables),
            f"a reloadable net's experts are dense, and read 1 to {most} bits",
        )
        require(len(room.output_bits) == len(self.experts), "`output_bits` needs one entry an expert")
        for bits, radix in zip(room.output_bits, self.radices, strict=True):
            require(1 <= bits <= limits.MAX_TABLE_BITS, f"an output has 1 to {limits.MAX_TABLE_BITS} bits")
            require(radix <= 1 << bits, "an expert's output is wider than its wiring")
        require(len(room.lowest_bias) == len(room.bias_bits) == len(self.biases), "each bias needs a range")
        for bias, lowest, bits in zip(self.biases, room.lowest_bias, room.bias_bits, strict=True):
            require(0 <= bits <= limits.MAX_BIAS_BITS, f"a bias has 0 to {limits.MAX_BIAS_BITS} bits")
            require(0 <= bias - lowest < 1 << bits, "a bias is beyond the range of its wiring")
        for field in self.fields:
            require(
                field.minus is None or field.offset in field.levels(self.samples),
                "an offset is beyond the range of its difference",
            )

    @property
    def biases(self) -> tuple[int, ...]:
        rule = self.decision
        return rule.bias if isinstance(rule, Vote) else (rule.bias,) if isinstance(rule, WeightedSum) else ()

    @property
    def as_wired(self) -> tuple[Vote | WeightedSum, list[int]]:
        """The rule as its chip has it, and the radices. Each loadable bias is one more expert."""
        rule, room = self.decision, self.reloadable
        assert isinstance(rule, Vote | WeightedSum)
        if not room:
            return rule, self.radices
        radices = [1 << bits for bits in room.output_bits + room.bias_bits]
        if isinstance(rule, WeightedSum):
            return replace(rule, weights=(*rule.weights, 1), bias=room.lowest_bias[0]), radices
        ballots = (Ballot(len(self.experts) + c, c) for c in range(self.n_classes))
        return replace(rule, ballots=(*rule.ballots, *ballots), bias=room.lowest_bias), radices

    def _check_sum(self, rule: WeightedSum) -> None:
        require(not self.gate_limits, "a model that gives a number needs an FPGA, and not threshold gates")
        require(len(rule.weights) == len(self.experts), "the sum needs one weight an expert")
        require(max(self.radices, default=0) <= 2**limits.MAX_TABLE_BITS, "an expert's output is too wide")
        for term in rule.terms:
            require(0 <= term.field < len(self.fields), "the sum reads a field that does not exist")
            require(0 <= term.drop < self.fields[term.field].bits, "a term drops all bits of its code")
        reach = sum(abs(weight) * radix for weight, radix in zip(rule.weights, self.radices, strict=True))
        reach += sum(abs(t.weight) << self.fields[t.field].bits - t.drop for t in rule.terms)
        require(reach + abs(rule.bias) <= limits.MAX_SUM, "the sum can pass 2^60")

    def _check_threshold_port(self) -> None:
        if not self.threshold_port:
            require(not self.grades, "grades need the threshold port")
            return
        require(self.n_classes == 2, "the threshold port needs two classes")
        rule = self.decision
        classes = rule.classes if isinstance(rule, BossTable) else ()
        if isinstance(rule, Direct):
            classes = self.experts[0].outputs
        require(
            tuple(int(grade > 0) for grade in self.grades) == classes, "the grades do not fit the classes"
        )
        require(max(map(abs, self.margin_range)) <= limits.MAX_MARGIN, "a margin is beyond 2^30")

    @property
    def margin_range(self) -> tuple[int, int]:
        """Limits that the margin of a two-class vote, or of a net with grades, never leaves."""
        if not isinstance(self.decision, Vote):
            return min(self.grades), max(self.grades)
        vote, radices = self.as_wired
        assert isinstance(vote, Vote)
        start = vote.bias[1] - vote.bias[0] + vote.tie_order[0]
        leads = [(b.weight if b.target else -b.weight) * (radices[b.expert] - 1) for b in vote.ballots]
        return start + sum(min(0, lead) for lead in leads), start + sum(max(0, lead) for lead in leads)

    @property
    def threshold_type(self) -> SampleType | None:
        """The port `threshold`, if there is one. It reaches from below every margin to the highest."""
        if not self.threshold_port:
            return None
        low, high = self.margin_range
        return SampleType(max(-low, high, 0).bit_length() + 1, signed=True)

    @property
    def tables(self) -> tuple[Expert, ...]:
        """Both layers of experts."""
        return self.advisers + self.experts

    def bits_read_by(self, *experts: Expert) -> list[int]:
        """The units and advisers that these experts read, at first hand or through advisers."""
        bits = {bit for expert in experts for bit in expert.inputs}
        for bit, adviser in reversed(list(enumerate(self.advisers, len(self.q_layer)))):
            bits.update(adviser.inputs if bit in bits else ())
        return sorted(bits)

    def units_read_by(self, *experts: Expert) -> list[int]:
        return [bit for bit in self.bits_read_by(*experts) if bit < len(self.q_layer)]

    @property
    def adviser_layers(self) -> list[list[int]]:
        """The advisers' numbers as Q bits. Each reads only the Q-layer and earlier layers."""
        depths = [0] * len(self.q_layer)
        for adviser in self.advisers:
            depths.append(1 + max((depths[bit] for bit in adviser.inputs), default=0))
        layers: list[list[int]] = [[] for _ in range(1 + max(depths, default=0))]
        for bit, depth in enumerate(depths):
            layers[depth].append(bit)
        return layers[1:]

    @property
    def radices(self) -> list[int]:
        """How many values each expert's output ranges over."""
        return [max(expert.outputs) + 1 for expert in self.experts]

    @property
    def has_logarithms_at_port(self) -> bool:
        return not self.samples and any(field.mantissa is not None for field in self.fields)

    @property
    def port(self) -> str:
        """The name of the input port. Its values are samples if the net has input types, and else codes."""
        return "samples" if self.samples else "x"

    @property
    def port_types(self) -> tuple[SampleType, ...]:
        """The type of each value on the input port, from its low bits."""
        return self.samples or tuple(SampleType(field.bits) for field in self.fields)

    @property
    def port_lsbs(self) -> list[int]:
        """Where each value starts in the input port."""
        return list(accumulate((value.width for value in self.port_types), initial=0))[:-1]

    @property
    def input_width(self) -> int:
        """Bits in the input port. A net that reads nothing keeps one, since a port cannot be empty."""
        return max(1, sum(value.width for value in self.port_types))

    @property
    def output_type(self) -> SampleType | None:
        """That of y, if it is a number and not a class."""
        return self.decision.type if isinstance(self.decision, WeightedSum) else None

    @property
    def output_width(self) -> int:
        return self.output_type.width if self.output_type else max(1, (self.n_classes - 1).bit_length())

    def sum_range(self, unit: Unit) -> tuple[int, int]:
        """The least and the greatest sum that any input gives this unit."""
        extremes = [t.weight * (self.fields[t.field].max_code >> t.drop) for t in unit.terms]
        return sum(min(0, e) for e in extremes), sum(max(0, e) for e in extremes)


def max_weight(weight_bits: int) -> int:
    return max(1, (1 << (weight_bits - 1)) - 1)
