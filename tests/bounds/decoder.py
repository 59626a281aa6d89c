"""Bits to model, mirroring `qednet.bounds.code`. That this can be done makes their length a fair price."""

import json
from itertools import accumulate

from qednet._support.limits import MAX_INPUT_BITS, MAX_WEIGHT_BITS
from qednet.bounds.code import BRANCHES, HAS_ADVISERS, HAS_CODE_BITS, HAS_INPUT_TYPES, HAS_LOGARITHMS, RULES
from qednet.bounds.code.arithmetic import LEAST_WIDTH, WINDOW, WORD, Encoder
from qednet.bounds.code.cells import code_cells
from qednet.model import (
    Ballot,
    BossTable,
    Column,
    Columns,
    Direct,
    ENode,
    Expert,
    Field,
    Label,
    Model,
    Net,
    SampleType,
    Term,
    Unit,
    Vote,
)


class Decoder(Encoder):
    def __init__(self, bits: str) -> None:
        super().__init__()
        self._bits = bits
        self._position = 0
        self._offset = self._take(WINDOW)  # of the code word, from the start of the interval

    def uniform(self, size: int, value: int = 0) -> int:
        value = self._offset // (self._width // size)
        self._narrow(value, 1, size)
        return value

    def _choose(self, against: int, towards: int, value: bool) -> bool:
        value = self._offset // (self._width // (against + towards)) >= against
        self._narrow(against if value else 0, towards if value else against, against + towards)
        return value

    def _narrow(self, start: int, size: int, total: int) -> None:
        step = self._width // total
        self._offset -= step * start
        self._width = step * size
        while not self._width >> LEAST_WIDTH:
            self._offset, self._width = self._offset << WORD | self._take(WORD), self._width << WORD

    def _take(self, count: int) -> int:
        self._position += count
        return int(self._bits[self._position - count : self._position].ljust(count, "0"), 2)


def decode_model(bits: str) -> Model:
    """The model whose code word starts `bits`. Whatever follows the word makes no difference."""
    coder = Decoder(bits)
    types: tuple[SampleType, ...] = ()
    if (last_class := coder.natural("classes")) == HAS_INPUT_TYPES:
        types, last_class = _read_types(coder), coder.natural("classes")
    if has_logarithms := last_class == HAS_LOGARITHMS:
        last_class = coder.natural("classes")
    if has_code_bits := last_class == HAS_CODE_BITS:
        last_class = coder.natural("classes")
    if has_advisers := last_class == HAS_ADVISERS:
        last_class = coder.natural("classes")
    classes = _read_classes(coder, last_class + 1)
    net = _NetReader(coder, len(classes), types, has_advisers, has_code_bits).read(has_logarithms)
    return Model(classes, _read_columns(coder, {c for field in net.fields for c in field.columns}), net)


def _read_types(coder: Decoder) -> tuple[SampleType, ...]:
    types = []
    for _ in range(coder.natural("type runs") + 1):
        types += [SampleType.named(coder.text("type"))] * (coder.natural("type run") + 1)
    return tuple(types)


def _read_classes(coder: Decoder, count: int) -> tuple[Label, ...]:
    if coder.flag("whole labels"):
        return tuple(end - 1 for end in accumulate(coder.integer("label step") + 1 for _ in range(count)))
    return tuple(json.loads(coder.text("label")) for _ in range(count))


def _read_columns(coder: Decoder, read: set[int]) -> Columns:
    inputs = []
    index = -1
    for i in range(coder.natural("columns") + 1):
        index += coder.integer("column step") + 1
        category = fill = None
        if coder.flag("is category"):
            category = json.loads(coder.text("category")) if i in read else f"unread {i}"
        if coder.flag("has fill"):
            fill = json.loads(coder.text("fill")) if i in read else 0.0
        inputs.append(Column(f"x{index}", index, category, fill))
    return Columns(tuple(inputs), coder.natural("last columns") + 1 + max(column.index for column in inputs))


class _NetReader:
    def __init__(
        self,
        coder: Decoder,
        n_classes: int,
        types: tuple[SampleType, ...],
        has_advisers: bool,
        has_code_bits: bool,
    ) -> None:
        self.coder, self.n_classes, self.types, self.has_advisers = coder, n_classes, types, has_advisers
        self.has_code_bits = has_code_bits
        self.fields: list[Field] = []
        self.inputs: list[Unit | Expert] = []  # units and advisers, in the order in which they were read

    def read(self, has_logarithms: bool) -> Net:
        coder = self.coder
        weight_bits = coder.uniform(MAX_WEIGHT_BITS) + 1
        self._read_fields(bool(self.types) or has_logarithms)
        experts, radices = [], []
        for _ in range(coder.natural("experts")):
            radices.append(radix := coder.natural("radix") + 1)
            experts.append(self._read_dense(radix) if coder.flag("dense") else self._read_sparse(radix))
        rule = RULES[coder.uniform(len(RULES))]
        decision: Direct | Vote | BossTable = Direct()
        if rule is Vote:
            decision = self._read_vote()
        elif rule is BossTable:
            decision = BossTable(tuple(code_cells(coder, radices, self.n_classes)))
        order = sorted(range(len(self.inputs)), key=lambda read: isinstance(self.inputs[read], Expert))
        numbers = {read: number for number, read in enumerate(order)}
        return Net(
            self.n_classes,
            weight_bits,
            tuple(self.fields),
            tuple(part for part in self.inputs if isinstance(part, Unit)),
            tuple(expert.renumbered(numbers) for expert in experts),
            decision,
            self.types,
            advisers=tuple(part.renumbered(numbers) for part in self.inputs if isinstance(part, Expert)),
        )

    def _read_fields(self, has_options: bool) -> None:
        coder = self.coder
        if self.types:
            columns = list(accumulate(coder.natural("field step") for _ in range(coder.natural("fields"))))
        else:
            columns = coder.subset("fields")
        for column in columns:
            bits = coder.symbol("field bits", MAX_INPUT_BITS) + 1
            shift, offset = coder.integer("shift"), coder.integer("offset")
            minus, mantissa = (
                coder.natural(name) if has_options and coder.flag(("has", name)) else None
                for name in ("minus", "mantissa")
            )
            self.fields.append(Field(column, bits, shift, offset, minus, mantissa))

    def _read_input(self) -> int:
        is_adviser = self.has_advisers and self.coder.flag("is adviser")
        self.inputs.append(self._read_dense(2) if is_adviser else self._read_unit())
        return len(self.inputs) - 1

    def _read_unit(self) -> Unit:
        if self.has_code_bits and self.coder.flag("is code bit"):
            field = self.coder.uniform(len(self.fields))
            return Unit.of_bit(
                field, self.coder.symbol("place", self.fields[field].bits), self.fields[field].bits
            )
        fields = self.coder.subset("terms")
        terms = []
        for field in fields:
            weight = self.coder.natural(("weight", len(fields) == 1)) + 1
            sign = -1 if self.coder.flag(("negative", len(fields) == 1)) else 1
            terms.append(Term(field, sign * weight, self.coder.symbol("drop", self.fields[field].bits)))
        extremes = [term.weight * (self.fields[term.field].max_code >> term.drop) for term in terms]
        low = sum(min(0, extreme) for extreme in extremes)
        return Unit(tuple(terms), low + self.coder.uniform(sum(map(abs, extremes)) + 2))

    def _read_dense(self, radix: int) -> Expert:
        inputs = self.coder.subset("known inputs")
        inputs += [self._read_input() for _ in range(self.coder.natural("fresh inputs"))]
        return Expert(tuple(inputs), tuple(code_cells(self.coder, [2] * len(inputs), radix)))

    def _read_sparse(self, radix: int) -> Expert:
        coder = self.coder
        default = coder.symbol("output", radix)
        inputs, nodes, outputs = set(), [], []
        pending = [ENode((), ())] if coder.flag("has nodes") else []
        while pending:
            path = pending.pop()
            if coder.flag("leaf"):
                nodes.append(path)
                outputs.append(coder.symbol("output", radix))
                continue
            unit = coder.uniform(len(self.inputs)) if coder.flag("known input") else self._read_input()
            inputs.add(unit)
            longer = {True: ENode((*path.high, unit), path.low), False: ENode(path.high, (*path.low, unit))}
            pending += [path if b is None else longer[b] for b in BRANCHES if coder.flag(("branch", b))]
        return Expert(tuple(sorted(inputs)), (*outputs, default), tuple(nodes))

    def _read_vote(self) -> Vote:
        coder, n_classes = self.coder, self.n_classes
        ballots = []
        expert = target = 0
        for _ in range(coder.natural("ballots")):
            expert += coder.natural("expert step")
            target = (target + coder.symbol("target step", n_classes)) % n_classes
            ballots.append(Ballot(expert, target, coder.integer("ballot weight")))
        bias = tuple(coder.integer("bias") for _ in range(n_classes))
        unplaced = list(range(n_classes))
        tie_order = tuple(unplaced.pop(coder.uniform(len(unplaced))) for _ in range(n_classes))
        return Vote(tuple(ballots), bias, tie_order)
