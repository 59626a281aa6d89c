"""Saturated and logarithmic codes, as gates."""

from qednet.circuit.gates.network import FALSE, TRUE, Network, Terms, Word, all_positive, weighted
from qednet.circuit.gates.sums import at_least, total
from qednet.model.graph import Clip, Logarithm


def clip(network: Network, code: Clip, level: Terms) -> tuple[Word, Terms]:
    """The code, and its level in the form that is now cheapest to compare."""
    # Start from a whole number of ranges below the offset, so that the low bits are those of the code.
    terms, lowest = all_positive(level)
    start = code.offset + (lowest - code.offset >> code.width << code.width)
    highest = lowest + sum(weight for _, weight in terms)
    word = total(network, level, -start, max(code.width, (highest - start).bit_length()))
    if len(code.terms) > 1:
        level = [*weighted(word), (TRUE, start)]
    below = at_least(network, level, code.offset) ^ 1
    above = at_least(network, level, code.offset + code.high + 1)
    return [network.first_of([(below, False), (above, True)], bit) for bit in word[: code.width]], level


def logarithm(network: Network, code: Logarithm, level: Terms) -> Word:
    """A thermometer of the level's length gives the exponent, and picks the bits after the leading one."""
    magnitude = [bit for bit, weight in level if weight > 0]
    starts = [0, *(1 << one for one in range(code.mantissa, len(magnitude)))]
    reached = [*(at_least(network, level, start) for start in starts), FALSE]
    exponents, word = range(len(starts)), []
    for place in range(code.mantissa):
        picks = ([reached[e], reached[e + 1] ^ 1, magnitude[max(0, e - 1) + place]] for e in exponents)
        word.append(network.any_of(map(network.all_of, picks)))
    for place in range(code.width - code.mantissa):
        word.append(network.first_of([(reached[e], bool(e >> place & 1)) for e in exponents[::-1]], FALSE))
    return word
