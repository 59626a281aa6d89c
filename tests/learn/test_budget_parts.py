import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from qednet.learn.kernels.units import THRESHOLD, UNIT_LENGTH, layer_fires, random_units
from qednet.learn.losses.argmax import vote_rule
from qednet.learn.noise import WIDEST_CIRCLE, class_neighbours, redrawn
from qednet.learn.search.plan import Plan
from qednet.learn.shapes.assemble import assemble
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.candidates import CommitteeShape, TreeShape, candidate_shapes
from qednet.learn.shapes.committee import with_boss_table
from qednet.learn.shapes.distillation import MAX_PRICE, wideness
from qednet.learn.teacher.members import strong_members
from qednet.learn.teacher.synthetic import STRANGER_SHARE, Synthesizer
from qednet.learn.training_set import TrainingSet
from qednet.model import Ballot, BossTable, Direct, Expert, Field, Net, Term, Unit, oracle
from qednet.targets import FPGAS
from qednet.targets.xilinx import XILINX
from tests.learn.distilled import distilled, refitted

ROWS, KINDS = make_blobs(300, 5, centers=4, cluster_std=3, random_state=0)


@pytest.fixture(scope="module")
def data():
    return distilled(ROWS, KINDS, Budget(XILINX, 100), 0.1, np.random.default_rng(0))


def trained(data, shape, budget):
    learner = shape.learner(data, Budget(XILINX, budget), np.random.default_rng(0))
    learner.run(10)
    return learner


@pytest.mark.parametrize(
    "shape", [CommitteeShape(1), CommitteeShape(3, MAX_PRICE), CommitteeShape(7), TreeShape(4)], ids=str
)
def test_each_shape_learns_within_its_budget(data, shape):
    net = trained(data, shape, 90).settle()
    assert XILINX.size(net) <= 90
    assert (oracle.predict(net, ROWS) == KINDS).mean() > 0.9


@pytest.mark.parametrize(
    ("n_features", "budget", "strength"),
    [(64, 512, 0), (128, 512, 1 / 3), (512, 4096, 1), (512, 256, 1 / 2), (512, 128, 0)],
)
def test_only_a_large_net_over_a_wide_table_borrows_from_distant_rows(n_features, budget, strength):
    rng, kinds = np.random.default_rng(0), np.arange(40) % 2
    untrained = np.negative  # stands for a teacher, as no copy is labelled
    source = Synthesizer(
        TrainingSet(rng.normal(size=(40, n_features)) + 100 * kinds[:, None], kinds),
        np.ones(40),
        rng,
        untrained,
    )
    sources = np.arange(40).repeat(20)
    is_high = source.jittered(sources, wideness(n_features, budget), rng) > source.levels.mean(axis=0)
    # Half of the random rows are of the other class.
    assert np.mean(is_high != kinds[sources, None]) == pytest.approx(strength * STRANGER_SHARE / 2, rel=0.2)


@pytest.mark.parametrize(("width", "least", "most"), [(4, 0.3, 0.7), (12, 0.6, 1)])
def test_redrawn_rows_keep_their_spread_and_are_newer_in_more_dimensions(width, least, most):
    rng, kinds = np.random.default_rng(0), np.arange(1_000) % 2
    rows, fresh = rng.normal(size=(2, 1_000, width)) + 100 * kinds[:, None]
    copies = redrawn(rows, class_neighbours(rows, kinds, WIDEST_CIRCLE), np.arange(1_000), 1, rng)
    assert (copies - 100 * kinds[:, None]).std() == pytest.approx(1, abs=0.1)
    nearest = [cdist(new, rows).min(axis=1).mean() for new in (copies, fresh)]
    assert least < nearest[0] / nearest[1] < most


@pytest.mark.parametrize("rewires", [False, True])
def test_a_wide_table_gets_more_passes_only_while_they_can_gain(rewires):
    narrow, wide = (Plan(512, n_columns, 2, 1.0) for n_columns in (16, 256))
    usual = narrow.final_passes(rewires, lag=0.03)
    assert narrow.final_passes(rewires, lag=0.001) == usual
    assert wide.final_passes(rewires, lag=0.001) < usual < wide.final_passes(rewires, lag=0.03)


def test_boosting_a_larger_table_takes_fewer_rounds():
    small, large = (strong_members(n_rows, 200, 2, 0, 1.0)[-1] for n_rows in (5_000, 80_000))
    assert large.max_iter < small.max_iter / 2
    assert large.learning_rate > small.learning_rate


def test_narrowing_the_fields_changes_no_unit(data):
    rng, codes = np.random.default_rng(0), data.codes
    cuts = random_units(np.zeros((60, UNIT_LENGTH), np.int32), codes, data.rules, rng)
    units = np.vstack([cuts, random_units(cuts, codes, data.rules, rng)])
    fires, narrowed = layer_fires(units, codes), 0
    for slot in range(len(units)):
        net = assemble(data, units, [Expert((slot,), (0, 1))], Direct())
        assert np.array_equal(oracle.classify(net, data.codes_for(net)), fires[slot])
        narrowed += not set(net.fields) <= set(data.encoder.fields)
    assert narrowed > 20


@pytest.mark.parametrize("offset", [0, 10_000, -10_000])
def test_the_keys_of_a_small_committee_decide_as_its_net_does(data, offset):
    learner = trained(data, CommitteeShape(3), 60)
    learner.criterion.bias[1] += offset
    learner.criterion.bias -= learner.criterion.bias.min()
    net, codes = refitted(learner, 1.0)
    assert np.array_equal(learner.criterion.keys.argmax(axis=0), oracle.classify(net, codes))
    assert np.array_equal(learner.criterion.keys.max(axis=0), learner.criterion.top)


def test_a_boss_table_is_no_worse_than_the_vote_and_is_kept_small(data):
    vote = trained(data, CommitteeShape(1), 40).net()
    table = with_boss_table(vote, data)
    assert isinstance(table.decision, BossTable)
    assert data.score(table) > data.score(vote) - 0.01
    assert with_boss_table(trained(data, CommitteeShape(7), 90).net(), data) is None


@pytest.mark.parametrize("seed", range(5))
def test_bias_and_tie_order_decide_as_real_offsets_do(seed):
    rng = np.random.default_rng(seed)
    offsets, scores = rng.normal(0, 1.5, 6), rng.integers(4, size=(500, 6))
    rule = vote_rule((), offsets)
    order = np.array(rule.tie_order)
    assert np.array_equal(
        order[(scores + rule.bias)[:, order].argmax(axis=1)], (scores + offsets).argmax(axis=1)
    )


@pytest.mark.parametrize("n_classes", [2, 3, 26, 1024])
@pytest.mark.parametrize("budget", [16, 128, 8192])
def test_every_shape_leaves_room_for_a_q_layer(n_classes, budget):
    shapes = candidate_shapes(n_classes, 16, Budget(XILINX, budget))
    assert shapes and len(set(shapes)) == len(shapes)
    assert max(shape.luts(XILINX, n_classes) for shape in shapes) <= 0.85 * budget


@pytest.mark.parametrize("target", FPGAS)
@pytest.mark.parametrize(("n_classes", "votes"), [(2, 12), (2, 90), (3, 7), (10, 3), (10, 15), (26, 1)])
def test_the_estimate_of_a_committee_is_near_the_exact_count(target, n_classes, votes):
    fpga, rng = FPGAS[target], np.random.default_rng(0)
    voted = np.arange(int(n_classes == 2), n_classes).repeat(votes)
    experts = [
        Expert(
            tuple(rng.choice(64, fpga.lut_inputs, replace=False).tolist()),
            tuple(rng.permutation(np.arange(1 << fpga.lut_inputs) % 2).tolist()),
        )
        for _ in voted
    ]
    ballots = tuple(Ballot(expert, int(target)) for expert, target in enumerate(voted))
    fields = tuple(Field(column, 1, 0, 0) for column in range(64))
    q_layer = tuple(Unit((Term(field, 1),), 1) for field in range(64))
    vote = vote_rule(ballots, -np.bincount(voted) / 2)
    exact = fpga.size(Net(n_classes, 1, fields, q_layer, tuple(experts), vote))
    assert CommitteeShape(votes).luts(fpga, n_classes) == pytest.approx(exact, rel=0.15, abs=2)


@pytest.fixture(scope="module")
def oblique():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1_500, 3))
    return distilled(rows, (rows @ [1, -1, 0.6] > 0.4).astype(int), Budget(XILINX, 24), 0.05, rng)


@pytest.mark.parametrize(
    "shape", [CommitteeShape(2), CommitteeShape(2, is_advised=True), CommitteeShape(7), TreeShape(3)], ids=str
)
def test_refitting_the_units_brings_them_to_the_boundary(shape, oblique):
    data, learner = oblique, trained(oblique, shape, 24)
    pool, sound = learner.pool, data.score(learner.net())
    paid = pool.paid_slots(learner.readers())
    pool.units[paid, THRESHOLD] += 2 + abs(pool.units[paid, THRESHOLD]) // 4
    learner.draw_batch(1.0)
    if isinstance(shape, TreeShape):
        learner.criterion.fit_leaves(learner._reach(shape.size), shape.size)
    damaged = data.score(learner.net())
    for slot in np.tile(paid, 4):
        learner.refit_unit(slot, pool.rules, 0.0)
    assert sound - damaged > 0.02
    assert sound - data.score(learner.net()) < (sound - damaged) / 3
