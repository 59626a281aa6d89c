"""Trains one QED net: finds the Q-layer on a sample, then counts its cells over all rows."""

import math
import warnings

import numpy as np

from qednet import limits
from qednet.errors import QedWarning, require
from qednet.learn.bisectors import GreedyChoice, bisectors
from qednet.learn.chunks import row_chunks
from qednet.learn.clusters import cluster_classes
from qednet.learn.fields import fit_fields
from qednet.learn.majority import count_cells, majority_rule, operating_point
from qednet.learn.rounding import round_plane
from qednet.learn.sample import draw_sample
from qednet.learn.settings import Settings
from qednet.model import Direct, Evidence, Expert, Net, oracle
from qednet.progress import Progress


def fit_single(
    rows: np.ndarray, y: np.ndarray, class_weights: np.ndarray, settings: Settings, progress: Progress
) -> tuple[Net, Evidence]:
    n_classes = len(class_weights)
    n_units = choose_width(settings.q_nodes, len(y), n_classes)
    rng = np.random.default_rng(settings.seed)
    fields = fit_fields(rows, settings.input_bits)
    sample = draw_sample(rows, y, class_weights, fields, rng)
    candidates = bisectors(sample, cluster_classes(sample, max(3, 24 // n_classes), rng), rng)
    choice, planes = GreedyChoice(sample, candidates), []
    for _ in range(n_units):
        planes.append(round_plane(sample, 10 * candidates[choice.pick()], settings.bits, rng))
        choice.add(planes[-1].margins(sample.codes) > 0)
    units = tuple(plane.unit(sample) for plane in planes)
    n_cells, radices = 1 << len(units), (2,) * len(units)
    inputs = tuple(range(len(units)))
    blank = Net(n_classes, settings.bits, fields, units, (Expert(inputs, (0,) * n_cells),), Direct())
    counts = np.zeros((n_cells, n_classes), np.int64)
    for chunk in row_chunks(rows):
        progress("Counting cells", chunk.start / len(rows))
        cells = oracle.deciding_cells(blank, oracle.encode(fields, rows[chunk]))
        counts += count_cells(cells, y[chunk], n_cells, n_classes)
    if settings.max_fpr is None:
        table = majority_rule(counts * class_weights, radices)
    else:
        table, least_odds = operating_point(counts, radices, settings.max_fpr)
    net = Net(n_classes, settings.bits, fields, units, (Expert(inputs, tuple(table.tolist())),), Direct())
    return net, Evidence(cell_counts=tuple(map(tuple, counts.tolist())))


def choose_width(q_nodes: int | str, n_rows: int, n_classes: int) -> int:
    """The number of Q nodes: the one asked for if it can be built, or else as many as the rows support."""
    if isinstance(q_nodes, str):
        to_name_classes = math.ceil(math.log2(n_classes))
        return min(limits.MAX_AUTO_Q_NODES, max(to_name_classes, int(math.log2(n_rows / 2))))
    most = min(limits.MAX_DENSE_INPUTS, int(math.log2(limits.MAX_CELL_COUNTS / n_classes)))
    require(
        q_nodes <= most,
        f"{q_nodes} Q nodes are too many to build, as each one doubles the E-layer. With {n_classes} classes, "
        f"q_nodes (-m) is at most {most}; for a larger model, give a budget with luts (--luts).",
    )
    if 1 << q_nodes > n_rows:
        warnings.warn(
            f"{n_rows:,} rows cannot fill the {1 << q_nodes:,} cells of {q_nodes} Q nodes. "
            f"Use q_nodes (-m) of at most {int(math.log2(n_rows))}, or auto.",
            QedWarning,
            stacklevel=2,
        )
    elif 1 << q_nodes < n_classes:
        warnings.warn(
            f"{q_nodes} Q nodes make {1 << q_nodes} cells, so some of the {n_classes} classes can never be "
            f"predicted. Use q_nodes (-m) of at least {math.ceil(math.log2(n_classes))}, or auto.",
            QedWarning,
            stacklevel=2,
        )
    return q_nodes
