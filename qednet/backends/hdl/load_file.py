"""NAME.load.hex: the words that a loader takes. docs/reference/loading.md gives the format."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from qednet._support.errors import QedError, require

WORD_BITS = 32
# Of CRC-32/XFER, less its top term. It has few taps, and each takes a LUT.
POLYNOMIAL = 0xAF
# The last column leaves its check word, the model's ID and then the settings in the loader's chain.
ID_LSB, SETTINGS_LSB = 32, 64


class Layout(NamedTuple):
    """A load is a head column, one for each entry of the deepest table, and one of settings."""

    wiring_id: int
    tables: int
    depth: int
    setting_bits: int

    @property
    def chain_bits(self) -> int:
        return max(self.tables, SETTINGS_LSB + self.setting_bits)

    @property
    def column_words(self) -> int:
        """With a bit to spare, which passes while the loader judges the head column."""
        return self.chain_bits // WORD_BITS + 1

    @property
    def column_bits(self) -> int:
        return self.column_words * WORD_BITS

    @property
    def columns(self) -> int:
        return self.depth + 2

    @property
    def words(self) -> int:
        return self.columns * self.column_words

    def words_of(self, model_id: int, truths: Sequence[int], settings: int) -> list[int]:
        head = (self.wiring_id << WORD_BITS | model_id) << self.column_bits - 2 * WORD_BITS
        entries = [
            sum((truth >> entry & 1) << table for table, truth in enumerate(truths))
            for entry in reversed(range(self.depth))
        ]
        columns = [head, *entries, settings << SETTINGS_LSB | model_id << ID_LSB]
        places = range(self.column_bits - WORD_BITS, -1, -WORD_BITS)
        words = [column >> place & (1 << WORD_BITS) - 1 for column in columns for place in places]
        for end in (self.column_words, len(words)):
            words[end - 1] = remainder(words[:end]) ^ self.wiring_id
        return words

    def check(self, words: Sequence[int], what: str) -> None:
        """Refuses all that the loader would, and a load that is too long."""
        require(words, f"{what} is empty")
        require(
            words[0] == self.wiring_id,
            f"{what} is for the wiring {words[0]:08x}, and the design has {self.wiring_id:08x}. "
            "Give a load that `qed retrain` made for this design.",
        )
        remedy = "Copy it again, or write it again with `qed export`."
        fault = "is cut short" if len(words) < self.words else "is too long"
        require(
            len(words) == self.words,
            f"{what} {fault}: it has {len(words):,} of {self.words:,} words. {remedy}",
        )
        is_whole = remainder(words[: self.column_words]) == remainder(words) == self.wiring_id
        require(is_whole, f"{what} is damaged: its check words do not fit. {remedy}")


def bits_of(words: Iterable[int]) -> list[int]:
    """In the order that they are sent."""
    return [word >> place & 1 for word in words for place in reversed(range(WORD_BITS))]


def remainder(words: Iterable[int]) -> int:
    value = 0
    for bit in bits_of(words):
        value = value << 1 | bit
        value ^= (value >> WORD_BITS) * (1 << WORD_BITS | POLYNOMIAL)
    return value


def load_text(words: Iterable[int]) -> str:
    return "".join(f"{word:08x}\n" for word in words)


def read_load(path: Path, layout: Layout) -> list[int]:
    """The words of a sound load for this layout."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            tokens = file.read(64 * layout.words).split()
    except OSError as error:
        raise QedError(f"cannot read the load {path}: {error.strerror}") from None
    for number, token in enumerate(tokens, 1):
        require(
            re.fullmatch("[0-9a-fA-F]{1,8}", token),
            f"word {number} of {path} is not 32 bits in hex. Give a NAME.load.hex as qednet wrote it.",
        )
    words = [int(token, 16) for token in tokens]
    layout.check(words, str(path))
    return words
