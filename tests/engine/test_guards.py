"""The kernels work on raw addresses, so only these tests show that they keep within their buffers."""

import itertools

import numpy as np
import pytest
from msgspec.structs import replace

from qednet.backends.engine import Engine, Scorer, assembly, runner
from qednet.model import oracle
from tests.engine.guards import GuardedKernels
from tests.random_nets import SHAPES, as_model, random_net

# Around the end of a vector, of a group and of one block or several.
ROW_COUNTS = [0, 1, 2, 7, 15, 16, 17, 63, 64, 65, 511, 512, 513, 1024, 1025, 2111]
LABEL_TYPES = ["?", "S1", "i2", "U1", "f4", "i8", "U2", "U5", "O"]
LAYOUTS = {
    "by row": np.ascontiguousarray,
    "by column": np.asfortranarray,
    "gaps between rows": lambda rows: np.pad(rows, ((0, 0), (0, 3)))[:, :-3],
    "gaps between values": lambda rows: rows.repeat(2, axis=1)[:, ::2],
    "rows reversed": lambda rows: rows[::-1].copy()[::-1],
    "columns reversed": lambda rows: rows[:, ::-1].copy()[:, ::-1],
    "one row repeated": lambda rows: np.broadcast_to(rows[:1], rows.shape),
}


@pytest.fixture(params=[True, False], ids=["page after", "page before"])
def guards(request, monkeypatch):
    guards = GuardedKernels(at_end=request.param)
    monkeypatch.setattr(runner, "kernel_for", guards)
    monkeypatch.setattr(runner, "THREAD_STEPS", 1)  # so that few rows are shared too
    yield guards
    assert guards.calls


def random_rows(net, count, dtype=np.float32):
    return np.random.default_rng(count).integers(-20, 100, (count, len(net.fields))).astype(dtype)


def labels_of(net, dtype):
    return np.arange(net.n_classes).astype(dtype)


def assert_classifies(engine, labels, rows):
    np.testing.assert_array_equal(
        engine.classify(rows), labels[oracle.predict(engine.net, rows)], strict=True
    )


@pytest.mark.quick_one_in(5)
@pytest.mark.parametrize("label_type", ["?", "i2", "U1", "i8"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_label_size_row_count_layout_and_thread_count(guards, label_type, n_classes):
    net = random_net(1, "vote", field_bits=[4, 12, 6], n_classes=n_classes)
    labels = labels_of(net, label_type)
    engines = [Engine(net, labels, threads) for threads in (1, 2, 3)]
    for count, (layout, arranged) in itertools.product(ROW_COUNTS, LAYOUTS.items()):
        for engine in engines if count >= 1024 else engines[:1]:  # less than two blocks is never shared
            assert_classifies(engine, labels, arranged(random_rows(net, count)))
            assert not guards.faults, (count, layout)


@pytest.mark.quick_one_in(5)
@pytest.mark.parametrize("dtype", ["u1", "i2", "i8", "f2", "f4", "f8"])
def test_the_codes_of_every_width_and_type_of_row(guards, dtype):
    for width in (1, 2, 3, 16, 17):
        net = random_net(width, "dense", field_bits=([3, 16, 9] * 6)[:width])
        engine = Engine(net, threads=2)
        for count, (layout, arranged) in itertools.product((1, 64, 512, 1089), LAYOUTS.items()):
            rows = arranged(random_rows(net, count, dtype))
            np.testing.assert_array_equal(engine.encode(rows), oracle.encode(net.fields, rows))
            assert not guards.faults, (width, count, layout)


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize("bias", [0, 2**20], ids=["shorts", "longs"])
def test_scores_for_every_row_count_layout_and_thread_count(guards, bias):
    net = random_net(1, "vote", field_bits=[4, 12, 6], n_classes=3)
    ballots = tuple(replace(ballot, weight=ballot.weight * 85) for ballot in net.decision.ballots)
    net = replace(net, decision=replace(net.decision, ballots=ballots, bias=(bias,) * 3, tie_order=(0, 1, 2)))
    engines = [Scorer(as_model(net), threads) for threads in (1, 3)]
    for count, (layout, arranged) in itertools.product(ROW_COUNTS, LAYOUTS.items()):
        for engine in engines if count >= 1024 else engines[:1]:
            rows = arranged(random_rows(net, count))
            scores = engine.class_scores(rows)
            np.testing.assert_array_equal(scores, oracle.scores(net, oracle.codes_of(net, rows)))
            assert scores.itemsize == (8 if bias else 2) and not guards.faults, (count, layout)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_margins_and_probabilities_of_every_shape_of_net(guards, shape):
    net = random_net(2, shape, field_bits=[4, 12, 6], n_classes=2)
    engine = Scorer(as_model(net), threads=2)
    for count, arranged in itertools.product((1, 65, 1089), (np.ascontiguousarray, np.asfortranarray)):
        rows = arranged(random_rows(net, count))
        np.testing.assert_array_equal(engine.margins(rows) > 0, oracle.predict(net, rows))
        np.testing.assert_array_equal(engine.probabilities(rows).argmax(axis=1), oracle.predict(net, rows))
        assert not guards.faults, count


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_programs_of_every_shape_of_net(guards, shape):
    for seed in range(8):
        bits = np.random.default_rng(seed).integers(1, 17, size=2 * seed + 1).tolist()
        net = random_net(seed, shape, field_bits=bits, n_units=20)
        labels = labels_of(net, LABEL_TYPES[seed])
        assert_classifies(Engine(net, labels), labels, random_rows(net, 1100))
        net = replace(net, fields=tuple(replace(field, shift=0, offset=0) for field in net.fields))
        rows = random_rows(net, 1100) > 40
        answers = Engine(net, labels).classify_packed(np.packbits(rows, axis=1))
        np.testing.assert_array_equal(answers, labels[oracle.predict(net, rows)])
        assert not guards.faults, seed


def test_machine_code_that_spills_its_registers(guards, monkeypatch):
    monkeypatch.setattr(assembly, "NATIVE_ROWS", 0)
    net = random_net(0, "vote", field_bits=[3] * 9, n_units=150, n_experts=120, n_classes=5)
    engine, rows = Scorer(as_model(net)), random_rows(net, 1100) % 9
    assert_classifies(engine, labels_of(net, "i8"), rows)
    np.testing.assert_array_equal(engine.class_scores(rows).argmax(axis=1), oracle.predict(net, rows))
    assert not guards.faults


@pytest.mark.quick_one_in(4)
@pytest.mark.parametrize("label_type", LABEL_TYPES)
def test_threads_that_write_side_by_side_give_the_oracles_answers(label_type, monkeypatch):
    monkeypatch.setattr(runner, "THREAD_STEPS", 1)
    net = random_net(1, "vote", field_bits=[4, 12, 6], n_classes=3)
    labels, rows = np.arange(1, 4).astype(label_type), random_rows(net, 200_001)
    expected = labels[oracle.predict(net, rows)]
    for threads, arranged in itertools.product((1, 2, 3, 8), (rows, np.asfortranarray(rows))):
        assert np.array_equal(Engine(net, labels, threads).classify(arranged), expected)
