"""`--max-inputs`: which columns to read, when not all may be."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.preprocessing import QuantileTransformer

from qednet.learn.infinity import within_finite_range
from qednet.learn.losses.base import Loss
from qednet.learn.training_set import TrainingSet

_ROWS = 8_000
_TREES = 32
_HELD_SHARE = 0.3
# Up to this many columns, each is shuffled to see what it is worth. More are thinned by the trees' own tally.
_MOST_SHUFFLED = 48


def choose_inputs(training: TrainingSet, loss: Loss, columns: np.ndarray, most: int, seed: int) -> np.ndarray:
    """The inputs that come from the best `most` columns. `columns` has the column of each input.

    Columns are dropped a few at a time, and the forest grown again. So one of two twins stays, and so do
    columns that tell nothing apart but much together.
    """
    rng = np.random.default_rng(seed)
    picked, weights = training.pick(_ROWS, rng)
    training = training.take(picked)
    y, weights = training.y, weights * loss.row_weights(training.y) + 1e-9
    ranks = QuantileTransformer(n_quantiles=min(len(y), 256), subsample=None)
    points = ranks.fit_transform(within_finite_range(training.rows).astype(np.float64)).astype(np.float32)

    def worth(points: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """How much less a forest believes in the true class of new rows once each column is shuffled."""
        held = training.sampling.validation_mask(len(y), _HELD_SHARE, rng)
        n_columns = int(columns.max()) + 1
        forest = ExtraTreesClassifier(
            _TREES, min_samples_leaf=2, max_features=0.5 if n_columns <= _MOST_SHUFFLED else 0.1
        ).set_params(random_state=int(rng.integers(2**31)))
        if n_columns > _MOST_SHUFFLED or not 1 < held.sum() < len(y):
            return np.bincount(columns, forest.fit(points, y, weights).feature_importances_)
        forest.fit(points[~held], y[~held], weights[~held])
        points, is_true = points[held], forest.classes_ == y[held, None]
        strangers = points[rng.permutation(len(points))]
        beliefs = (forest.predict_proba(np.where(columns == c, strangers, points)) for c in range(n_columns))
        return np.array([-weights[held] @ (belief * is_true).sum(axis=1) for belief in beliefs])

    kept = np.unique(columns)
    while (excess := len(kept) - most) > 0:
        inputs = np.isin(columns, kept)
        worst_first = worth(points[:, inputs], np.searchsorted(kept, columns[inputs])).argsort(kind="stable")
        leaving = max(1, excess // (2 if len(kept) > _MOST_SHUFFLED else 4))
        kept = np.sort(kept[worst_first[leaving:]])
    return np.flatnonzero(np.isin(columns, kept))
