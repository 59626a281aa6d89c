"""Labelled rows, and holding some of them out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import structs

from qednet._support.errors import QedError, quoted, require
from qednet.data.options import HOLDOUT, Fill
from qednet.data.rows import filled, has_gaps
from qednet.data.splits import part_of, set_aside
from qednet.model import Columns


@dataclass(frozen=True)
class Dataset:
    rows: np.ndarray
    labels: np.ndarray
    columns: Columns  # with the categories and fills of `rows` alone
    test_rows: np.ndarray | None = None
    test_labels: np.ndarray | None = None
    notes: tuple[str, ...] = ()  # what the reader concluded about the file
    fill: Fill = None
    gaps: np.ndarray | None = field(default=None, repr=False)  # where `rows` holds a fill
    keeps_columns: bool = False  # whether they are an earlier design's, so that no category may go
    sparse: bool = False  # whether the source leaves the zeros out
    # Each row's index in `group_names`, which the training and the test rows share.
    groups: np.ndarray | None = None
    test_groups: np.ndarray | None = None
    group_names: tuple[str, ...] = field(default=(), repr=False)
    weights: np.ndarray | None = None  # finite, none below 0, and not all 0
    test_weights: np.ndarray | None = None
    # For a few of the columns that were left out, by name: a number for each row's value, as for groups.
    dropped: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)
    # What `validation.hold_out` concluded: a number that copies of a row share, if rows were copied, and why
    # no guarantee can rest on the training rows or on the test rows.
    copy_sets: np.ndarray | None = field(default=None, repr=False)
    doubt: str | None = None
    test_doubt: str | None = None
    numeric: bool = False  # whether the labels are numbers, and no classes

    def with_fills(self) -> "Dataset":
        """Learns them from rows that have NaN for a missing number."""
        if self.fill is None:
            return self
        rows, inputs = self.rows, list(self.columns.inputs)
        for i, column in enumerate(inputs):
            if column.category is None:
                inputs[i] = structs.replace(column, fill=_fill_value(rows[:, i], self.fill, column.name))
        columns = structs.replace(self.columns, inputs=tuple(inputs))
        gaps = np.isnan(rows) if has_gaps(rows) else None
        return replace(self, rows=filled(rows, columns), columns=columns, gaps=gaps)

    def split(self, holdout: float, seed: int, ordered: bool = False) -> "Dataset":
        """Makes a share of the rows, or of the groups, the test rows, unless there are test rows already."""
        HOLDOUT.checked(holdout)
        if self.test_rows is not None or holdout == 0:
            return self
        rng = np.random.default_rng(seed)
        kept, held = self.set_aside(holdout, "--holdout", rng, ordered)
        if self.groups is None or self.numeric:
            return self.divided(kept, held)
        if not len(lost := np.setdiff1d(self.labels[held], self.labels[kept])):
            return self.divided(kept, held)
        # The model must know every class. But a choice that has looked at the labels proves nothing.
        if not (
            free := ~np.isin(self.groups, self.groups[np.unique(self.labels, return_index=True)[1]])
        ).any():
            return self.divided(kept, held)
        held = np.zeros_like(held)
        held[free] = set_aside(int(free.sum()), holdout, rng, self.groups[free], ordered)[1]
        doubt = f"the held-out groups were drawn again, since they held all of the class {quoted(lost[0])}"
        return replace(self.divided(~held, held), test_doubt=self.doubt or doubt)

    def set_aside(
        self, share: float, flag: str, rng: np.random.Generator, ordered: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Masks of the rows to train on and of those set aside. `flag` is the one that gave the share."""
        units, count = self.copy_sets, f"{len(self.rows):,} rows"
        if self.groups is not None:
            # By name, so that the order of the rows does not choose the groups.
            places = np.argsort(np.argsort(np.array(self.group_names, object)))
            units, count = places[self.groups], f"{len(np.unique(self.groups)):,} groups"
        kept, aside = set_aside(len(self.rows), share, rng, units, ordered, self.rows.shape[1])
        require(kept.any(), f"{flag} {share} leaves none of the {count} to train on. Hold out fewer.")
        if self.weights is not None and not (self.weights[kept].any() and self.weights[aside].any()):
            raise QedError(f"{flag} {share} leaves all the weight on one side. Remove the rows of weight 0.")
        return kept, aside

    def divided(self, kept: np.ndarray, held: np.ndarray) -> "Dataset":
        """With the `held` rows as the test rows. Fills and categories are learnt again without them."""
        rest, test, columns = self.take(kept), self.take(held), self.columns
        for part in (rest, test):
            if part.gaps is not None:
                part.rows[part.gaps] = np.nan
        seen = [i for i, c in enumerate(columns.inputs) if c.category is None or rest.rows[:, i].any()]
        if len(seen) < len(columns.inputs) and not self.keeps_columns:
            columns = structs.replace(columns, inputs=tuple(columns.inputs[i] for i in seen))
            rest, test = (replace(part, rows=part.rows[:, seen], columns=columns) for part in (rest, test))
        rest = rest.with_fills()
        rest = replace(rest, test_rows=filled(test.rows, rest.columns), test_labels=test.labels)
        return replace(rest, test_groups=test.groups, test_weights=test.weights, test_doubt=self.doubt)

    def take(self, chosen: np.ndarray) -> "Dataset":
        """With only these of its training rows, and the same columns and test rows."""
        names = ("rows", "labels", "gaps", "groups", "weights", "copy_sets")
        parts: dict = {name: part_of(getattr(self, name), chosen) for name in names}
        return replace(self, dropped={}, **parts)


def _fill_value(values: np.ndarray, fill: str | float, name: str) -> float:
    if not isinstance(fill, str):
        return float(fill)
    present = values[np.isfinite(values)].astype(np.float64)
    require(len(present), f"column {quoted(name)} has no finite value to fill with. Leave it out (--drop).")
    if fill == "median":  # the lower one is among the values, so a column of whole numbers stays whole
        return float(np.quantile(present, 0.5, method="lower"))
    return float((present / len(present)).sum())
