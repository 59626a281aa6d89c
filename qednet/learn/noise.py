"""Noise directed at a row's nearest neighbours (Raudys 4.6.4.3), which follows the shape of the data."""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

DIRECTIONS = 2  # in which a copy moves
SEARCH_DIMENSIONS = 32
SEARCHED_TOGETHER = 4_000  # a larger class is searched in parts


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
