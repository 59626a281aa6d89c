"""The search for a net that gives a number."""

from functools import cache

import numpy as np
import pytest

from qednet._support.errors import QedError, QedWarning
from qednet.learn.fit import fit_model
from qednet.learn.kernels.sums import cell_means, round_table
from qednet.learn.settings import Settings
from qednet.model import oracle
from qednet.model.storage import dumps
from qednet.targets import target_of

RNG = np.random.default_rng(0)
BYTES = RNG.integers(256, size=(3_000, 4))
COUNTS = np.exp(RNG.normal(5, 1, size=(3_000, 3))).round().clip(0, 2**16 - 1)
TRAINING, TEST = slice(2_000), slice(2_000, None)


def rough(rows):
    return 40 * np.sin(rows[:, 0] / 25) * (rows[:, 1] > 100) + np.abs(rows[:, 2] - rows[:, 3]) / 3


def fit(rows, y, weights=None, **options):
    options = {"output_type": "s12.2", "input_type": "u8", "effort": 0.03} | options
    return fit_model(rows, y, Settings(**options), weights=weights)


def values(model, rows):
    return np.ldexp(oracle.predict(model.net, rows), -model.net.output_type.point)


def rmse(model, rows, y):
    return np.sqrt(np.mean((values(model, rows) - y) ** 2))


def size(model):
    return target_of(model.net).size(model.net)


@cache
def rough_model(luts=64, **options):
    return fit(BYTES[TRAINING], rough(BYTES[TRAINING]), luts=luts, **options)


def test_a_rough_law_is_learned_far_past_a_plane():
    model, y = rough_model(), rough(BYTES)
    planar = np.c_[BYTES, np.ones(len(y))]
    plane = planar @ np.linalg.lstsq(planar, y)[0]
    assert 56 <= size(model) <= 64
    assert rmse(model, BYTES[TEST], y[TEST]) < 0.35 * np.std(plane - y)


def test_a_law_of_whole_numbers_is_met_exactly_and_holds_past_the_training_range():
    y = 2.0 * BYTES[:, 0] - BYTES[:, 1] + 7
    seen = BYTES[:, 0] < 120
    model = fit(BYTES[seen], y[seen], output_type="s11", luts=40)
    assert np.array_equal(values(model, BYTES), y)


def test_a_nearly_linear_law_is_met_to_its_noise():
    rows = RNG.normal(size=(3_000, 4)) * [1e-6, 1, 30, 1e5] + [0, -4, 1e3, 0]
    y = rows @ [3.1e6, -1.7, 0.21, 4e-6] + 0.1 * rows[:, 1] ** 2
    noisy = y + RNG.normal(0, 0.1, len(y))
    model = fit(rows[TRAINING], noisy[TRAINING], input_type=None, output_type="u16.8", luts=128)
    assert rmse(model, rows[TEST], y[TEST]) < 0.1 < y.std() / 60


@pytest.mark.slow
def test_weights_give_small_labels_their_share_of_a_target_over_decades():
    y = COUNTS[:, 0] * np.sqrt(COUNTS[:, 1]) / 10 + 1
    options = {"input_type": "u16", "output_type": "u20.2", "luts": 128, "effort": 0.1}
    plain, weighted = (fit(COUNTS[TRAINING], y[TRAINING], w, **options) for w in (None, y[TRAINING] ** -2))
    assert rmse(plain, COUNTS[TEST], y[TEST]) < 0.25 * y.std()
    shares = [np.std(values(model, COUNTS[TEST]) / y[TEST]) for model in (weighted, plain)]
    assert shares[0] < min(0.12, 0.8 * shares[1])


@pytest.mark.slow
def test_a_sample_just_past_the_training_range_does_not_wrap():
    rows = BYTES // 2
    model = fit(rows, 60 * np.sqrt(rows[:, 0] / 128 + 0.1) + np.cos(rows[:, 1] / 9), luts=64, effort=0.1)
    beyond = np.c_[128 + rows[:, 0] // 8, rows[:, 1:]]
    assert values(model, beyond).min() > 52


def test_labels_that_stop_at_an_end_of_the_type_bend_by_saturation():
    y = np.maximum(0, BYTES[:, 0] - 0.6 * BYTES[:, 1] - 40)
    assert rmse(fit(BYTES[TRAINING], y[TRAINING], output_type="u8", luts=40), BYTES[TEST], y[TEST]) < 1


@pytest.mark.slow
def test_a_law_of_small_differences_is_found_on_a_shared_pedestal():
    rng = np.random.default_rng(1)
    rows = (rng.normal(2_000, 300, (3_000, 1)) + rng.normal(0, [3, 25, 25], (3_000, 3))).round()
    y = np.hypot(rows[:, 1] - rows[:, 0], rows[:, 2] - rows[:, 0])
    model = fit(rows[TRAINING], y[TRAINING], input_type="u12", luts=96, effort=0.05)
    assert rmse(model, rows[TEST], y[TEST]) < 0.25 * y.std()


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize(("target", "luts"), [("ice40", 90), ("ecp5", 90), ("gowin", 90), ("xilinx", 12)])
def test_each_target_keeps_its_budget(target, luts):
    model, y = rough_model(luts, target=target), rough(BYTES[TEST])
    assert size(model) <= luts and model.net.target == target
    assert rmse(model, BYTES[TEST], y) < 0.8 * y.std()


@pytest.mark.slow
def test_a_limit_on_latency_is_kept_or_named():
    limit = 0.7 * target_of(rough_model().net).latency_ns(rough_model().net)
    quick = rough_model(latency_ns=limit)
    assert target_of(quick.net).latency_ns(quick.net) <= limit
    assert rmse(quick, BYTES[TEST], rough(BYTES[TEST])) < 0.6 * rough(BYTES).std()
    with pytest.raises(QedError, match="no sum is that quick"):
        rough_model(latency_ns=0.01)


@pytest.mark.slow
def test_an_automatic_budget_stops_where_noise_hides_any_gain():
    noise = RNG.normal(size=len(BYTES))
    noisy, clean = (fit(BYTES, rough(BYTES) + level * noise, luts="auto", effort=0.01) for level in (60, 12))
    assert size(noisy) <= 64 and size(noisy) < size(clean)
    assert size(clean) in dict(clean.evidence.curve)


def test_max_inputs_keeps_the_columns_that_matter():
    model = fit(BYTES[:200], BYTES[:200, 1] / 2 + (BYTES[:200, 3] > 99) * 50, max_inputs=2)
    assert {field.column for field in model.net.fields} == {1, 3}


@pytest.mark.parametrize("count", [1, 2, 13])
def test_a_few_rows_give_a_model_and_the_same_one_twice(count):
    rows, y = BYTES[:count] / 7, BYTES[:count, 0] / 2
    first, second = (fit(rows, y, input_type=None) for _ in range(2))
    assert dumps(first) == dumps(second)
    assert rmse(first, rows, y) <= y.std() + 0.25


def test_a_wild_outlier_leaves_a_column_its_resolution():
    rows = BYTES[:600] / 3
    y, rows[0, 0], rows[1, 1] = rows[:, 0].copy(), 1e30, np.inf
    assert rmse(fit(rows, y, input_type=None, luts=48), rows[2:], y[2:]) < 0.1 * y.std()


def test_a_budget_that_holds_only_a_constant_is_warned_of():
    with pytest.warns(QedWarning, match="every row the same number"):
        rough_model(2, target="ice40")


@pytest.mark.parametrize("option", [{"max_fpr": 0.1}, {"teacher": "trees.json"}, {"q_nodes": 3}], ids=str)
def test_options_for_classes_are_refused(option):
    with pytest.raises(QedError, match="is for classes"):
        fit(BYTES, rough(BYTES), **option)


def test_a_table_takes_as_many_bits_as_pay():
    means, weights = 8.0 * np.arange(8) + 3, np.full(8, 1 / 8)
    assert round_table(means, weights, 1.0, 0, 20) == (0, 3, 3, 3)
    assert round_table(means, weights, 20.0, 0, 20)[:3] == (16, 2, 4)
    assert round_table(means, weights, 1e3, 0, 20)[1] == 0
    assert cell_means(np.array([1.0, 0, 0, 3]), np.array([0.5, 0, 0, 0.5])).tolist() == [2, 4, 4, 6]
