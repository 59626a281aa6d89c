"""The one way in to training."""

import dataclasses

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from qednet._support.errors import require
from qednet._support.progress import Progress, silent
from qednet._support.wording import arg
from qednet.bounds.coarse import coarse_fingerprint
from qednet.bounds.dependence import IN_TIME_ORDER
from qednet.bounds.fingerprint import fingerprint
from qednet.learn.checks import check_rows, index_labels, weigh_classes, with_positive_second
from qednet.learn.encoding.lossy import warn_of_lossy_fields
from qednet.learn.input_types import types_of
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.losses.recall import RecallLoss
from qednet.learn.losses.reserve import reserve_negatives
from qednet.learn.sampling import check_sampling
from qednet.learn.settings import Settings
from qednet.learn.single.fit import fit_single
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
) -> Model:
    """Trains on every one of the numeric rows (rows, columns), and records the evidence that they give.

    `groups` and `weights` have an entry for each row. A row of weight 0 is as good as absent.
    """
    settings = settings.for_one_trainer()
    rows, labels = np.asarray(rows), np.asarray(labels)
    columns = check_rows(rows, labels, columns)
    sampling = check_sampling(len(rows), groups, weights, settings.ordered)
    if sampling.weights is not None and not sampling.weights.all():
        present = sampling.weights > 0
        rows, labels, sampling = rows[present], labels[present], sampling.take(present)
    classes, y = with_positive_second(*index_labels(labels), settings.positive)
    class_weights = weigh_classes(settings.class_weight, classes, y, sampling.weights)
    require(
        settings.max_fpr is None or len(classes) == 2,
        f"{arg('max_fpr')} needs two classes, and there are {len(classes)}. Use class weights instead.",
    )
    if settings.teacher is not None:
        settings = dataclasses.replace(settings, teacher=opinion_of(settings.teacher, columns, classes, rows))
    types = () if settings.input_type is None else types_of(settings.input_type, columns, rows)
    # A sum that is split among threads rounds differently, and so would change the model.
    with threadpool_limits(1):
        net, evidence = _fit_net(
            TrainingSet(rows, y, sampling, types), class_weights, columns, settings, progress
        )
    tally = Tally(Model(classes, columns, net, evidence)).add(rows, y, sampling.groups, sampling.weights)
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
    return Model(classes, columns, net, evidence)


def _fit_net(
    training: TrainingSet, class_weights: np.ndarray, columns: Columns, settings: Settings, progress: Progress
) -> tuple[Net, Evidence]:
    reserve, loss = None, ClassLoss(class_weights)
    if settings.max_fpr is not None:
        training, reserve = reserve_negatives(
            training, settings.max_fpr, np.random.default_rng([settings.seed, 3])
        )
    rows, types = training.rows, training.types
    y = labels_by(settings.teacher, rows, training.y) if settings.teacher else training.y
    training = TrainingSet(rows, y, training.sampling.for_trainer(len(y)), types)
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
        return list(range(len(sources)))
    from qednet.learn.selection import choose_inputs  # slow to import

    return choose_inputs(training, loss, sources, settings.max_inputs, settings.seed).tolist()


def _among_all(fields: tuple[Field, ...], read: list[int]) -> tuple[Field, ...]:
    """Fields on the inputs `read`, with their columns numbered among all inputs."""
    return tuple(
        replace(f, column=read[f.column], minus=None if f.minus is None else read[f.minus]) for f in fields
    )
