"""A number for each window of a stream."""

from functools import cache

import numpy as np
import pytest

from qednet._support.errors import QedError
from qednet.backends.engine.front_end import FrontEndRunner
from qednet.backends.hdl.design import HardwareOptions
from qednet.backends.hdl.ports import Ports
from qednet.data.timeline import Timeline
from qednet.learn.fit import as_recordings, fit_model
from qednet.learn.settings import Settings
from qednet.learn.streams.numbers import NumberWindows
from qednet.model import Columns, SampleType, oracle
from qednet.verify.toolchain.proving import prove
from tests.c_programs import run_c
from tests.hdl_tools import assert_passes, need, write

WINDOW = 32


def pulses(count, seed):
    """One in each window, on a pedestal of its own. The label is its height."""
    rng = np.random.default_rng(seed)
    heights, times = (
        rng.uniform(50, 900, count),
        (np.arange(WINDOW) - rng.uniform(9, 12, (count, 1))).clip(0) / 3,
    )
    samples = rng.uniform(-300, 300, (count, 1)) + heights[:, None] * times * np.exp(1 - times)
    return rng.normal(samples, 5).round().reshape(-1, 1), heights.repeat(WINDOW)


@cache
def fitted(luts=240, **options):
    settings = Settings(
        window=WINDOW, input_type="s12", output_type="u12.2", luts=luts, effort=0.01, **options
    )
    return fit_model(*pulses(1_000, 0), settings)


def answers(model, samples):
    rows, lasts = FrontEndRunner(model.front_end).feed(samples.astype(np.int32))
    return oracle.predict(model.net, rows), lasts


def window_ends(labels, window=4, hop=4):
    timeline, rows = Timeline(np.zeros(len(labels), int)), np.zeros((len(labels), 1))
    data = as_recordings(rows, np.array(labels, float), Columns.numeric(1), None, None, timeline, True)
    return NumberWindows(data, (SampleType(8),), window, hop).ends.tolist()


def test_a_window_straddles_labels_only_if_they_do_not_belong_to_blocks():
    assert window_ends([1] * 4 + [2] * 8 + [3] * 4) == [3, 7, 8, 9, 10, 11, 15]
    assert window_ends(range(8)) == [3, 4, 5, 6, 7]
    assert window_ends([np.nan, 1, np.nan, np.nan, np.nan, 2, np.nan]) == [5]
    with pytest.raises(QedError, match="no window of 4 samples ends on a sample that has a label"):
        window_ends([1, np.nan, np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    "options", [{}, pytest.param({"target": "ice40", "luts": 400}, marks=pytest.mark.slow)], ids=len
)
def test_it_measures_a_pulse_over_its_pedestal_within_the_budget(options):
    model, (samples, heights) = fitted(**options), pulses(300, 1)
    y, lasts = answers(model, samples)
    assert np.sqrt(np.mean((y / 4 - heights[lasts]) ** 2)) < 0.08 * heights.std()
    assert Ports(model, HardwareOptions()).area().total <= options.get("luts", 240)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"language": "vhdl", "interface": "axis"}], ids=len)
def test_its_design_passes_its_bench_and_is_proved(tmp_path, options):
    need("yosys", *["ghdl"] * bool(options))
    assert_passes(write(tmp_path, fitted(), **options))
    assert prove(tmp_path, 120).proved


@pytest.mark.slow
def test_c_gives_its_numbers(tmp_path):
    samples = pulses(20, 2)[0]
    body = """m0_stream_t stream; m0_sample_t row[1]; m0_y_t y; int value; m0_reset(&stream);
        while (scanf("%d", &value) == 1) {
            row[0] = (m0_sample_t)value;
            if (m0_step(&stream, row, &y)) printf("%f ", m0_value(y));
        }"""
    printed = run_c(tmp_path, [fitted()], body, " ".join(f"{value:.0f}" for value in samples[:, 0]).encode())
    assert list(map(float, printed.split())) == (answers(fitted(), samples)[0] / 4).tolist()


def test_a_budget_too_small_for_the_window_is_named():
    with pytest.raises(QedError, match="too small for a window of 32 samples"):
        fitted(12)
