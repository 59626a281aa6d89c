import io
import warnings

import numpy as np
import pytest
from msgspec.structs import replace

from qednet._support.errors import QedError, QedWarning
from qednet.bounds.fingerprint import STORED_HASHES, Sketch, fingerprint
from qednet.bounds.overlap import Offered
from qednet.model import Evidence
from tests.random_nets import as_model, random_net

SOURCES = {
    "real": lambda rng, n: rng.normal(size=(n, 10)),
    "one real": lambda rng, n: rng.normal(size=(n, 1)),
    "three bits": lambda rng, n: rng.integers(2, size=(n, 3)),
    "eight bits": lambda rng, n: rng.integers(2, size=(n, 8)),
    "twelve bits": lambda rng, n: rng.integers(2, size=(n, 12)),
    "counts": lambda rng, n: rng.poisson(0.4, (n, 8)),
    "long tail": lambda rng, n: rng.zipf(1.5, (n, 2)),
}
MODEL = as_model(random_net(0, "dense"))


def draw(source, rows, seed=0):
    rng = np.random.default_rng(seed)
    features = SOURCES[source](rng, rows)
    return features, (features[:, 0] + rng.normal(size=rows) > 0.5).astype(int)


def trained_on(rows, y):
    return replace(MODEL, evidence=Evidence(fingerprint=fingerprint(rows, y)))


def is_unseen(model, rows, y):
    return Offered(model.evidence, model.columns).add(rows, y).is_unseen()


def assert_caught(model, rows, y):
    with pytest.warns(QedWarning, match="no held-out certificate"):
        assert not is_unseen(model, rows, y)


def through_csv(rows, number_format):
    text = io.StringIO()
    np.savetxt(text, rows, number_format, ",")
    return np.loadtxt(io.StringIO(text.getvalue()), delimiter=",", ndmin=2)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("count", [5, 3000, 40_000])
def test_the_training_rows_are_caught_in_any_order_and_type(source, count):
    rows, y = draw(source, count)
    order = np.random.default_rng(1).permutation(count)
    for saved in (rows[order], np.asfortranarray(rows[order], np.float32)):
        assert_caught(trained_on(rows, y), saved, y[order].astype(np.uint8))


@pytest.mark.parametrize("number_format", ["%.18e", "%.9g", "%g", "%.6f"])
def test_training_rows_are_caught_after_a_trip_through_text(number_format):
    rows, y = draw("real", 2000)
    assert_caught(trained_on(rows.astype(np.float32), y), through_csv(rows[:200], number_format), y[:200])


@pytest.mark.parametrize(
    "source, count, copied, new",
    [
        ("real", 2000, 4, 0),
        ("real", 2000, 25, 2000),
        ("real", 100, 10, 20_000),
        ("real", 100_000, 200, 5000),
        ("real", 400, 400, 100),
        ("eight bits", 3000, 3000, 750),
        ("eight bits", 3000, 2400, 0),
        ("twelve bits", 3000, 300, 0),
        ("twelve bits", 3000, 500, 500),
        ("counts", 3000, 300, 0),
        ("counts", 3000, 3000, 750),
        ("long tail", 3000, 600, 0),
    ],
)
def test_training_rows_are_caught_as_a_subset_and_among_new_rows(source, count, copied, new):
    rows, y = draw(source, count + new)
    assert_caught(trained_on(rows[:count], y[:count]), rows[count - copied :], y[count - copied :])


@pytest.mark.parametrize("source", SOURCES)
def test_fresh_rows_pass_in_silence_however_often_they_repeat(source):
    sizes = [(30, 8), (300, 300), (2000, 500), (200, 5000)] * 15 + [(60_000, 15_000)]
    for seed, (count, new) in enumerate(sizes):
        rows, y = draw(source, count + new, seed)
        with warnings.catch_warnings(action="error"):
            assert is_unseen(trained_on(rows[:count], y[:count]), rows[count:], y[count:])


def test_rows_doubled_before_the_split_get_a_warning():
    rows, y = draw("real", 1000)
    order = np.random.default_rng(0).permutation(2000) % 1000
    training, held = order[:1600], order[1600:]
    with pytest.warns(QedWarning, match=r"about [78]\d% of the held-out rows equal a training row"):
        assert is_unseen(trained_on(rows[training], y[training]), rows[held], y[held])


def test_a_model_without_a_fingerprint_says_so():
    with pytest.warns(QedWarning, match="on trust"):
        assert is_unseen(MODEL, *draw("real", 10))


def test_chunks_order_and_the_sign_of_zero_do_not_change_the_fingerprint():
    rows, y = draw("long tail", 60_000)
    rows = rows - 1.0
    sketch = Sketch(STORED_HASHES)
    for chunk in np.array_split(np.arange(len(y))[::-1], 7):
        sketch.add(np.where(rows[chunk] == 0, -0.0, rows[chunk]), y[chunk])
    assert sketch.dumps() == fingerprint(rows, y) == Sketch.loads(sketch.dumps()).dumps()
    assert len(sketch.hashes) == STORED_HASHES


def test_the_fingerprint_stays_the_same_between_versions():
    assert (
        fingerprint(np.array([[1, 2.5], [1, 2.5], [-3, 1e300]]), np.array([0, 0, 1]))
        == "3:4294967295:1*2:i9T1T8quDGk="
    )


@pytest.mark.parametrize(
    "text", ["", "1:2:3", "x:1::AAAAAA==", "1:1:5*2:AAAAAA==", "-1:1::AAAAAA==", "1:1::AAA="]
)
def test_a_damaged_fingerprint_is_a_clear_error(text):
    with pytest.raises(QedError, match="fingerprint is damaged"):
        Sketch.loads(text)
