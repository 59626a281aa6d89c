"""With no flags, a net grows as the data asks, reads counts over decades, and ranks a rare class."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from qednet import QEDClassifier
from tests.hdl_tools import assert_passes, qed

TRAINED, ROWS = 2_500, 22_500
pytestmark = pytest.mark.filterwarnings("error")


def bins(rng, count=24, low=0, high=70):
    place = rng.random(ROWS)
    return np.column_stack([low + place * (high - low), rng.normal(size=(ROWS, 3))]), (place * count).astype(
        int
    )


def many_bins_far_from_zero(rng):
    return bins(rng, 60, 1e6, 1e6 + 133)


def stripes(rng):
    rows, y = bins(rng, 30, 0, 37)
    return rows, y % 2


def grid_among_noise(rng):
    rows = rng.random((ROWS, 8))
    return 70 * rows, 8 * (rows[:, 0] * 7).astype(int) + (rows[:, 3] * 8).astype(int)


def counts_over_decades(rng):
    powers = rng.uniform(0, 9, (ROWS, 5))
    return (10**powers).astype(np.int64), (powers[:, :3] > [2, 6.5, 4]).sum(axis=1)


def parity_of_two_sizes(rng):
    powers = rng.uniform(-7, 5, (ROWS, 4))
    return 10**powers, (powers[:, 0] > -4) ^ (powers[:, 1] > 2)


def sums_of_long_tails(rng):
    rows = rng.lognormal(0, 1.6, (ROWS, 10))
    return rows, rows[:, :5].sum(axis=1) > rows[:, 5:].sum(axis=1)


def rare(rng):
    y = rng.random(ROWS) < 0.025
    return rng.normal(size=(ROWS, 5)) + 1.3 * np.outer(y, [1, 0, 0, 0, 0]), 1 * y


def rare_in_both_tails(rng):
    rows, y = rare(rng)
    return np.column_stack([(rows[:, 0] + 0.5 * y) * rng.choice([-1, 1], ROWS), rows[:, 1:]]), y


def rare_beside_two_classes(rng):
    rows, y = rare(rng)
    return rows, np.where(y, 2, rows[:, 3] > 0)


def rare_among_bins(rng):
    (rows, y), (place, others) = rare(rng), bins(rng, 14)
    return np.column_stack([rows, place[:, 0]]), np.where(y, 14, others)


def fitted(source, **options):
    rows, y = source(np.random.default_rng(0))
    return (
        QEDClassifier(random_state=0, **options).fit(rows[:TRAINED], y[:TRAINED]),
        rows[TRAINED:],
        y[TRAINED:],
    )


def auc_of_last_class(model, rows, y):
    return roc_auc_score(y == y.max(), model.predict_proba(rows)[:, -1])


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize(
    "source",
    [
        bins,
        many_bins_far_from_zero,
        stripes,
        grid_among_noise,
        counts_over_decades,
        parity_of_two_sizes,
        sums_of_long_tails,
    ],
)
def test_a_class_without_noise_is_learned(source):
    model, rows, y = fitted(source)
    assert model.score(rows, y) > 0.95


@pytest.mark.slow
def test_the_net_grows_no_cut_for_noisy_labels():
    def noisy_bins(rng):
        rows, y = bins(rng, 16)
        return rows, np.where(rng.random(ROWS) < 0.3, rng.integers(16, size=ROWS), y)

    model, rows, y = fitted(noisy_bins)
    assert model.score(rows, y) > 0.69 and model.q_nodes_ <= 18


@pytest.mark.slow
@pytest.mark.parametrize(("options", "bits"), [({"input_type": "auto"}, 12), ({"input_bits": 8}, 8)])
def test_a_grown_net_keeps_to_its_input_bits_and_becomes_hardware(tmp_path, options, bits):
    model, rows, y = fitted(
        lambda rng: (lambda rows, y: (rows.astype(int), y))(*bins(rng, 20, 0, 60_000)), **options
    )
    model.export(tmp_path, data=rows[:200])
    assert model.score(rows, y) > 0.95
    assert max(f["bits"] for f in json.loads((tmp_path / "manifest.json").read_text())["features"]) == bits
    assert_passes(tmp_path)


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize(
    ("source", "least"),
    # Each of many cells has few rows of the class to count.
    [(rare, 0.75), (rare_in_both_tails, 0.72), (rare_beside_two_classes, 0.72), (rare_among_bins, 0.65)],
)
def test_a_rare_class_is_ranked(source, least):
    assert auc_of_last_class(*fitted(source)) > least


@pytest.mark.slow
def test_it_is_ranked_under_a_budget_too():
    assert auc_of_last_class(*fitted(rare_beside_two_classes, luts=64, effort=0.05)) > 0.72


def test_a_class_that_is_never_given_is_named_with_a_flag_that_finds_it(tmp_path):
    rows, y = rare(np.random.default_rng(0))
    pd.DataFrame(rows[:TRAINED]).add_prefix("f").assign(
        label=np.where(y[:TRAINED], "<rare>", "usual")
    ).to_csv(tmp_path / "t.csv", index=False)
    build = "build", tmp_path / "t.csv", "--no-refine", "-m", 2, "-o", tmp_path / "out"
    assert "never gives '<rare>'. To find it, give --class-weight balanced" in qed(*build).stdout
    assert "never gives &#39;&lt;rare&gt;" in (tmp_path / "out/report.html").read_text()
    assert json.loads(qed("inspect", tmp_path / "out", "--json").stdout)["missed"]["never"] == ["<rare>"]
    balanced = json.loads(qed(*build, "--class-weight", "balanced", "--json").stdout)
    assert balanced["missed"] is None and min(balanced["recalls"]) > 0.3
