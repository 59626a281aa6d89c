"""Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from qednet.errors import QedError
from qednet.tables.cells import Written
from qednet.tables.lines import open_lines
from qednet.tables.request import Request
from qednet.tables.table import Cells, Table, block_length, check_width, quoted, tidy_text

# A quoted value, a comment, a brace or a bare value. Commas and spaces only separate them.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%]+""")
_NEEDS_TOKENS = re.compile(r"""['"{}%\s]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

# A line's number, and its tokens.
_Lines = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class _Attribute:
    name: str
    values: list[str] | None  # if it is nominal
    absent: str  # what a sparse row leaves out

    def cells(self, tokens: tuple[str, ...], lines: tuple[int, ...]) -> Cells:
        values = [None if token == "?" else _unquoted(token) for token in tokens]
        written = Written(pa.array(values, pa.string()))
        if self.values is None:
            return written
        if strangers := set(values) - {*self.values, "", None}:
            row = min(map(values.index, strangers))
            raise _fault(lines[row], [tokens[row]], "has a value that its attribute does not list")
        return written.text()


def read_arff(path: Path, request: Request) -> Iterator[Table]:
    is_weighted = request.labelled and not request.options.sample_weight and _has_weights(path, request)
    with open_lines(path, request.options) as (text, done):
        lines = _tokenized(text)
        attributes = _read_header(lines)
        names, start = [attribute.name for attribute in attributes], 0
        records = ((number, *_record(number, tokens, attributes)) for number, tokens in lines)
        while block := list(islice(records, block_length(len(names), request.expected))):
            numbers, *columns, weights = zip(*block, strict=True)
            cells = [a.cells(column, numbers) for a, column in zip(attributes, columns, strict=True)]
            weighed = Written.spelt(list(weights)) if is_weighted else None
            yield Table(
                cells, len(block), names, "text", start, np.array(numbers), done=done(), weights=weighed
            )
            start += len(block)


def _tokenized(text: Iterator[str]) -> _Lines:
    for number, line in enumerate(map(str.strip, text), 1):
        if _NEEDS_TOKENS.search(line):
            tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
        else:
            tokens = line.split(",")
        if any(tokens):
            yield number, tokens


def _read_header(lines: _Lines) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, tokens in lines:
        keyword = tokens[0].lower()
        if keyword == "@data" and attributes:
            check_width(len(attributes))
            return attributes
        if keyword == "@attribute" and len(tokens) > 2:
            name, kind = tidy_text(_unquoted(tokens[1])), tokens[2].lower().partition("[")[0]
            if kind == "{" and tokens[-1] == "}":
                attributes.append(_Attribute(name, list(map(_unquoted, tokens[3:-1])), tokens[3]))
            elif kind in ("numeric", "real", "integer", "string", "date"):
                attributes.append(_Attribute(name, None, "?" if kind in ("string", "date") else "0"))
            else:
                raise _fault(number, tokens, "has a type other than numeric, nominal, string or date")
        elif keyword != "@relation":
            raise _fault(number, tokens, "does not follow the ARFF format")
    raise QedError("it has no @data line, so it is no ARFF file")


def _has_weights(path: Path, request: Request) -> bool:
    """Any row may be the first to state a weight. Weights that are all the same say nothing."""
    with open_lines(path, request.options) as (text, _):
        lines = _tokenized(text)
        _read_header(lines)
        weights = (_split_weight(tokens)[1] for _, tokens in lines)
        first = next(weights, None)
        return any(weight != first for weight in weights)


def _split_weight(tokens: list[str]) -> tuple[list[str], str]:
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        return tokens[:-3], tokens[-2]
    return tokens, "1"


def _record(number: int, tokens: list[str], attributes: list[_Attribute]) -> list[str]:
    """A token for each attribute, and then the weight."""
    values, weight = _split_weight(tokens)
    if values[0] == "{" and values[-1] == "}":
        pairs, values = values[1:-1], [attribute.absent for attribute in attributes]
        if len(pairs) % 2 or not all(i.isdecimal() and int(i) < len(values) for i in pairs[::2]):
            raise _fault(number, tokens, "is not pairs of an attribute's index and a value")
        for index, value in zip(pairs[::2], pairs[1::2], strict=True):
            values[int(index)] = value
    if len(values) != len(attributes):
        raise _fault(number, tokens, "does not have one value for each attribute")
    return [*values, weight]


def _unquoted(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] in "'\"":
        return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
    return token


def _fault(number: int, tokens: list[str], fault: str) -> QedError:
    return QedError(f"line {number} ({quoted(' '.join(tokens))}) {fault}. Mend it.")
