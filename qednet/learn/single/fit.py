"""Trains one QED net: finds the Q-layer on the whitened rows, then counts its cells over all rows."""

import dataclasses
import math

import numpy as np

from qednet._support import limits
from qednet._support.errors import require, warn
from qednet._support.progress import Progress
from qednet._support.wording import arg
from qednet.learn.encoding.lossy import telling_fields, with_logarithms
from qednet.learn.encoding.sample_levels import SampleLevels
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.losses.recall import RecallLoss
from qednet.learn.losses.reserve import Reserve
from qednet.learn.majority import majority_rule, tally_cells
from qednet.learn.settings import Settings
from qednet.learn.single import few_rows
from qednet.learn.single.bisectors import bisectors
from qednet.learn.single.clusters import cluster_classes, count_splits
from qednet.learn.single.growth import grown_net
from qednet.learn.single.operating_point import operating_point
from qednet.learn.single.q_layer import descend, plain_layer, round_layer, without_idle_units
from qednet.learn.single.ranking import with_ranking_cuts
from qednet.learn.single.refine import Refiner
from qednet.learn.single.rounding import IntegerPlane, single_net
from qednet.learn.single.whitened import WhitenedRows, whiten
from qednet.learn.training_set import TrainingSet
from qednet.model import Evidence, Field, Net

SEED_CLUSTERS = 24  # over all classes
COHESION = 0.25
# What a net that chooses its own width gives for each bit that its units add up; see `round_plane`.
BIT_PRICE = 0.05
# The share of the rows that logarithms must gain, since whoever makes the codes has more to do.
LOGARITHM_GAIN = 0.01


def fit_single(
    training: TrainingSet, loss: ClassLoss, settings: Settings, progress: Progress
) -> tuple[Net, Evidence, tuple[Field, ...]]:
    """Also returns the fields that it had to choose from."""
    class_weights, n_classes = loss.class_weights, training.n_classes
    reserve = loss.reserve if isinstance(loss, RecallLoss) else None
    n_units = choose_width(settings.q_nodes, len(training.y), n_classes)
    require(
        (settings.clusters or 0) * n_classes <= limits.MAX_CLUSTERS,
        f"with {n_classes} classes, {arg('clusters')} is at most {limits.MAX_CLUSTERS // n_classes:,}",
    )
    rng = np.random.default_rng(settings.seed)
    progress("Clustering the classes", 0)
    fields = single_fields(training, settings.code_bits)
    if not training.types:
        fields = _on_better_scale(fields, training, class_weights, n_units, settings)
    data = whiten(training, class_weights, fields, rng)
    clusters = None
    if settings.clusters and data.kept.size:
        clusters = cluster_classes(data, settings.clusters, rng)
        data = dataclasses.replace(
            data, clusters=clusters.assign(data, data.codes, data.y), cohesion=COHESION
        )
    layer = _find_layer(data, n_units, reserve, settings, rng, progress)
    blank = single_net(data, layer, settings.bits, np.zeros(2 ** len(layer), int))
    counts = tally_cells(blank, training, progress)
    if reserve is None:
        net = single_net(data, layer, settings.bits, majority_rule(counts * class_weights, (2,) * len(layer)))
        if settings.q_nodes == "auto" and settings.refine and not settings.clusters and data.kept.size:
            progress("Growing the net", 0)
            grown = with_ranking_cuts(grown_net(net, training, class_weights, settings, rng), training, rng)
            if grown != net:
                net, counts = grown, tally_cells(grown, training, progress)
    else:
        layer, table, least_odds = operating_point(layer, counts, data, reserve)
        if not table.any():
            warn(f"{arg('max_fpr')} is so low that no cell can say the positive class. Raise it.")
        net = single_net(data, layer, settings.bits, table)
        counts = tally_cells(net, training, progress)
        # These weights give much the same decision, so the probabilities cross one half where it changes.
        class_weights = np.array([1, 1 / least_odds])
    evidence = Evidence(
        cell_counts=tuple(map(tuple, counts.tolist())),
        class_weights=tuple(class_weights.tolist()),
        clusters=count_splits(clusters, data, net, training.rows, training.y) if clusters else None,
    )
    return settings.chosen().adopt(net), evidence, fields


def single_fields(training: TrainingSet, input_bits: int) -> tuple[Field, ...]:
    if training.types:
        return SampleLevels(training.rows, training.types).plain_fields(input_bits)
    return telling_fields(training.rows, training.y, input_bits)


def _on_better_scale(
    windows: tuple[Field, ...],
    training: TrainingSet,
    class_weights: np.ndarray,
    n_units: int,
    settings: Settings,
) -> tuple[Field, ...]:
    """Logarithms suit a class that lies in sizes or ratios, and windows one that lies in sums."""
    logarithms, are_needed = with_logarithms(windows, training.rows, training.y)
    if are_needed:
        return logarithms
    if logarithms == windows or not settings.refine:
        return windows

    def trial_error(fields: tuple[Field, ...]) -> float:
        rng = np.random.default_rng([settings.seed, 6])
        data = whiten(training, class_weights, fields, rng)
        refiner = Refiner(few_rows.with_jitter(data, rng), n_units, rng)
        descend(refiner, bisectors(data, cluster_classes(data, 3, rng), rng), few_rows.TRIAL_EFFORT)
        return 1 - data.cell_counts(data.points @ refiner.planes > 0).max(axis=1).sum() / len(data.y)

    errors = trial_error(logarithms), trial_error(windows)
    return logarithms if errors[0] + LOGARITHM_GAIN < errors[1] else windows


def _find_layer(
    data: WhitenedRows,
    n_units: int,
    reserve: Reserve | None,
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress,
) -> list[IntegerPlane]:
    if not data.kept.size:
        return []
    per_class = max(3, SEED_CLUSTERS // data.n_classes, settings.clusters or 0)
    candidates = bisectors(data, cluster_classes(data, per_class, rng), rng)
    progress("Clustering the classes", 1)
    aim = reserve.aim if reserve else None
    if settings.refine:
        weighed = data if aim is None else few_rows.weighed_for_rate(data, aim)
        # A linear rule knows nothing of clusters.
        is_tried = settings.clusters is None and settings.effort == 1
        if is_tried and few_rows.linear_rule_wins(weighed, candidates, n_units, rng):
            data, aim = few_rows.labelled_by_linear_rule(weighed, rng), None  # its labels hold the rate
        else:
            data = few_rows.with_jitter(data, rng)
        refiner = Refiner(data, n_units, rng, aim)
        descend(refiner, candidates, settings.effort, progress)
        layer = round_layer(
            refiner, settings.bits, BIT_PRICE * (settings.q_nodes == "auto"), settings.effort, progress
        )
    else:
        layer = plain_layer(data, candidates, n_units, settings.bits, rng)
    if settings.q_nodes == "auto" and aim is None:
        layer = without_idle_units(data, layer)
    return layer


def choose_width(q_nodes: int | str, n_rows: int, n_classes: int) -> int:
    """The number of Q nodes: the one asked for if it can be built, or else as many as the rows support."""
    if isinstance(q_nodes, str):
        to_name_classes = math.ceil(math.log2(n_classes))
        return min(limits.MAX_AUTO_Q_NODES, max(to_name_classes, int(math.log2(n_rows))))
    most = min(limits.MAX_DENSE_INPUTS, int(math.log2(limits.MAX_CELL_COUNTS / n_classes)))
    require(
        q_nodes <= most,
        f"{q_nodes} Q nodes are too many to build, as each doubles the E-layer. With {n_classes} classes, "
        f"{arg('q_nodes')} is at most {most}; for a larger model, give a budget with {arg('luts')}.",
    )
    if 1 << q_nodes > n_rows:
        warn(
            f"{n_rows:,} rows cannot fill the {1 << q_nodes:,} cells of {q_nodes} Q nodes. "
            f"Use {arg('q_nodes')} of at most {int(math.log2(n_rows))}, or auto."
        )
    elif 1 << q_nodes < n_classes:
        warn(
            f"{q_nodes} Q nodes make {1 << q_nodes} cells, so some of the {n_classes} classes can never be "
            f"predicted. Use {arg('q_nodes')} of at least {math.ceil(math.log2(n_classes))}, or auto."
        )
    return q_nodes
