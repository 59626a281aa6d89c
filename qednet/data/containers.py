"""Files of named arrays, such as .npz, HDF5 and MATLAB: which arrays make the table."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, get_args

from qednet._support.errors import QedError, listed, require
from qednet.data.arrays import Array, blocks_of_arrays, decoded
from qednet.data.block import Block, Origin, Part, Request, tidy_text
from qednet.data.matching import find_one, usable_widths
from qednet.data.options import ReadOptions
from qednet.model import Columns

# A function opens each array, so that one which is not needed may hold anything. Groups nest with "/".
Container = dict[str, Callable[[], Array]]

# The usual names of each role, the best first. Letter case and underscores do not count.
_STEMS = {
    "X": ("x", "data", "features", "images"),
    "y": ("y", "target", "labels", "label", "targets"),
    "groups": ("groups",),
    "sample_weight": ("sampleweight",),
    "recording": ("recording", "recordings"),
    "feature_names": ("featurenames",),
}
_NUMBER = re.compile(r"-?\d+")


def read_container(arrays: Container, request: Request, remedy: str) -> Iterator[Block]:
    """Reads the part asked for, or the other part if that is all there is and a model is there to apply."""
    options, expected, part = request.options, request.expected, request.part
    contents, reads_labels = (
        _Contents(arrays, options),
        request.labelled and not (options.label_from or options.intervals),
    )
    test_rows, test_labels = contents.find("X", "test"), contents.find("y", "test")
    is_odd = bool(test_rows) != bool(test_labels) and (test_labels or contents.find("y", "train"))
    if part == "test" and reads_labels and is_odd and not (request.anomaly and test_rows):
        absent = "y_test" if test_rows else "X_test"
        raise QedError(f"it has {test_rows or test_labels} but no {absent}. Give both or neither.")
    if expected and not contents.find("X", part):
        part = "test" if part == "train" else "train"
    rows_key, labels_key = contents.find("X", part), contents.find("y", part)
    if keys := contents.columns(rows_key, expected):
        yield from _read_columns(list(map(contents.open, keys)), request, contents.left_out(keys))
        return

    if (rows_key := rows_key or contents.only_matrix()) is None:
        for key in contents.keys:  # an array that cannot be opened is the likeliest cause
            contents.open(key)
        only = listed(contents.keys) or "other files"
        raise QedError(f"it has no array X, only {only}. {remedy}, or name the array of rows with --table.")
    rows, names = contents.open(rows_key), None
    if names_key := contents.find("feature_names", "train"):
        request.check_size(1, (array := contents.open(names_key)).size)
        names = [tidy_text(str(name)) for name in decoded(array.read(slice(0, len(array))), options).flat]
    has_label_column = options.label or rows.dtype.names or (expected and expected.label)
    may_be_by_folder = request.window and len(request.files) > 1
    if reads_labels and not (labels_key or has_label_column or may_be_by_folder or request.anomaly):
        remedy += ", or name the array or the column of labels with --label"
        raise QedError(f"it has no array y, only {listed(contents.keys)}. {remedy}.")
    is_named = bool(options.label and not _NUMBER.fullmatch(options.label))
    if is_named and not (labels_key or names or rows.dtype.names):
        find_one(contents.keys, str(options.label), "--label", "array")
    if rows.may_turn and _is_turned(rows, labels_key and contents.readable().get(labels_key), expected):
        rows.turn()

    labels = contents.open(labels_key) if reads_labels and labels_key else None
    roles = ["groups", "sample_weight"] if request.labelled else ["groups"] * bool(request.window)
    roles += ["recording"] * bool(request.window)
    vectors = {role: contents.open(found) for role in roles if (found := contents.find(role, part))}
    if request.window and expected and expected.recording in contents.keys and "recording" not in vectors:
        vectors["recording"] = contents.open(expected.recording)
    notes = (f"a sample in each column of {rows.name}",) * rows.is_turned
    known = [role for role in _STEMS if role != "recording" or request.window]
    notes += contents.left_out([rows_key, *(contents.find(r, p) for r in known for p in get_args(Part))])
    is_learned = not expected or (bool(options.earlier) and part == "train")
    is_found, is_tested = bool(labels_key and is_named), is_learned and bool(test_rows or test_labels)
    origin: Origin = "features" if labels_key else "array"
    for block in blocks_of_arrays(rows, labels, origin, request, vectors, names):
        yield replace(block, found_label=is_found, has_test_rows=is_tested, notes=notes)


def _read_columns(columns: list[Array], request: Request, notes: tuple[str, ...]) -> Iterator[Block]:
    def read(rows: slice) -> Block:
        cells, names = [c.cells(rows, request.options) for c in columns], [c.name for c in columns]
        return Block(cells, rows.stop - rows.start, names, "typed", ordered=False, notes=notes)

    for column in columns:
        if len(column) < column.size:
            column.turn()
    return request.sliced(read, len(columns[0]), len(columns))


def _is_turned(rows: Array, labels: Any, expected: Columns | None) -> bool:
    """MATLAB often has a sample in each column. Only the count of labels, or a model, can show that."""
    last = rows.shape[-1]
    if labels:
        counts = (labels.size,) if labels.is_vector else labels.shape
        # With as many features as classes, there are more samples than either.
        is_wide = not labels.is_vector and len(rows) == len(labels) and last == labels.shape[-1] > len(rows)
        return is_wide or (len(rows) not in counts and last in counts)
    if expected is None or len(rows.shape) == 1:
        return False
    return rows.width not in usable_widths(expected) and rows.size // last == expected.count


def _plain(name: str) -> str:
    return re.sub("[_ /-]", "", name.lower())


class _Contents:
    def __init__(self, arrays: Container, options: ReadOptions) -> None:
        self._named = {"y": options.label, "groups": options.group, "sample_weight": options.sample_weight}
        self._named["recording"] = options.recording
        if options.table is not None:
            top = options.table.strip("/") + "/"
            inside = {key.removeprefix(top): arrays[key] for key in arrays if key.startswith(top)}
            if not inside:
                self._named["X"] = list(arrays)[find_one(list(arrays), top[:-1], "--table", "array")]
            arrays = inside or arrays
        top = posixpath.commonpath([posixpath.dirname(key.lstrip("/")) for key in arrays] or [""]) + "/"
        arrays = {
            key.removeprefix(top): array for key, array in arrays.items()
        }  # from a group that holds all
        self._named = {role: name and name.removeprefix(top) for role, name in self._named.items()}
        self.keys, self.open = list(arrays), cache(lambda key: arrays[key]())

    def find(self, role: str, part: Part) -> str | None:
        """By the name that a flag gives, or else by a usual one."""
        if (named := self._named.get(role)) is None:
            return self._find(_STEMS[role], role, part)
        stem = re.sub("^train|train$", "", _plain(named))
        found = named if part == "train" and named in self.keys else self._find((stem,), role, part)
        # Beside an array of labels, --label can only be a slip, and is reported as one.
        is_slip = role == "y" and _NUMBER.fullmatch(named)
        return found or (self._find(_STEMS[role], role, part) if is_slip else None)

    def _find(self, stems: tuple[str, ...], role: str, part: Part) -> str | None:
        for stem in stems:
            for spelling in ([stem] if part == "train" else []) + [stem + part, part + stem]:
                if found := [key for key in self.keys if _plain(key) == spelling]:
                    require(len(found) == 1, f"each of {listed(found)} could be {role}. Keep only one.")
                    return found[0]
        return None

    def left_out(self, read: Collection[str | None]) -> tuple[str, ...]:
        others = [key for key in self.keys if key not in read]
        return (f"left out {listed(others)}",) if others else ()

    def readable(self) -> dict:
        arrays = {}
        for key in self.keys:
            with suppress(QedError):
                arrays[key] = self.open(key)
        return arrays

    def only_matrix(self) -> str | None:
        matrices = [key for key, a in self.readable().items() if not a.is_vector or len(self.keys) == 1]
        return matrices[0] if len(matrices) == 1 and not re.search("(?i)train|test", matrices[0]) else None

    def columns(self, rows_key: str | None, expected: Columns | None) -> list[str]:
        """The longest vectors, if the file keeps each column as one. Then x and y are columns too."""
        if rows_key not in (None, "x") or (rows_key and not self.open(rows_key).is_vector):
            return []
        arrays = self.readable()
        longest = max((array.size for array in arrays.values()), default=0)
        keys = [key for key, array in arrays.items() if array.size == longest]
        usual = {self._find(stems, role, part) for role, stems in _STEMS.items() for part in get_args(Part)}
        is_asked_for = expected and expected.named and {c.name for c in expected.inputs} <= set(keys)
        is_table = is_asked_for or (len(keys) > 1 and set(keys) - usual)
        return keys if is_table and all(array.is_vector for array in arrays.values()) else []
