"""Finds the first of the largest scores, by a tournament or by elimination, whichever takes fewer LUTs.

A tournament's matches pass on only the winning score. Elimination finds the largest score from its top bit
down, and drops the classes that lack each bit. Both end in a decision tree, which names the winner.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from qednet.circuit.builder import Builder, constant, padded
from qednet.circuit.counters import at_least, weighted
from qednet.circuit.functions import AND, FALSE, OR, TRUE, Function, Number, negate, wire
from qednet.circuit.trees import Leaf, Tree, lower_tree, split

# Of (in the running, its bit, the largest score's bit): whether a class is still in the running.
_STAYS = 0b1000_1010


class _Entrant(NamedTuple):
    score: Number
    identity: Tree


def first_largest(builder: Builder, scores: Sequence[Number], tags: Sequence[int], tag_width: int) -> Number:
    """The tag of the winner."""
    since, width = builder.next_signal, max(map(len, scores))
    entrants = [
        _Entrant(padded(score, width), Leaf(padded(constant(tag), tag_width)))
        for score, tag in zip(scores, tags, strict=True)
    ]
    sizes = sorted({builder.lut_inputs, 4, _most_by_comparators(builder), 2}, reverse=True)
    winners: Iterator[Tree] = (_tournament(builder, entrants, most) for most in sizes)
    if not builder.chain.addend_inputs:
        winners = chain(winners, _eliminations(builder, entrants))
    return builder.cheapest((lower_tree(builder, winner, tag_width, since) for winner in winners), since)


def _tournament(builder: Builder, entrants: list[_Entrant], most_a_match: int) -> Tree:
    while len(entrants) > 1:
        waiting, entrants = entrants, []
        while waiting:
            size = min(len(waiting), most_a_match)
            while len(_signals(waiting[:size])) > builder.lut_inputs and size > 1:
                size -= 1
            if size > 1 or len(waiting) == 1:
                entrants.append(_match_in_one_lut(builder, waiting[:size]))
            else:
                size = min(len(waiting), most_a_match, _most_by_comparators(builder))
                entrants.append(_match_by_comparators(builder, waiting[:size]))
            waiting = waiting[size:]
        entrants = [_Entrant([builder.share(bit) for bit in score], identity) for score, identity in entrants]
    return entrants[0].identity


def _most_by_comparators(builder: Builder) -> int:
    """Three comparisons and three scores just fill a LUT of six inputs, which picks the best."""
    return builder.lut_inputs // 2


def _signals(entrants: list[_Entrant]) -> list[int]:
    return sorted({signal for entrant in entrants for bit in entrant.score for signal in bit.signals})


def _match_in_one_lut(builder: Builder, entrants: list[_Entrant]) -> _Entrant:
    """Each bit of the best score, and of who has it, is a table of all that the scores depend on."""
    if len(entrants) == 1:
        return entrants[0]
    signals = _signals(entrants)

    def value(bit: Function, pattern: int) -> int:
        return bit.truth >> sum((pattern >> signals.index(s) & 1) << i for i, s in enumerate(bit.signals)) & 1

    outcomes = [
        [sum(value(bit, pattern) << i for i, bit in enumerate(entrant.score)) for entrant in entrants]
        for pattern in range(1 << len(signals))
    ]
    inputs, index_bits = [wire(signal) for signal in signals], (len(entrants) - 1).bit_length()
    best = builder.tabulate(tuple(map(max, outcomes)), inputs, len(entrants[0].score))
    trees = [entrant.identity for entrant in entrants]
    for bit in builder.tabulate(tuple(scores.index(max(scores)) for scores in outcomes), inputs, index_bits):
        trees = [split(bit, trees[i], trees[min(i + 1, len(trees) - 1)]) for i in range(0, len(trees), 2)]
    return _Entrant(best, trees[0])


def _match_by_comparators(builder: Builder, entrants: list[_Entrant]) -> _Entrant:
    """Two or three entrants."""
    scores = [[builder.share(bit) for bit in entrant.score] for entrant in entrants]

    def beats(late: int, early: int) -> Function:
        return builder.share(at_least(builder, weighted(scores[late]) + weighted(scores[early], -1), 1))

    second_leads = beats(1, 0)
    best = [builder.mux(second_leads, *pair) for pair in zip(scores[0], scores[1], strict=True)]
    identity = split(second_leads, entrants[0].identity, entrants[1].identity)
    if len(entrants) == 3:
        third_wins = builder.lookup(AND, [beats(2, 0), beats(2, 1)])
        best = [builder.mux(third_wins, *pair) for pair in zip(best, scores[2], strict=True)]
        identity = split(third_wins, identity, entrants[2].identity)
    # The top bit of a maximum needs no comparison, and so often merges into the next match.
    best[-1] = builder.any_of(score[-1] for score in scores)
    return _Entrant(best, identity)


def _eliminations(builder: Builder, entrants: list[_Entrant]) -> Iterator[Tree]:
    scores = [entrant.score for entrant in entrants]
    identities = [entrant.identity for entrant in entrants]
    yield _first_of(builder, _holders_of_largest(builder, scores), identities)
    if len(scores[0]) <= 2:
        # If every score is 0 the first entrant wins, so that case needs no search for a largest score.
        leaders = [score[0] for score in scores] if len(scores[0]) == 1 else _leaders(builder, scores, TRUE)
        yield _first_of(builder, [*leaders, TRUE], [*identities, identities[0]])


def _holders_of_largest(builder: Builder, scores: list[Number]) -> list[Function]:
    running, lower = [TRUE] * len(scores), len(scores[0])
    if lower > 1:
        lower -= 2
        running = _leaders(builder, scores, builder.any_of(score[lower] for score in scores))
    for position in reversed(range(lower)):
        pairs = [
            [builder.share(stays), score[position]] for stays, score in zip(running, scores, strict=True)
        ]
        largest = builder.share(builder.any_of(builder.lookup(AND, pair) for pair in pairs))
        running = [builder.lookup(_STAYS, [*pair, largest]) for pair in pairs]
    return running


def _leaders(builder: Builder, scores: list[Number], any_second: Function) -> list[Function]:
    """Who is ahead on the top two bits. `any_second` is the best second bit, should no top bit be set."""
    top = builder.share(builder.any_of(score[-1] for score in scores))
    both = builder.any_of(builder.lookup(AND, score[-2:]) for score in scores)
    second = builder.share(builder.mux(top, any_second, both))
    return [
        builder.lookup(_STAYS, [builder.lookup(_STAYS, [TRUE, s[-1], top]), s[-2], second]) for s in scores
    ]


def _first_of(builder: Builder, flags: list[Function], identities: list[Tree]) -> Tree:
    """The identity beside the first flag that is set. One always is."""
    level = [pair for pair in zip(flags, identities, strict=True) if pair[0] != FALSE]
    while len(level) > 1:
        pairs = zip(level[::2], level[1::2], strict=False)
        merged = [
            (builder.lookup(OR, [a, b]), split(negate(a), early, late)) for (a, early), (b, late) in pairs
        ]
        level = merged + level[2 * len(merged) :]
    return level[0][1]
