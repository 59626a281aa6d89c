"""Rare classes, groups that differ, and the far tail."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import norm

from qednet.learn.encoding.complements import complements
from qednet.learn.encoding.sample_levels import SampleLevels
from qednet.learn.fit import fit_model
from qednet.learn.losses import recall
from qednet.learn.losses.base import Examples
from qednet.learn.losses.classes import ClassLoss
from qednet.learn.losses.hard_negatives import mine
from qednet.learn.losses.recall import RecallLoss
from qednet.learn.losses.reserve import Reserve, reserve_negatives
from qednet.learn.sampling import Sampling
from qednet.learn.settings import Settings
from qednet.learn.shapes.encoders import choose_encoder
from qednet.learn.teacher.group_shifts import GroupShifts, shifts_if_groups_differ
from qednet.learn.teacher.synthetic import Synthesizer
from qednet.learn.teacher.waveform import Waveform
from qednet.learn.training_set import TrainingSet
from qednet.model import Ballot, Expert, Field, Net, SampleType, Term, Unit, Vote, oracle
from qednet.targets.xilinx import XILINX


def patients(rng, n_groups, size, share_of):
    """Class 1 has its first column 1 above its second. Each group has its own baseline."""
    groups = rng.permutation(np.arange(n_groups).repeat(size))
    y = (rng.random(len(groups)) < share_of(groups)).astype(int)
    baselines = rng.normal(size=(n_groups, 5)) * [0, 0, 3, 3, 0] + rng.normal(size=(n_groups, 1)) * [
        1,
        1,
        0,
        0,
        0,
    ]
    return (
        baselines[groups] + rng.normal(0, 0.2, (len(y), 5)) + np.outer(y, [1, 0, 0, 0, 0]),
        y,
        groups,
        baselines,
    )


def in_two_groups(groups):
    return 0.3 * (groups < 2)


def test_classes_weigh_as_asked_and_no_group_owns_one():
    y, groups = np.repeat([0, 1, 1], [5_000, 400, 4]), np.repeat([0, 1, 2], [5_000, 400, 4])
    training = TrainingSet(np.zeros((len(y), 1)), y, Sampling(groups))
    real, weights, loss = ClassLoss(np.array([1.0, 20.0])).focused(
        training, 2_000, True, np.random.default_rng(0)
    )
    common, large, small = np.bincount(real.sampling.groups, weights)
    assert (large + small) / common == pytest.approx(20 * 404 / 5_000, rel=0.15)
    assert large / small < 20  # by their rows it is 100
    # A teacher that knows nothing gives the classes' shares among its rows.
    targets = loss.targets(np.tile(np.bincount(real.y) / len(real.y), (len(weights), 1)), weights)
    assert targets[1].sum() / targets[0].sum() == pytest.approx((large + small) / common, rel=1e-3)


def test_offsets_are_the_groups_and_not_their_classes():
    rows, y, groups, baselines = patients(np.random.default_rng(0), 12, 200, lambda groups: groups / 11)
    shifts = GroupShifts.of(rows, y, groups)
    assert (shifts.offsets[shifts.groups] - baselines[groups]).std(axis=0).max() < 0.15


def test_small_groups_that_are_alike_are_hardly_moved():
    rows = np.random.default_rng(0).normal(size=(6_000, 3))
    assert GroupShifts.of(rows, np.arange(6_000) % 2, np.arange(6_000) // 4).offsets.std() < 0.1


@pytest.mark.parametrize("kind", ["differ", "alike", "one boundary"])
def test_rows_move_only_between_groups_that_differ(kind):
    rng = np.random.default_rng(0)
    rows, y, groups, _ = patients(rng, 16, 60, lambda groups: 0.5)
    if kind == "alike":
        groups = rng.permutation(groups)
    if kind == "one boundary":
        y = (rows[:, 0] > 0.3).astype(int)
    assert bool(shifts_if_groups_differ(rows, y, groups, np.ones(len(y)), rng)) == (kind == "differ")


def waveforms(rng, n_columns, gain_spread):
    """A bump on each group's own baseline. Class 1 has it twice as high."""
    groups = rng.permutation(np.arange(24).repeat(40))
    y = rng.integers(2, size=len(groups))
    heights = (1 + y) * np.exp(gain_spread * norm.ppf((np.arange(24) + 0.5) / 24))[groups]
    rows = np.outer(heights, np.hanning(n_columns)) + rng.normal(0, 0.01, (len(y), n_columns))
    return rows + rng.normal(0, 5, (24, 1))[groups], y, groups


@pytest.mark.parametrize(("n_columns", "spread"), [(12, 0.3), (12, 0), (5, None)])
def test_gains_vary_as_much_as_the_groups_show_and_only_on_a_waveform(n_columns, spread):
    rows, y, groups = waveforms(np.random.default_rng(0), n_columns, spread or 0)
    found = Waveform.of(rows, y, groups, GroupShifts.of(rows, y, groups).offsets)
    assert (found and found.gain_spread) == (None if spread is None else pytest.approx(spread, abs=0.03))


def test_a_spliced_waveform_keeps_its_baseline_and_most_of_itself():
    rng = np.random.default_rng(0)
    waves, baselines = rng.normal(size=(2_000, 40)), rng.normal(0, 1_000, (2_000, 1))
    rows = np.c_[baselines + waves, np.arange(2_000)]
    varied = Waveform(np.arange(40), 0).varied(rows.copy(), rng)
    is_changed = ~np.isclose(varied, rows, rtol=0)
    assert np.abs(varied - rows).max() < 10 and not is_changed[:, -1].any()
    assert is_changed.any(axis=1).mean() == pytest.approx(0.7, abs=0.05)
    assert np.diff(is_changed, prepend=False).sum(axis=1).max() == 2  # one piece
    assert 0.15 < is_changed[:, :40].mean(axis=0).min() < is_changed.mean(axis=0).max() < 0.5


def test_copies_between_groups_are_sound_though_the_first_row_is_not():
    rng = np.random.default_rng(0)
    rows, y, groups = waveforms(rng, 12, 0.1)
    rows[0, :2] = np.inf, -1e9
    source = Synthesizer(
        TrainingSet(rows, y, Sampling(groups)), np.ones(len(y)), rng, effort=0.1, across_groups=True
    )
    copies = source.slid(source.known, rng)
    assert source.shifts and np.corrcoef(copies[:, :3].T).min() > 0.9
    unseen, y, _ = waveforms(rng, 12, 0.1)
    assert np.mean(source.answers(unseen).argmax(axis=1) == y) > 0.8


@pytest.mark.slow
def test_a_class_that_two_groups_show_is_found_in_others():
    rng = np.random.default_rng(0)
    rows, y, groups, _ = patients(rng, 16, 200, in_two_groups)
    net = fit_model(rows, y, Settings(luts=64, effort=0.1, class_weight="balanced"), groups=groups).net
    rows, y, _, _ = patients(rng, 100, 50, lambda groups: 0.5)
    assert (oracle.predict(net, rows) == y).mean() > 0.85


def tail(rng, negatives, positives):
    y = np.repeat([0, 1], [negatives, positives])
    return rng.normal(size=(len(y), 3)) + np.outer(y, [3, 3, 0]), y


def test_mining_keeps_the_hardest_negatives_and_some_of_the_easiest():
    rng = np.random.default_rng(0)
    rows, y = tail(rng, 100_000, 1_000)
    picked, _ = mine(TrainingSet(rows, y), 4_000, 1e-4, rng)
    hardest_first = np.argsort(-rows[:100_000, :2].sum(axis=1))
    assert len(set(picked)) == len(picked) == pytest.approx(4_000, rel=0.05)
    assert y[picked].sum() == 1_000
    assert np.isin(hardest_first[:50], picked).all() and np.isin(hardest_first[50_000:], picked).sum() > 100


def test_a_rate_in_the_far_tail_is_kept_with_no_leeway():
    y = (np.arange(2_500_000) < 10).astype(int)
    training = TrainingSet(np.arange(len(y))[:, None], y)
    learned, reserve = reserve_negatives(training, 1e-5, np.random.default_rng(0))
    assert len(learned.y) + len(reserve.rows) == len(y) and not np.isin(reserve.rows, learned.rows).any()
    passing = round(reserve.allowed * reserve.size)
    true_rates = np.random.default_rng(0).beta(passing + 1, reserve.size - passing, 10_000)
    assert np.mean(true_rates > 1e-5) < 0.05 and true_rates.mean() > 4e-6


@pytest.mark.parametrize("rate", [0.001, 0.05, 0.9])
def test_the_engine_leaves_out_no_reserved_row_that_moves_the_threshold(monkeypatch, rate):
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 16, (6_000, 6)).astype(float)
    units = tuple(Unit((Term(column, 1),), cut) for column in range(6) for cut in (5, 11))
    experts = tuple(
        Expert(
            tuple(sorted(rng.choice(12, 4, replace=False).tolist())), tuple(rng.integers(0, 2, 16).tolist())
        )
        for _ in range(14)
    )
    vote = Vote(tuple(Ballot(expert, 1) for expert in range(14)), (7, 0), (0, 1))
    net = Net(2, 4, tuple(Field(column, 4, 0, 0) for column in range(6)), units, experts, vote)
    loss = RecallLoss(np.ones(2), Reserve(rows, rng.uniform(0.5, 1, len(rows)), rate))
    examples = Examples(rows, rng.random((2, len(rows))))
    by_oracle = loss.finished(net, examples)
    monkeypatch.setattr(recall, "ORACLE_ROWS", 0)
    assert loss.finished(net, examples) == by_oracle != replace(net, decision=by_oracle.decision)


@pytest.mark.slow
def test_the_far_tail_has_most_of_the_best_recall():
    rng, rate = np.random.default_rng(0), 5e-5
    net = fit_model(*tail(rng, 500_000, 5_000), Settings(luts=64, effort=0.1, max_fpr=rate)).net
    rows, y = tail(rng, 1_000_000, 10_000)
    says = oracle.predict(net, rows)
    assert says[y == 0].mean() < 1.5 * rate
    assert says[y == 1].mean() > 0.6 * norm.sf(norm.isf(rate) - 3 * 2**0.5)


def test_the_few_differences_that_tell_the_class_come_first_among_hundreds():
    rng = np.random.default_rng(0)
    own = rng.normal(0, 20, (3_000, 40))
    rows = (own + rng.normal(2_000, 400, (3_000, 1))).round()
    y = (own[:, 3] > own[:, 31]) + 2 * (own[:, 17] > own[:, 22])
    space = SampleLevels(rows, (SampleType(12, False),) * 40)
    encoder, _ = choose_encoder(space, space.of(rows), y, np.ones(len(y)), 8, XILINX, rng)
    offered = [(field.column, field.minus) for field in encoder.fields if field.minus is not None]
    assert set(offered[:2]) == {(3, 31), (17, 22)}


def test_no_difference_is_chosen_for_what_a_plain_column_tells():
    samples = np.random.default_rng(0).normal(0, [200, 1, 20, 20], (3_000, 4)).round()
    samples[:, 2:] += np.random.default_rng(1).normal(0, 400, (3_000, 1)).round()
    y = np.where(samples[:, 0] > 0, 2, samples[:, 2] > samples[:, 3])
    assert complements(samples, [(0, 1), (2, 3)], y, np.ones(len(y)), 1) == [(2, 3)]
