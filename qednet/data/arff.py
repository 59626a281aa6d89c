"""Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from qednet._support.errors import QedError, quoted
from qednet.data.block import Block, Cells, Record, Request, tidy_text
from qednet.data.cells import Written
from qednet.data.formats import open_lines

# A quoted value, a comment, a brace or a bare value. Commas and spaces only separate them.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%]+""")
_NEEDS_TOKENS = re.compile(r"""['"{}%\s]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_ABSENT = {"numeric": "0", "real": "0", "integer": "0", "string": "?", "date": "?"}  # from a sparse row


def read_arff(path: Path, request: Request) -> Iterator[Block]:
    is_weighted = request.labelled and not request.options.sample_weight and _has_weights(path, request)
    with open_lines(path, request.options) as (text, done):
        attributes = list(_attributes(lines := _tokenized(text)))
        request.check_size(1, len(attributes))
        names, absent, listings = map(list, zip(*attributes, strict=True))
        records = ((number, _record(number, tokens, absent)) for number, tokens in lines)
        for start, numbers, rows in request.batched(records, len(names)):
            *columns, weights = zip(*rows, strict=True)
            cells = [_cells(*pair, numbers) for pair in zip(columns, listings, strict=True)]
            weighed = Written.spelt(weights) if is_weighted else None
            yield Block(cells, len(rows), names, "text", start, numbers, done(), weights=weighed)


def _tokenized(text: Iterator[str]) -> Iterator[Record]:
    for number, line in enumerate(map(str.strip, text), 1):
        is_plain = not _NEEDS_TOKENS.search(line)
        tokens = line.split(",") if is_plain else [t for t in _TOKEN.findall(line) if t[0] != "%"]
        if any(tokens):
            yield number, tokens


def _attributes(lines: Iterator[Record]) -> Iterator[tuple[str, str, set[str] | None]]:
    """Reads the header. For each: its name, what a sparse row leaves out, and its values if it lists them."""
    for number, tokens in lines:
        if (keyword := tokens[0].lower()) == "@data":
            return
        if keyword == "@attribute" and len(tokens) > 2:
            name, kind = tidy_text(_unquoted(tokens[1])), tokens[2].lower().partition("[")[0]
            if kind == "{" and tokens[-1] == "}":
                yield name, tokens[3], set(map(_unquoted, tokens[3:-1]))
            elif kind in _ABSENT:
                yield name, _ABSENT[kind], None
            else:
                raise _fault(number, tokens, "has a type other than numeric, nominal, string or date")
        elif keyword != "@relation":
            raise _fault(number, tokens, "does not follow the ARFF format")
    raise QedError("it has no @data line, so it is no ARFF file")


def _has_weights(path: Path, request: Request) -> bool:
    """Any row may be the first to state a weight. Weights that are all the same say nothing."""
    with open_lines(path, request.options) as (text, _):
        weights = (_split_weight(tokens)[1] for _, tokens in _tokenized(text) if tokens[0][:1] != "@")
        first = next(weights, None)
        return any(weight != first for weight in weights)


def _split_weight(tokens: list[str]) -> tuple[list[str], str]:
    return (tokens[:-3], tokens[-2]) if len(tokens) > 3 and tokens[-3::2] == ["{", "}"] else (tokens, "1")


def _record(number: int, tokens: list[str], absent: list[str]) -> list[str]:
    """A token for each attribute, and then the weight."""
    values, weight = _split_weight(tokens)
    if values[0] == "{" and values[-1] == "}":
        pairs, values = values[1:-1], absent.copy()
        if len(pairs) % 2 or not all(i.isdecimal() and int(i) < len(values) for i in pairs[::2]):
            raise _fault(number, tokens, "is not pairs of an attribute's index and a value")
        for index, value in zip(pairs[::2], pairs[1::2], strict=True):
            values[int(index)] = value
    if len(values) != len(absent):
        raise _fault(number, tokens, "does not have one value for each attribute")
    return [*values, weight]


def _cells(tokens: tuple[str, ...], listing: set[str] | None, lines: np.ndarray) -> Cells:
    values = ["" if token == "?" else _unquoted(token) for token in tokens]
    if listing and (strangers := set(values) - listing - {""}):
        row = min(map(values.index, strangers))
        raise _fault(lines[row], [tokens[row]], "has a value that its attribute does not list")
    return Written.spelt(values).text() if listing else Written.spelt([value or None for value in values])


def _unquoted(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] in "'\"":
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
    return token


def _fault(number: int, tokens: list[str], fault: str) -> QedError:
    return QedError(f"line {number} ({quoted(' '.join(tokens))}) {fault}. Mend it.")
