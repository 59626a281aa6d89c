"""A teacher for numbers: a plane, a kernel machine and trees, blended on rows that they never saw."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor

from qednet.learn.sampling import Sampling

Law = Callable[[np.ndarray], np.ndarray]
Member = Callable[[np.ndarray, np.ndarray, np.ndarray], Law]  # from points, labels and weights

_HELD_SHARE, _HELD_ROWS, _MOST_FOLDS = 0.2, 1_000, 4
_MANY_ROWS = 2_000  # from which boosting sets some aside to know when to stop
_FEWEST_ROWS = 12  # with fewer, there is only the plane
_LEAST_SHARE = 0.03
_FOREST_ROWS, _KERNEL_ROWS, _CENTRES = 8_000, 10_000, 600
_BANDWIDTHS, _RIDGES = (0.02, 0.08, 0.3, 1.2), 10.0 ** np.arange(-7, 2)
# Labels span decades if their 99th percentile is this far above their median.
_SKEW = 5


class Teacher:
    """`noise` is its mean squared error on new rows. `importances` has a share for each column."""

    def __init__(
        self, rows: np.ndarray, y: np.ndarray, sampling: Sampling, effort: float, rng: np.random.Generator
    ) -> None:
        """The rows are finite, and in random order."""
        weights = sampling.weigh(np.arange(len(y)), np.ones(len(y)))
        self._centre = np.median(rows, axis=0)
        self._spread = np.abs(rows / 2 - self._centre / 2).max(axis=0) + np.finfo(float).tiny
        points = self._points(rows)
        self._effort, self._seed = min(1, effort) ** 0.5, int(rng.integers(2**31))
        forest = self._grown(points, y, weights)
        self.importances = forest.feature_importances_ + 1e-3 / rows.shape[1]
        self._knee = 4 * np.abs(points).mean(axis=0) + 1e-12
        self._scale = np.sqrt(np.sqrt(self.importances) / np.sqrt(self.importances).sum())
        self._scale /= np.arcsinh(points / self._knee).std(axis=0) + 1e-12

        members: list[Member] = [fit_plane, self._forest, self._boosted, self._kernel, self._refined]
        if y.min() >= 0 and np.quantile(y, 0.99) > _SKEW * np.median(y) > 0:
            members.append(partial(_on_logarithms, self._refined))
        shares, self.noise = self._weigh(members, points, y, weights, sampling, rng)
        self._laws = [
            (share, m(points, y, weights)) for share, m in zip(shares, members, strict=True) if share
        ]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        points = self._points(rows)
        return sum((share * law(points) for share, law in self._laws), np.zeros(len(rows)))

    def placed(self, rows: np.ndarray) -> np.ndarray:
        """Coordinates in which near rows have like labels. Long tails are drawn in."""
        return self._placed(self._points(rows))

    def _points(self, rows: np.ndarray) -> np.ndarray:
        return (rows / 2 - self._centre / 2) / self._spread

    def _placed(self, points: np.ndarray) -> np.ndarray:
        return np.arcsinh(points / self._knee) * self._scale

    def _weigh(
        self,
        members: list[Member],
        points: np.ndarray,
        y: np.ndarray,
        weights: np.ndarray,
        sampling: Sampling,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, float]:
        """Each member's share of the blend, and the blend's error."""
        folds = int(np.clip(_HELD_ROWS / (_HELD_SHARE * len(y)), 1, _MOST_FOLDS * self._effort + 0.5))
        misses = []
        for _ in range(max(1, folds) * (len(y) >= _FEWEST_ROWS)):
            held = sampling.validation_mask(len(y), _HELD_SHARE, rng)
            if held.any() and np.sum(~held) >= _FEWEST_ROWS / 2:
                said = [member(points[~held], y[~held], weights[~held])(points[held]) for member in members]
                misses.append(np.vstack([said - y[held], np.ones(held.sum())]) * weights[held] ** 0.5)
        if not misses:
            return np.eye(len(members))[0], 0.0
        *errors, roots = np.hstack(misses)
        table = np.transpose(errors) / np.linalg.norm(roots)
        # Scaled to add up to 1, these are the shares of least error that do.
        unit = np.linalg.norm(table, axis=0).min() or 1e-9
        shares = nnls(np.vstack([table / unit, np.ones(len(members))]), np.append(0 * roots, 1))[0]
        shares *= shares >= _LEAST_SHARE * shares.sum()
        shares /= shares.sum()
        return shares, float(np.sum((table @ shares) ** 2))

    def _grown(self, points: np.ndarray, y: np.ndarray, weights: np.ndarray) -> ExtraTreesRegressor:
        rows = slice(round(_FOREST_ROWS * self._effort) + _FEWEST_ROWS)
        forest = ExtraTreesRegressor(
            4 + round(28 * self._effort**2),
            min_samples_leaf=2,
            max_features=min(points.shape[1], 24),
            random_state=self._seed,
        )
        return forest.fit(points[rows], y[rows], weights[rows])

    def _forest(self, points: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Law:
        return self._grown(points, y, weights).predict

    def _boosted(self, points: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Law:
        is_large = len(y) > _MANY_ROWS
        rounds = 10 + round((400 if is_large else 200) * self._effort**2)
        trees = HistGradientBoostingRegressor(
            learning_rate=min(0.4, (50 if is_large else 20) / rounds),
            max_iter=rounds,
            max_leaf_nodes=int(np.clip(len(y) ** 0.5 / 3, 4, 40)),
            min_samples_leaf=int(np.clip(len(y) / 100, 2, 20)),
            max_features=0.8 if is_large else 0.5,
            early_stopping=is_large,
            random_state=self._seed,
        )
        return trees.fit(points, y, weights if np.ptp(weights) else None).predict

    def _kernel(self, points: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Law:
        """A plane, and Gaussian bumps on what it leaves. Their width and ridge go by leave-one-out error."""
        plane, rows = fit_plane(points, y, weights), slice(round(_KERNEL_ROWS * self._effort) + _FEWEST_ROWS)
        placed, roots = self._placed(points[rows]), np.sqrt(weights[rows] / weights[rows].mean())
        centres, left = placed[: round(_CENTRES * self._effort) + 1], (y - plane(points))[rows] * roots
        few = slice(min(len(centres), _CENTRES // 2))
        tried = slice(4 * few.stop)
        width = min(
            _BANDWIDTHS, key=lambda w: _bumps(placed[tried], centres[few], w, left[tried], roots[tried])[0]
        )
        heights = _bumps(placed, centres, width, left, roots)[1]

        def law(points: np.ndarray) -> np.ndarray:
            parts = np.array_split(self._placed(points), 1 + len(points) // 2_000)
            return plane(points) + np.concatenate(
                [_nearness(part, centres, width) @ heights for part in parts]
            )

        return law

    def _refined(self, points: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Law:
        smooth = self._kernel(points, y, weights)
        rough = self._boosted(points, y - smooth(points), weights)
        return lambda points: smooth(points) + rough(points)


def fit_plane(points: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Law:
    weights = weights / weights.sum()
    centre, mean = weights @ points, weights @ y
    covariance = (points - centre).T * weights @ (points - centre)
    # With about as many columns as rows, only a ridge keeps the plane from fitting noise.
    ridge = 1e-9 + (points.shape[1] / len(y)) ** 3
    covariance += np.diag(ridge * covariance.diagonal() + 1e-30)
    slopes = np.linalg.solve(covariance, (points - centre).T @ (weights * (y - mean)))
    return lambda points: (points - centre) @ slopes + mean


def _on_logarithms(member: Member, points: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Law:
    """For a law that multiplies. The result is scaled to fit the labels, and stays near their range."""
    knee = np.median(y) / 8 or 1.0
    # Weights that ask for relative errors have been met by the logarithm.
    evenest = min(weights, weights * (y + knee) ** 2, key=lambda option: option.std() / option.mean())
    fitted = member(points, np.log1p(y / knee), evenest / evenest.mean())

    def law(points: np.ndarray) -> np.ndarray:
        return np.expm1(fitted(points).clip(0, np.log1p(2 * y.max() / knee)))

    gain = (weights @ y) / (weights @ law(points) or 1.0)
    return lambda points: gain * law(points)


def _nearness(placed: np.ndarray, centres: np.ndarray, width: float) -> np.ndarray:
    squares = np.sum(placed**2, axis=1)[:, None] + np.sum(centres**2, axis=1) - 2 * placed @ centres.T
    return np.exp(-width * squares)


def _bumps(
    placed: np.ndarray, centres: np.ndarray, width: float, left: np.ndarray, roots: np.ndarray
) -> tuple[float, np.ndarray]:
    """Kernel ridge regression by Nyström's method: its estimated leave-one-out error, and its heights."""
    values, vectors = np.linalg.eigh(_nearness(centres, centres, width))
    kept = values > 1e-9 * values[-1]
    whitening = vectors[:, kept] / np.sqrt(values[kept])
    features = _nearness(placed, centres, width) @ whitening * roots[:, None]
    powers, axes = np.linalg.eigh(features.T @ features)
    powers, along = powers.clip(0), axes.T @ (features.T @ left)

    def error(ridge: float) -> float:
        squares = left @ left - np.sum(along**2 * (powers + 2 * ridge) / (powers + ridge) ** 2)
        # Each degree of freedom counts a little more than one, or a fit through every row would look best.
        return squares / max(1e-9, len(left) - 1.2 * np.sum(powers / (powers + ridge))) ** 2

    ridge = min(_RIDGES, key=error)
    return error(ridge), whitening @ (axes @ (along / (powers + ridge)))
