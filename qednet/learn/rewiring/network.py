"""A committee as one array of tables, in which a unit of one LUT is a table of the code bits that it read."""

from collections import Counter
from itertools import compress

import numpy as np
from msgspec.structs import replace

from qednet.learn.chunks import in_chunks
from qednet.learn.kernels.bit_slices import BLOCK, WORDS
from qednet.learn.kernels.experts import Experts
from qednet.learn.kernels.vector import LANES
from qednet.learn.rewiring.flips import Head, depths, readers_of
from qednet.learn.shapes.committee import as_expert
from qednet.learn.shapes.dense import on_read_fields
from qednet.learn.shapes.distillation import DistillationSet
from qednet.learn.shapes.encoders import MAX_CODE_BITS
from qednet.model import Expert, Field, Net, Unit, Vote, oracle

SPARE_TABLES = 8
# Code bits that nothing reads yet, and how far from the top they may lie.
OFFERED_BITS, FINEST_OFFERED = 48, 5
_PART_ROWS = 32 * BLOCK

Bit = tuple[int, int]  # a field, and a place in its code


class Network:
    """Slot 0 always fires. Then come code bits, units that stay as they are, advisers, and experts."""

    def __init__(self, net: Net, data: DistillationSet, rng: np.random.Generator, room: int = 0) -> None:
        """It has vacant slots for `room` more tables, up to as many as it has."""
        free = _free_bits(data)
        if net.samples:
            unread = [field for field in data.encoder.fields if free[field] and field not in net.fields]
            net = replace(net, fields=(*net.fields, *unread))
        self._net, width = net, data.target.expert_inputs
        paid = [free[field] if net.samples else field.bits for field in net.fields]
        for term in (term for unit in net.q_layer if len(unit.terms) > 1 for term in unit.terms):
            paid[term.field] = max(paid[term.field], net.fields[term.field].bits - term.drop)
        usable = {(i, field.bits - 1 - k) for i, field in enumerate(net.fields) for k in range(paid[i])}
        forms = [_as_table(net, unit, width) for unit in net.q_layer]
        opened = {i: form for i, form in enumerate(forms) if form and usable.issuperset(form[0])}
        opened = {i: form for i, form in opened.items() if len(form[0]) > 1 or form[1] == (0, 1)}
        read = {bit for bits, _ in opened.values() for bit in bits}
        self._bits = sorted(read) + _offered(net, usable - read, rng)
        fixed = [i for i in range(len(net.q_layer)) if i not in opened]
        self._units = [Unit.of_bit(field, place, net.fields[field].bits) for field, place in self._bits]
        self._units += [net.q_layer[i] for i in fixed]

        bit_slots = {bit: slot for slot, bit in enumerate(self._bits, 1)}
        slots = {unit: slot for slot, unit in enumerate(fixed, 1 + len(self._bits))}
        self.first_table = 1 + len(self._units)
        tables: list[tuple[list[int], tuple[int, ...]]] = []  # two units may share a slot, so not Experts
        for unit, (bits, outputs) in opened.items():
            slots[unit] = bit_slots[bits[0]] if len(bits) == 1 else self.first_table + len(tables)
            tables += [([bit_slots[bit] for bit in bits], outputs)] * (len(bits) > 1)
        for number, adviser in enumerate(net.advisers, len(net.q_layer)):
            slots[number] = self.first_table + len(tables)
            tables.append(([slots[bit] for bit in adviser.inputs], adviser.outputs))
        vacant = max(SPARE_TABLES, min(room, len(tables)))
        self.first_expert = -(-(self.first_table + len(tables) + vacant) // LANES) * LANES
        size = self.first_expert + len(net.experts)
        inputs = np.zeros((size, width), np.int64)
        self.tables = Experts(inputs, np.zeros(size, np.uint64), inputs.copy())
        experts = (([slots[bit] for bit in expert.inputs], expert.outputs) for expert in net.experts)
        for slot, (reads, outputs) in (
            *enumerate(tables, self.first_table),
            *enumerate(experts, self.first_expert),
        ):
            inputs[slot, : len(reads)] = reads
            self.tables.tables[slot] = sum(
                bit << cell for cell, bit in enumerate(np.resize(outputs, 1 << width).tolist())
            )
        self.is_table = np.arange(size) >= self.first_table
        self._is_unit = (np.arange(size) > len(self._bits)).astype(np.int64)
        assert isinstance(net.decision, Vote)
        self.head = _head(net.decision, self.first_expert)
        rows = data.codes.shape[1] // BLOCK * BLOCK
        parts = (slice(start, min(rows, start + _PART_ROWS)) for start in range(0, rows, _PART_ROWS))
        self.sources = np.vstack([self._sources(data.codes_for(net, part)) for part in parts])

    def _sources(self, codes: np.ndarray) -> np.ndarray:
        """(blocks, slots before the tables, WORDS)."""
        fixed = replace(
            self._net,
            q_layer=tuple(self._units[len(self._bits) :]),
            advisers=(),
            experts=(),
            decision=self._no_votes(),
        )
        columns = [np.ones(len(codes), bool), *(codes[:, f] & 1 << place > 0 for f, place in self._bits)]
        columns += list(in_chunks(oracle.q_bits, fixed, codes).T)
        packed = np.array([np.packbits(column, bitorder="little") for column in columns]).view("<u8")
        return packed.reshape(len(columns), -1, WORDS).transpose(1, 0, 2).astype(np.uint64, order="C")

    def _no_votes(self) -> Vote:
        assert isinstance(self._net.decision, Vote)
        return replace(self._net.decision, ballots=())

    def readers(self) -> np.ndarray:
        return readers_of(self.tables.inputs, self.is_table, self.head.voters)

    def levels(self, is_live: np.ndarray) -> np.ndarray:
        """The most units and tables on a path from the codes to each slot, itself included."""
        return depths(self.tables.inputs, self.is_table & is_live, self._is_unit)

    def distances(self, slot: int, is_live: np.ndarray) -> np.ndarray:
        """The most tables on a path from this slot to each; -1 where there is none."""
        return depths(self.tables.inputs, self.is_table & is_live, (np.arange(len(is_live)) == slot) - 1)

    def order(self, is_live: np.ndarray) -> np.ndarray:
        """The tables, each after those that it reads."""
        slots = np.flatnonzero(is_live & self.is_table)
        return slots[np.argsort(self.levels(is_live)[slots], kind="stable")]

    def net(self) -> Net:
        is_live = self.readers() > 0
        units = np.flatnonzero(is_live[1 : self.first_table]) + 1
        advisers = [slot for slot in self.order(is_live).tolist() if slot < self.first_expert]
        numbers = {slot: i for i, slot in enumerate([*units.tolist(), *advisers])}

        def table(slot: int) -> Expert:
            return as_expert(self.tables, slot).renumbered(numbers)

        net = replace(
            self._net,
            q_layer=tuple(self._units[slot - 1] for slot in units),
            advisers=tuple(map(table, advisers)),
            experts=tuple(map(table, range(self.first_expert, len(is_live)))),
        )
        return on_read_fields(net)


def _free_bits(data: DistillationSet) -> dict[Field, int]:
    """How many top bits of each code take no logic."""
    encoder = data.encoder
    counts = np.count_nonzero(encoder.code_luts[:, 1:] == 0, axis=1).tolist()
    return {field: min(field.bits, count) for field, count in zip(encoder.fields, counts, strict=True)}


def _offered(net: Net, unread: set[Bit], rng: np.random.Generator) -> list[Bit]:
    """High bits are likelier."""
    below_top = {(field, place): net.fields[field].bits - 1 - place for field, place in sorted(unread)}
    bits = [bit for bit, depth in below_top.items() if depth < FINEST_OFFERED]
    return sorted(bits, key=lambda bit: below_top[bit] + 3 * rng.random())[:OFFERED_BITS]


def _as_table(net: Net, unit: Unit, width: int) -> tuple[list[Bit], tuple[int, ...]] | None:
    """The code bits that the unit depends on, and its output for each pattern; None if they are too many."""
    weights: Counter[Bit] = Counter()
    for term in unit.terms:
        for place in range(term.drop, net.fields[term.field].bits):
            weights[term.field, place] += term.weight << place - term.drop
    if len(weights) > MAX_CODE_BITS:
        return None
    patterns = np.arange(1 << len(weights))[:, None] >> np.arange(len(weights)) & 1
    cube = np.reshape(patterns @ list(weights.values()) >= unit.threshold, (2,) * len(weights), order="F")
    matters = [np.diff(cube, axis=axis).any() for axis in range(cube.ndim)]
    if not 0 < sum(matters) <= width:
        return None
    outputs = cube[tuple(slice(None) if used else 0 for used in matters)].ravel("F")
    return list(compress(weights, matters)), tuple(outputs.astype(int).tolist())


def _head(vote: Vote, first_expert: int) -> Head:
    ranked = np.array(vote.tie_order[::-1])
    ranks = ranked.argsort()[[ballot.target for ballot in vote.ballots]]
    voters = first_expert + np.array([ballot.expert for ballot in vote.ballots])[ranks.argsort(kind="stable")]
    bits, bias = (len(ranked) - 1).bit_length(), np.array(vote.bias)[ranked]
    # A class that trails by more than all the votes loses at any distance, so keys stay small.
    keys = (bias - bias.max() + np.bincount(ranks).max() + 8).clip(0) << bits | np.arange(len(ranked))
    return Head(voters, np.append(0, np.bincount(ranks, minlength=len(ranked)).cumsum()), keys, bits, ranked)
