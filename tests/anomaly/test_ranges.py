"""A value far outside its column's range is an anomaly, in every back end."""

import numpy as np
import pytest
from msgspec.structs import replace

from qednet.backends.engine import Scorer
from qednet.learn.anomaly.ranges import RangeCheck
from qednet.learn.anomaly.threshold import at_threshold
from qednet.model import (
    Anomaly,
    Ballot,
    Columns,
    Expert,
    Field,
    Model,
    Net,
    SampleType,
    Term,
    Unit,
    Vote,
    oracle,
)
from qednet.targets import target_of
from qednet.verify.toolchain.proving import prove
from qednet.verify.toolchain.simulation import simulate
from tests.c_programs import Program
from tests.hdl_tools import need, write

TYPES = tuple(map(SampleType.named, ["u1", "s1", "u4", "u8", "s8", "s12", "s16.10", "u24", "u32", "s32"]))


def detector(rows, types, rng):
    """A random vote on the first columns' top bits, at a random threshold, with the range check."""
    fields = tuple(
        Field(c, 1, t.point - t.width + 1, t.lowest >> t.width - 1) for c, t in enumerate(types[:3])
    )
    fields = fields or tuple(Field(column, 1, 0, 0) for column in range(3))
    units = tuple(Unit((Term(field, 1),), 1) for field in range(3))
    experts = tuple(Expert((0, 1, 2), tuple(rng.integers(2, size=8).tolist())) for _ in range(5))
    vote = Vote(tuple(Ballot(expert, 1) for expert in range(5)), (0, 0), (0, 1))
    net = RangeCheck.of(rows, types, None, 0.01).around(Net(2, 4, fields, units, experts, vote, types))
    return Model(
        (0, 1), Columns.numeric(rows.shape[1]), at_threshold(net, int(rng.integers(6))), anomaly=Anomaly()
    )


def typed_rows(rng):
    """Each column has a range of any width, anywhere in its type."""
    columns = []
    for kind in TYPES:
        width = int(2 ** rng.uniform(-2, kind.width))
        low = rng.integers(kind.lowest, kind.highest - width + 1)
        columns.append(np.r_[[low, low + width] * 8, rng.integers(low, low + width + 1, 284)] / 2**kind.point)
    return np.column_stack(columns)[np.r_[0:16:2, 1:16:2, 16:300]]


def untyped_rows(rng):
    scales = 10.0 ** rng.integers(-12, 12, 6)
    constants = np.broadcast_to([0, 7, -1e9, 3.3e-7], (300, 4))
    return np.hstack([(rng.random((300, 6)) + rng.normal(0, 30, 6)) * scales, constants])


def with_each(rows, values):
    """A copy of the first row for each column, with that column's value changed."""
    changed = np.tile(rows[0], (rows.shape[1], 1))
    np.fill_diagonal(changed, values)
    return changed


def fails(model, rows):
    return oracle.expert_outputs(model.net, oracle.codes_of(model.net, rows))[:, -1] > 0


@pytest.mark.parametrize("seed", range(10))
def test_a_value_more_than_a_width_outside_is_an_anomaly(seed):
    rng = np.random.default_rng(seed)
    for rows, types in ((untyped_rows(rng), ()), (typed_rows(rng), TYPES)):
        model, low, high = detector(rows, types, rng), rows.min(axis=0), rows.max(axis=0)
        steps = np.array([2.0**-kind.point for kind in types] or [1] * 10)
        width = np.where(low < high, high - low, steps)
        ends = np.array([(t.lowest, t.highest) for t in types] or [(-np.inf, np.inf)] * 10).T * steps
        assert not fails(model, rows).any()
        for sign, end, room in ((-1, low, low - ends[0]), (1, high, ends[1] - high)):
            for distance in (1.01 * width + steps * bool(types), 1e30, np.inf):
                far = with_each(rows, end + sign * distance)[room > width / 4]
                assert fails(model, far).all() and oracle.predict(model.net, far).all()


def test_the_end_of_a_type_is_an_anomaly_if_normal_rows_keep_clear_of_it():
    rng = np.random.default_rng(0)
    rows, types = rng.integers(20, 236, (1_000, 3)), (SampleType(8),) * 3
    model = detector(rows, types, rng)
    assert all(fails(model, with_each(rows, end)).all() for end in (0, 255))


def test_long_tails_and_rare_values_widen_the_limits():
    rng = np.random.default_rng(0)
    rows = np.hstack([rng.standard_cauchy((21_000, 30)), rng.random((21_000, 200)) < 0.0005])
    assert fails(detector(rows[:1_000], (), rng), rows[1_000:]).mean() < 0.01


def test_columns_share_the_luts_of_the_check():
    rows = np.random.default_rng(0).integers(48, 110, (500, 36))
    types = (SampleType(8),) * 36
    net = RangeCheck.of(rows, types, None, 0.01).around(
        Net(2, 4, (), (), (), Vote((), (0, 0), (0, 1)), types)
    )
    assert target_of(net).size(net) <= 24


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize("seed", range(3))
def test_every_back_end_agrees_at_the_extremes(seed, tmp_path):
    need("iverilog", "ghdl", "yosys")
    rng = np.random.default_rng(seed)
    normal, types = (untyped_rows(rng), ()) if seed % 3 == 2 else (typed_rows(rng), TYPES)
    model = detector(normal, types, rng)
    model = replace(model, net=replace(model.net, threshold_port=bool(seed % 2)))
    rows = [normal[:20], with_each(normal, 1e30), with_each(normal, -1e30)]
    for unit in model.net.q_layer[3:]:  # each limit, and the value below it
        field = model.net.fields[unit.terms[0].field]
        limit = np.ldexp(float(unit.threshold + field.offset), -field.shift)
        rows += [with_each(normal, value)[[field.column]] for value in (limit, np.nextafter(limit, -np.inf))]
    rows = np.vstack(rows)
    margins = oracle.margins(model.net, oracle.codes_of(model.net, rows))
    assert 0 < fails(model, rows).sum() < len(rows)
    assert np.array_equal(Scorer(model).margins(rows), margins)
    assert np.array_equal(Scorer(model).classify(rows), margins > 0)
    program = Program()
    statements = "net_encode(row, codes); PUT(net_classify(codes)) PUT(net_margin(codes))"
    program.expect(model, "double", rows, statements, np.column_stack([margins > 0, margins]))
    program.check(tmp_path)
    for language in ("verilog", "vhdl"):
        folder = write(tmp_path / language, model, oracle.port_values(model.net, rows), language=language)
        assert simulate(folder).passed and prove(folder, 60).proved
