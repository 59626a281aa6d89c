"""Noise directed at a row's nearest neighbours (Raudys 4.6.4.3), which follows the shape of the data."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

DIRECTIONS = 2  # in which a copy moves
SEARCH_DIMENSIONS = 32
SEARCHED_TOGETHER = 4_000  # a larger class is searched in parts
# Two ways to redraw a row: amid its nearest few, or about itself in the shape of a wider circle. Each has its
# neighbours, a pull toward their centre, and the shares of their spread that features take jointly and apart.
REDRAWS = np.array([(6, 0.6, 1.25, 0.1), (28, 0.0, 0.5, 0.5)], np.float32)
# In few dimensions the rows already cover the space, and copies that far off would blur their clumps.
CLOSE_REDRAWS = np.array([(3, 0.2, 0.5, 0.3), (8, 0.0, 0.3, 0.4)], np.float32)
FEW_DIMENSIONS, MANY_DIMENSIONS = 5, 12
WIDEST_CIRCLE = int(REDRAWS[:, 0].max())
_SAMPLED = 4  # neighbours, which stand for the circle


def nearest_neighbours(points: np.ndarray, count: int) -> np.ndarray:
    """Indices (rows, count) of each point's nearest others; fewer if the points are few."""
    if len(points) == 1:
        return np.zeros((1, 1), np.intp)
    if min(points.shape) > 2 * SEARCH_DIMENSIONS:
        points = PCA(SEARCH_DIMENSIONS, svd_solver="randomized", random_state=0).fit_transform(points)
    search = NearestNeighbors(n_neighbors=min(count, len(points) - 1)).fit(points)
    return search.kneighbors(return_distance=False)


def class_neighbours(points: np.ndarray, y: np.ndarray, count: int) -> np.ndarray:
    """The same within each class. In a class too small, a point's few neighbours repeat."""
    found = np.empty((len(points), min(count, len(points))), np.intp)
    for label in np.unique(y):
        members = np.flatnonzero(y == label)
        parts = 1 + len(members) // SEARCHED_TOGETHER
        for part in (members[first::parts] for first in range(parts)):
            nearest = part[nearest_neighbours(points[part], count)]
            found[part] = nearest[:, np.arange(found.shape[1]) % nearest.shape[1]]
    return found


def neighbour_noise(
    rows: np.ndarray, neighbours: np.ndarray, sources: np.ndarray, scale: float, rng: np.random.Generator
) -> np.ndarray:
    """Copies of rows[sources], each moved a normal random share of the way to some of its neighbours."""
    origins = rows[sources]
    moved = origins.copy()
    for _ in range(DIRECTIONS):
        chosen = neighbours[sources, rng.integers(neighbours.shape[1], size=len(sources))]
        shares = scale * rng.standard_normal((len(sources), 1), dtype=np.float32)
        moved += shares * (rows[chosen] - origins)
    return moved


def redrawn(
    rows: np.ndarray, neighbours: np.ndarray, sources: np.ndarray, scale: float, rng: np.random.Generator
) -> np.ndarray:
    """Copies that lie nearly as far from rows[sources] as new rows would, and spread no wider than those."""
    closeness = float(np.interp(rows.shape[1], [FEW_DIMENSIONS, MANY_DIMENSIONS], [1, 0]))
    ways = REDRAWS + closeness * (CLOSE_REDRAWS - REDRAWS)
    circle, pull, jointly, apart = ways[rng.integers(len(ways), size=len(sources))].T[..., None]
    places = rng.integers(circle.clip(max=neighbours.shape[1]).astype(int), size=(len(sources), _SAMPLED))
    gaps = rows[neighbours[sources, places.T]] - rows[sources]
    centre = gaps.mean(axis=0)
    gaps -= centre
    shares = rng.standard_normal((_SAMPLED, len(sources), 1), dtype=np.float32) * jointly
    noise = (shares * gaps).sum(axis=0) / (_SAMPLED - 1) ** 0.5
    noise += apart * rng.standard_normal(centre.shape, dtype=np.float32) * gaps[0] / (1 - 1 / _SAMPLED) ** 0.5
    return rows[sources] + pull * centre + scale * noise
