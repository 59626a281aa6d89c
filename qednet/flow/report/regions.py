"""The model's decisions over a 2-D view, with training rows on top."""

from collections import defaultdict
from math import ceil, ldexp, sqrt
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.linalg import eigh
from threadpoolctl import threadpool_limits

from qednet.flow.report.features import field_name
from qednet.model import Field, Model, Net, oracle

WIDTH, HEIGHT = 840, 420
_MOST_DOTS = 700
_FINEST_PIXEL = 2
_CAPTION_ROOM = 14
_WORK = 10**8  # array elements that painting may touch; a larger net gets coarser pixels
_BLOCK_VALUES = 2**22
_MOST_FIELDS = 128  # that steer the choice of a slice, which takes time cubic in them
_RIDGE = 0.05


class Axis(NamedTuple):
    title: str
    ticks: dict[float, str]  # by fraction of its length


class Regions(NamedTuple):
    pixel: int
    paths: dict[int, str]  # SVG path data by class, in pixels
    dots: list[tuple[float, float, int]]
    captions: list[tuple[float, float, int]]  # where a class has room for its name
    axes: list[Axis]
    agreement: float | None  # the share of rows decided as their place on a slice is; None in an exact view


def draw_regions(model: Model, codes: np.ndarray, y: np.ndarray) -> Regions | None:
    """`codes` are a random sample of the training rows. A model that reads no feature has no regions."""
    net = model.net
    read = sorted({term.field for unit in net.q_layer for term in unit.terms})
    if not read:
        return None
    # With one thread, sums keep their order and the page its bytes.
    with threadpool_limits(1):
        points, plane = _slice(net, read, codes, y)
        low, high = np.percentile(points, [1, 99], axis=0)
        margin = np.where(high - low > 1e-6, 0.08 * (high - low), 1)
        low, high, pixel = low - margin, high + margin, _pixel_size(net)
        across, down = (np.arange(pixel / 2, size + pixel / 2, pixel) / size for size in (WIDTH, HEIGHT))
        grid = np.stack(np.meshgrid(across, 1 - down), axis=-1).reshape(-1, 2)
        painted = _decide(net, plane, low + grid * (high - low)).reshape(len(down), len(across))
        if len(read) > 2:
            agreement = float(np.mean(_decide(net, plane, points) == oracle.classify(net, codes)))
            axes = [Axis("the direction that parts the classes best", {}), Axis("the next direction", {})]
        else:
            agreement = None
            axes = [_feature_axis(model, net.fields[f], low[i], high[i]) for i, f in enumerate(read)]
            axes += [Axis("rows, grouped by true class", {})] * (2 - len(read))
    places = (points - low) / (high - low)
    inside = np.flatnonzero(((places >= 0) & (places <= 1)).all(axis=1))[:_MOST_DOTS]
    dots = [(places[i, 0] * WIDTH, (1 - places[i, 1]) * HEIGHT, int(y[i])) for i in inside]
    return Regions(pixel, _outline(painted), dots, _captions(painted, pixel), axes, agreement)


def _slice(net: Net, read: list[int], codes: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the rows lie in the view, and the affine map from the view to codes."""
    if len(read) > 2:
        points = _project(codes[:, read], y)
        return points, np.linalg.lstsq(np.column_stack([points, np.ones(len(y))]), codes + 0.5)[0]
    plane = np.zeros((3, len(net.fields)))
    plane[range(len(read)), read] = 1
    # A code stands for an interval. Spreading its rows over that keeps them from hiding one another.
    spread = np.random.default_rng(0).uniform(0.15, 0.85, (len(y), 2))
    return np.column_stack([codes[:, read], y])[:, :2] + spread, plane


def _project(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's two coordinates: Fisher's discriminants, then the widest spread that they leave."""
    standard = (codes - codes.mean(axis=0)) / np.maximum(codes.std(axis=0), 1e-9)
    means = np.empty_like(standard)
    for target in np.unique(y):
        means[y == target] = standard[y == target].mean(axis=0)
    telling = np.argsort(-means.var(axis=0), kind="stable")[:_MOST_FIELDS]
    standard, means = standard[:, telling], means[:, telling]
    within = standard - means
    ridge = _RIDGE * len(y) * np.eye(len(telling))
    first, second = _leading(standard, eigh(means.T @ means, within.T @ within + ridge)[1])
    if len(np.unique(y)) <= 2:
        rest = standard - np.outer(first, first @ standard) / max(first @ first, 1e-9)
        second, _ = _leading(rest, eigh(rest.T @ rest)[1])
    return np.column_stack([first, second])


def _leading(rows: np.ndarray, eigenvectors: np.ndarray) -> list[np.ndarray]:
    """Coordinates on the last two eigenvectors, whose arbitrary signs are fixed."""
    return [rows @ vector * np.sign(vector[np.abs(vector).argmax()]) for vector in eigenvectors.T[:-3:-1]]


def _pixel_size(net: Net) -> int:
    work = 3 * len(net.fields) + net.n_classes + sum(len(unit.terms) + 1 for unit in net.q_layer)
    for expert in net.tables:
        work += len(expert.inputs) + sum(len(node.high) + len(node.low) for node in expert.nodes or ())
    return max(_FINEST_PIXEL, ceil(sqrt(WIDTH * HEIGHT * work / _WORK)))


def _decide(net: Net, plane: np.ndarray, points: np.ndarray) -> np.ndarray:
    largest = [field.max_code for field in net.fields]
    widest = max(len(net.fields), len(net.q_layer), len(net.tables), net.n_classes)
    blocks = np.array_split(points, ceil(len(points) * widest / _BLOCK_VALUES))
    lifted = (np.clip(block @ plane[:2] + plane[2], 0, largest) for block in blocks)
    return np.concatenate([oracle.classify(net, codes.astype(np.int64, order="F")) for codes in lifted])


def _outline(painted: np.ndarray) -> dict[int, str]:
    """One rectangle for each run of equal pixels in a line."""
    paths: defaultdict[int, str] = defaultdict(str)
    for top, line in enumerate(painted):
        starts = np.flatnonzero(np.diff(line, prepend=-1))
        for start, length in zip(starts, np.diff(starts, append=len(line)), strict=True):
            paths[int(line[start])] += f"M{start} {top}h{length}v1h-{length}z"
    return dict(paths)


def _captions(painted: np.ndarray, pixel: int) -> list[tuple[float, float, int]]:
    """For each class, its point furthest from any other class and from the frame."""
    lowest, highest = ndimage.minimum_filter(painted, 3), ndimage.maximum_filter(painted, 3)
    room = pixel * ndimage.distance_transform_edt(np.pad(lowest == highest, 1))[1:-1, 1:-1]
    captions = []
    for index in np.unique(painted[room >= _CAPTION_ROOM]).tolist():
        down, across = divmod(int(np.argmax(room * (painted == index))), painted.shape[1])
        captions.append(((across + 0.5) * pixel, (down + 0.5) * pixel, index))
    return captions


def _feature_axis(model: Model, field: Field, low: float, high: float) -> Axis:
    """Ticks at whole multiples of a power of two of codes, which are round numbers in the user's units."""
    step = 1 << (int(high - low) // 10).bit_length()
    first = ceil(low) + -(ceil(low) + field.offset) % step
    ticks = {
        (code - low) / (high - low): f"{ldexp(code + field.offset, -field.shift):.10g}"
        for code in range(first, ceil(high), step)
    }
    return Axis(field_name(model, field), ticks if field.mantissa is None else {})
