"""Sums of weighted bits, and their comparison with a constant."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from qednet.circuit import cascade, columns, folded
from qednet.circuit.builder import Builder, constant
from qednet.circuit.functions import FALSE, TRUE, Function, Number, negate
from qednet.circuit.heaps import Weighted, heap_of, subset_sums, tabulated, tallest, terms_of

_LONGEST_CASCADE = 32
# With four-input LUTs, a longer cascade seldom beats counting one more column first.
_SHORT_CASCADE = 8


def weighted(number: Number, weight: int = 1) -> Weighted:
    return [(bit, weight << i) for i, bit in enumerate(number)]


def positive(terms: Weighted) -> tuple[Weighted, int]:
    """The same sum as terms of positive weight, none of them constant, plus a number."""
    merged: defaultdict[Function, int] = defaultdict(int)
    for bit, weight in terms:
        merged[bit] += weight
    offset = merged.pop(TRUE, 0)
    merged.pop(FALSE, 0)
    offset += sum(weight for weight in merged.values() if weight < 0)
    return [(bit if w > 0 else negate(bit), abs(w)) for bit, w in merged.items() if w], offset


def total(builder: Builder, terms: Weighted, offset: int = 0) -> Number:
    """The sum in binary. Weights and offset are not negative."""
    since = builder.next_signal
    width = (sum(weight for _, weight in terms) + offset).bit_length()
    if len(terms) <= builder.lut_inputs // 2:
        return tabulated(builder, terms, offset, width)  # two such sums fit the LUT that compares them
    heap = heap_of(terms + weighted(constant(offset)))
    if builder.chain.addend_inputs:
        *_, heap = folded.compressions(builder, heap, width)
        options = [[heap[column][0] if heap[column] else FALSE for column in range(width)]]
    else:
        options = [columns.sum_in_luts(builder, h, width) for h in columns.reductions(builder, heap, width)]
    if len(terms) <= builder.lut_inputs:
        options.insert(0, tabulated(builder, terms, offset, width))
    return [builder.share(bit) for bit in builder.cheapest(options, since)]


def at_least(builder: Builder, terms: Weighted, threshold: int) -> Function:
    """Whether the sum reaches the threshold. It is added up only as far as that makes the whole cheaper."""
    since = builder.next_signal
    terms, offset = positive(terms)
    threshold -= offset
    options = [_cascade(builder, terms, threshold)]
    choose = builder.cheapest
    if len(terms) > builder.lut_inputs and builder.chain.addend_inputs:
        options += _by_folded_counters(builder, terms, threshold)
    elif len(terms) > builder.lut_inputs:
        choose = builder.best_value
        options += _by_columns(builder, terms, threshold)
    return choose(([option] for option in options if option), since)[0]


def _by_folded_counters(builder: Builder, terms: Weighted, threshold: int) -> Iterator[Function]:
    most = sum(weight for _, weight in terms)
    # Adders want plain wires, so where most bits are inverted we bound the sum of their opposites.
    flip = 2 * sum(bit.is_inverter for bit, _ in terms) > len(terms)
    if flip:
        terms, threshold = [(negate(bit), weight) for bit, weight in terms], most - threshold + 1
    for heap in folded.compressions(builder, heap_of(terms), most.bit_length()):
        if reached := _cascade(builder, terms_of(heap), threshold):
            yield negate(reached) if flip else reached


def _by_columns(builder: Builder, terms: Weighted, threshold: int) -> Iterator[Function | None]:
    most = sum(weight for _, weight in terms)
    if not 0 < threshold <= most:
        yield TRUE if threshold <= 0 else FALSE
        return
    for heap in columns.reductions(builder, heap_of(terms), most.bit_length()):
        for step, (rest, needed) in enumerate(columns.shortened(builder, heap, threshold)):
            bits, offset = positive(terms_of(rest))
            if len(bits) <= _SHORT_CASCADE or (step == 0 and tallest(rest) <= 2):
                yield _cascade(builder, bits, needed - offset)
            if len(bits) <= builder.lut_inputs:
                break


def _cascade(builder: Builder, terms: Weighted, threshold: int) -> Function | None:
    if len(terms) > max(_LONGEST_CASCADE, 2 * len({weight for _, weight in terms})):
        return None
    terms = sorted(terms, key=lambda term: (term[1] & -term[1], term[1]))
    plan = _plan(tuple(weight for _, weight in terms), threshold, builder.lut_inputs)
    if plan is None:
        return None
    if not plan[-1][cascade.STATE_BITS]:
        return FALSE if plan[-1][cascade.MOST] else TRUE
    cuts = [len(terms)]
    while plan[cuts[0]][cascade.PREVIOUS] >= 0:
        cuts.insert(0, plan[cuts[0]][cascade.PREVIOUS])
    state: Number = []
    for start, stop in pairwise(cuts):
        state = _link(builder, list(map(builder.share, state)), terms[start:stop], plan[start], plan[stop])
    return state[0]


# A search lowers the same encoder and counters many times over.
@lru_cache(maxsize=8_192)
def _plan(weights: tuple[int, ...], threshold: int, lut_inputs: int) -> list[list[int]] | None:
    table = np.empty((len(weights) + 1, cascade.PLAN_COLUMNS), np.int64)
    luts = cascade.plan_cascade(np.array(weights, np.int64), threshold, lut_inputs, table)
    return table.tolist() if luts < cascade.INFEASIBLE else None


def _link(builder: Builder, state: Number, terms: Weighted, before: list[int], after: list[int]) -> Number:
    """One link of a cascade. A state counts the steps by which the shortfall is below its most."""
    bits, weights = zip(*weighted(state, before[cascade.STEP]), *terms, strict=True)
    step, most, span = after[cascade.STEP], after[cascade.MOST], after[cascade.MOST] - after[cascade.LEAST]
    shortfall = before[cascade.MOST] * before[cascade.STEP]
    states = tuple(min(max(most + (total - shortfall) // step, 0), span) for total in subset_sums(weights))
    return builder.tabulate(states, bits, after[cascade.STATE_BITS])
