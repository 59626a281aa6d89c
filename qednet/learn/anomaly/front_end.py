"""A stream's detector: a front end that tells made-up faults apart, and a vote on its features."""

from dataclasses import replace

import numpy as np

from qednet._support.errors import require
from qednet._support.progress import Progress
from qednet._support.wording import arg
from qednet.backends.engine.front_end import samples_of
from qednet.data.recordings import Recordings
from qednet.learn.anomaly.faults import Fault, FaultSource
from qednet.learn.anomaly.ranges import RangeCheck
from qednet.learn.anomaly.search import fit_vote
from qednet.learn.refit.comparators import at_rates, with_baseline
from qednet.learn.sampling import Sampling
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.learn.streams.candidates import PATTERN_INPUTS
from qednet.learn.streams.catalog import Catalog
from qednet.learn.streams.fit import FRONT_END_SHARE, default_luts, select_features
from qednet.learn.streams.statistics import MOST_HOPS_BACK, Reduction, Statistic, Stretch, register_for
from qednet.learn.streams.teacher import features_of
from qednet.learn.streams.windows import Runs, WindowSource
from qednet.learn.training_set import TrainingSet
from qednet.model import Field, Net, SampleType
from qednet.model.evidence import Baseline
from qednet.model.front_end import Comparator, FrontEnd, Pattern, Tap

SOUND_WINDOWS, FAULTY_WINDOWS, FEWEST_WINDOWS = 8_000, 24_000, 500
MOST_SAMPLES = 100_000_000
LEAST_NET = 24  # cells


def fit_front_end(
    normal: Recordings, types: tuple[SampleType, ...], rate: float, settings: Settings, progress: Progress
) -> tuple[FrontEnd, Net, Budget, Baseline | None]:
    """Also gives the net at threshold 0, the budget that it must keep, and any baseline."""
    window, luts = settings.window, settings.luts or default_luts(2)
    assert window and isinstance(luts, int)
    hop, rng = settings.hop or window, np.random.default_rng([settings.seed, 4])
    source = fault_source(normal, types, window, hop)
    plain = WindowSource(source.samples, types, source.runs, window, hop)
    if first := settings.first:
        assert first.front_end
        front_end = at_rates(first.front_end, first.evidence.baseline, plain, rng)
        n_counts, spare = len(front_end.features), luts  # any flags are checked as constant counts
    else:
        front_end, n_counts, spare = _chosen(source, rate, replace(settings, luts=luts), rng, progress)

    share = min(1, settings.effort**0.5, MOST_SAMPLES / FAULTY_WINDOWS / (source.lead + window) / len(types))
    sound = source.pick_sound(max(FEWEST_WINDOWS, int(share * SOUND_WINDOWS)), rng)
    picked = source.pick(max(FEWEST_WINDOWS, int(share * FAULTY_WINDOWS)), rng)
    rows, faulty = (features_of(front_end, source, runs, rng, progress) for runs in (sound, picked))
    sampling = source.runs.sampling.take(sound)
    check = RangeCheck.of(rows, front_end.feature_types, sampling.groups, rate, list(range(n_counts)))
    flagged = tuple(Field(column, 1, 0, 0) for column in range(n_counts, len(front_end.features)))
    check = RangeCheck(check.fields + flagged, check.cuts + ((None, 1),) * len(flagged))
    faulty[:, n_counts:] = 0  # so that the learned experts do not lean on the flags
    taught = TrainingSet(rows, np.zeros(len(rows), np.int64), sampling, front_end.feature_types)
    net, budget = fit_vote(taught, check, rate, replace(settings, luts=spare), progress, faulty)
    if not net.reloadable:
        return front_end, net, budget, None
    front_end, baseline = with_baseline(front_end, net, taught, plain, settings, rng)
    return front_end, net, budget, baseline


def _chosen(
    source: FaultSource, rate: float, settings: Settings, rng: np.random.Generator, progress: Progress
) -> tuple[FrontEnd, int, int]:
    """Also gives how many of its features come before the flags, and the cells that are left."""
    window, hop, types, target, luts = (
        source.window,
        source.hop,
        source.types,
        settings.chosen(),
        settings.luts,
    )
    assert isinstance(luts, int) and target.lut_inputs
    catalog = Catalog(window, hop, types, target.lut_inputs)
    flags = _range_flags(source, catalog, rate)
    cells = FRONT_END_SHARE * (luts - (target.front_end_size(catalog.front_end(flags)) if flags else 0))
    registers = select_features(
        source, catalog, np.ones(len(Fault)), cells, settings, rng, progress
    ).registers
    front_end = catalog.front_end(registers + flags)
    spare = luts - target.front_end_size(front_end)
    require(
        spare >= LEAST_NET,
        f"{arg('luts')} is {luts}, too small for a window of {window:,} samples and a check of their range. "
        f"Give at least {luts - spare + LEAST_NET}.",
    )
    return front_end, len(registers), spare


def fault_source(normal: Recordings, types: tuple[SampleType, ...], window: int, hop: int) -> FaultSource:
    units = np.unique(normal.units, return_inverse=True)[1].astype(np.int32)
    sampling = Sampling(np.repeat(units, np.diff(normal.edges)), normal.weights)
    runs = Runs.of(normal.y.clip(max=0), normal.edges, sampling, window, (0,)).in_enough_groups(window)
    return FaultSource(np.ascontiguousarray(samples_of(types, normal.samples)), types, runs, window, hop)


def _range_flags(source: FaultSource, catalog: Catalog, rate: float) -> list[int]:
    """One-bit registers, of which some is 1 if a sample of the window was far outside its channel's range."""
    window, hop, types, samples = source.window, source.hop, source.types, source.samples
    firsts = np.arange(0, len(samples), window)
    ends = np.vstack([extreme.reduceat(samples, firsts) for extreme in (np.minimum, np.maximum)])
    run = (np.searchsorted(source.runs.starts, np.tile(firsts, 2), "right") - 1).clip(0)
    whole = tuple(SampleType(kind.width, kind.signed) for kind in types)
    check = RangeCheck.of(ends, whole, source.runs.sampling.take(run).groups, rate)
    # Each is a bit, and the value that it has when a sample is out of range.
    bits = [
        (catalog.add(Comparator((Tap(field.column),), cut + field.offset << -field.shift)), side)
        for field, cuts in zip(check.fields, check.cuts, strict=True)
        for side, cut in enumerate(cuts)
        if cut is not None
    ]
    while len(bits) > 1 or (bits and not bits[0][1]):
        joined, bits = bits[:PATTERN_INPUTS], bits[PATTERN_INPUTS:]
        within = sum(1 - value << place for place, (_, value) in enumerate(joined))
        outputs = tuple(int(cell != within) for cell in range(1 << len(joined)))
        bits.append((catalog.add(Pattern(tuple(bit for bit, _ in joined), outputs)), 1))
    longest = min(window, hop)
    span, hops = 1 << (longest - 1).bit_length(), min(-(-window // hop), MOST_HOPS_BACK)
    return [
        register_for(
            catalog, Statistic(Reduction.HIGHEST, bit), Stretch(span, back * hop, longest), np.arange(2)
        )
        for bit, _ in bits
        for back in range(hops)
    ]
