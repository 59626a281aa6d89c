"""Guesses a bit of a sum that is on no wire, because the tables that read it have taken in its own."""

from collections.abc import Collection
from itertools import combinations

import numpy as np

from qednet.verify.proof.linear import Linear
from qednet.verify.proof.logic import GATE_INPUTS, Logic, Word
from qednet.verify.proof.trials import steered, unpacked

_STEERED_TRIALS, _PLAIN_TRIALS = 1024, 256
_MOST_EXITS = 10


def absorbed_gate(
    logic: Logic, outputs: Word, cuts: Collection[int], bit: int, total: Linear, rng: np.random.Generator
) -> tuple[int, Word] | None:
    """A new gate that simulation cannot tell from the bit, and the few wires of the design that it reads."""
    exits = _exits(logic, outputs, cuts, total)
    if len(exits) > _MOST_EXITS:
        return None
    cone = logic.cone([bit, *exits], {literal >> 1 for literal in total.literals})
    leaves, trials = steered(rng, cone.leaves, [total], _STEERED_TRIALS, _PLAIN_TRIALS)
    values = logic.simulate(cone.gates, leaves, trials)
    seen = {literal: unpacked(values[literal >> 1], trials).astype(int) for literal in (bit, *exits)}
    is_set = seen[bit] != bit & 1
    for count in range(1, GATE_INPUTS + 1):
        for wires in combinations(exits, count):
            cells = np.sum([seen[wire] << place for place, wire in enumerate(wires)], axis=0)
            if (high := set(cells[is_set].tolist())).isdisjoint(cells[~is_set].tolist()):
                return logic.gate(sum(1 << cell for cell in high), wires), list(wires)
    return None


def _exits(logic: Logic, outputs: Word, cuts: Collection[int], total: Linear) -> Word:
    """The design's wires that depend on the terms alone, and that something else reads."""
    terms = {literal >> 1 for literal in total.literals}
    inside, read = set(terms), set[int]()
    for node in logic.cone(outputs, terms.union(cuts)).gates:
        if inside.issuperset(logic.fanins[node]):
            inside.add(node)
        else:
            read.update(logic.fanins[node])
    return [2 * node for node in sorted(read & inside - terms)]
