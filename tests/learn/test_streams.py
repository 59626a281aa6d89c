import numpy as np
import pytest

from qednet._support.errors import QedError
from qednet._support.progress import silent
from qednet.backends.engine.front_end import window_rows
from qednet.data.timeline import Timeline
from qednet.learn.fit import fit_model
from qednet.learn.sampling import PLAIN
from qednet.learn.settings import Settings
from qednet.learn.streams.candidates import Proposer
from qednet.learn.streams.catalog import Catalog
from qednet.learn.streams.measuring import MeasuredWindows
from qednet.learn.streams.statistics import Reduction, Statistic, register_for
from qednet.learn.streams.windows import Runs, WindowSource
from qednet.model import SampleType, oracle, stream_oracle
from tests.stream_signals import WINDOW, recordings

slow = pytest.mark.slow


def end_to_end(samples, labels):
    count, length, _ = samples.shape
    return samples.reshape(-1, 1), labels.repeat(length), Timeline(np.arange(count).repeat(length))


def trained(quality, length=WINDOW, **options):
    rows, labels, timeline = end_to_end(*recordings(quality, 200, 0, length))
    settings = Settings(**{"window": WINDOW, "input_type": "s10", "luts": 200, "effort": 0.1} | options)
    return fit_model(rows, labels, settings, timeline=timeline)


def accuracy(model, quality, length=WINDOW):
    rows, labels, timeline = end_to_end(*recordings(quality, 300, 1, length))
    features, last = window_rows(model.front_end, rows, timeline.edges)
    return np.mean(oracle.predict(model.net, features) == labels[last])


@pytest.mark.parametrize(
    "quality",
    ["frequency", *(pytest.param(q, marks=slow) for q in ("level", "energy", "shape", "order", "drift"))],
)
def test_it_finds_where_the_class_lies(quality):
    assert accuracy(trained(quality), quality) >= 0.95


@slow
@pytest.mark.parametrize("hop", [1, 16, 100])
def test_other_hops(hop):
    assert accuracy(trained("energy", 300, hop=hop), "energy", 300) >= 0.95


@slow
def test_a_few_recordings_teach_a_net_that_bears_a_new_pedestal():
    rows, labels, timeline = end_to_end(*recordings("shape", 4, 0, 100 * WINDOW))
    model = fit_model(
        rows, labels, Settings(window=WINDOW, input_type="s10", luts=120, effort=0.1), timeline=timeline
    )
    rows, labels, timeline = end_to_end(*recordings("shape", 300, 1))
    features, last = window_rows(model.front_end, rows + 8, timeline.edges)
    assert np.mean(oracle.predict(model.net, features) == labels[last]) >= 0.95


def test_a_class_that_never_fills_a_window_is_named():
    labels = np.array(["hum"] * 100 + ["click"] * 9 + ["hum"] * 100)
    with pytest.raises(
        QedError, match="'click' never lasts for a window of 16 samples: its longest stretch has 9"
    ):
        fit_model(np.zeros((len(labels), 1)), labels, Settings(window=16, input_type="u8"))


def test_no_window_is_drawn_across_labels_recordings_or_groups():
    y, edges = np.repeat([0, 1, -1, 1, 0], [300, 200, 50, 400, 250]), np.array([0, 700, 1200])
    runs = Runs.of(y, edges, PLAIN, 20, (0, 1)).in_enough_groups(20)
    assert len(set(runs.sampling.groups)) >= 8
    times, rng = np.arange(1200, dtype=np.int32)[:, None], np.random.default_rng(0)
    source = WindowSource(times, (SampleType(12),), runs, 20, 20)
    source._gain_spread[:] = source._pedestal_spread[:] = source._slack[:] = source._tempo_spread[:] = 0
    source._is_scarce[:] = False
    drawn, group_of = source.draw(source.pick(500, rng), rng), {}
    for samples, lead, run in zip(*drawn, strict=True):
        seen = samples[source.lead - lead :, 0]
        assert set(y[seen]) == {runs.y[run]} and (seen.min() >= 700 or seen.max() < 700)
        assert all(group_of.setdefault(time, run) == run for time in seen.tolist())
    assert len(set(drawn.samples[:, -1, 0] % 20)) == 20


@pytest.mark.parametrize(("window", "hop"), [(16, 16), (24, 24), (32, 8), (12, 20), (8, 1)])
def test_the_search_measures_what_the_front_end_will_compute(window, hop):
    rng, types = np.random.default_rng(0), (SampleType(8, signed=True),)
    samples = rng.integers(-60, 60, (4_000, 1), dtype=np.int32)
    source = WindowSource(
        samples, types, Runs.of(np.zeros(4_000, int), np.array([0, 4_000]), PLAIN, window, (0,)), window, hop
    )
    drawn = source.draw(source.pick(300, rng), rng)
    source.draw = lambda picked, rng: drawn
    catalog = Catalog(window, hop, types, 4)
    windows = MeasuredWindows(source, catalog, 0, rng, silent)
    proposer, bits = Proposer(catalog, windows.comparators, rng), []
    for _ in range(12):
        bits.append(proposer.bit(bits, []))
    statistics = [Statistic(Reduction.SUM, bit) for bit in bits[-4:]]
    statistics += [windows.statistic(reduction, proposer.filter()) for reduction in Reduction]
    registers, expected = [], []
    for statistic in statistics:
        for stretch, values in zip(windows.stretches, windows.values(statistic), strict=True):
            if stretch.is_leaky or not values.std():
                continue
            registers.append(number := register_for(catalog, statistic, stretch, values))
            while catalog.signals[number].__class__.__name__ == "Hold":
                first, number = catalog.signals[number], catalog.signals[number].signal
                if number not in catalog.signals:
                    break
            if number != registers[-1]:
                coarser = first.drop - statistic.drop * (stretch.span == 1)
                values = ((values.astype(int) >> coarser) - first.offset).clip(0, 2**first.bits - 1)
            expected.append(values)
    front_end = catalog.front_end(registers)
    for i in np.flatnonzero(drawn.leads == source.lead)[:3]:
        aligned = np.vstack([np.zeros((-source.lead % hop, 1), int), drawn.samples[i]])
        assert stream_oracle.features(front_end, aligned)[-1].tolist() == [values[i] for values in expected]


@slow
def test_a_small_signal_in_the_widest_type():
    assert accuracy(trained("energy", input_type="s32"), "energy") >= 0.95
