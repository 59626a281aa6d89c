"""Whether each row foretells the next, beyond what sorting the file would explain."""

import numpy as np
from scipy import sparse

from qednet._support.wording import arg
from qednet.bounds.dependence.finding import Finding

_MOST_AXES = 24
_LEAST_STRATUM = 12  # rows; centring fewer makes them seem opposed
_RUN_ROWS = 24
# In standard errors. Each of the two tests passes the first about three times in a million by chance.
_SEEN, _CERTAIN = 4.5, 5.5
# The correlations that earn a warning and that void a guarantee: over all columns, and in the best direction.
_ALIKE = (0.1, 0.35)
_FORETOLD = (0.3, 0.7)


def find_alike_neighbours(rows: np.ndarray, y: np.ndarray) -> Finding | None:
    """Each row is compared with the next of its class, so a file that is sorted by label looks like any."""
    rows = np.clip(rows.astype(np.float64), -1e300, 1e300)  # so that differences are finite
    order = np.argsort(y, kind="stable")
    strata, free = _strata(rows[order], y[order], _clocks(rows))
    large = np.bincount(strata)[strata] >= _LEAST_STRATUM
    if not free.any() or not large.any():
        return None
    strata = np.unique(strata[large], return_inverse=True)[1]
    ranks = centred_ranks(rows[order[large]][:, free], strata)
    pairs = np.flatnonzero(strata[1:] == strata[:-1])
    before, after = ranks[pairs], ranks[pairs + 1]
    tests = [(*_correlation(before, after), _ALIKE), (*_best_correlation(before, after), _FORETOLD)]
    found = [
        (errors > _CERTAIN and correlation >= strong, correlation)
        for correlation, errors, (weak, strong) in tests
        if errors > _SEEN and correlation >= weak
    ]
    if not found:
        return None
    strong, correlation = max(found)
    return Finding(
        f"neighbouring rows are too alike to be independent (correlation {correlation:.2f})",
        f"If they come in recordings, subjects or runs, name the column with {arg('group')}; if they are one "
        f"series in time, give {arg('ordered', True)}",
        bool(strong),
    )


def centred_ranks(rows: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Each column's ranks, less their mean in the stratum, at unit spread. No outlier can sway them."""
    from scipy.stats import rankdata  # slow to import, and `qed eval` seldom needs it

    ranks = rankdata(rows, axis=0)
    ranks -= means_by(ranks, strata)[strata]
    return ranks / np.maximum(ranks.std(axis=0), 1e-3)


def means_by(values: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """The mean row of each part. Parts are numbered from 0, with none left out."""
    members = sparse.csr_array((np.ones(len(parts)), (parts, np.arange(len(parts)))))
    return members @ values / np.bincount(parts)[:, None]


def _strata(rows: np.ndarray, y: np.ndarray, clocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Runs of rows that sorting alone would not make alike, and the columns whose order is free to tell."""
    steps, same_class = np.diff(rows, axis=0), y[1:] == y[:-1]
    keys, ties = np.zeros(rows.shape[1], bool), steps[same_class]
    ties_left = [len(ties)]
    while len(ties) >= _RUN_ROWS and (found := _sort_keys(ties) & ~clocks).any():
        keys |= found
        ties = ties[~ties[:, found].any(axis=1)]
        ties_left.append(len(ties))
    # A file that is sorted by several columns keeps no trace of the order that its rows came in.
    sorted_away = len(ties_left) > 2 and ties_left[1] - ties_left[-1] >= _LEAST_STRATUM
    ends = ~same_class | _run_ends(np.count_nonzero(steps[:, keys], axis=1))
    return np.append(0, np.cumsum(ends)), ~(keys | clocks | sorted_away)


def _sort_keys(steps: np.ndarray) -> np.ndarray:
    return (steps > 0).any(axis=0) != (steps < 0).any(axis=0)


def _clocks(rows: np.ndarray) -> np.ndarray:
    """The columns that count in even steps, and so only tell the order that the rows came in."""
    steps = np.diff(rows, axis=0)
    usual = np.median(steps, axis=0)
    return np.mean(np.abs(steps - usual) < 0.1 * np.abs(usual), axis=0) > 0.8


def _run_ends(changes: np.ndarray) -> np.ndarray:
    """Where a sort key changes; of changes that come thick and fast, only enough to keep the runs short."""
    places = np.flatnonzero(changes)
    gaps = np.diff(places, prepend=-1, append=len(changes))
    by_long_run = np.maximum(gaps[:-1], gaps[1:]) >= _LEAST_STRATUM
    ends = np.zeros(len(changes), bool)
    ends[places[by_long_run | (np.diff(places // _RUN_ROWS, prepend=0) > 0)]] = True
    return ends


def _correlation(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """The correlation, and how many standard errors it is above zero."""
    products = np.einsum("ij,ij->i", before, after)
    if not products.any():
        return 0.0, 0.0
    total = products.sum()
    return total / (np.linalg.norm(before) * np.linalg.norm(after)), total / np.linalg.norm(products)


def _best_correlation(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """Between the two directions that match best, which also shows windows that overlap with a shift.

    Half of the pairs choose the directions, and the others measure them.
    """
    choosing = np.arange(len(before)) // 4 % 2 == 0
    variances, axes = np.linalg.eigh(before.T @ before / len(before))
    kept = np.flatnonzero(variances > 1e-3)[-min(_MOST_AXES, 1 + len(before) // 20) :]
    if not len(kept):
        return 0.0, 0.0
    whitening = axes[:, kept] / np.sqrt(variances[kept])
    before, after = before @ whitening, after @ whitening
    left, _, right = np.linalg.svd(before[choosing].T @ after[choosing])
    return _correlation(before[~choosing] @ left[:, :1], after[~choosing] @ right[:1].T)
