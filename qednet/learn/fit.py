"""The one way in to training."""

import dataclasses
from functools import partial

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from qednet._support.errors import require
from qednet._support.progress import Progress, silent
from qednet._support.wording import arg
from qednet.bounds.coarse import coarse_fingerprint
from qednet.bounds.dependence import IN_TIME_ORDER
from qednet.bounds.fingerprint import STORED_GROUPS, fingerprint, name_hashes
from qednet.data.groups_and_weights import group_name
from qednet.data.labels import UNLABELLED
from qednet.data.recordings import Recordings, indexed_numbers
from qednet.data.timeline import Timeline, starts_of
from qednet.learn.checks import check_rows, index_labels, weigh_classes, with_positive_second
from qednet.learn.earlier import code_types, earlier_labels, on_port_x, on_samples, warn_of_saturation
from qednet.learn.encoding.fields import MARGIN_BITS, with_margins
from qednet.learn.encoding.lossy import telling_fields, warn_of_lossy_fields
from qednet.learn.event_tally import stream_tally
from qednet.learn.input_types import types_of
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.losses.recall import RecallLoss
from qednet.learn.losses.reserve import reserve_negatives
from qednet.learn.output_type import number_labels, output_type_of
from qednet.learn.refit.drift import baseline_of
from qednet.learn.sampling import Sampling, check_sampling
from qednet.learn.settings import Settings
from qednet.learn.single.fit import fit_single
from qednet.learn.streams.auto_budget import smallest_good, try_budgets
from qednet.learn.tally import Tally
from qednet.learn.teacher.given import agreement, labels_by, opinion_of
from qednet.learn.training_set import TrainingSet
from qednet.model import Columns, Evidence, Field, Label, Model, Net, SampleType, oracle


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
    the rows are samples, and without a `timeline` they are of one recording. A detector of anomalies takes
    every row as normal.
    """
    settings = settings.for_one_trainer()
    rows, labels = np.asarray(rows), np.asarray(labels)
    columns = check_rows(rows, labels, columns)
    if settings.window:
        timeline = timeline or Timeline(np.zeros(len(rows), np.int8))
        return fit_recordings(
            as_recordings(
                rows, labels, columns, groups, weights, timeline, settings.numeric, settings.anomaly
            ),
            settings,
            progress,
        )
    labels = number_labels(labels) if settings.numeric else labels
    sampling = check_sampling(len(rows), groups, weights, settings.ordered)
    if sampling.weights is not None and not (present := sampling.weights > 0).all():
        rows, labels, sampling = rows[present], labels[present], sampling.take(present)
    if settings.numeric:
        model = _fit_regressor(rows, labels, sampling, settings, columns, progress)
        return _with_rows(model, rows, labels, sampling, settings)
    if settings.anomaly:
        normal = TrainingSet(rows, np.zeros(len(rows), np.int64), sampling)
        return _with_rows(
            _fit_detector(normal, settings, columns, progress), rows, normal.y, sampling, settings
        )
    classes, y, class_weights = _classes(labels, sampling.weights, settings)
    if settings.teacher is not None:
        settings = dataclasses.replace(settings, teacher=opinion_of(settings.teacher, columns, classes, rows))
    types = _types(settings, columns, rows)
    # A sum that is split among threads rounds differently, and so would change the model.
    with threadpool_limits(1):
        net, evidence = _fit_net(
            TrainingSet(rows, y, sampling, types), settings, class_weights, columns, progress
        )
    model = _with_rows(Model(classes, columns, net, evidence), rows, y, sampling, settings)
    return model.with_evidence(**agreement(settings.teacher, net, rows, y)) if settings.teacher else model


def _with_rows(
    model: Model, rows: np.ndarray, y: np.ndarray, sampling: Sampling, settings: Settings
) -> Model:
    if model.net.reloadable:
        model = model.with_evidence(baseline=baseline_of(model.net, rows, y, settings))
    tally = Tally(model).add(rows, y, sampling.groups, sampling.weights)
    return _with_training(model, tally, settings).with_evidence(
        fingerprint=fingerprint(rows, y), coarse_fingerprint=coarse_fingerprint(rows, y)
    )


def _fit_regressor(
    rows: np.ndarray,
    labels: np.ndarray,
    sampling: Sampling,
    settings: Settings,
    columns: Columns,
    progress: Progress,
) -> Model:
    from qednet.learn.numbers.fit import fit_number, inputs_to_read, roomy_fields  # slow to import

    kind, types = output_type_of(settings.output_type, labels), _types(settings, columns, rows)
    training = TrainingSet(rows, labels, sampling.for_trainer(len(labels)), types)
    if not types and (settings.earlier or settings.reloadable):
        fields = settings.earlier.net.fields if settings.earlier else roomy_fields(rows, settings)
        coded = dataclasses.replace(training, rows=oracle.encode(fields, rows), types=code_types(fields))
        with threadpool_limits(1):
            read = inputs_to_read(coded, np.arange(len(fields)), settings)
            net, evidence = fit_number(coded.of_columns(read), kind, settings, progress)
        net = replace(net, fields=_among_all(net.fields, read), samples=coded.types)
        return Model((), columns, on_port_x(net, fields), evidence)
    with threadpool_limits(1):
        read = inputs_to_read(training, np.array([column.index for column in columns.inputs]), settings)
        net, evidence = fit_number(training.of_columns(read), kind, settings, progress)
    return Model((), columns, replace(net, fields=_among_all(net.fields, read), samples=types), evidence)


def _fit_detector(normal: TrainingSet, settings: Settings, columns: Columns, progress: Progress) -> Model:
    from qednet.learn.anomaly.fit import fit_row_detector  # slow to import

    with threadpool_limits(1):
        return fit_row_detector(normal, columns, settings, progress)


def fit_recordings(data: Recordings, settings: Settings, progress: Progress = silent) -> Model:
    """As `fit_model`, for a stream. It does not look at `data.test`."""
    settings = settings.for_one_trainer()
    if settings.events:
        require(
            data.weights is None, f"{arg('events')} counts every event alike, and takes no sample weights"
        )
        data = dataclasses.replace(data, background=settings.background)
    curve: tuple[tuple[int, float], ...] = ()
    if settings.luts == "auto":
        curve = try_budgets(data, settings, fit_recordings, progress)
        settings = dataclasses.replace(settings, luts=smallest_good(curve))
    data = data.with_fills()
    if data.weights is not None:
        data = dataclasses.replace(data, y=np.where(data.weights > 0, data.y, -1))
    if settings.anomaly:
        from qednet.learn.anomaly.fit import fit_stream_detector  # slow to import

        data = data if (data.y >= 0).all() else data.take(data.y >= 0)
        with threadpool_limits(1):
            model = fit_stream_detector(data, settings, progress)
        return _with_recordings(model, data, settings, progress)
    samples = data.samples
    # Of whole numbers, the two ends show all that a type must hold.
    telling = samples if samples.dtype.kind == "f" else np.array([samples.min(axis=0), samples.max(axis=0)])
    types = _types(settings, data.columns, telling)
    fit = _fit_events if settings.events else _fit_number_windows if settings.numeric else _fit_windows
    model = fit(data, types, settings, progress)
    return _with_recordings(model, data, settings, progress).with_evidence(curve=curve)


def _fit_windows(
    data: Recordings, types: tuple[SampleType, ...], settings: Settings, progress: Progress
) -> Model:
    from qednet.learn.streams.fit import fit_stream  # slow to import
    from qednet.learn.streams.windows import Runs

    samples, (starts, lengths) = data.samples, data.runs()
    sizes = lengths if data.weights is None else np.add.reduceat(data.weights, starts)
    known, y = data.y[starts] >= 0, np.full(len(starts), -1, np.int16)
    classes, y[known], class_weights = _classes(data.classes[data.y[starts[known]]], sizes[known], settings)
    units = np.unique(data.units, return_inverse=True)[1].astype(np.int32)
    sampling = Sampling(np.repeat(units, np.diff(data.edges)), data.weights)
    runs = Runs.of(np.repeat(y, lengths), data.edges, sampling, settings.window or 1, classes)
    del sampling
    fit_net = partial(_fit_net, class_weights=class_weights, columns=data.columns, progress=progress)
    with threadpool_limits(1):
        front_end, net, evidence = fit_stream(
            samples, types, runs, class_weights, fit_net, settings, progress
        )
    return Model(classes, data.columns, net, evidence, front_end)


def _fit_number_windows(
    data: Recordings, types: tuple[SampleType, ...], settings: Settings, progress: Progress
) -> Model:
    from qednet.learn.streams.numbers import fit_number_stream  # slow to import

    with threadpool_limits(1):
        return fit_number_stream(data, types, settings, progress)


def _fit_events(
    data: Recordings, types: tuple[SampleType, ...], settings: Settings, progress: Progress
) -> Model:
    from qednet.learn.numbers.fit import fit_number  # slow to import
    from qednet.learn.streams.events import fit_events

    def fit_net(training: TrainingSet, left: Settings, class_weights: np.ndarray) -> tuple[Net, Evidence]:
        if settings.numeric:
            return fit_number(training, output_type_of(settings.output_type, training.y), left, progress)
        return _fit_net(training, left, class_weights, data.columns, progress)

    with threadpool_limits(1):
        return fit_events(data, types, fit_net, settings, progress)


def _with_recordings(model: Model, data: Recordings, settings: Settings, progress: Progress) -> Model:
    progress("Measuring", 0)
    tally = stream_tally(model).play(data.pieces())
    return _with_training(model, tally, settings).with_evidence(
        fingerprint=tally.excerpts.dumps(),
        group_fingerprint=tuple(name_hashes(tally.units if data.grouped else ())[:STORED_GROUPS]),
    )


def _types(settings: Settings, columns: Columns, rows: np.ndarray) -> tuple[SampleType, ...]:
    """A chip that is built already saturates what is beyond its types, so its retraining does too."""
    if first := settings.first:
        warn_of_saturation(first, rows)
        return first.front_end.channels if first.front_end else first.net.samples
    return () if settings.input_type is None else types_of(settings.input_type, columns, rows)


def as_recordings(
    rows: np.ndarray,
    labels: np.ndarray,
    columns: Columns,
    groups: object,
    weights: object,
    timeline: Timeline,
    numeric: bool,
    anomaly: bool = False,
) -> Recordings:
    """A recording also starts where the group changes."""
    labelled = np.ones(len(rows), bool) if timeline.labelled is None else timeline.labelled
    if anomaly:
        classes, y = np.array([UNLABELLED]), np.zeros(len(rows), np.int16)
    elif numeric:
        classes, y = indexed_numbers(np.where(labelled, number_labels(labels, gaps=True), np.nan))
        require(len(classes), "no sample has a label")
    else:
        starts = starts_of(labels, labelled)
        known, y = labelled[starts], np.full(len(starts), -1, np.int16)
        found, y[known] = index_labels(labels[starts[known]])
        classes, y = np.array(found), np.repeat(y, np.diff(starts, append=len(rows)))
    names = timeline.recordings if groups is None else np.asarray(groups)
    require(
        names.shape == (len(rows),), f"there must be one group a sample, not groups of shape {names.shape}"
    )
    firsts = starts_of(timeline.recordings, names)
    check_sampling(len(firsts), names[firsts], None, False)
    return Recordings(
        rows,
        classes,
        y,
        np.r_[firsts, len(rows)],
        np.array([group_name(str(name)) for name in names[firsts].tolist()]),
        groups is not None,
        columns,
        check_sampling(len(rows), None, weights, False).weights,
        numeric=numeric,
    )


def _classes(
    labels: np.ndarray, weights: np.ndarray | None, settings: Settings
) -> tuple[tuple[Label, ...], np.ndarray, np.ndarray]:
    """The classes, each label's index among them, and the weight of each class."""
    if settings.earlier:
        labels = earlier_labels(settings.earlier.classes, labels)
    classes, y = with_positive_second(*index_labels(labels), settings.positive)
    class_weights = weigh_classes(settings.class_weight, classes, y, weights)
    require(
        settings.max_fpr is None or len(classes) == 2,
        f"{arg('max_fpr')} needs two classes, and there are {len(classes)}. Use class weights instead.",
    )
    return classes, y, class_weights


def _with_training(model: Model, tally: Tally, settings: Settings) -> Model:
    model = replace(model, first=settings.first)
    training = tally.results(IN_TIME_ORDER if settings.ordered and not settings.window else None)
    return model.with_evidence(
        training=training.confusion,
        training_detail=training.detail,
        ordered=settings.ordered,
        holdout_on_trust=bool(settings.forerunner and settings.forerunner.lacks_hashes),
        max_fpr=model.evidence.max_fpr or settings.max_fpr,
    )


def _fit_net(
    training: TrainingSet, settings: Settings, class_weights: np.ndarray, columns: Columns, progress: Progress
) -> tuple[Net, Evidence]:
    if settings.earlier and not training.types:
        return _fit_on_codes(settings.earlier.net.fields, training, settings, class_weights, progress)
    if settings.reloadable and not training.types:
        fields = telling_fields(training.rows, training.y, min(settings.code_bits, MARGIN_BITS))
        fields = tuple(with_margins(field, training.rows[:, field.column]) for field in fields)
        warn_of_lossy_fields(fields, training.rows, training.y, columns)
        return _fit_on_codes(fields, training, settings, class_weights, progress)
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
        training = training.of_columns(read)
        # The user's teacher needs every column, so only its labels are learned from.
        settings = dataclasses.replace(settings, teacher=None)
    if reserve:
        loss = RecallLoss(class_weights, reserve.of_columns(read))
    if first := settings.first:
        from qednet.learn.refit.fit import refit  # slow to import

        return refit(on_samples(first.net), first.evidence.baseline, training, loss, settings, progress)
    if settings.budget is None:
        net, evidence, offered = fit_single(training, loss, settings, progress)
    else:
        from qednet.learn.search.fit import fit_budget  # slow to import, and most builds do without it

        net, evidence, offered = fit_budget(training, loss, settings, progress)
    if not types:
        warn_of_lossy_fields(_among_all(offered, read), rows, y, columns)
    return replace(net, fields=_among_all(net.fields, read), samples=types), evidence


def _fit_on_codes(
    fields: tuple[Field, ...],
    training: TrainingSet,
    settings: Settings,
    class_weights: np.ndarray,
    progress: Progress,
) -> tuple[Net, Evidence]:
    """A net whose port x holds just these fields. A teacher cannot read codes, so it gives labels."""
    y = labels_by(settings.teacher, training.rows, training.y) if settings.teacher else training.y
    coded = TrainingSet(oracle.encode(fields, training.rows), y, training.sampling, code_types(fields))
    settings = dataclasses.replace(settings, teacher=None, shape=None)
    net, evidence = _fit_net(coded, settings, class_weights, Columns.numeric(len(fields)), progress)
    return on_port_x(net, fields), evidence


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
