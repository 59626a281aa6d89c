"""Finds the first of the largest scores."""

from collections.abc import Sequence
from typing import NamedTuple

from qednet.circuit.builder import Builder, Number, constant, padded
from qednet.circuit.counters import at_least, weighted
from qednet.circuit.functions import TRUE, Function
from qednet.circuit.netlist import LUT_INPUTS


class _Entrant(NamedTuple):
    score: Number
    tag: Number


def first_largest(builder: Builder, scores: Sequence[Number], tags: Sequence[int], tag_width: int) -> Number:
    """The tag of the winner, by the cheaper of two methods."""
    since = builder.next_signal
    width = max(map(len, scores))
    entrants = [
        _Entrant(padded(score, width), padded(constant(tag), tag_width))
        for score, tag in zip(scores, tags, strict=True)
    ]
    return builder.cheapest([_tournament(builder, entrants), _elimination(builder, entrants)], since)


def _tournament(builder: Builder, entrants: list[_Entrant]) -> Number:
    while len(entrants) > 1:
        pairs = zip(entrants[::2], entrants[1::2], strict=False)
        entrants = [_match(builder, *pair) for pair in pairs] + entrants[len(entrants) & ~1 :]
    return entrants[0].tag


def _match(builder: Builder, first: _Entrant, second: _Entrant) -> _Entrant:
    a, b = ([builder.share(bit) for bit in entrant.score] for entrant in (first, second))
    overtakes = builder.share(at_least(builder, weighted(b) + weighted(a, -1), 1))
    # The top bits of a maximum depend on the top bits alone, so they need not wait for the comparison.
    top = min(len(a), LUT_INPUTS // 2)
    low = len(a) - top
    score = [builder.mux(overtakes, a[i], b[i]) for i in range(low)]
    larger = tuple(max(divmod(both, 1 << top)) for both in range(1 << 2 * top))
    score += builder.tabulate(larger, a[low:] + b[low:], top)
    return _Entrant(
        score, [builder.mux(overtakes, *pair) for pair in zip(first.tag, second.tag, strict=True)]
    )


def _elimination(builder: Builder, entrants: list[_Entrant]) -> Number:
    """From the top bit down, drops those that lack a bit which another has. Cheap for narrow scores."""
    alive = [TRUE] * len(entrants)
    for position in reversed(range(len(entrants[0].score))):
        bits = [entrant.score[position] for entrant in entrants]
        alive = [builder.share(one) if len(one.signals) > 3 else one for one in alive]
        leading = [builder.lookup(0b1000, pair) for pair in zip(alive, bits, strict=True)]
        anyone = builder.share(builder.any_of(leading))
        alive = [builder.mux(anyone, *pair) for pair in zip(alive, leading, strict=True)]
    return _first_alive(builder, alive, [entrant.tag for entrant in entrants])


def _first_alive(builder: Builder, alive: list[Function], tags: list[Number]) -> Number:
    if len(tags) == 1:
        return tags[0]
    half = 1 << ((len(tags) - 1).bit_length() - 1)
    early, late = (
        _first_alive(builder, alive[:half], tags[:half]),
        _first_alive(builder, alive[half:], tags[half:]),
    )
    found = builder.any_of(alive[:half])
    return [builder.mux(found, *pair) for pair in zip(late, early, strict=True)]
