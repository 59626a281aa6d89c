"""A program's multiplexers, tables and adders as gates of at most three inputs, each with any truth table."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from qednet.backends.engine import layout
from qednet.backends.engine.instructions import ONE, ZERO, Instruction, Signal, signals_in

GATE_OPERATIONS = (layout.TABLES, layout.MUX, layout.ADD)

# Bit i of a truth table is the output when input k has bit k of i. These are the inputs themselves.
INPUT_TRUTHS = 0xAA, 0xCC, 0xF0
_MUX, _PARITY, _MAJORITY = 0xE4, 0x96, 0xE8
# The second input, flipped by the third where the first is 1, or where it is 0.
_FLIP_IF, _FLIP_UNLESS = 0x6C, 0x9C
AND, OR, XOR, AND_NOT = 0x88, 0xEE, 0x66, 0x44  # of two inputs; the last inverts its first
_TABLE_WORDS = 9

# A literal is twice a value's number, plus 1 if it is inverted. Value 0 is never true.
_FALSE, _TRUE = 0, 1


class Gate(NamedTuple):
    result: int
    truth: int
    inputs: tuple[int, ...]


class Circuit(NamedTuple):
    gates: list[Gate]  # each after those that it reads
    inputs: dict[int, int]  # the offset of the plane that each value starts in
    outputs: dict[int, int]  # and of the plane that it must end in


def ternary_gates(
    instructions: Sequence[Instruction], given: Mapping[Signal, int], outputs: Mapping[Signal, int]
) -> Circuit:
    """`given` and `outputs` hold the offsets of their signals' planes. The first includes the constants."""
    network = _Network(len(given))
    literals = {signal: 2 * value for value, signal in enumerate(given)} | {ONE: _TRUE}
    assert literals[ZERO] == _FALSE
    for operation, results, words in instructions:
        if operation == layout.MUX:
            literals[results[0]] = network.gate(_MUX, *(literals[s] for s in signals_in(words[1:])))
        elif operation == layout.ADD:
            addends = [literals[signal] for signal in signals_in(words[2:])]
            literals.update(
                zip(results, (network.gate(t, *addends) for t in (_PARITY, _MAJORITY)), strict=True)
            )
        elif operation == layout.TABLES:
            for i, result in enumerate(results):
                table = words[3 + _TABLE_WORDS * i :][:_TABLE_WORDS]
                inputs = [literals[signal] for signal in signals_in(words[:2] + table[1:5])]
                nibbles = np.array(table[5:], np.int32).view(np.uint8) // layout.TRUTH_SCALE
                literals[result] = network.table(bytes(nibbles[::2] | nibbles[1::2] << 4), inputs)
    ends = {network.copy(literals[signal]): offset for signal, offset in outputs.items()}
    needed, gates = set(ends), []
    for gate in reversed(network.gates):
        if gate.result in needed:
            needed.update(gate.inputs)
            gates.append(gate)
    return Circuit(gates[::-1], dict(enumerate(given.values())), ends)


def two_input_gates(circuit: Circuit) -> Circuit:
    """The same in gates of AND, OR, XOR and AND_NOT, for CPUs that have no others."""
    gates: list[Gate] = []
    known: dict[tuple[int, int, int], int] = {}
    values = {value: value for value in circuit.inputs}
    first_new = 1 + max([*values, *(gate.result for gate in circuit.gates)])

    def value_of(truth: int, inputs: list[int]) -> int:
        if truth in INPUT_TRUTHS:
            return inputs[INPUT_TRUTHS.index(truth)]
        operation, *parts = _formulas()[truth]
        first, second = (value_of(part, inputs) for part in parts)
        if first == second:  # two gates may have turned out to be one
            return first if operation in (AND, OR) else 0
        if operation != AND_NOT and first > second:
            first, second = second, first
        if (key := (operation, first, second)) not in known:
            known[key] = first_new + len(gates)
            gates.append(Gate(known[key], operation, (first, second)))
        return known[key]

    for result, truth, inputs in circuit.gates:
        if result in circuit.outputs:  # a copy, perhaps inverted. Values 0 and 1 are the constant planes.
            value, constant = values[inputs[0]], truth & 1
            gates.append(
                Gate(result, XOR, (value, constant)) if value != constant else Gate(result, AND, (0, 1))
            )
        else:
            values[result] = value_of(truth, [values[value] for value in inputs])
    return circuit._replace(gates=gates)


@cache
def _formulas() -> dict[int, tuple[int, int, int]]:
    """For each function that is 0 when its inputs are, the last gate of a shortest formula."""
    formulas: dict[int, tuple[int, int, int]] = {}
    by_size = [list(INPUT_TRUTHS)]
    while len(formulas) < 127 - len(INPUT_TRUTHS):
        found = {
            composed(operation, first, second, 0): (operation, first, second)
            for firsts, seconds in zip(by_size, reversed(by_size), strict=True)
            for operation, first, second in product((AND, OR, XOR, AND_NOT), firsts, seconds)
        }
        by_size.append([truth for truth in found if truth not in (0, *INPUT_TRUTHS, *formulas)])
        formulas |= {truth: found[truth] for truth in by_size[-1]}
    return formulas


def _gate_count(truths: bytes) -> int:
    """In two-input gates, if no part is shared. An inversion is free, as the next gate takes it in."""
    return _cheapest_split(truths)[0] if len(truths) > 1 else _formula_size(truths[0])


@cache
def _formula_size(truth: int) -> int:
    formula = _formulas().get(truth ^ 0xFF * (truth & 1))
    return 1 + sum(map(_formula_size, formula[1:])) if formula else 0


@lru_cache(maxsize=4_096)
def _cheapest_split(truths: bytes) -> tuple[int, int, bytes, bytes]:
    """A table's size as a gate on its last input and two smaller tables; that gate; and those.

    A multiplexer takes three gates of two inputs. Davio's form, one half flipped where the other differs,
    takes two.
    """
    low, high = truths[: len(truths) // 2], truths[len(truths) // 2 :]
    differ = bytes(a ^ b for a, b in zip(low, high, strict=True))

    def size(truth: int, *parts: bytes) -> int:
        constants = {bytes([value] * len(low)): value for value in (0, 0xFF)}
        columns = (constants.get(part, own) for part, own in zip(parts, INPUT_TRUTHS[1:], strict=True))
        return _formula_size(composed(truth, INPUT_TRUTHS[0], *columns)) + sum(map(_gate_count, parts))

    splits = (_FLIP_IF, low, differ), (_FLIP_UNLESS, high, differ), (_MUX, low, high)
    return min((size(*split), *split) for split in splits)


class _Network:
    """Folds constants and inversions into the gates that read them, and shares repeats."""

    def __init__(self, n_inputs: int) -> None:
        self.gates: list[Gate] = []
        self._n_inputs = n_inputs
        self._known: dict[tuple[int, tuple[int, ...]], int] = {}

    def gate(self, truth: int, *literals: int) -> int:
        """The literal of a function of three others."""
        values = sorted({literal >> 1 for literal in literals} - {0})
        columns = dict(zip(values, INPUT_TRUTHS, strict=False))
        truth, read = _narrowed(truth, *(columns.get(lit >> 1, 0) ^ 0xFF * (lit & 1) for lit in literals))
        inputs, inverted = tuple(values[k] for k in read), truth & 1
        if len(inputs) < 2:
            return 2 * sum(inputs) + inverted
        key = truth ^ 0xFF * inverted, inputs
        return 2 * (self._known.get(key) or self._known.setdefault(key, self._add(*key))) + inverted

    def table(self, truths: bytes, inputs: list[int]) -> int:
        """The later inputs choose among truth tables of the first three."""
        if len(truths) == 1:
            return self.gate(truths[0], *inputs)
        _, truth, first, second = _cheapest_split(truths)
        rest = inputs[:-1]
        return self.gate(truth, inputs[-1], self.table(first, rest), self.table(second, rest))

    def copy(self, literal: int) -> int:
        """A new value that equals the literal."""
        return self._add(INPUT_TRUTHS[0] ^ 0xFF * (literal & 1), (literal >> 1,))

    def _add(self, truth: int, inputs: tuple[int, ...]) -> int:
        self.gates.append(Gate(self._n_inputs + len(self.gates), truth, inputs))
        return self.gates[-1].result


@cache
def composed(truth: int, first: int, second: int, third: int) -> int:
    """The truth table of a function whose inputs have these truth tables."""
    cells = ((first >> i & 1) + 2 * (second >> i & 1) + 4 * (third >> i & 1) for i in range(8))
    return sum((truth >> cell & 1) << i for i, cell in enumerate(cells))


@cache
def _narrowed(truth: int, *columns: int) -> tuple[int, tuple[int, ...]]:
    """The composed function on just the inputs that matter to it, and their places."""
    truth = composed(truth, *columns)
    read = tuple(k for k, own in enumerate(INPUT_TRUTHS) if (truth & own) >> (1 << k) != truth & ~own)
    moved = dict(zip(read, INPUT_TRUTHS, strict=False))
    return composed(truth, *(moved.get(k, 0) for k in range(3))), read
