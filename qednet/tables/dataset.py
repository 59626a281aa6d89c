"""Labelled rows, and holding some of them out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from qednet.errors import require
from qednet.model import Columns
from qednet.splits import part_of, set_aside
from qednet.tables.options import Fill
from qednet.tables.rows import filled, gaps_of
from qednet.tables.table import quoted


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

    @classmethod
    def learn_fills(cls, rows: np.ndarray, labels: np.ndarray, columns: Columns, fill: Fill) -> "Dataset":
        """From rows that have NaN for a missing number."""
        if fill is None:
            return cls(rows, labels, columns)
        inputs = tuple(
            column
            if column.category is not None
            else msgspec.structs.replace(column, fill=_fill_value(rows[:, i], fill, column.name))
            for i, column in enumerate(columns.inputs)
        )
        columns = msgspec.structs.replace(columns, inputs=inputs)
        return cls(filled(rows, columns), labels, columns, fill=fill, gaps=gaps_of(rows))

    def split(self, holdout: float, seed: int, ordered: bool = False) -> "Dataset":
        """Makes a share of the rows, or of the groups, the test rows, unless there are test rows already."""
        require(0 <= holdout < 1, f"--holdout is a share from 0 to below 1, not {holdout}")
        if self.test_rows is not None or holdout == 0:
            return self
        rng = np.random.default_rng(seed)
        kept, held = self.set_aside(holdout, "--holdout", rng, ordered)
        if self.groups is None or not len(lost := np.setdiff1d(self.labels[held], self.labels[kept])):
            return self.divided(kept, held)
        # The model must know every class. But a choice that has looked at the labels proves nothing.
        free = ~np.isin(self.groups, self.groups[np.unique(self.labels, return_index=True)[1]])
        if not free.any():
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
        require(
            self.weights is None or (self.weights[kept].any() and self.weights[aside].any()),
            f"{flag} {share} leaves all the weight on one side. Remove the rows of weight 0.",
        )
        return kept, aside

    def divided(self, kept: np.ndarray, held: np.ndarray) -> "Dataset":
        """With the `held` rows as the test rows.

        They leave no trace in the rest: fills and categories are learnt again without them.
        """
        rows, test_rows = self._with_gaps(kept), self._with_gaps(held)
        columns = self.columns
        seen = [i for i, column in enumerate(columns.inputs) if column.category is None or rows[:, i].any()]
        if len(seen) < len(columns.inputs):
            columns = msgspec.structs.replace(columns, inputs=tuple(columns.inputs[i] for i in seen))
            rows, test_rows = rows[:, seen], test_rows[:, seen]
        rest = Dataset.learn_fills(rows, self.labels[kept], columns, self.fill)
        return replace(
            self._sampled(kept),
            rows=rest.rows,
            columns=rest.columns,
            gaps=rest.gaps,
            test_rows=filled(test_rows, rest.columns),
            test_labels=self.labels[held],
            test_groups=part_of(self.groups, held),
            test_weights=part_of(self.weights, held),
            test_doubt=self.doubt,
        )

    def take(self, chosen: np.ndarray) -> "Dataset":
        """With only these of its training rows, and the same columns and test rows."""
        return replace(self._sampled(chosen), rows=self.rows[chosen], gaps=part_of(self.gaps, chosen))

    def _sampled(self, chosen: np.ndarray) -> "Dataset":
        return replace(
            self,
            labels=self.labels[chosen],
            groups=part_of(self.groups, chosen),
            weights=part_of(self.weights, chosen),
            copy_sets=part_of(self.copy_sets, chosen),
            dropped={},
        )

    def _with_gaps(self, chosen: np.ndarray) -> np.ndarray:
        rows = self.rows[chosen]
        if self.gaps is not None:
            rows[self.gaps[chosen]] = np.nan
        return rows


def _fill_value(values: np.ndarray, fill: str | float, name: str) -> float:
    if not isinstance(fill, str):
        return float(fill)
    present = values[np.isfinite(values)].astype(np.float64)
    require(len(present), f"column {quoted(name)} has no finite value to fill with. Leave it out (--drop).")
    # The lower median is one of the values, so a column of whole numbers stays whole.
    return float(
        np.quantile(present, 0.5, method="lower") if fill == "median" else (present / len(present)).sum()
    )
