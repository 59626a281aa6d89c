"""The trees and RNTuples of ROOT files."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import uproot  # isort: skip  # first, so that a message about the missing extra names it
import awkward as ak
import numpy as np
from uproot.interpretation.identify import UnknownInterpretation

from qednet._support.errors import QedError, listed, require
from qednet.data.arrays import column_of_array
from qednet.data.block import Block, Cells, Request
from qednet.data.matching import find_several

_TABLES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
_UNREADABLE = (ValueError, KeyError, NotImplementedError, UnknownInterpretation)  # C++ classes raise these


def read_root(path: Path, request: Request) -> Iterator[Block]:
    # Given a name, uproot would take a colon in it for a URL or for the name of a tree.
    with path.open("rb") as file, uproot.open(file, array_cache=None) as directory:
        trees = [name for name, kind in directory.classnames(cycle=False).items() if kind in _TABLES]
        require(trees, "it has no tree, and qednet does not read histograms or other objects")
        options = request.options
        if options.table is not None:
            trees = [trees[i] for i in sorted(find_several(trees, [options.table], "--table", "tree"))]
        elif len(trees) > 1 and options.label_from != "tree":
            remedy = "Choose with --table, or make each a class with --label-from tree"
            raise QedError(f"it has {len(trees)} trees ({listed(trees)}). {remedy}.")
        for name in trees:
            is_label = options.label_from == "tree" and request.labelled
            yield from _read_tree(directory[name], name.rpartition("/")[2] if is_label else None, request)


def _read_tree(tree: Any, label: str | None, request: Request) -> Iterator[Block]:
    kept = []  # the branches that give each entry the same columns
    for key in (keys := tree.keys(recursive=False)):
        with suppress(*_UNREADABLE):
            kept += [key] * _is_flat(tree.arrays([key], entry_stop=0)[key].type.content)
    others = [key for key in keys if key not in kept]
    require(kept, f"no branch has a fixed number of values for each entry ({listed(others)})")
    notes = (f"left out {listed(others)}, of no fixed length",) if others else ()

    def read(rows: slice) -> Block:
        records = tree.arrays(kept, entry_start=rows.start, entry_stop=rows.stop)
        columns = {name: cells for key in kept for name, cells in _columns(records[key], key)}
        labels = None if label is None else np.full(len(records), label)
        return Block(list(columns.values()), len(records), list(columns), "typed", notes=notes, labels=labels)

    width = read(slice(0, 1)).width if tree.num_entries else 1
    # uproot unpacks a whole basket for any of its entries, so small blocks would unpack it many times.
    return request.sliced(read, tree.num_entries, width, 16 * request.block_length(width))


def _is_flat(kind: Any) -> bool:
    if isinstance(kind, ak.types.RegularType):
        return _is_flat(kind.content)
    if isinstance(kind, ak.types.RecordType):
        return all(map(_is_flat, kind.contents))
    return isinstance(kind, ak.types.NumpyType) or kind.parameter("__array__") == "string"


def _columns(values: Any, name: str) -> Iterator[tuple[str, Cells]]:
    kind = values.type.content
    if isinstance(kind, ak.types.RecordType):
        for field in values.fields:
            yield from _columns(values[field], f"{name}.{field}")
    elif isinstance(kind, ak.types.RegularType):
        for i in range(kind.size):
            yield from _columns(values[:, i], f"{name}[{i}]")
    elif isinstance(kind, ak.types.NumpyType):
        yield name, column_of_array(values.to_numpy(), name)
    else:
        yield name, column_of_array(np.array(values.tolist(), object), name)
