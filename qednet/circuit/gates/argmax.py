"""Finds the class of highest score: first that score, bit by bit from the top, and then who has it."""

from typing import NamedTuple

from qednet.circuit.gates.network import TRUE, Literal, Network, Terms, Word, all_positive, weighted
from qednet.circuit.gates.sums import at_least, total


class Score(NamedTuple):
    target: int
    terms: Terms  # with positive weights
    low: int  # added to them

    @classmethod
    def of(cls, target: int, terms: Terms, bias: int) -> "Score":
        terms, constant = all_positive(terms)
        return cls(target, terms, constant + bias)

    @property
    def high(self) -> int:
        return self.low + sum(weight for _, weight in self.terms)


def argmax(network: Network, scores: list[Score], width: int) -> Word:
    """The winner's index. Of equal scores, the first in the list wins."""
    # To move a class from the front of the list to its end, and add 1 to its score, changes no result.
    # So let the list start with the class that wins when no vote is cast, and count from its score.
    start = max(range(len(scores)), key=lambda i: scores[i].low)
    floor = scores[start].low
    turned = [*scores[start:], *(score._replace(low=score.low + 1) for score in scores[:start])]
    default, *others = (score._replace(low=score.low - floor) for score in turned)
    scores = [default, *(score for score in others if score.high > 0)]

    def index(leaders: list[tuple[Literal, Score]]) -> Word:
        cases = ([(leads, bool(score.target >> b & 1)) for leads, score in leaders] for b in range(width))
        return [network.first_of(bits, default.target >> b & 1) for b, bits in enumerate(cases)]

    if len(scores) <= 2:
        rival = scores[-1]
        lead = [*rival.terms, *((bit, -weight) for bit, weight in default.terms)]
        return index([(at_least(network, lead, 1 - rival.low), rival)])
    ways = [_among_counts]
    if max(len(score.terms) for score in scores) <= network.limits.fan_in:
        ways.append(_among_votes)
    return network.cheapest(index(list(zip(way(network, scores), scores, strict=True))) for way in ways)


def _among_votes(network: Network, scores: list[Score]) -> list[Literal]:
    """Whether each score is the highest and above 0. With few votes, each gate reads them uncounted."""
    less_best: Terms = []  # minus the bits, as far as they are known, of the highest score less 1

    def above(step: int) -> list[Literal]:
        return [at_least(network, score.terms + less_best, step + 1 - score.low) for score in scores]

    for place in reversed(range((max(score.high for score in scores) - 1).bit_length())):
        less_best.append((network.any_of(above(1 << place)), -(1 << place)))
    return above(0)


def _among_counts(network: Network, scores: list[Score]) -> list[Literal]:
    """Whether each score is the highest, from their counts in binary."""
    lowest = min(score.low for score in scores)
    width = (max(score.high for score in scores) - lowest).bit_length()
    words = [total(network, score.terms, score.low - lowest, width) for score in scores]
    # A class is `level` if it has the best bits from `settled` up. Between, its own bits are compared anew.
    level, settled, best = [TRUE] * len(scores), width, [TRUE] * width

    def matches(place: int) -> list[tuple[Terms, int]]:
        worth, wanted = 1 << settled - place, weighted(best[place:settled], -1)
        return [
            ([(is_level, worth), *weighted(word[place:settled]), *wanted], worth)
            for is_level, word in zip(level, words, strict=True)
        ]

    for place in reversed(range(width)):
        if any(network.gate(*match) is None for match in matches(place)):
            level, settled = [at_least(network, *match) for match in matches(place + 1)], place + 1
        best[place] = network.any_of(at_least(network, *match) for match in matches(place))
    return [at_least(network, *match) for match in matches(0)]
