"""The rows that the search learns from: real ones, and copies of them that the teacher has labelled."""

from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

from qednet.learn.numbers.codes import Codes
from qednet.learn.numbers.teacher import Teacher
from qednet.model import SampleType

_BLOCK_ROWS, _NEIGHBOURS = 1_500, 10
# A copy moves toward each of two neighbours by a share of the way, which has this mean and spread.
_STEP, _STEP_SPREAD = 0.1, 0.3
_MOVED_SHARE = 0.8  # of its columns, but for those that the others all but settle, which always move
_SETTLED = 0.8  # the share of a column's variance
_FEW_VALUES = 16  # a column with no more takes only those
# Some copies have one sample beyond its training range, so that a table which ignores top bits pays for it.
_STRETCHED_SHARE, _STRETCHED_WEIGHT, _STRETCH = 0.04, 0.02, 0.3


class Examples(NamedTuple):
    codes: np.ndarray  # (fields, rows)
    y: np.ndarray  # in steps of the output type
    weights: np.ndarray  # they add up to 1

    def take(self, rows: np.ndarray) -> "Examples":
        weights = self.weights[rows]
        return Examples(np.ascontiguousarray(self.codes[:, rows]), self.y[rows], weights / weights.sum())


def draw_examples(
    rows: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    count: int,
    teacher: Teacher,
    codes: Codes,
    rng: np.random.Generator,
) -> Examples:
    """Rows with far labels make most of a squared error, so they get more copies, of less weight."""
    far = np.sqrt(weights) * np.abs(y - np.average(y, weights=weights))
    interest = weights / weights.mean() + far / (far.mean() or 1)
    parents = rng.choice(len(y), count, p=interest / interest.sum())
    near = _neighbours(teacher.placed(codes.widened(rows)).astype(np.float32))
    partners = near[parents, rng.integers(near.shape[1], size=(2, count))]
    steps = rng.normal(_STEP, _STEP_SPREAD, (2, count)) * (rng.random(count) > min(0.5, len(y) / count))
    copies, shares = rows[parents], (weights / interest)[parents]
    is_stretched = rng.random(count) < _STRETCHED_SHARE * bool(codes.types)
    stretched_column = np.where(is_stretched, rng.integers(rows.shape[1], size=count), -1)
    is_settled = _explained_shares(rows[:_BLOCK_ROWS]) > _SETTLED
    for column, values in enumerate(rows.T):
        copy, moves = copies[:, column], steps * ((rng.random(count) < _MOVED_SHARE) | is_settled[column])
        low, high = values.min(), values.max()
        if len(np.unique(values[:_BLOCK_ROWS])) <= _FEW_VALUES:
            copy[:] = np.where(rng.random(count) < np.abs(moves[0]), values[partners[0]], copy)
        else:
            copy[:] = (copy + np.sum(moves * (values[partners] - copy), axis=0)).clip(low, high)
        if codes.types:
            chosen = stretched_column == column
            copy[chosen] = _beyond(low, high, codes.types[column], copy[chosen], rng)
            point = codes.types[column].point
            if not (np.ldexp(values, point) % 1).any():
                copy[:] = np.ldexp(np.rint(np.ldexp(copy, point)), -point)
        elif not (values % 1).any():
            copy[:] = np.rint(copy)
    shares[is_stretched] *= _STRETCHED_WEIGHT
    return Examples(codes.of(copies), teacher(codes.widened(copies)), shares / shares.sum())


def _explained_shares(rows: np.ndarray) -> np.ndarray:
    """How much of each column's ranks a plane on the others' explains."""
    ranks = rankdata(rows, axis=0) - (len(rows) + 1) / 2
    ranks /= np.linalg.norm(ranks, axis=0) + 1e-9
    return 1 - 1 / np.linalg.inv(ranks.T @ ranks + 1e-3 * np.eye(ranks.shape[1])).diagonal()


def _neighbours(placed: np.ndarray) -> np.ndarray:
    """(rows, neighbours). They are sought within blocks, so the work is linear in the rows."""
    found = []
    for block in np.array_split(np.arange(len(placed)), -(-len(placed) // _BLOCK_ROWS)):
        points, count = placed[block], min(_NEIGHBOURS + 1, len(block))
        distances = np.sum(points**2, axis=1) - 2 * points @ points.T
        found.append(block[np.sort(np.argpartition(distances, count - 1, axis=1)[:, :count], axis=1)])
    return np.vstack(found)


def _beyond(
    low: float, high: float, kind: SampleType, own: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Past whichever end of the range is nearer to each value, as far as the type allows."""
    reach = _STRETCH * (high - low) * rng.random(len(own))
    values = np.where(own > (low + high) / 2, high + reach, low - reach)
    return values.clip(*np.ldexp([float(kind.lowest), kind.highest], -kind.point))
