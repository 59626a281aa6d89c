"""How numbers are written in text."""

import re
from collections.abc import Iterable

from qednet._support.errors import QedError, quoted
from qednet.data.block import Block

# Both `re` and Arrow read these patterns. They, and the words below, apply to lower-case text.
NUMBER = r"[+-]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)"
MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", "-")
MARKS_FOR_A_GAP = set(MISSING) - {"none", "-"}  # among categories, those two usually mean what they say
MINUS = "\N{MINUS SIGN}"
# Amounts with a unit or a currency sign, percentages, dates and the like: a digit before any letter.
NUMERAL = re.compile(r"[\W_]*\d")
# Hexadecimal IDs such as 01E2 pass for numbers, but programs write an exponent with a point or a sign.
HEX_CODE = "[0-9]+[eE][0-9]+"

_ANY_NUMBER = re.compile(rf"[+{MINUS}-]?([.,]?\d([\d.,]*\d)?\.?(e[+-]?\d+)?|inf|infinity)|true|false", re.I)
_FRACTION = re.compile(rf"[+{MINUS}-]?(\d+[ .,'\xa0\u202f])*?\d*(?P<mark>[.,])\d+(e[+-]?\d+)?", re.I)
_THOUSANDS = re.compile(rf"[+{MINUS}-]?[1-9]\d{{0,2}}([.,])\d{{3}}(\1\d{{3}})*")
_LONGEST_NUMBER = 64
FEWEST_ROWS = 10  # fewer may show a pattern by chance


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, with either decimal mark."""
    return len(cell) <= _LONGEST_NUMBER and _ANY_NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return not is_number(cell) and cell.lower() not in MISSING


def advice_on(cell: str, block: Block) -> str:
    """What to do about a cell that is not a number in the file's notation."""
    if block.origin in ("text", "sheet") and len(cell) <= _LONGEST_NUMBER and _FRACTION.fullmatch(cell):
        return "Name the decimal mark with --decimal, which also allows marks between thousands"
    return "Mend the cell"


def find_decimal(cells: Iterable[str], separator: str | None) -> str:
    """The decimal mark that most of these cells use."""
    sure = {".": 0, ",": 0}
    doubtful: dict[str, str] = {}
    for cell in cells:
        if len(cell) <= _LONGEST_NUMBER and (match := _FRACTION.fullmatch(cell)):
            if _THOUSANDS.fullmatch(cell):
                doubtful.setdefault(match["mark"], cell)
            elif cell.count(match["mark"]) == 1:
                sure[match["mark"]] += 1
    if any(sure.values()):
        return "," if sure[","] > sure["."] else "."
    # Semicolons are what spreadsheets write in the countries where 1.234 is a whole number.
    if example := doubtful.get(",") or (separator == ";" and doubtful.get(".")):
        doubt = f"the mark in {quoted(example)} may be a decimal mark or stand between thousands"
        raise QedError(f"{doubt}. Name the file's decimal mark with --decimal . or --decimal ,")
    return "."
