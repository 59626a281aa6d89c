"""Finding the columns that a flag or a model asks for."""

import csv
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from qednet._support.errors import QedError, listed, quoted, require
from qednet._support.wording import flag_hint
from qednet.data.block import Block, Request, tidy_text
from qednet.data.options import ReadOptions
from qednet.model import Columns

_FLAGS = {"label": "--label", "group": "--group", "weight": "--sample-weight"}
_LABEL_NAMES = {"label", "labels", "class", "target", "y"}
_MOST_LABELS = 32  # a column of more values is a feature, whatever its name


class Names:
    """Looks a name up as it is spelt, and failing that, whatever its letter case."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact, self._loose = defaultdict(list), defaultdict(list)
        for at, name in enumerate(map(tidy_text, names)):
            self._exact[name].append(at)
            self._loose[name.casefold()].append(at)

    def find(self, name: str) -> int | None:
        name = tidy_text(name)
        found = self._exact.get(name) or self._loose.get(name.casefold(), [])
        if len(found) > 1:
            raise QedError(f"columns {found[0] + 1} and {found[1] + 1} are both named {quoted(name)}")
        return found[0] if found else None


def find_one(names: Sequence[str], wanted: str, flag: str, noun: str = "column") -> int:
    """By name, or else by number: 1 is the first, and -1 the last."""
    if (at := Names(names).find(wanted)) is not None:
        return at
    if re.fullmatch(r"-?[0-9]{1,9}", wanted) and 1 <= abs(number := int(wanted)) <= len(names):
        return number - 1 if number > 0 else len(names) + number
    known = f"one of {listed(names)}, or " if any(names) else ""
    raise QedError(f"it has no {noun} {quoted(wanted)}. Give {flag} {known}a number from 1 to {len(names)}.")


def find_several(names: Sequence[str], wanted: Sequence[str], flag: str, noun: str = "column") -> set[int]:
    """Each entry of `wanted` is one column, or several with commas between them."""
    find = Names(names).find
    parts = (part for entry in wanted for part in (entry.split(",") if find(entry) is None else [entry]))
    return {find_one(names, part.strip(), flag, noun) for part in parts}


def split_label(label: str | None) -> list[str]:
    """Its indicators, which are written as a line of CSV."""
    return next(csv.reader((label or "").splitlines(keepends=True), skipinitialspace=True), [])


def named_indicators(block: Block, label: str | None) -> list[int]:
    """The columns, if --label names several."""
    names, parts = block.names or [""] * block.width, split_label(label)
    if len(parts) < 2 or block.labels is not None or Names(names).find(str(label)) is not None:
        return []
    return sorted({find_one(names, part, "--label") for part in parts})


def named_as_labels(block: Block, positions: list[int]) -> list[int]:
    names = [name.casefold() for name in block.names or ()]
    usual = _LABEL_NAMES - {"y"} if "x" in names else _LABEL_NAMES  # beside x, y is a coordinate
    return [at for at in positions if names and names[at] in usual]


def holds_label(block: Block, request: Request) -> bool:
    """For a detector of anomalies, of a file's first block. A label is assumed only on some sign of one."""
    options, expected, names = request.options, request.expected, block.names or [""] * block.width
    if block.labels is not None or options.label or options.intervals:
        return True
    if request.anomaly and request.anomaly.background is not None:
        # An array X without its y is all features, unless its folder may be its label.
        return block.origin != "array" or len(request.files) > 1 or bool(expected and expected.label)
    if expected:
        read = set(map(Names(names).find, (column.name for column in expected.inputs)))
        others = len(block.index) + bool(expected.time) + bool(expected.recording and not block.recordings)
        unread = [at for at in range(block.width) if at not in read]
        return bool(named_as_labels(block, unread)) or block.width - others == expected.count + 1
    kept = set(range(block.width)) - find_several(names, options.drop, "--drop")
    return any(len(block.column(at).text().values) <= _MOST_LABELS for at in named_as_labels(block, [*kept]))


def usable_widths(columns: Columns) -> set[int]:
    """Of a table with no names: the columns that are read, all features, or the label too."""
    return {len({column.index for column in columns.inputs}), columns.count, columns.count + 1}


@dataclass(frozen=True)
class Roles:
    """Where a table has the columns that are no features. None if it lacks one, or holds it apart."""

    label: int | None = None
    group: int | None = None
    weight: int | None = None

    @property
    def flags(self) -> dict[int, str]:
        """The flag that names each of these columns, by position."""
        return {at: _FLAGS[role] for role, at in vars(self).items() if at is not None}


def named_roles(block: Block, options: ReadOptions) -> Roles:
    """The columns that flags name."""
    names = block.names or [""] * block.width
    found: dict[str, int] = {}
    for role, wanted, apart in (
        ("label", options.label, block.labels is not None or block.origin == "features"),
        ("group", options.group, block.groups is not None),
        ("weight", options.sample_weight, block.weights is not None),
    ):
        if wanted is not None and not apart:
            at = find_one(names, wanted, _FLAGS[role])
            if other := Roles(**found).flags.get(at):
                raise QedError(f"{other} and {_FLAGS[role]} both name column {block.flag_value(at)}")
            found[role] = at
    return Roles(**found)


def find_roles(block: Block, options: ReadOptions) -> Roles:
    """For training. Unless it is named, the label is the last column that has no other role."""
    if indicators := named_indicators(block, options.label):
        return replace(named_roles(block, replace(options, label=None)), label=indicators[-1])
    roles = named_roles(block, options)
    if block.labels is not None and options.label is not None:
        require(block.found_label, "its labels are an array of their own, so --label does not apply")
    if block.labels is not None or roles.label is not None:
        return roles
    free = [at for at in range(block.width) if at not in (*roles.flags, *block.index)]
    require(free, "it has no column left for the label. Check the separator (--separator).")
    if not block.ordered and len(free := named_as_labels(block, free)) != 1:
        raise QedError(
            f"its columns ({listed(block.names or ())}) have no order, so name the label with --label"
        )
    return replace(roles, label=free[-1])


def match_columns(
    block: Block, columns: Columns, options: ReadOptions | None = None, labelled: bool = False
) -> tuple[dict[int, int], Roles]:
    """Where the table has each column that the model reads, by `Column.index`; and where it has the rest."""
    roles = named_roles(block, options) if options else Roles()
    apart = block.labels is not None or block.origin == "features"
    if not (columns.named and block.names):
        # An array from NumPy is all features, unless there is reason to expect a label in it.
        may_hold_label = not apart and block.origin != "python"
        if block.origin in ("npy", "array"):
            may_hold_label &= labelled or columns.label is not None
        return _match_by_position(block, columns, roles, may_hold_label, labelled and not apart)

    positions, names = _match_by_name(block.names, columns), Names(block.names)
    if roles.group is None and block.groups is None and columns.group:
        roles = replace(roles, group=names.find(columns.group.name))
    if roles.weight is None and block.weights is None and columns.weight:
        roles = replace(roles, weight=names.find(columns.weight.name))
    if labelled and not apart and roles.label is None:
        label = None if columns.label is None else names.find(columns.label)
        others = set(range(block.width)) - {*positions.values(), *roles.flags, *block.index}
        if label is None and (columns.label is not None or len(others) != 1):
            fault = f"it has no column {quoted(columns.label) if columns.label else 'of labels'}"
            raise QedError(f"{fault}. Name one with --label, or label rows by their files with --label-from.")
        roles = replace(roles, label=others.pop() if label is None else label)
    if options and options.earlier:
        _refuse_new_columns(block.names, {*positions.values(), *roles.flags, *block.index}, columns, options)
    return positions, roles


def _refuse_new_columns(
    names: Sequence[str], known: set[int], columns: Columns, options: ReadOptions
) -> None:
    """A model keeps only the number of the columns that its training dropped, so as many may be unknown."""
    known = known | find_several(names, options.drop, "--drop")
    new = [name for at, name in enumerate(names) if at not in known]
    used = {column.index for column in (*columns.inputs, columns.group, columns.weight) if column}
    require(
        len(new) <= columns.count - len(used),
        f"the columns would change: the earlier design has no input for {listed(new)}. "
        f"Leave out what is new{flag_hint('drop')}, or build a new design.",
    )


def _match_by_position(
    block: Block, columns: Columns, named: Roles, may_hold_label: bool, needs_label: bool
) -> tuple[dict[int, int], Roles]:
    """The table has the training columns in their order, and may lack any of those that are no features."""
    read = sorted({column.index for column in columns.inputs})
    role_of = {c.index: role for role, c in (("group", columns.group), ("weight", columns.weight)) if c}
    trained: list[int | str] = [role_of.get(index, index) for index in range(columns.count)]
    trained.insert(columns.label_position, "label")
    optional = [role for role in _FLAGS if role in trained and getattr(named, role) is None]
    if not may_hold_label and "label" in optional:
        optional.remove("label")

    free = [at for at in range(block.width) if at not in (*named.flags, *block.index)]
    choices = [present for size in range(len(optional) + 1) for present in combinations(optional, size)]
    layouts = [[slot for slot in trained if isinstance(slot, int) or slot in present] for present in choices]
    layouts.append([*read])
    fitting = [dict(zip(slots, free, strict=True)) for slots in layouts if len(slots) == len(free)]
    if not fitting:
        has = f"it has {len(free):,} columns" + " besides the label" * (named.label is not None)
        takes = f"the model takes {columns.count - len(role_of):,} features"
        raise QedError(f"{has}, but {takes}. Give the columns that it was trained on, in the same order.")
    if needs_label and named.label is None and not (fitting := [f for f in fitting if "label" in f]):
        flags = "--label-file or " * (block.origin == "npy") + "--label-from"
        remedy = f"Add them as column {columns.label_position + 1}, or give {flags}"
        raise QedError(f"it has the model's features but no labels. {remedy}.")
    places = fitting[0]
    needed: list[int | str] = [*read, *(optional if needs_label else ())]
    if any(other.get(slot) != places.get(slot) for other in fitting for slot in needed):
        fault = f"it has no header, and its {block.width:,} columns match the model's in more than one way"
        flags = " or ".join(_FLAGS[role] for role in optional)
        raise QedError(f"{fault}. Give the number of each that is no feature, with {flags}.")
    roles = replace(named, **{role: places[role] for role in optional if role in places})
    return {index: places[index] for index in read}, roles


def _match_by_name(names: Sequence[str], columns: Columns) -> dict[int, int]:
    index, wanted = Names(names), {column.index: column.name for column in columns.inputs}
    found = {i: at for i, name in wanted.items() if (at := index.find(name)) is not None}
    # Of two columns that differ only in letter case, one may not stand in for the other.
    owners = {found[i]: i for i in sorted(found, key=lambda i: names[found[i]] == wanted[i])}
    if absent := [name for i, name in wanted.items() if owners.get(found.get(i, -1)) != i]:
        fault = f"it lacks {listed(absent)}, which the model reads. Its columns are {listed(names)}"
        raise QedError(f"{fault}. Name them as they were named in training.")
    return found
