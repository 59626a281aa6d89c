"""Inputs for simulation. They only suggest what to prove, so a poor choice costs time and never truth."""

from collections.abc import Iterable, Sequence

import numpy as np

from qednet.verify.proof.linear import Linear
from qednet.verify.proof.logic import Patterns


def packed(bits: np.ndarray) -> int:
    return int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little")


def unpacked(pattern: int, trials: int) -> np.ndarray:
    raw = np.frombuffer(pattern.to_bytes(-(-trials // 8), "little"), np.uint8)
    return np.unpackbits(raw, count=trials, bitorder="little")


def noise(rng: np.random.Generator, leaves: Iterable[int], trials: int) -> Patterns:
    return {leaf: int.from_bytes(rng.bytes(-(-trials // 8)), "little") % (1 << trials) for leaf in leaves}


def steered(
    rng: np.random.Generator, leaves: Iterable[int], sums: Sequence[Linear], each: int, plain: int
) -> tuple[Patterns, int]:
    """Gives each sum that many trials of its own, and then adds `plain` random ones. Returns their count too.

    Chance keeps a long sum near its middle. Here it goes to 0 and -1, near them, and all over its range.
    """
    trials = each * len(sums) + plain
    patterns = noise(rng, leaves, trials)
    for block, total in enumerate(sums):
        span = total.high - total.low
        distances = rng.choice([-1, 1], each) * np.floor(2 ** rng.uniform(0, span.bit_length(), each))
        choices = [-rng.integers(2, size=each), distances, total.low + np.round(rng.random(each) * span)]
        wanted = np.choose(np.arange(each) % 4 % 3 if total.low < 0 else 2, choices) - total.low
        left = span
        for literal, weight in sorted(total.terms, key=lambda term: -term[1]):
            bits = (wanted > left - weight) | (wanted >= weight) & (rng.random(each) * left < wanted)
            wanted, left = wanted - float(weight) * bits, left - weight
            if literal >> 1 in patterns:
                kept = patterns[literal >> 1] & ~((1 << each) - 1 << block * each)
                patterns[literal >> 1] = kept | packed(bits ^ bool(literal & 1)) << block * each
    return patterns, trials
