"""Learns a trigger, then the gate and the front end that tell its events apart, and then a net."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

from qednet._support.errors import QedError, quoted, require, warn
from qednet._support.progress import Progress
from qednet._support.wording import arg
from qednet.backends.engine.front_end import samples_of
from qednet.data.labels import class_named
from qednet.data.recordings import Recordings
from qednet.learn.checks import weigh_classes
from qednet.learn.sampling import Sampling
from qednet.learn.settings import Settings
from qednet.learn.streams.catalog import Catalog
from qednet.learn.streams.fit import CELLS_A_STEP, FRONT_END_SHARE, default_luts, least_net, on_columns_read
from qednet.learn.streams.gates import Gates, GateSource, Marked, age_of
from qednet.learn.streams.measuring import MOST_WINDOWS, MeasuredWindows
from qednet.learn.streams.selection import Selection
from qednet.learn.streams.trigger import FALSE_COST, learn_trigger
from qednet.learn.training_set import TrainingSet
from qednet.model import Direct, Evidence, Expert, Label, Model, Net, SampleType
from qednet.model.front_end import FrontEnd
from qednet.model.storage import read_model

IN_TIME = 0.99  # the share of the events that the longest gate must answer within the window
PIPELINE_CLOCKS = 6  # which it leaves, so that at a sample a clock y_valid too comes within the window
# The net gets a class for false firings if there are this many, and this share of the events.
FEWEST_FALSE, FALSE_SHARE = 4, 0.002
CUT_SHARE = 0.02  # of the gates: if more are cut short, the net is told the length of each
HEIGHT_STEPS, STEPS = 12, 20
PATIENCE, FAR_BEHIND = 3, 1.3  # gates, and a ratio of losses
SIZE_LOSS = 0.7  # a front end that took the whole budget would count as this much worse
SURE, LOST_LOSS = 0.01, 2  # a log loss that ends the search for a gate, and that of an event with no answer
_JUDGED_GATES, _TRIAL_EPOCHS, _AVERAGED_EPOCHS, _GROUPS = 9_000, 25, 8, 300

Trainer = Callable[[TrainingSet, Settings, np.ndarray], tuple[Net, Evidence]]


class _Task(NamedTuple):
    data: Marked
    gains: np.ndarray
    trigger: FrontEnd
    y: (
        np.ndarray
    )  # the class or number of each mark, and last of a false firing; -1 or NaN if it is not learned
    class_weights: np.ndarray
    settings: Settings


class _Choice(NamedTuple):
    loss: float
    catalog: Catalog
    registers: list[int]
    training: TrainingSet


def fit_events(
    recordings: Recordings,
    types: tuple[SampleType, ...],
    fit_net: Trainer,
    settings: Settings,
    progress: Progress,
) -> Model:
    """If the net needs a veto, the background is its last class."""
    window, target, rng = settings.window, settings.chosen(), np.random.default_rng([settings.seed, 4])
    assert window
    background, marks = (
        class_named(recordings.classes.tolist(), settings.background, arg("background")),
        recordings.marks(),
    )
    require(len(marks), f"every sample has the label {quoted(background)}, so no event is marked")
    samples, labels = (
        np.ascontiguousarray(samples_of(types, recordings.samples)),
        recordings.classes[recordings.y[marks]],
    )
    data = Marked(samples, types, recordings.edges, marks)
    if settings.trigger is None:
        front_end = learn_trigger(*data, window, not settings.numeric, progress)
    else:
        front_end = _given_trigger(settings.trigger, types, window)
    assert front_end.trigger
    # A number may follow the gain in any way.
    gains = np.ones(1) if settings.numeric else data.gains(min(1, settings.effort**0.5), rng)
    gates = Gates(data, gains, _catalog(front_end, max(1, front_end.trigger.dead), settings), [], window)
    require(
        (gates.caught >= 0).any(),
        f"the trigger answers no marked event. Check the marks and {arg('window')}.",
    )
    lengths = (front_end.hop,) * 2 if settings.trigger else _gate_limits(gates, data, front_end)
    classes, y, class_weights = _classes(labels, gates, background, settings)
    luts = settings.luts or default_luts(len(classes))
    assert isinstance(luts, int)
    veto = target.fpga.veto_size(len(classes)) * (background in classes)

    def spare(front_end: FrontEnd) -> int:
        used, least = target.front_end_size(front_end) + veto, least_net(len(classes))
        require(
            luts - used >= least,
            f"{arg('luts')} is {luts}, too small to find these events. Give at least {used + least}.",
        )
        return luts - used

    spare(front_end)
    if len(classes) == 1:  # the trigger is all that it takes, so the answer need not wait
        front_end, evidence = _catalog(front_end, lengths[0], settings).front_end([], window), Evidence()
        net = target.adopt(Net(1, 1, (), (), (Expert((), (0,)),), Direct(), front_end.feature_types))
    else:
        task = _Task(data, gains, front_end, y, class_weights, replace(settings, luts=luts))
        _, catalog, registers, training = min(_choices(task, *lengths, rng, progress), key=lambda c: c.loss)
        left = replace(settings, luts=spare(catalog.front_end(registers)), window=None)
        net, evidence = fit_net(training, left, class_weights)
        net, read = on_columns_read(net)
        front_end = catalog.front_end([registers[column] for column in read], window)
    return Model(classes, recordings.columns, net, evidence, front_end, background=background)


def _given_trigger(path: str | Path, types: tuple[SampleType, ...], window: int) -> FrontEnd:
    front_end, flag = read_model(path).front_end, arg("trigger")
    if not (front_end and front_end.trigger):
        raise QedError(f"{flag}: {path} has no trigger. Give a model that was built with {arg('events')}.")
    kinds = ", ".join(map(str, front_end.channels))
    require(front_end.channels == types, f"{flag}: {path} reads other channels, of the types {kinds}")
    require(
        front_end.window == window,
        f"{flag}: {path} has another window. Give {arg('window', front_end.window)}.",
    )
    return front_end


def _catalog(trigger: FrontEnd, gate: int, settings: Settings) -> Catalog:
    catalog = Catalog(gate, gate, trigger.channels, settings.chosen().fpga.lut_inputs)
    catalog.is_for_number = settings.numeric
    catalog.adopt_trigger(trigger)
    return catalog


def _classes(
    labels: np.ndarray, gates: Gates, background: Label, settings: Settings
) -> tuple[tuple[Label, ...], np.ndarray, np.ndarray]:
    """Those that fire the trigger, the background among them; a task's `y`; and the weight of each."""
    if settings.numeric:
        return (), np.r_[labels, np.nan], np.ones(1)
    is_false, found = gates.caught[gates.gains == 1] < 0, np.unique(labels[gates.caught[gates.caught >= 0]])
    for lost in np.setdiff1d(labels, found).tolist():
        warn(f"no event of the class {quoted(lost)} fires the trigger, so the model does not know that class")
    vetoes = bool(is_false.sum() >= max(FEWEST_FALSE, FALSE_SHARE * len(is_false)))
    classes = (*found.tolist(), *[background] * vetoes)
    y = np.r_[np.where(np.isin(labels, found), found.searchsorted(labels), -1), len(found) if vetoes else -1]
    asked = settings.class_weight
    if asked is None or isinstance(asked, Mapping):
        asked = {**dict.fromkeys(classes, 1), background: FALSE_COST, **(asked or {})}
    return classes, y, weigh_classes(asked, classes, y[gates.caught][y[gates.caught] >= 0])


def _gate_limits(gates: Gates, data: Marked, trigger: FrontEnd) -> tuple[int, int]:
    """The shortest and the longest gate whose answers come after their marks, and within the window."""
    assert trigger.trigger
    delays = (gates.firings - data.marks[gates.caught])[gates.caught >= 0]
    earliest, latest = np.quantile(delays, (1 - IN_TIME, IN_TIME), method="nearest").tolist()
    allowed = trigger.window - min(PIPELINE_CLOCKS, trigger.window // 4)
    longest = min(max(1, allowed - latest), trigger.window)
    return min(max(1, trigger.trigger.dead, -earliest), longest), longest


def _choices(
    task: _Task, shortest: int, longest: int, rng: np.random.Generator, progress: Progress
) -> Iterator[_Choice]:
    """For ever shorter gates, while that helps. A short one is seldom cut, and is read in finer parts.

    Sums of heights tell only in pairs, and counts would crowd them out. So the two are tried apart.
    """
    round_gates = [m << k for k in range(longest.bit_length(), -1, -1) for m in (4, 3)] + [2, 1]
    gates, best = [longest, *(g for g in round_gates if shortest <= g < 0.85 * longest)], np.inf
    patience = max(1, round(PATIENCE * min(1, task.settings.effort) ** 0.25))
    for of_heights in (True, False):
        losses = []
        for choice in filter(None, (_choice(task, gate, of_heights, rng, progress) for gate in gates)):
            yield choice
            losses.append(choice.loss)
            if (best := min(best, choice.loss)) < SURE:
                return
            if len(losses) - np.argmin(losses) > patience or choice.loss > FAR_BEHIND * best:
                break
    require(
        best < np.inf, f"the recordings end too soon after the events of a class. Shorten {arg('window')}."
    )


def _choice(
    task: _Task, gate: int, of_heights: bool, rng: np.random.Generator, progress: Progress
) -> _Choice | None:
    """None if some class has no gate of this length."""
    data, gains, trigger, labels, class_weights, settings = task
    assert isinstance(settings.luts, int)
    catalog = _catalog(trigger, gate, settings)
    gates = Gates(data, gains, catalog, [], trigger.window)
    y = labels[gates.caught]
    classes = np.where(np.isnan(y), -1, 0) if settings.numeric else y
    if len({*classes.tolist()} - {-1}) < len(class_weights):
        return None
    # What a cut gate holds is no guide to what the others need.
    among = np.flatnonzero((classes >= 0) & (~gates.is_cut | ~np.isin(classes, classes[~gates.is_cut])))
    source, effort = GateSource(gates, among, classes[among]), settings.effort**0.5
    share = min(1, effort, len(among) / MOST_WINDOWS)
    windows = MeasuredWindows(source, catalog, share, rng, progress, of_heights)
    drawn = among[windows.runs]
    weights = source.weights(windows.runs) * class_weights[classes[drawn]]
    selection, title = (
        Selection(windows, y[drawn], weights / weights.mean(), rng),
        f"Trying a gate of {gate:,}",
    )
    cells = FRONT_END_SHARE * settings.luts - 2 * gate.bit_length() - 8  # less the timer's
    steps = HEIGHT_STEPS if of_heights else max(4, round(effort * (STEPS + cells / CELLS_A_STEP / 2)))
    selection.run(cells, steps, progress, title)

    # Any smaller set may do as well, and leave more for the net.
    sets, timed = [selection.registers], [age_of(catalog)] * bool(gates.is_cut.mean() > CUT_SHARE)
    while len(selection.features) > 1:
        for _ in range(max(1, len(selection.features) // 3)):
            selection.drop_weakest()
        sets.append(selection.registers)
    read, known = sets[0] + timed, classes >= 0
    rows = Gates(data, gains, catalog, read, trigger.window).rows[known]
    # Every playing of one moment is in one group, so that no test sees what was learned.
    groups = np.unique(gates.firings[known] * _GROUPS // len(data.samples), return_inverse=True)[1]
    lost = 1 - np.count_nonzero(gates.caught >= 0) / (len(gains) * len(data.marks))
    best: _Choice | None = None
    for registers in (chosen + timed for chosen in sets):
        front_end, columns = catalog.front_end(registers), list(map(read.index, registers))
        training = TrainingSet(rows[:, columns], y[known], Sampling(groups), front_end.feature_types)
        spent = settings.chosen().front_end_size(front_end) / settings.luts
        loss = _trial_loss(training, class_weights, rng) * (1 + SIZE_LOSS * spent) + LOST_LOSS * lost
        if best and loss > best.loss * 1.1:
            break
        if not best or loss < best.loss:
            best = _Choice(loss, catalog, registers, training)
    return best


def _trial_loss(training: TrainingSet, class_weights: np.ndarray, rng: np.random.Generator) -> float:
    """On a third of the groups: the log loss of a small perceptron, or the relative RMSE of a small model."""
    trial, seed = (
        training.take(np.arange(0, len(training.y), 1 + len(training.y) // _JUDGED_GATES)),
        int(rng.integers(2**31)),
    )
    assert trial.sampling.groups is not None
    aside, rows, y = trial.sampling.groups % 3 == 1, trial.rows, trial.y
    if not aside.any() or aside.all():
        return 0.0
    if y.dtype.kind == "f":
        rest = y - Ridge().fit(scale(rows)[~aside], y[~aside]).predict(scale(rows))
        trees = HistGradientBoostingRegressor(
            learning_rate=0.3, max_iter=20, max_leaf_nodes=8, random_state=seed
        )
        rest = rest[aside] - trees.fit(rows[~aside], rest[~aside]).predict(rows[aside])
        return float(np.sqrt(np.mean(rest**2)) / (y.std() or 1))
    points = scale(np.arcsinh(rows / (np.median(np.abs(rows), axis=0) / 3 + 0.5)))
    batch = min(200, max(1, np.count_nonzero(~aside) // 10))
    rival = MLPClassifier((24,), alpha=0.01, batch_size=batch, learning_rate_init=0.02, random_state=seed)
    shares = np.zeros(np.count_nonzero(aside))
    for epoch in range(_TRIAL_EPOCHS):
        rival.partial_fit(points[~aside], y[~aside], classes=range(len(class_weights)))
        if epoch >= _TRIAL_EPOCHS - _AVERAGED_EPOCHS:
            shares += rival.predict_proba(points[aside])[np.arange(len(shares)), y[aside]] / _AVERAGED_EPOCHS
    return float(np.average(-np.log(0.99 * shares + 0.01), weights=class_weights[y[aside]] + 1e-9))
