"""Finding the columns that a flag or a model asks for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from qednet.errors import QedError, require
from qednet.model import Columns
from qednet.tables.options import ReadOptions
from qednet.tables.table import Table, listed, quoted, tidy_text

_FLAGS = {"label": "--label", "group": "--group", "weight": "--sample-weight"}


class Names:
    """Looks a name up as it is spelt, and failing that, whatever its letter case."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact, self._loose = defaultdict(list), defaultdict(list)
        for position, name in enumerate(map(tidy_text, names)):
            self._exact[name].append(position)
            self._loose[name.casefold()].append(position)

    def find(self, name: str) -> int | None:
        name = tidy_text(name)
        found = self._exact.get(name) or self._loose.get(name.casefold(), [])
        if len(found) > 1:
            raise QedError(
                f"columns {found[0] + 1} and {found[1] + 1} are both named {quoted(name)}. Rename one."
            )
        return found[0] if found else None


def find_one(names: Sequence[str], wanted: str, flag: str, noun: str = "column") -> int:
    """By name, or else by number: 1 is the first, and -1 the last."""
    if (position := Names(names).find(wanted)) is not None:
        return position
    if re.fullmatch(r"-?[0-9]{1,9}", wanted) and 1 <= abs(number := int(wanted)) <= len(names):
        return number - 1 if number > 0 else len(names) + number
    known = f"one of {listed(names)}, or " if any(names) else ""
    raise QedError(f"it has no {noun} {quoted(wanted)}. Give {flag} {known}a number from 1 to {len(names)}.")


def find_several(names: Sequence[str], wanted: Sequence[str], flag: str, noun: str = "column") -> set[int]:
    """Each entry of `wanted` is one column, or several with commas between them."""
    index = Names(names)
    parts = [
        part for entry in wanted for part in ([entry] if index.find(entry) is not None else entry.split(","))
    ]
    return {find_one(names, part.strip(), flag, noun) for part in parts}


@dataclass(frozen=True)
class Roles:
    """Where a table has the columns that are no features. None if it lacks one, or holds it apart."""

    label: int | None = None
    group: int | None = None
    weight: int | None = None

    @property
    def flags(self) -> dict[int, str]:
        """The flag that names each of these columns, by position."""
        return {position: _FLAGS[role] for role, position in vars(self).items() if position is not None}


def named_roles(table: Table, options: ReadOptions) -> Roles:
    """The columns that flags name."""
    names = table.names or [""] * table.width
    found: dict[str, int] = {}
    for role, wanted, apart in (
        ("label", options.label, table.labels is not None or table.origin == "features"),
        ("group", options.group, table.groups is not None),
        ("weight", options.sample_weight, table.weights is not None),
    ):
        if wanted is not None and not apart:
            position = find_one(names, wanted, _FLAGS[role])
            if other := Roles(**found).flags.get(position):
                raise QedError(f"{other} and {_FLAGS[role]} both name column {table.flag_value(position)}")
            found[role] = position
    return Roles(**found)


def match_columns(
    table: Table, columns: Columns, options: ReadOptions | None = None, labelled: bool = False
) -> tuple[dict[int, int], Roles]:
    """Where the table has each column that the model reads, by `Column.index`; and where it has the rest."""
    roles = named_roles(table, options) if options else Roles()
    apart = table.labels is not None or table.origin == "features"
    if not (columns.named and table.names):
        # An array from NumPy is all features, unless there is reason to expect a label in it.
        may_hold_label = not apart and table.origin != "python"
        if table.origin in ("npy", "array"):
            may_hold_label &= labelled or columns.label is not None
        return _match_by_position(table, columns, roles, may_hold_label, labelled and not apart)

    positions, names = _match_by_name(table.names, columns), Names(table.names)
    if roles.group is None and table.groups is None and columns.group:
        roles = replace(roles, group=names.find(columns.group.name))
    if roles.weight is None and table.weights is None and columns.weight:
        roles = replace(roles, weight=names.find(columns.weight.name))
    if labelled and not apart and roles.label is None:
        roles = replace(
            roles,
            label=_label_by_name(table.names, columns, {*positions.values(), *roles.flags, *table.index}),
        )
    return positions, roles


def _match_by_position(
    table: Table, columns: Columns, named: Roles, may_hold_label: bool, needs_label: bool
) -> tuple[dict[int, int], Roles]:
    """The table has the training columns in their order, and may lack any of those that are no features."""
    read = sorted({column.index for column in columns.inputs})
    role_of = {c.index: role for role, c in (("group", columns.group), ("weight", columns.weight)) if c}
    trained: list[int | str] = [role_of.get(index, index) for index in range(columns.count)]
    trained.insert(columns.label_position, "label")
    optional = [role for role in _FLAGS if role in trained and getattr(named, role) is None]
    if not may_hold_label and "label" in optional:
        optional.remove("label")

    free = [position for position in range(table.width) if position not in (*named.flags, *table.index)]
    layouts = [
        [slot for slot in trained if isinstance(slot, int) or slot in present]
        for size in range(len(optional) + 1)
        for present in combinations(optional, size)
    ]
    layouts.append([*read])
    fitting = [dict(zip(layout, free, strict=True)) for layout in layouts if len(layout) == len(free)]
    if not fitting:
        besides = " besides the label" * (named.label is not None)
        raise QedError(
            f"it has {len(free):,} columns{besides}, but the model takes {columns.count - len(role_of):,} "
            "features. Give the columns that it was trained on, in the same order."
        )
    if needs_label and named.label is None:
        fitting = [places for places in fitting if "label" in places]
        require(
            fitting,
            f"it has the model's features but no labels. Add them as column {columns.label_position + 1}"
            + f", or give {'--label-file or ' * (table.origin == 'npy')}--label-from.",
        )
    matches = [
        (
            {index: places[index] for index in read},
            replace(named, **{role: places[role] for role in optional if role in places}),
        )
        for places in fitting
    ]
    require(
        all(match == matches[0] if needs_label else match[0] == matches[0][0] for match in matches),
        f"it has no header, and its {table.width:,} columns match the model's in more than one way. "
        f"Give the number of each that is no feature, with {' or '.join(map(_FLAGS.__getitem__, optional))}.",
    )
    return matches[0]


def _match_by_name(names: Sequence[str], columns: Columns) -> dict[int, int]:
    index, wanted = Names(names), {column.index: column.name for column in columns.inputs}
    found = {i: position for i, name in wanted.items() if (position := index.find(name)) is not None}
    # Of two columns that differ only in letter case, one may not stand in for the other.
    owners = {found[i]: i for i in sorted(found, key=lambda i: names[found[i]] == wanted[i])}
    absent = [name for i, name in wanted.items() if owners.get(found.get(i, -1)) != i]
    require(
        not absent,
        f"it lacks {listed(absent)}, which the model reads. Its columns are {listed(names)}. "
        "Name them as they were named in training.",
    )
    return found


def _label_by_name(names: Sequence[str], columns: Columns, taken: set[int]) -> int:
    if columns.label is not None and (position := Names(names).find(columns.label)) is not None:
        return position
    others = [position for position in range(len(names)) if position not in taken]
    require(
        columns.label is None and len(others) == 1,
        f"it has no column {quoted(columns.label) if columns.label else 'of labels'}. "
        "Name one with --label, or take labels from the names of the files with --label-from.",
    )
    return others[0]
