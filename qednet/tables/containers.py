"""Files of named arrays, such as .npz, HDF5 and MATLAB: which arrays make the table."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import cache
from typing import get_args

from qednet.errors import QedError, require
from qednet.tables.arrays import Array, ColumnArrays, column_of_array, decoded, tables_of_arrays
from qednet.tables.matching import find_one
from qednet.tables.request import Part, Request
from qednet.tables.table import Table, check_width, listed, tidy_text

# A function opens each array, so that one which is not needed may hold anything. Groups nest with "/".
Container = dict[str, Callable[[], Array]]

# The usual names of each role, the best first. Letter case and underscores do not count.
_STEMS = {
    "X": ("x", "data", "features", "images"),
    "y": ("y", "target", "labels", "label", "targets"),
    "groups": ("groups",),
    "sample_weight": ("sampleweight",),
    "feature_names": ("featurenames",),
}


def read_container(arrays: Container, request: Request, remedy: str) -> Iterator[Table]:
    """Reads the part asked for, or the other part if that is all there is and a model is there to apply."""
    options, contents = request.options, _Contents(arrays, request)
    part = request.part
    reads_labels = request.labelled and options.label_from is None
    if part == "test" and reads_labels:
        contents.check_test_rows()
    if request.expected and not contents.find("X", part):
        part = "test" if part == "train" else "train"
    rows_key, labels_key = contents.find("X", part), contents.find("y", part)

    columns = contents.columns(rows_key)
    if columns:
        beside = ColumnArrays([contents.open(key) for key in columns])
        for table in tables_of_arrays(beside, None, None, "typed", request):
            yield replace(table, ordered=False, notes=contents.left_out(columns))
        return

    rows_key = rows_key or contents.only_matrix()
    if rows_key is None:
        contents.refuse_objects()
        raise QedError(
            f"it has no array X, only {listed(contents.keys) or 'other files'}. "
            f"{remedy}, or name the array of rows with --table."
        )
    rows = contents.open(rows_key)
    names = contents.feature_names()
    has_label_column = options.label or rows.dtype.names or (request.expected and request.expected.label)
    if reads_labels and not labels_key and not has_label_column:
        raise QedError(
            f"it has no array y, only {listed(contents.keys)}. {remedy}, or name the array or the column of "
            "labels with --label."
        )
    if options.label and not labels_key and not (names or rows.dtype.names or _is_number(options.label)):
        find_one(contents.keys, options.label, "--label", "array")
    contents.orient(rows, labels_key)

    labels = contents.open(labels_key) if reads_labels and labels_key else None
    vectors = {
        role: _vector(contents.open(key), rows)
        for role in ("groups", "sample_weight")
        if request.labelled and (key := contents.find(role, part))
    }
    has_test_rows = request.expected is None and any(contents.find(role, "test") for role in ("X", "y"))
    usual = [contents.find(role, part) for role in _STEMS for part in get_args(Part)]
    notes = (f"a sample in each column of {rows.name}",) * rows.is_turned
    notes += contents.left_out([rows_key, *usual])
    for table in tables_of_arrays(rows, labels, names, "features" if labels_key else "array", request):
        cells = {
            role: column_of_array(decoded(array.read(table.length), options)[:, 0], array.name)
            for role, array in vectors.items()
        }
        yield replace(
            table,
            groups=cells.get("groups"),
            weights=cells.get("sample_weight"),
            found_label=bool(labels_key and options.label and not _is_number(options.label)),
            has_test_rows=has_test_rows,
            notes=notes,
        )


def _vector(array: Array, rows: Array) -> Array:
    if array.shape == (1, len(rows)):
        array.turn()
    require(
        (len(array), array.width) == (len(rows), 1),
        f"{array.name} has shape {array.shape}, but must hold one value for each of the {len(rows):,} rows "
        f"of {rows.name}",
    )
    return array


def _is_number(column: str) -> bool:
    return column.removeprefix("-").isdecimal()


def _plain(name: str) -> str:
    return re.sub("[_ /-]", "", name.lower())


class _Contents:
    def __init__(self, arrays: Container, request: Request) -> None:
        options, self._request = request.options, request
        self._named = {"y": options.label, "groups": options.group, "sample_weight": options.sample_weight}
        if options.table is not None:
            wanted = options.table.strip("/")
            inside = {
                key.removeprefix(f"{wanted}/"): arrays[key] for key in arrays if key.startswith(f"{wanted}/")
            }
            if not inside:
                self._named["X"] = list(arrays)[find_one(list(arrays), wanted, "--table", "array")]
            arrays = inside or arrays
        while len(tops := {key.partition("/")[0] for key in arrays}) == 1 and all(
            "/" in key for key in arrays
        ):
            top = f"{tops.pop()}/"  # a group or a struct that holds everything
            arrays = {key.removeprefix(top): array for key, array in arrays.items()}
            self._named = {role: name and name.removeprefix(top) for role, name in self._named.items()}
        self.keys = list(arrays)
        self.open = cache(lambda key: arrays[key]())

    def find(self, role: str, part: Part) -> str | None:
        """By the name that a flag gives, or else by a usual one."""
        named = self._named.get(role)
        if named is None:
            return self._find(_STEMS[role], role, part)
        stem = re.sub("^train|train$", "", _plain(named))
        found = named if part == "train" and named in self.keys else self._find((stem,), role, part)
        # Beside an array of labels, --label can only be a slip, and is reported as one.
        return found or (self._find(_STEMS[role], role, part) if role == "y" and _is_number(named) else None)

    def _find(self, stems: tuple[str, ...], role: str, part: Part) -> str | None:
        for stem in stems:
            for spelling in ([stem] if part == "train" else []) + [stem + part, part + stem]:
                found = [key for key in self.keys if _plain(key) == spelling]
                require(
                    len(found) < 2, f"each of {listed(found)} could be {role}. Save it with only one of them."
                )
                if found:
                    return found[0]
        return None

    def left_out(self, read: Collection[str | None]) -> tuple[str, ...]:
        others = [key for key in self.keys if key not in read]
        return (f"left out {listed(others)}",) if others else ()

    def check_test_rows(self) -> None:
        rows, labels = self.find("X", "test"), self.find("y", "test")
        require(
            bool(rows) == bool(labels) or (rows and not self.find("y", "train")),
            f"it has {rows or labels} but no {'y_test' if rows else 'X_test'}. Give both or neither.",
        )

    def _readable(self) -> dict[str, Array]:
        arrays = {}
        for key in self.keys:
            try:
                arrays[key] = self.open(key)
            except QedError:
                if len(self.keys) == 1:
                    raise
        return arrays

    def refuse_objects(self) -> None:
        """An array that cannot be opened is the likeliest reason that no rows were found."""
        for key in self.keys:
            self.open(key)

    def only_matrix(self) -> str | None:
        arrays = self._readable()
        matrices = [key for key, array in arrays.items() if not array.is_vector or len(self.keys) == 1]
        return (
            matrices[0] if len(matrices) == 1 and not re.search("train|test", matrices[0].lower()) else None
        )

    def columns(self, rows_key: str | None) -> list[str]:
        """The longest vectors, if the file keeps each column as one. Then x and y are columns too."""
        if rows_key not in (None, "x") or (rows_key and not self.open(rows_key).is_vector):
            return []
        arrays = self._readable()
        if not all(array.is_vector for array in arrays.values()):
            return []
        longest = max((array.size for array in arrays.values()), default=0)
        keys = [key for key, array in arrays.items() if array.size == longest]
        usual = {self._find(stems, role, part) for role, stems in _STEMS.items() for part in get_args(Part)}
        expected = self._request.expected
        is_asked_for = expected and expected.named and {c.name for c in expected.inputs} <= set(keys)
        return keys if is_asked_for or (len(keys) > 1 and set(keys) - usual) else []

    def feature_names(self) -> list[str] | None:
        if (key := self.find("feature_names", "train")) is None:
            return None
        array = self.open(key)
        check_width(array.size)
        return [tidy_text(str(name)) for name in decoded(array.read(len(array)), self._request.options).flat]

    def orient(self, rows: Array, labels_key: str | None) -> None:
        """MATLAB often has a sample in each column. Only the count of labels, or a model, can show that."""
        if not rows.may_turn or len(rows.shape) < 2:
            return
        expected, last = self._request.expected, rows.shape[-1]
        if labels_key and (labels := self._readable().get(labels_key)):
            counts = (labels.size,) if labels.is_vector else labels.shape
            if len(rows) not in counts and last in counts:
                rows.turn()
            elif not labels.is_vector and len(rows) == len(labels) and last == labels.shape[-1] > len(rows):
                rows.turn()  # as many features as classes, and more samples than either
        elif expected:
            widths = (expected.count, expected.count + 1, len({c.index for c in expected.inputs}))
            if rows.width not in widths and rows.size // last == expected.count:
                rows.turn()
