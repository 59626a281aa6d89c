"""The prefix-free code whose length the Occam bound pays for.

It is fixed before any row is seen: every probability starts from a constant and adapts only to what has been
coded so far. It holds all that decides, and nothing else. The tests decode it, which shows the price is fair.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from qednet._support.errors import require
from qednet._support.limits import MAX_INPUT_BITS, MAX_WEIGHT_BITS
from qednet.bounds.code.arithmetic import Encoder
from qednet.bounds.code.cells import code_cells
from qednet.model import BossTable, Columns, Direct, Expert, Label, Model, Net, SampleType, Unit, Vote

RULES = (Direct, Vote, BossTable)
# How an E node reads a Q bit: wanting it high, wanting it low, or not at all.
BRANCHES = (True, False, None)
# In place of the count of classes, which is never this high. So a model without these pays nothing for them.
HAS_INPUT_TYPES, HAS_ADVISERS = 1_024, 1_025
HAS_LOGARITHMS = 1_040  # and no input types
HAS_CODE_BITS = 1_041


def encode_model(model: Model) -> str:
    """The model's code word, as 0s and 1s."""
    require(not model.front_end, "the code does not cover the front end of a stream")
    require(not model.net.output_type, "the code does not cover a net that gives a number")
    coder = Encoder()
    if model.net.samples:
        coder.natural("classes", HAS_INPUT_TYPES)
        _write_types(coder, model.net.samples)
    elif model.net.has_logarithms_at_port:
        coder.natural("classes", HAS_LOGARITHMS)
    if any(unit.code_bit for unit in model.net.q_layer):
        coder.natural("classes", HAS_CODE_BITS)
    if model.net.advisers:
        coder.natural("classes", HAS_ADVISERS)
    _write_classes(coder, model.classes)
    writer = _NetWriter(coder, model.net)
    writer.write()
    read = {column for i in writer.field_numbers for column in model.net.fields[i].columns}
    _write_columns(coder, model.columns, read)
    return coder.finish()


def _write_types(coder: Encoder, types: Sequence[SampleType]) -> None:
    runs = [(sample, len(list(run))) for sample, run in groupby(types)]
    coder.natural("type runs", len(runs) - 1)
    for sample, length in runs:
        coder.text("type", str(sample))
        coder.natural("type run", length - 1)


def _write_classes(coder: Encoder, classes: Sequence[Label]) -> None:
    coder.natural("classes", len(classes) - 1)
    if coder.flag("whole labels", type(classes[0]) is int):
        for previous, label in pairwise([-1, *classes]):
            coder.integer("label step", int(label) - int(previous) - 1)
    else:
        for label in classes:
            coder.text("label", json.dumps(label))


def _write_columns(coder: Encoder, columns: Columns, read: set[int]) -> None:
    coder.natural("columns", len(columns.inputs) - 1)
    previous = -1
    for i, column in enumerate(columns.inputs):
        coder.integer("column step", column.index - previous - 1)
        previous = column.index
        # The text and the fill of a column that no unit reads cannot change a decision.
        if coder.flag("is category", column.category is not None) and i in read:
            coder.text("category", json.dumps(column.category))
        if coder.flag("has fill", column.fill is not None) and i in read:
            coder.text("fill", json.dumps(column.fill))
    coder.natural("last columns", columns.count - 1 - max(column.index for column in columns.inputs))


class _NetWriter:
    """Writes each unit or adviser where it is first read, so numbers and unread parts cost no bits."""

    def __init__(self, coder: Encoder, net: Net) -> None:
        self.coder, self.net = coder, net
        self.has_code_bits = any(unit.code_bit for unit in net.q_layer)
        self.unit_numbers: dict[int, int] = {}
        read = {term.field for unit in net.units_read_by(*net.experts) for term in net.q_layer[unit].terms}
        self.field_numbers = {i: n for n, i in enumerate(sorted(read, key=lambda i: net.fields[i].column))}

    def write(self) -> None:
        coder, net = self.coder, self.net
        coder.uniform(MAX_WEIGHT_BITS, net.weight_bits - 1)
        self._write_fields()
        coder.natural("experts", len(net.experts))
        for expert, radix in zip(net.experts, net.radices, strict=True):
            coder.natural("radix", radix - 1)
            if coder.flag("dense", expert.nodes is None):
                self._write_dense(expert, radix)
            else:
                self._write_sparse(expert, radix)
        coder.uniform(len(RULES), RULES.index(type(net.decision)))
        if isinstance(net.decision, Vote):
            self._write_vote(net.decision)
        elif isinstance(net.decision, BossTable):
            code_cells(coder, net.radices, net.n_classes, net.decision.classes)

    def _write_fields(self) -> None:
        fields = [self.net.fields[i] for i in self.field_numbers]
        if self.net.samples:  # a column may then have several
            self.coder.natural("fields", len(fields))
            for previous, column in pairwise([0, *(field.column for field in fields)]):
                self.coder.natural("field step", column - previous)
        else:
            self.coder.subset("fields", [field.column for field in fields])
        has_options = self.net.samples or self.net.has_logarithms_at_port
        for field in fields:
            self.coder.symbol("field bits", MAX_INPUT_BITS, field.bits - 1)
            self.coder.integer("shift", field.shift)
            self.coder.integer("offset", field.offset)
            # Every optional key, since one that was left out would make the bound false.
            for name in field.__struct_fields__[-len(field.__struct_defaults__) :]:
                value = getattr(field, name)
                if has_options and self.coder.flag(("has", name), value is not None):
                    self.coder.natural(name, value or 0)

    def _write_input(self, index: int) -> None:
        adviser = index - len(self.net.q_layer)
        if self.net.advisers and self.coder.flag("is adviser", adviser >= 0):
            self._write_dense(self.net.advisers[adviser], 2)
        else:
            self._write_unit(self.net.q_layer[index])
        self.unit_numbers[index] = len(self.unit_numbers)

    def _write_unit(self, unit: Unit) -> None:
        if self.has_code_bits and self.coder.flag("is code bit", bool(unit.code_bit)) and unit.code_bit:
            field, place = unit.code_bit
            self.coder.uniform(len(self.field_numbers), self.field_numbers[field])
            self.coder.symbol("place", self.net.fields[field].bits, place)
            return
        terms = sorted(unit.terms, key=lambda term: self.field_numbers[term.field])
        self.coder.subset("terms", [self.field_numbers[term.field] for term in terms])
        for term in terms:
            self.coder.natural(("weight", len(terms) == 1), abs(term.weight) - 1)
            self.coder.flag(("negative", len(terms) == 1), term.weight < 0)
            self.coder.symbol("drop", self.net.fields[term.field].bits, term.drop)
        low, high = self.net.sum_range(unit)
        # Any threshold beyond the sums acts as the nearest of these does.
        self.coder.uniform(high - low + 2, min(max(unit.threshold, low), high + 1) - low)

    def _write_dense(self, expert: Expert, radix: int) -> None:
        numbers = self.unit_numbers
        self.coder.subset("known inputs", sorted(numbers[u] for u in expert.inputs if u in numbers))
        fresh = [unit for unit in expert.inputs if unit not in numbers]
        self.coder.natural("fresh inputs", len(fresh))
        # In order, since an adviser may read an earlier input that is fresh here too.
        for unit in sorted(fresh, key=lambda unit: max(unit, len(self.net.q_layer) - 1)):
            self._write_input(unit)
        order = np.argsort([numbers[unit] for unit in expert.inputs])
        cube = np.reshape(expert.outputs, (2,) * len(order), order="F")
        code_cells(self.coder, cube.shape, radix, cube.transpose(order).ravel("F").tolist())

    def _write_sparse(self, expert: Expert, radix: int) -> None:
        """The nodes as a tree of tests. For nodes that came from a tree, the third branch is never taken."""
        self.coder.symbol("output", radix, expert.outputs[-1])
        nodes = [
            (dict.fromkeys(node.high, True) | dict.fromkeys(node.low, False), output)
            for node, output in zip(expert.nodes or (), expert.outputs, strict=False)
        ]
        pending = [nodes] if self.coder.flag("has nodes", bool(nodes)) else []
        while pending:
            group = pending.pop()
            # A node with no test left is alone in its group, or it would overlap the others.
            if self.coder.flag("leaf", not group[0][0]):
                self.coder.symbol("output", radix, group[0][1])
                continue
            [(unit, _)] = Counter(unit for tests, _ in group for unit in tests).most_common(1)
            if self.coder.flag("known input", unit in self.unit_numbers):
                self.coder.uniform(len(self.unit_numbers), self.unit_numbers[unit])
            else:
                self._write_input(unit)
            branches = defaultdict(list)
            for tests, output in group:
                branches[tests.pop(unit, None)].append((tests, output))
            pending += [branches[b] for b in BRANCHES if self.coder.flag(("branch", b), b in branches)]

    def _write_vote(self, vote: Vote) -> None:
        coder, n_classes = self.coder, self.net.n_classes
        coder.natural("ballots", len(vote.ballots))
        expert = target = 0
        for ballot in sorted(vote.ballots, key=lambda ballot: (ballot.expert, ballot.target)):
            coder.natural("expert step", ballot.expert - expert)
            coder.symbol("target step", n_classes, (ballot.target - target) % n_classes)
            coder.integer("ballot weight", ballot.weight)
            expert, target = ballot.expert, ballot.target
        for bias in vote.bias:
            coder.integer("bias", bias)
        unplaced = list(range(n_classes))
        for target in vote.tie_order:
            unplaced.pop(coder.uniform(len(unplaced), unplaced.index(target)))
