"""Lowers a whole net to a program, which ends by looking up each row's answer in a table."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from qednet.engine import layout
from qednet.engine.encoding import byte_offset, depth_of
from qednet.engine.experts import lower_experts
from qednet.engine.program import ONE, ZERO, ProgramBuilder, Signal
from qednet.engine.q_layer import TermReader, lower_q_layer
from qednet.model import BossTable, Field, Net, Vote

# Up to this many inputs, a table of two classes is quicker on planes than row by row.
SLICED_INPUTS = 10


def classifying_program(net: Net, answers: np.ndarray, read: TermReader) -> np.ndarray:
    """`answers` holds what to write for each class, in items of one of the `ANSWER_SIZES`."""
    builder = ProgramBuilder()
    q_bits = lower_q_layer(builder, net, read)
    rule, classes = net.decision, list(range(net.n_classes))
    if isinstance(rule, Vote):
        scores = _scores(builder, net, rule, q_bits)
        index, classes = _first_best(builder, [scores[c] for c in rule.tie_order]), list(rule.tie_order)
    elif isinstance(rule, BossTable):
        cell, place_values = _Sum(builder), np.cumprod([1, *net.radices]).tolist()
        for i, bits in enumerate(lower_experts(builder, net.experts, q_bits)):
            cell.add(bits, place_values[i])
        index, classes = cell.bits()[: (len(rule.classes) - 1).bit_length()], list(rule.classes)
    elif net.experts[0].nodes is None and (net.n_classes > 2 or len(net.experts[0].inputs) > SLICED_INPUTS):
        index, classes = [q_bits[unit] for unit in net.experts[0].inputs], list(net.experts[0].outputs)
    else:
        [index] = lower_experts(builder, net.experts, q_bits)
    return builder.finish(index, answers[classes])


def copying_program(fields: tuple[Field, ...]) -> np.ndarray:
    """The program that writes the codes themselves."""
    words, depth = [2 * layout.VECTOR_BYTES, 8, layout.COPY_CODES, len(fields)], depth_of(fields)
    for field in fields:
        high = byte_offset(field.column, 1, depth) if field.bits > 8 else -1
        words += [byte_offset(field.column, 0, depth), high]
    return np.array(words, np.int32)


class _Sum:
    """A sum of weighted planes, plus a constant that is left to the caller."""

    def __init__(self, builder: ProgramBuilder) -> None:
        self._builder = builder
        self._columns: dict[int, deque[Signal]] = defaultdict(deque)
        self.constant = 0

    def add(self, bits: Sequence[Signal], weight: int) -> None:
        for place, signal in enumerate(bits):
            if weight < 0:  # -b = (not b) - 1
                signal = self._builder.invert(signal)
                self.constant += weight << place
            for weight_bit in range(abs(weight).bit_length()):
                if abs(weight) >> weight_bit & 1 and signal != ZERO:
                    self._columns[place + weight_bit].append(signal)

    def bits(self) -> list[Signal]:
        bits: list[Signal] = []
        while len(bits) <= max(self._columns, default=-1):
            column = self._columns[len(bits)]
            while len(column) > 1:
                total, carry = self._builder.add(*(column.popleft() if column else ZERO for _ in range(3)))
                column.append(total)
                self._columns[len(bits) + 1].append(carry)
            bits.append(column[0] if column else ZERO)
        return bits


def _scores(builder: ProgramBuilder, net: Net, vote: Vote, q_bits: Sequence[Signal]) -> list[list[Signal]]:
    """The bits of each class's score, all raised alike so that none is negative."""
    outputs = lower_experts(builder, net.experts, q_bits)
    sums = [_Sum(builder) for _ in vote.bias]
    for ballot in vote.ballots:
        sums[ballot.target].add(outputs[ballot.expert], ballot.weight)
    constants = [total.constant + bias for total, bias in zip(sums, vote.bias, strict=True)]
    for total, constant in zip(sums, constants, strict=True):
        total.add([ONE], constant - min(constants))
    return [total.bits() for total in sums]


def _first_best(builder: ProgramBuilder, scores: Sequence[list[Signal]]) -> list[Signal]:
    """The bits of the position of the first highest score."""
    places = range((len(scores) - 1).bit_length())
    # A tournament, whose matches the CPU can overlap.
    entrants = [
        ([ONE if i >> place & 1 else ZERO for place in places], bits) for i, bits in enumerate(scores)
    ]
    while len(entrants) > 1:
        winners = []
        for (position, score), (rival_position, rival) in zip(entrants[::2], entrants[1::2], strict=False):
            pairs = list(zip_longest(score, rival, fillvalue=ZERO))
            beaten = ZERO
            for own, other in pairs:
                _, beaten = builder.add(builder.invert(own), other, beaten)
            position = [builder.mux(beaten, *pair) for pair in zip(position, rival_position, strict=True)]
            winners.append((position, [builder.mux(beaten, *pair) for pair in pairs]))
        entrants = winners + entrants[2 * len(winners) :]
    return entrants[0][0]
