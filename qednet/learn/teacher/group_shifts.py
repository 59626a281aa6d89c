"""Moves rows from one group to another, such as one patient's heartbeat onto another's baseline.

A class that few groups show is otherwise learned by those groups' peculiarities.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from qednet.data.splits import deal_folds
from qednet.learn.sampling import drawn_by_weight

MOVED_SHARE = 0.8
FEWEST_GROUPS, FEWEST_ROWS = 4, 100
CLOSE_CORRELATION = 0.9
LEAST_GAP = 0.03  # in accuracy
_TAIL = 0.005
_STUDIED_ROWS, _MOST_GROUPS = 256, 1_000  # the first is of each group
_TRIED_ROWS, _TRIED_VALUES, _FOLDS, _CLEAR_ERRORS = 4_000, 400_000, 4, 2.0


@dataclass(frozen=True)
class GroupShifts:
    groups: np.ndarray  # of each row, as an index of `offsets`
    offsets: np.ndarray  # (groups, levels): how far a group's rows lie from others of their classes

    @classmethod
    def of(cls, levels: np.ndarray, y: np.ndarray, groups: np.ndarray) -> "GroupShifts":
        """By median polish, for rows in random order. Groups past the largest share an offset of nought."""
        _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        groups = np.argsort(-sizes, kind="stable").argsort()[groups].clip(max=_MOST_GROUPS)
        members = [np.flatnonzero(groups == g)[:_STUDIED_ROWS] for g in range(min(len(sizes), _MOST_GROUPS))]
        studied, offsets = (
            np.concatenate(members),
            np.zeros((len(members) + 1, levels.shape[1]), levels.dtype),
        )
        centres = np.zeros((y.max() + 1, levels.shape[1]), levels.dtype)
        levels = levels.clip(*np.quantile(levels[studied], [_TAIL, 1 - _TAIL], axis=0).astype(levels.dtype))
        classes = {label: studied[y[studied] == label] for label in np.unique(y[studied])}
        # Medians withstand stray rows, but stall where groups lie far apart, so means go first.
        for middle in 8 * [np.mean] + 2 * [np.median]:
            for label, own in classes.items():
                centres[label] = middle(levels[own] - offsets[groups[own]], axis=0)
            offsets[:-1] = [middle(levels[own] - centres[y[own]], axis=0) for own in members]
        # A small group's median is mostly noise, so each shrinks to its share that is not.
        within = np.abs(levels[studied] - centres[y[studied]] - offsets[groups[studied]]).mean(axis=0)
        noise = 2.5 * within**2 / np.array([max(1, len(own) - 1) for own in members])[:, None]
        between = (offsets[:-1].var(axis=0) - noise.mean(axis=0)).clip(0)
        offsets[:-1] *= between / (between + noise + 1e-30)
        return cls(groups, offsets)

    def draw(self, originals: np.ndarray, known: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """What to add to these rows, to move most of them into groups of the `known` rows."""
        own, is_moved = self.groups[originals], rng.random(len(originals)) < MOVED_SHARE
        hosts = rng.choice(np.flatnonzero(np.bincount(self.groups[known])), len(originals))
        return self.offsets[np.where(is_moved, hosts, own)] - self.offsets[own]


def moving_together(offsets: np.ndarray) -> np.ndarray:
    """(columns, columns): whether two columns' offsets correlate closely over the groups."""
    centred = offsets - offsets.mean(axis=0)
    standard = centred / np.linalg.norm(centred, axis=0).clip(1e-9)
    return standard.T @ standard > CLOSE_CORRELATION


def cancelling_pairs(offsets: np.ndarray) -> list[tuple[int, int]]:
    """Pairs of columns in whose difference the groups' offsets cancel."""
    return [(i, j) for i, j in np.argwhere(np.triu(moving_together(offsets), 1)).tolist()]


def shifts_if_groups_differ(
    levels: np.ndarray, y: np.ndarray, groups: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> GroupShifts | None:
    """None unless a small forest does clearly worse on new groups than on new rows of the groups it knows.

    None too if it clearly loses by moved rows, as where groups differ in how they lie to one sharp boundary.
    """
    size = max(_TRIED_ROWS // 8, min(_TRIED_ROWS, _TRIED_VALUES // levels.shape[1]))
    tried, counts = np.unique(drawn_by_weight(np.arange(len(y)), weights, size, rng), return_counts=True)
    if len(np.unique(groups[tried])) < FEWEST_GROUPS or len(tried) < FEWEST_ROWS:
        return None
    shifts = GroupShifts.of(levels, y, groups)
    by_group, by_row = deal_folds(groups[tried], _FOLDS, rng), np.arange(len(tried)) % _FOLDS
    on_known, on_new, if_moved = np.zeros((3, _FOLDS, len(tried)))
    for fold in range(_FOLDS):
        is_learned = (by_group != fold) & (by_row != fold)
        if not is_learned.any():
            return None
        learned = tried[is_learned].repeat(counts[is_learned])
        plain, moved = (
            ExtraTreesClassifier(16, min_samples_leaf=4, random_state=rng.integers(2**31))
            .fit(rows, y[learned])
            .predict(levels[tried])
            == y[tried]
            for rows in (levels[learned], levels[learned] + shifts.draw(learned, learned, rng))
        )
        on_known[fold], on_new[fold] = plain & (by_row == fold), plain & (by_group == fold)
        if_moved[fold] = moved & (by_group == fold)

    def is_clear(better: np.ndarray, worse: np.ndarray) -> bool:
        leads = ((better - worse).sum(axis=0) * counts / size)[by_group != by_row]
        return bool(leads.sum() > LEAST_GAP + _CLEAR_ERRORS * np.linalg.norm(leads))

    return shifts if is_clear(on_known, on_new) and not is_clear(on_new, if_moved) else None
