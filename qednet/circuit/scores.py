"""How class scores appear in hardware."""

from typing import NamedTuple

from qednet.model import Net, Vote


class ScoreFormat(NamedTuple):
    """Each score is brought out unsigned, in `width` bits, as the oracle's score minus `offset`."""

    offset: int
    width: int


def score_ranges(net: Net) -> list[tuple[int, int]]:
    """For each class, limits that its score never leaves."""
    if not isinstance(net.decision, Vote):
        return [(0, 1)] * net.n_classes
    low, high = list(net.decision.bias), list(net.decision.bias)
    radices = net.radices
    for ballot in net.decision.ballots:
        extreme = ballot.weight * (radices[ballot.expert] - 1)
        low[ballot.target] += min(0, extreme)
        high[ballot.target] += max(0, extreme)
    return list(zip(low, high, strict=True))


def score_format(net: Net) -> ScoreFormat:
    lows, highs = zip(*score_ranges(net), strict=True)
    return ScoreFormat(min(lows), max(1, (max(highs) - min(lows)).bit_length()))
