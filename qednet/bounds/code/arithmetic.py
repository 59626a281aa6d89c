"""An adaptive arithmetic coder in whole numbers.

Each choice narrows an interval of [0, 1), and the code word names a binary interval inside the last one.
Different choices give disjoint intervals, so no word is a prefix of another.

Each method returns the value that it coded, so that a decoder can share the methods and ignore their input.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import accumulate, pairwise

WORD = 32
LEAST_WIDTH = 64  # bits; far above any alphabet, so rounding wastes next to nothing
WINDOW = LEAST_WIDTH + WORD


class Encoder:
    def __init__(self) -> None:
        self._width = 1 << WINDOW
        # Twice the Krichevsky-Trofimov counts of False and True in each context.
        self._counts: defaultdict[Hashable, list[int]] = defaultdict(lambda: [1, 1])
        self._low = 0
        self._words: list[int] = []  # each may hold a carry, which `finish` passes up

    def flag(self, context: Hashable, value: bool = False) -> bool:
        counts = self._counts[context]
        value = self._choose(counts[0], counts[1], value)
        counts[value] += 2
        return value

    def symbol(self, context: Hashable, size: int, value: int = 0) -> int:
        """One of `size` values, whose frequencies are learned."""
        low, high = 0, size
        while high - low > 1:
            middle = (low + high) // 2
            if self.flag((context, low, high), value >= middle):
                low = middle
            else:
                high = middle
        return low

    def natural(self, context: Hashable, value: int = 0) -> int:
        """Any whole number from 0: the length of its successor in unary, then the digits."""
        length = 0
        while self.flag((context, "longer", length), (value + 1) >> (length + 1) > 0):
            length += 1
        coded = 1
        for place in reversed(range(length)):
            digit = (value + 1) >> place & 1
            # Only the leading digits recur often enough to be worth learning.
            learned = coded < 8
            digit = self.flag((context, length, coded), bool(digit)) if learned else self.uniform(2, digit)
            coded = 2 * coded + digit
        return coded - 1

    def integer(self, context: Hashable, value: int = 0) -> int:
        size = self.natural(context, abs(value))
        return -size if size and self.flag((context, "negative"), value < 0) else size

    def subset(self, context: Hashable, members: Sequence[int] = ()) -> list[int]:
        """A rising list of whole numbers, by its gaps."""
        count = self.natural((context, "count"), len(members))
        gaps = [b - a - 1 for a, b in pairwise([-1, *members])] or [0] * count
        steps = [self.natural((context, "gap", count.bit_length()), gap) + 1 for gap in gaps]
        return [end - 1 for end in accumulate(steps)]

    def text(self, context: Hashable, value: str = "") -> str:
        """ASCII text."""
        length = self.natural((context, "length"), len(value))
        return "".join(chr(self.symbol(context, 128, ord(letter))) for letter in value.ljust(length))

    def uniform(self, size: int, value: int = 0) -> int:
        """One of `size` equally likely values, for a size below 2^56."""
        assert 0 <= value < size
        self._narrow(value, 1, size)
        return value

    def _choose(self, against: int, towards: int, value: bool) -> bool:
        self._narrow(against if value else 0, towards if value else against, against + towards)
        return value

    def _narrow(self, start: int, size: int, total: int) -> None:
        step = self._width // total
        self._low += step * start
        self._width = step * size
        while not self._width >> LEAST_WIDTH:
            word, rest = divmod(self._low, 1 << LEAST_WIDTH)
            self._words.append(word)
            self._low, self._width = rest << WORD, self._width << WORD

    def finish(self) -> str:
        """The code word, as 0s and 1s."""
        spare = self._width.bit_length() - 2  # a block of at most half the width always fits
        carry, tail = divmod(-(-self._low >> spare), 1 << (WINDOW - spare))
        pieces = [f"{tail:0{WINDOW - spare}b}"]
        for word in reversed(self._words):
            carry, word = divmod(word + carry, 1 << WORD)
            pieces.append(f"{word:0{WORD}b}")
        return "".join(reversed(pieces))
