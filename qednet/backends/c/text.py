"""Values as C source: whole-number types, tables that stay in flash, and strings."""

import textwrap
from collections.abc import Iterable, Sequence

# The most bytes that an array may have on an AVR.
AVR_ARRAY_BYTES = 2**15 - 1
_LINE_LENGTH = 108


def type_bits(low: int, high: int) -> int:
    """The width of the narrowest type that holds low to high. It is signed just if `low` is negative."""
    needed = max(~low, high).bit_length() + 1 if low < 0 else high.bit_length()
    return next(bits for bits in (8, 16, 32, 64) if needed <= bits)


def integer_type(low: int, high: int) -> str:
    return f"{'u' * (low >= 0)}int{type_bits(low, high)}_t"


def working_type(ranges: Iterable[tuple[int, int]]) -> str:
    """The narrowest signed type that holds all of these, and that arithmetic does not widen."""
    bits = max((type_bits(min(low, -1), high) for low, high in ranges), default=16)
    return "int" if bits <= 16 else f"int{bits}_t"


def table(design: str, name: str, values: Iterable[int]) -> str:
    """A function that gives values[i]. The array is inside it, so it costs nothing unless it is called."""
    values = [int(value) for value in values] or [0]
    low, high = min(values), max(values)
    bits, kind = type_bits(low, high), integer_type(low, high)
    head = f"static inline {kind} {design}_{name}_({design}_index_ i)"
    if low == high:
        return f"{head} {{ (void)i; return {low}; }}"
    read = f"({kind}){design.upper()}_READ{bits}_(values[i])"
    return f"{head}\n{{\n{array(design, kind, 'values', values)}\n    return {read};\n}}"


def two_words(design: str, name: str, values: Iterable[int], bits: int) -> str:
    """Tables of the low bits and of the rest, for numbers that the arithmetic cannot hold whole."""
    values = list(values)
    low = table(design, f"{name}_low", (value % (1 << bits) for value in values))
    return low + "\n" + table(design, f"{name}_high", (value >> bits for value in values))


def array(design: str, kind: str, name: str, values: Sequence[int]) -> str:
    """A declaration within a function. C allows no empty array."""
    text = f"static const {kind} {name}[] {design.upper()}_FLASH_ = {{{', '.join(map(str, values or [0]))}}};"
    return textwrap.fill(
        text, _LINE_LENGTH, initial_indent=" " * 4, subsequent_indent=" " * 8, break_on_hyphens=False
    )


def packed(groups: Iterable[tuple[Sequence[int], int]]) -> bytes:
    """Groups of numbers, each with its width in bits, end to end from the lowest bit of the first byte."""
    digits = "".join(f"{value:0{width}b}"[::-1] for values, width in groups if width for value in values)
    return int(digits[::-1] or "0", 2).to_bytes(-(-len(digits) // 8), "little")


def string(label: object) -> str:
    """A string literal in UTF-8, with all that could end it or start a trigraph in octal."""
    plain = set(range(ord(" "), ord("~") + 1)) - set(b'"\\?')
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in str(label).encode()) + '"'
