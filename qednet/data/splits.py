"""Sets rows aside so that none has a close relative among the rest: by whole groups, or the last in time."""

import numpy as np

# Of the rows, the share that is left unused between the past and the future, and the most.
GAP_SHARE, MOST_GAP_SHARE = 0.01, 0.1


def set_aside(
    n_rows: int,
    share: float,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
    ordered: bool = False,
    n_columns: int = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows that are kept, which may be none, and of the rows that are set aside, at least one.

    The choice never looks at labels, since a certificate assumes independent draws. In time order, the gap is
    at least as long as a row is wide, so that windows of a signal cannot overlap across it.
    """
    if groups is not None:
        _, firsts, units = np.unique(groups, return_index=True, return_inverse=True)
        order = np.argsort(-firsts) if ordered else rng.permutation(len(firsts))
        aside = np.isin(units, order[: max(1, round(share * len(firsts)))])
        return ~aside, aside
    count, places = max(1, round(share * n_rows)), np.arange(n_rows)
    if ordered:
        gap = int(min(max(GAP_SHARE * n_rows, n_columns), MOST_GAP_SHARE * (n_rows - count)))
        return places < n_rows - count - gap, places >= n_rows - count
    aside = np.zeros(n_rows, bool)
    aside[rng.permutation(n_rows)[:count]] = True
    return ~aside, aside


def deal_folds(groups: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Whole groups are dealt round, so there are no more folds than groups."""
    distinct, units = np.unique(groups, return_inverse=True)
    return rng.permutation(len(distinct))[units] % folds


def part_of(values: np.ndarray | None, chosen: np.ndarray | slice) -> np.ndarray | None:
    return None if values is None else values[chosen]
