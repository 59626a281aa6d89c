"""Columns held in Arrow arrays, which convert a whole column in one call; and Parquet, which stores them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qednet.data import notation
from qednet.data.block import Block, Cells, Numbers, Request, Text, Unusable, tidy_text


@dataclass(frozen=True)
class Written:
    """Cells as they were written, which may prove to be numbers or categories."""

    strings: pa.Array
    decimal: str = "."
    grouped: bool = False  # whether marks may stand between thousands

    def numbers(self) -> tuple[np.ndarray, np.ndarray | None]:
        strings, words = self._in_plain_notation(pc.utf8_trim_whitespace(self.strings)), None
        try:
            values = strings.cast(pa.float64()).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:
            strings, words = _keep_numbers(strings)
            values = strings.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if (np.abs(values) >= 2**53).any():
            with suppress(pa.ArrowInvalid):  # unless all are 64-bit integers, the floats are the best we have
                values = pc.utf8_ltrim(strings, "+").cast(pa.int64()).to_numpy()
        return values, words

    def _in_plain_notation(self, strings: pa.Array) -> pa.Array:
        if self.grouped:
            marks = "[ '\xa0\u202f" + ("," if self.decimal == "." else ".") + "]"
            pattern = rf"^[+-]?[1-9][0-9]{{0,2}}({marks}[0-9]{{3}})+([{self.decimal}][0-9]*)?$"
            bare = pc.replace_substring_regex(strings, marks, "")
            strings = pc.if_else(pc.match_substring_regex(strings, pattern), bare, strings)
        if self.decimal == ",":  # the two marks trade places, so that a cell with a point is no number
            for old, new in ((".", "!"), (",", ".")):
                strings = pc.replace_substring(strings, old, new)
        return strings

    @classmethod
    def spelt(cls, strings: Sequence[str | None], like: Cells | None = None) -> "Written":
        """In plain notation, or in that of other cells."""
        array = pa.array(strings, pa.string())
        return replace(like, strings=array) if isinstance(like, Written) else cls(array)

    def first_match(self, pattern: str) -> int:
        """Its row, or -1."""
        return pc.index(pc.match_substring_regex(self.strings, rf"^\s*{pattern}\s*$"), True).as_py()

    def text(self) -> Text:
        encoded = self.strings.dictionary_encode()
        return Text.tidied(encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy())


def _keep_numbers(strings: pa.Array) -> tuple[pa.Array, np.ndarray | None]:
    """The strings with null for all but numbers, and a mask of those that were not marks for a gap."""
    strings = pc.replace_substring(pc.utf8_lower(strings.fill_null("")), notation.MINUS, "-")
    for word, digit in (("false", "0"), ("true", "1")):
        strings = pc.if_else(pc.equal(strings, word), digit, strings)
    is_number = pc.match_substring_regex(strings, f"^{notation.NUMBER}$")
    is_gap = pc.is_in(strings, pa.array(notation.MISSING))
    words = ~pc.or_(is_number, is_gap).to_numpy(zero_copy_only=False)
    return pc.if_else(is_number, strings, None), words if words.any() else None


def cells_of(array: pa.Array, name: str) -> Cells:
    """A column whose source states its type."""
    kind, types = array.type, pa.types
    if types.is_dictionary(kind):
        values = cells_of(array.dictionary, name)  # decoding would fail on the views that Polars gives
        if isinstance(values, Unusable):
            return values
        text, indices = values.text(), array.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        return Text.tidied(text.values, np.append(text.codes, -1)[indices])
    if types.is_null(kind) or (types.is_boolean(kind) and array.null_count):
        return Numbers(array.cast(pa.float32()).to_numpy(zero_copy_only=False))
    if types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind):
        return Numbers(array.to_numpy(zero_copy_only=False))
    if types.is_decimal(kind):  # through text, which rounds as the same number in a CSV file does
        return Numbers(Written(array.cast(pa.string())).numbers()[0])
    if re.fullmatch("(large_)?(string|binary)(_view)?", str(kind)):
        strings = array.cast(pa.string())
        strings.validate(full=True)
        return Written(strings)
    spelt = (lambda: Written(array.cast(pa.string())).text()) if types.is_temporal(kind) else None
    return Unusable(name, str(kind), spelt)


def read_parquet(path: Path, request: Request) -> Iterator[Block]:
    from pyarrow.parquet import ParquetFile

    # With a buffer and no reading ahead, Arrow holds a page of each column, however large a row group is.
    with path.open("rb") as source, ParquetFile(source, buffer_size=2**16, pre_buffer=False) as file:
        stored, total, start = file.schema_arrow.names, file.metadata.num_rows, 0
        # pandas and Dask make up these names for an index.
        kept = [i for i, name in enumerate(stored) if not name.startswith(("__index_level_", "__null_dask_"))]
        request.check_size(total, len(kept))
        levels = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        names = [tidy_text(stored[i]) for i in kept]
        index = tuple(at for at, i in enumerate(kept) if stored[i] in levels)
        for batch in file.iter_batches(request.block_length(len(stored)), use_threads=False):
            cells, stop = [cells_of(batch.column(i), stored[i]) for i in kept], start + len(batch)
            yield Block(cells, len(batch), names, "typed", start, done=stop / total, index=index)
            start = stop
