"""Keeps a front end's comparators firing as often as they did on the first recordings."""

import numpy as np
from msgspec.structs import replace

from qednet._support.errors import require
from qednet.backends.engine.front_end import FrontEndRunner
from qednet.bounds.fingerprint import classes_only
from qednet.learn.refit.drift import baseline_of
from qednet.learn.settings import Settings
from qednet.learn.streams.measuring import LabelledSource
from qednet.learn.training_set import TrainingSet
from qednet.model import Net
from qednet.model.evidence import Baseline
from qednet.model.front_end import Comparator, Counter, Delay, Extreme, Filter, FrontEnd, Hold, Signal

MOST_SAMPLES, FEWEST_WINDOWS, MOST_WINDOWS = 300_000, 50, 2_000
CLEARANCE = 0.5  # of the range of a sum


def with_baseline(
    front_end: FrontEnd,
    net: Net,
    training: TrainingSet,
    source: LabelledSource,
    settings: Settings,
    rng: np.random.Generator,
) -> tuple[FrontEnd, Baseline]:
    """The front end made reloadable, and a baseline that says how often each comparator fires."""
    sums, weights = _sums(front_end, source, rng)
    fired = (own >= c.threshold for own, c in zip(sums, _comparators(front_end).values(), strict=True))
    rates = tuple(round(float(np.average(own, weights=weights)), 6) for own in fired)
    baseline = baseline_of(net, training.rows, training.y, settings)
    return replace(front_end, reloadable=True), replace(baseline, firing_rates=rates)


def at_rates(
    front_end: FrontEnd, baseline: Baseline | None, source: LabelledSource, rng: np.random.Generator
) -> FrontEnd:
    """Of the thresholds that come as near to a rate, each comparator gets the nearest to its own."""
    if baseline is None:
        return front_end
    comparators, signals, rates = _comparators(front_end), dict(front_end.numbered), baseline.firing_rates
    require(len(rates) == len(comparators), "the model's baseline does not fit its front end")
    sums, weights = _sums(front_end, source, rng)
    for (number, comparator), own, rate in zip(comparators.items(), sums, rates, strict=True):
        levels, places = np.unique(own, return_inverse=True)
        above = np.append(np.bincount(places, weights)[::-1].cumsum()[::-1], 0) / weights.sum()
        best, bounds = np.abs(above - rate).argmin(), np.r_[-np.inf, levels, np.inf]
        threshold = int(np.clip(comparator.threshold, bounds[best] + 1, bounds[best + 1]))
        if rate in (0, 1):  # it is a limit, which keeps clear of the samples
            clearance = 1 + round(CLEARANCE * np.ptp(levels))
            threshold = int(levels[0] - clearance if rate else levels[-1] + clearance)
        signals[number] = replace(comparator, threshold=threshold)
    return replace(front_end, signals=tuple(signals.values()))


def _comparators(front_end: FrontEnd) -> dict[int, Comparator]:
    return {n: signal for n, signal in front_end.numbered.items() if isinstance(signal, Comparator)}


def _sums(
    front_end: FrontEnd, source: LabelledSource, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """What each comparator compares (comparators, samples), and weights under which the classes are even."""
    taps = [comparator.taps for comparator in _comparators(front_end).values()]
    if not taps:
        return np.empty((0, 1)), np.ones(1)
    # A front end that answers on every sample. No comparator reads what depends on the hop.
    signals = [Delay(signal=0) if isinstance(s, Counter | Extreme | Hold) else s for s in front_end.signals]
    end = len(front_end.channels) + len(signals)
    probes: list[Signal] = [*map(Filter, taps), *(Delay(signal=end + i) for i in range(len(taps)))]
    features = tuple(range(end + len(taps), end + len(probes)))
    runner = FrontEndRunner(FrontEnd(1, 1, front_end.channels, (*signals, *probes), features))
    runs = source.pick(int(np.clip(MOST_SAMPLES // source.window, FEWEST_WINDOWS, MOST_WINDOWS)), rng)
    drawn, sums = source.draw(runs, rng), []
    for samples, lead in zip(drawn.samples, drawn.leads.tolist(), strict=True):
        runner.reset()
        sums.append(runner.feed(samples[source.lead - lead :])[0][lead:])
    y = classes_only(source.labels(runs))
    return np.vstack(sums).T, np.repeat(1 / np.bincount(y)[y], source.window)
