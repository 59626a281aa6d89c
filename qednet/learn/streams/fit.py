"""Learns a front end in its share of the budget, and then a net in what is left."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

import numpy as np
from msgspec import structs

from qednet._support.errors import require
from qednet._support.progress import Progress
from qednet._support.wording import arg
from qednet.backends.engine.front_end import samples_of
from qednet.learn.refit.comparators import at_rates, with_baseline
from qednet.learn.settings import Settings
from qednet.learn.streams.catalog import Catalog
from qednet.learn.streams.measuring import LabelledSource, MeasuredWindows
from qednet.learn.streams.selection import Selection
from qednet.learn.streams.teacher import taught_rows
from qednet.learn.streams.windows import Runs, WindowSource
from qednet.learn.training_set import TrainingSet
from qednet.model import Evidence, Model, Net, SampleType
from qednet.model.front_end import FrontEnd

FRONT_END_SHARE = 0.48
STEPS, CELLS_A_STEP = 60, 5
TEACHER_STEPS = 70  # each adds a feature that only the teacher reads

NetTrainer = Callable[[TrainingSet, Settings], tuple[Net, Evidence]]


def default_luts(n_classes: int) -> int:
    """The budget of a stream that is given none."""
    return 512 if n_classes <= 4 else 1024


def fit_stream(
    rows: np.ndarray,
    types: tuple[SampleType, ...],
    runs: Runs,
    class_weights: np.ndarray,
    fit_net: NetTrainer,
    settings: Settings,
    progress: Progress,
) -> tuple[FrontEnd, Net, Evidence]:
    """`rows` are (time, channels), and `runs` says which of them have which class."""
    window, target, luts = (
        settings.window,
        settings.chosen(),
        settings.luts or default_luts(len(class_weights)),
    )
    assert window and isinstance(luts, int) and target.lut_inputs
    hop, rng = settings.hop or window, np.random.default_rng([settings.seed, 4])
    samples = np.ascontiguousarray(samples_of(types, rows))
    if settings.max_fpr:  # whole groups will be set aside to place the threshold
        runs = runs.in_enough_groups(window)
    source = WindowSource(samples, types, runs, window, hop)
    if first := settings.first:
        return _refit(first, source, fit_net, settings, rng, progress)
    catalog = Catalog(window, hop, types, target.lut_inputs)
    registers, wide = _choose(source, catalog, class_weights, replace(settings, luts=luts), rng, progress)
    spare, least = luts - target.front_end_size(catalog.front_end(registers)), least_net(len(class_weights))
    least += settings.reloadable * ceil(target.committee_price(len(class_weights), 1))
    require(
        spare >= least,
        f"{arg('luts')} is {luts}, too small for a window of {window:,} samples. "
        f"Give at least {luts - spare + least}.",
    )
    training = taught_rows(wide, len(registers), source, min(1, settings.effort**0.5), rng, progress)
    net, evidence = fit_net(training, replace(settings, luts=spare, window=None, hop=None))
    net, read = on_columns_read(net)
    front_end = catalog.front_end([registers[column] for column in read])
    if net.reloadable:
        front_end, baseline = with_baseline(front_end, net, training.of_columns(read), source, settings, rng)
        evidence = structs.replace(evidence, baseline=baseline)
    return front_end, net, evidence


def _refit(
    first: Model,
    source: WindowSource,
    fit_net: NetTrainer,
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[FrontEnd, Net, Evidence]:
    """The comparators keep their rates of firing, and the net is refitted on the counts that follow."""
    assert first.front_end
    front_end = at_rates(first.front_end, first.evidence.baseline, source, rng)
    training = taught_rows(
        front_end, len(front_end.features), source, min(1, settings.effort**0.5), rng, progress
    )
    net, evidence = fit_net(training, replace(settings, window=None, hop=None))
    front_end, baseline = with_baseline(front_end, net, training, source, settings, rng)
    return front_end, net, structs.replace(evidence, baseline=baseline)


def _choose(
    source: WindowSource,
    catalog: Catalog,
    class_weights: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[list[int], FrontEnd]:
    """The registers that the net may read, and a front end that gives the teacher those and many more."""
    assert isinstance(settings.luts, int)
    cells = FRONT_END_SHARE * settings.luts
    selection = select_features(source, catalog, class_weights, cells, settings, rng, progress)
    registers, steps = selection.registers, round(settings.effort**0.5 * TEACHER_STEPS)
    selection.run(np.inf, steps, progress, "Choosing the teacher's counters")
    return registers, catalog.front_end(selection.registers)


def select_features(
    source: LabelledSource,
    catalog: Catalog,
    class_weights: np.ndarray,
    cells: float,
    settings: Settings,
    rng: np.random.Generator,
    progress: Progress,
) -> Selection:
    """Those that best tell the source's labels in so many cells."""
    effort, size = settings.effort**0.5, settings.chosen().front_end_size
    windows = MeasuredWindows(source, catalog, min(1, effort), rng, progress)
    y = source.labels(windows.runs)
    weights = source.weights(windows.runs) * (1 if y.dtype.kind == "f" else class_weights[y])
    selection = Selection(windows, y, weights / weights.mean(), rng)
    steps = max(4, round(effort * (STEPS + cells / CELLS_A_STEP)))
    selection.run(cells - source.hop.bit_length(), steps, progress, "Choosing the counters")
    while len(selection.features) > 1 and size(catalog.front_end(selection.registers)) > cells:
        selection.drop_weakest()
    return selection


def least_net(n_classes: int) -> int:
    """Cells for each bit of the class and its registers, and for the valid bits beside them."""
    return 3 * (n_classes - 1).bit_length() + 6


def on_columns_read(net: Net) -> tuple[Net, list[int]]:
    """The net without the other columns, and which these were."""
    read = sorted({column for field in net.fields for column in field.columns}) or [0]
    fields = tuple(
        structs.replace(
            f, column=read.index(f.column), minus=None if f.minus is None else read.index(f.minus)
        )
        for f in net.fields
    )
    return structs.replace(net, fields=fields, samples=tuple(net.samples[column] for column in read)), read
