"""Tells training rows that are passed off as unseen from rows that repeat by nature.

If two files are independent samples of one source, the copies of any row fall between them at random,
however often that row repeats. Copying shows as too many rows that one file holds at least once and no
more often than the other.
"""

import os
from collections.abc import Collection
from typing import Literal, Self

import numpy as np
from scipy.special import bdtr, betainc

from qednet._support.errors import warn
from qednet.bounds.coarse import CoarseCheck
from qednet.bounds.dependence.columns import SUBJECTS
from qednet.bounds.fingerprint import Sketch, name_hashes
from qednet.bounds.rates import Results
from qednet.model import Columns, Confusion, Evidence, Model
from qednet.model.evidence import Detail

# What tells the groups of some rows apart, if they have any.
Grouping = Literal["files", "named"] | None

FALSE_ALARM = 1e-6
MANY_REPEATS = 0.1
_UNLIKELY_REPEAT, _FEW_REPEATS = 0.01, 0.05
_REFUSAL = "so they earn no held-out certificate. Give rows that played no part in training."


class Offered:
    """Rows that are offered as unseen by a model, summed up as its training rows were."""

    def __init__(self, evidence: Evidence, columns: Columns, first: Model | None = None) -> None:
        """If `first` learned the model's wiring or its codes, the rows must be new to that one too."""
        self._to_first = Offered(first.evidence, columns) if first else None
        self._fingerprint, self.sketch = evidence.fingerprint, Sketch()
        coarse = evidence.coarse_fingerprint
        self._coarse = None if coarse is None else CoarseCheck(coarse, len(columns.inputs))

    def add(self, rows: np.ndarray, y: np.ndarray) -> Self:
        self.sketch.add(rows, y)
        if self._to_first:
            self._to_first.add(rows, y)
        if self._coarse:
            self._coarse.add(rows, y)
        return self

    def is_unseen(self) -> bool:
        """Whether the rows may count as held out. Warns if not, or if suspiciously many repeat."""
        if self._to_first and not self._to_first.is_unseen():
            return False
        if self._fingerprint is None:
            warn("the model has no hashes of its training rows, so these are taken as unseen on trust")
            return True
        training, sketch = Sketch.loads(self._fingerprint), self.sketch
        trained, offered = training.counts_beside(sketch)
        repeated = offered[trained > 0].sum() / max(1, offered.sum())
        same_rows = training.rows == sketch.rows and np.array_equal(trained, offered)
        offered_share = sketch.rows / (sketch.rows + training.rows)
        if same_rows or _copying_p_value(trained, offered, offered_share) < FALSE_ALARM:
            warn(f"these rows include the model's training rows (about {repeated:.0%} match), {_REFUSAL}")
            return False
        if self._coarse and self._coarse.copying_p_value() < FALSE_ALARM:
            warn(f"these rows include the model's training rows, rounded or slightly changed, {_REFUSAL}")
            return False
        if repeated >= MANY_REPEATS and training.rows * sketch.match_chance < _UNLIKELY_REPEAT:
            warn(
                f"about {repeated:.0%} of the held-out rows equal a training row. If your source repeats "
                "itself, that is fair; if rows were copied, the results are too hopeful. Remove the copies."
            )
        return True


def surely_new(evidence: Evidence, rows: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A mask of the rows that may count as unseen, in a file that may also hold the training rows.

    Where a source often repeats itself, leaving out the known rows would bias the rest. So all rows are new
    then, unless they show copying; and if they do, none is.
    """
    if evidence.fingerprint is None:
        return np.ones(len(rows), bool)
    training = Sketch.loads(evidence.fingerprint)
    counts = training.counts_of(rows, y)
    if counts.max() <= 0:
        return np.ones(len(rows), bool)
    if 1 - len(training.counts) / training.counts.sum() < _FEW_REPEATS:
        return counts == 0
    share = len(rows) / (len(rows) + training.rows)
    trained, offered = training.counts_beside(Sketch().add(rows, y))
    return np.full(len(rows), _copying_p_value(trained, offered, share) >= FALSE_ALARM)


def doubt_of_groups(model: Model | None, names: Collection[str], offered: Grouping) -> str | None:
    """`doubt_of_test`, from what a saved model keeps. `names` are those of the test rows' groups."""
    if model is None:
        return None
    evidence, detail = model.evidence, model.evidence.training_detail
    trained: Grouping = ("files" if evidence.grouped_by_file else "named") if detail.groups else None
    shared = len({*name_hashes(names)} & {*evidence.group_fingerprint})
    return doubt_of_test(model.columns, detail.doubt, trained, offered, shared)


def repeats_the_build(evidence: Evidence, results: Results) -> bool:
    """Warns if these are the very counts of the training rows, alone or with the held-out ones.

    That is all by which a model without hashes can know them.
    """
    if evidence.fingerprint is not None or evidence.training is None:
        return False
    trained = _counts(evidence.training, evidence.training_detail)
    both = trained + (_counts(evidence.holdout, evidence.holdout_detail) if evidence.holdout else 0)
    offered = _counts(results.confusion, results.detail)
    if repeats := any(np.allclose(counts, offered, 1e-10, 0) for counts in (trained, both)):
        warn(f"these rows give the very counts that the model's training rows gave, {_REFUSAL}")
    return repeats


def _counts(confusion: Confusion, detail: Detail) -> np.ndarray:
    """Figures that add up over sets of rows. For a number they are the rows and their squared errors."""
    if not detail.residuals:
        return np.array(confusion)
    [[rows]] = confusion
    return np.array(
        [rows, (detail.weights[0].right[0] if detail.weights else rows) * detail.residuals.rmse**2]
    )


def grouping_of(names: Collection[str]) -> Grouping:
    """A file that is a group is named by its whole path."""
    if not names:
        return None
    return "files" if all(map(os.path.isabs, names)) else "named"


def doubt_of_test(
    columns: Columns, training_doubt: str | None, trained: Grouping, offered: Grouping, shared: int
) -> str | None:
    """Why test rows earn no guarantee, from what is known of the training rows.

    `shared` counts the groups in both. A new file may hold a known patient, so files stand in for no names.
    """
    if shared:
        doubt = "groups among the test rows have the names of training groups"
        remedy = "Leave them out; if only the names are the same, give --independent."
        warn(f"{doubt}, so they say nothing sure of a new group. {remedy}")
        return doubt
    if trained and offered not in (trained, "named"):
        return "the training rows come in groups, and these rows name none"
    # Test rows are read without the dropped columns, so they cannot clear themselves of such a column.
    seen, is_subject, _ = (training_doubt or "").partition(f" {SUBJECTS}")
    name = seen[seen.find("column ") :]
    if is_subject and offered != "named" and all(name != f"column {c.name!r}" for c in columns.inputs):
        return f"the dropped {name} {SUBJECTS} in the training rows"
    return None


def _copying_p_value(trained: np.ndarray, offered: np.ndarray, offered_share: float) -> float:
    # Rows met just twice are the sharp test where repeats are rare. Where they are common, the whole of
    # either file can be seen to lie within the other.
    twice = trained + offered == 2
    p_values = [
        _containment_p_value(offered[twice], trained[twice], offered_share),
        _containment_p_value(offered, trained, offered_share),
        _containment_p_value(trained, offered, 1 - offered_share),
    ]
    return len(p_values) * min(p_values)


def _containment_p_value(inner: np.ndarray, outer: np.ndarray, inner_share: float) -> float:
    """The chance of this many rows that one file holds, but no more often than the other."""
    count = np.count_nonzero((inner >= 1) & (inner <= outer))
    totals = (inner + outer)[inner + outer >= 2]
    chances = bdtr(totals // 2, totals, inner_share) - bdtr(0, totals, inner_share)
    if count < chances.sum() + 1:
        return 1.0
    # Above the mean, a binomial at the mean chance has a heavier tail than trials of unequal chances.
    return float(betainc(count, len(totals) - count + 1, chances.mean()))
