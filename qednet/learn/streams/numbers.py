"""Learns a number for each window of a stream."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from qednet._support.errors import require
from qednet._support.progress import Progress
from qednet._support.wording import arg
from qednet.backends.engine.front_end import samples_of
from qednet.data.recordings import Recordings
from qednet.learn.numbers.fit import fit_number
from qednet.learn.output_type import output_type_of
from qednet.learn.refit.comparators import at_rates, with_baseline
from qednet.learn.sampling import TIME_SPANS, Sampling
from qednet.learn.settings import Settings
from qednet.learn.streams.catalog import Catalog
from qednet.learn.streams.fit import default_luts, on_columns_read, select_features
from qednet.learn.streams.teacher import features_of, window_count
from qednet.learn.streams.windows import FEWEST_GROUPS, Drawn, lead_for
from qednet.learn.training_set import TrainingSet
from qednet.model import Model, SampleType

# A sum needs less of the budget than a vote does, and the error lies mostly in what the front end misses.
FRONT_END_SHARE = 0.6
LEAST_NET = 24  # cells


class NumberWindows:
    """Windows whose last sample has a label. None is varied, since a number may follow gain or tempo."""

    def __init__(self, data: Recordings, types: tuple[SampleType, ...], window: int, hop: int) -> None:
        self.types, self.window, self.hop, self.lead = types, window, hop, lead_for(window, hop)
        self._data, self._samples = data, samples_of(types, data.samples)
        ends = np.flatnonzero(data.y >= 0)
        ages = ends - data.edges[self._recordings(ends)]
        is_usable = (ages - window + 1) % hop == 0
        # Labels that change just between hops are those of blocks, which a window must then not straddle.
        changes = data.runs()[0]
        phases = (changes - data.edges[self._recordings(changes)]) % hop
        if np.bincount(phases).max() > 0.9 * len(changes):
            is_usable |= changes[np.searchsorted(changes, ends, "right") - 1] <= ends - window + 1
        else:
            is_usable[:] = True
        self.ends = ends[is_usable & (ages >= window - 1)]
        require(
            len(self.ends),
            f"no window of {window:,} samples ends on a sample that has a label. Shorten {arg('window')}.",
        )

    def _recordings(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._data.edges, places, "right") - 1

    def pick(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The last samples of at most `count` windows, all different."""
        return rng.choice(self.ends, min(count, len(self.ends)), replace=False)

    def labels(self, ends: np.ndarray) -> np.ndarray:
        return self._data.classes[self._data.y[ends]]

    def weights(self, ends: np.ndarray) -> np.ndarray:
        weights = np.ones(len(ends)) if self._data.weights is None else self._data.weights[ends]
        return weights / weights.mean()

    def groups(self, ends: np.ndarray) -> np.ndarray:
        """Windows overlap, so where recordings are few, spans of time stand in for them."""
        names, units = np.unique(self._data.units, return_inverse=True)
        if len(names) >= FEWEST_GROUPS:
            return units[self._recordings(ends)]
        return ends * TIME_SPANS // len(self._samples)

    def draw(self, ends: np.ndarray, rng: np.random.Generator) -> Drawn:
        origins, times = self._data.edges[self._recordings(ends)], np.arange(1 - self.lead - self.window, 1)
        times = ends[:, None] + times
        samples = self._samples.take(times, axis=0, mode="clip") * (times >= origins[:, None])[..., None]
        return Drawn(samples, np.minimum(ends - self.window + 1 - origins, self.lead), ends)


def fit_number_stream(
    data: Recordings, types: tuple[SampleType, ...], settings: Settings, progress: Progress
) -> Model:
    window, target, luts = settings.window, settings.chosen(), settings.luts or default_luts(0)
    assert window and isinstance(luts, int) and target.lut_inputs
    hop, rng = settings.hop or window, np.random.default_rng([settings.seed, 4])
    source, catalog = NumberWindows(data, types, window, hop), Catalog(window, hop, types, target.lut_inputs)
    kind, catalog.is_for_number = output_type_of(settings.output_type, source.labels(source.ends)), True
    if first := settings.first:
        assert first.front_end
        offered, spare = at_rates(first.front_end, first.evidence.baseline, source, rng), luts
    else:
        loader = target.fpga.loading.loader * settings.reloadable
        cells = FRONT_END_SHARE * (luts - loader)
        registers = select_features(source, catalog, np.ones(1), cells, settings, rng, progress).registers
        offered = catalog.front_end(registers)
        spare = luts - target.front_end_size(offered)
        require(
            spare >= LEAST_NET + loader,
            f"{arg('luts')} is {luts}, too small for a window of {window:,} samples. "
            f"Give at least {luts - spare + LEAST_NET + loader}.",
        )
    ends = source.pick(window_count(source, min(1, settings.effort**0.5)), rng)
    sampling = Sampling(source.groups(ends), source.weights(ends)).for_trainer(len(ends))
    rows = features_of(offered, source, ends, rng, progress)
    training = TrainingSet(rows, source.labels(ends), sampling, offered.feature_types)
    net, evidence = fit_number(training, kind, replace(settings, luts=spare), progress)
    front_end = offered
    if not first:
        net, read = on_columns_read(net)
        front_end, training = (
            catalog.front_end([registers[column] for column in read]),
            training.of_columns(read),
        )
    if net.reloadable:
        front_end, baseline = with_baseline(front_end, net, training, source, settings, rng)
        evidence = structs.replace(evidence, baseline=baseline)
    return Model((), data.columns, net, evidence, front_end)
