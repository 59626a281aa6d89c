"""The one way in to training."""

import dataclasses
from functools import partial

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from qednet._support.errors import require
from qednet._support.progress import Progress, silent
from qednet._support.wording import arg
from qednet.backends.engine.front_end import window_rows
from qednet.bounds.coarse import coarse_fingerprint
from qednet.bounds.dependence import IN_TIME_ORDER
from qednet.bounds.fingerprint import fingerprint
from qednet.data.splits import part_of
from qednet.data.timeline import Timeline
from qednet.learn.checks import check_rows, index_labels, weigh_classes, with_positive_second
from qednet.learn.encoding.lossy import warn_of_lossy_fields
from qednet.learn.input_types import types_of
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.losses.recall import RecallLoss
from qednet.learn.losses.reserve import reserve_negatives
from qednet.learn.sampling import Sampling, check_sampling
from qednet.learn.settings import Settings
from qednet.learn.single.fit import fit_single
from qednet.learn.streams.windows import Runs
from qednet.learn.tally import Tally
from qednet.learn.teacher.given import agreement, labels_by, opinion_of
from qednet.learn.training_set import TrainingSet
from qednet.model import Columns, Evidence, Field, Model, Net


def fit_model(
    rows: np.ndarray,
    labels: np.ndarray,
    settings: Settings,
    columns: Columns | None = None,
    progress: Progress = silent,
    groups: object = None,
    weights: object = None,
    timeline: Timeline | None = None,
) -> Model:
    """Trains on every one of the numeric rows (rows, columns), and records the evidence that they give.

    `groups` and `weights` have an entry for each row. A row of weight 0 is as good as absent. With a window,
    the rows are samples, and without a `timeline` they are of one recording.
    """
    settings = settings.for_one_trainer()
    rows, labels = np.asarray(rows), np.asarray(labels)
    columns = check_rows(rows, labels, columns)
    sampling = check_sampling(len(rows), groups, weights, settings.ordered)
    present = np.ones(len(rows), bool) if sampling.weights is None else sampling.weights > 0
    if timeline and timeline.labelled is not None:
        present &= timeline.labelled
    if not present.all():
        if not settings.window:
            rows = rows[present]
        labels = labels[present]
    classes, y = with_positive_second(*index_labels(labels), settings.positive)
    class_weights = weigh_classes(settings.class_weight, classes, y, part_of(sampling.weights, present))
    require(
        settings.max_fpr is None or len(classes) == 2,
        f"{arg('max_fpr')} needs two classes, and there are {len(classes)}. Use class weights instead.",
    )
    if settings.teacher is not None:
        settings = dataclasses.replace(settings, teacher=opinion_of(settings.teacher, columns, classes, rows))
    types = () if settings.input_type is None else types_of(settings.input_type, columns, rows)
    front_end = None
    # A sum that is split among threads rounds differently, and so would change the model.
    with threadpool_limits(1):
        if settings.window:
            from qednet.learn.streams.fit import fit_stream  # slow to import

            timeline, known = timeline or Timeline(np.zeros(len(rows), np.int8)), y
            y = np.full(len(rows), -1, np.int32)
            y[present] = known
            runs = Runs.of(y, timeline.edges, sampling, settings.window, classes)
            fit_net = partial(_fit_net, class_weights=class_weights, columns=columns, progress=progress)
            front_end, net, evidence = fit_stream(
                rows, types, runs, class_weights, fit_net, settings, progress
            )
            rows, last = window_rows(front_end, rows, timeline.edges)
            rows, last = rows[present[last]], last[present[last]]
            groups = timeline.recordings if sampling.groups is None else sampling.groups
            y, sampling = y[last], Sampling(groups[last].astype(np.int64), part_of(sampling.weights, last))
        else:
            sampling = sampling.take(present)
            training_set = TrainingSet(rows, y, sampling, types)
            net, evidence = _fit_net(training_set, settings, class_weights, columns, progress)
    model = Model(classes, columns, net, evidence, front_end)
    tally = Tally(model).add(rows, y, sampling.groups, sampling.weights)
    training = tally.results(IN_TIME_ORDER if settings.ordered else None)
    evidence = replace(
        evidence,
        training=training.confusion,
        training_detail=training.detail,
        fingerprint=fingerprint(rows, y),
        coarse_fingerprint=coarse_fingerprint(rows, y),
        ordered=settings.ordered,
        max_fpr=settings.max_fpr,
        **(agreement(settings.teacher, net, rows, y) if settings.teacher else {}),
    )
    return replace(model, evidence=evidence)


def _fit_net(
    training: TrainingSet, settings: Settings, class_weights: np.ndarray, columns: Columns, progress: Progress
) -> tuple[Net, Evidence]:
    reserve, loss = None, ClassLoss(class_weights)
    if settings.max_fpr is not None:
        training, reserve = reserve_negatives(
            training, settings.max_fpr, np.random.default_rng([settings.seed, 3])
        )
    rows, types = training.rows, training.types
    y = labels_by(settings.teacher, rows, training.y) if settings.teacher else training.y
    training = dataclasses.replace(training, y=y, sampling=training.sampling.for_trainer(len(y)))
    read = _inputs_to_read(training, loss, columns, settings)
    if len(read) < rows.shape[1]:
        training = TrainingSet(rows[:, read], y, training.sampling, types and tuple(types[i] for i in read))
        # The user's teacher needs every column, so only its labels are learned from.
        settings = dataclasses.replace(settings, teacher=None)
    if reserve:
        loss = RecallLoss(class_weights, reserve.of_columns(read))
    if settings.budget is None:
        net, evidence, offered = fit_single(training, loss, settings, progress)
    else:
        from qednet.learn.search.fit import fit_budget  # slow to import, and most builds do without it

        net, evidence, offered = fit_budget(training, loss, settings, progress)
    if not types:
        warn_of_lossy_fields(_among_all(offered, read), rows, y, columns)
    return replace(net, fields=_among_all(net.fields, read), samples=types), evidence


def _inputs_to_read(
    training: TrainingSet, loss: ClassLoss, columns: Columns, settings: Settings
) -> list[int]:
    """The one-hot bits of a column of text count as one column."""
    sources = np.array([column.index for column in columns.inputs])
    if settings.max_inputs is None or len(set(sources)) <= settings.max_inputs:
        return list(range(training.rows.shape[1]))
    from qednet.learn.selection import choose_inputs  # slow to import

    return choose_inputs(training, loss, sources, settings.max_inputs, settings.seed).tolist()


def _among_all(fields: tuple[Field, ...], read: list[int]) -> tuple[Field, ...]:
    """Fields on the inputs `read`, with their columns numbered among all inputs."""
    return tuple(
        replace(f, column=read[f.column], minus=None if f.minus is None else read[f.minus]) for f in fields
    )
