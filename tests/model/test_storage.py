"""The model loader: a sound file comes back whole, and any other ends in a clear error."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from qednet._support import limits
from qednet._support.errors import QedError
from qednet.backends.engine import Engine
from qednet.backends.hdl.options import HardwareOptions
from qednet.bounds.capacity import shape_of
from qednet.bounds.certificate import certify_occam
from qednet.bounds.planning import all_plans
from qednet.flow.export import export_files
from qednet.flow.report.facts import Facts
from qednet.model import Direct, Expert, oracle
from qednet.model.probability import probabilities
from qednet.model.storage import dumps, loads, read_model
from tests.damage import damaged
from tests.random_nets import SHAPES, as_model, random_net

FIXTURES = Path(__file__).parents[1] / "fixtures/format1"
SAVED = {shape: (FIXTURES / f"{shape}.json").read_bytes() for shape in ("dense", "tree", "vote", "table")}
STRANGE = [
    None,
    True,
    -1,
    0,
    1,
    2,
    17,
    2**31,
    2**63,
    -(2**70),
    0.5,
    1e308,
    -1e308,
    "",
    "x",
    [],
    [0],
    [[]],
    {},
]

each_saved_shape = pytest.mark.parametrize("shape", SAVED)


def places(node):
    """Every value below a JSON node, as its container and its key."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def with_damaged_value(data, rng):
    """The text stays JSON, so the damage gets past the parser."""
    document = json.loads(data)
    found = list(places(document))
    container, key = found[rng.integers(len(found))]
    if rng.random() < 0.2:
        del container[key]
    else:
        container[key] = STRANGE[rng.integers(len(STRANGE))]
    return json.dumps(document).encode()


def assert_is_usable(model):
    net, rng = model.net, np.random.default_rng(0)
    rows = rng.normal(size=(20, len(model.columns.inputs))) * 10.0 ** rng.integers(4, size=(20, 1))
    codes = oracle.encode(net.fields, rows)
    classes, shares = oracle.classify(net, codes), probabilities(model, codes)
    assert np.array_equal(Engine(net).classify(rows), classes)
    assert np.allclose(shares.sum(axis=1), 1) and np.array_equal(shares.argmax(axis=1), classes)
    json.dumps(Facts(model).as_dict(), allow_nan=False)
    if model.evidence.training:
        certify_occam(model)
        all_plans(shape_of(model.net), model.evidence.clusters and model.evidence.clusters.per_class)
    export_files(model, HardwareOptions("core"))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_model_comes_back_equal(shape):
    for seed in range(20):
        model = as_model(random_net(seed, shape))
        assert loads(dumps(model)) == model


@pytest.mark.parametrize(
    ("shape", "keys", "version"),
    [("vote", {}, 2), ("advised", {}, 3), ("vote", {"target": "ice40", "device": "up5k"}, 4)],
)
def test_a_model_is_written_in_the_oldest_version_that_has_its_keys(shape, keys, version):
    assert json.loads(dumps(as_model(replace(random_net(0, shape), **keys))))["version"] == version


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"advisers": (Expert((5,), (0, 1)),) * 9}, "a Q bit that does not exist"),
        ({"advisers": ()}, "a Q bit that does not exist"),
        ({"advisers": (Expert((0,), (0, 2)),) * 9}, "gives 0 or 1"),
        ({"advisers": (Expert((), (0,), ()),) * 9}, "is dense"),
        ({"experts": (Expert((5,), (0, 1)),), "decision": Direct()}, "direct rule has no advisers"),
    ],
)
def test_advisers_read_the_q_layer_and_give_a_committee_one_bit(changes, message):
    with pytest.raises(QedError, match=message):
        replace(random_net(0, "advised", n_units=5, n_experts=8), **changes)


@pytest.mark.quick_one_in(5)
@each_saved_shape
@pytest.mark.parametrize(("damage", "trials"), [(damaged, 200), (with_damaged_value, 150)])
def test_damage_ends_in_a_clear_error_or_in_a_model_that_works(shape, damage, trials, tmp_path):
    path, refusals = tmp_path / "model.json", 0
    for seed in range(trials):
        path.write_bytes(damage(SAVED[shape], np.random.default_rng(seed)))
        try:
            model = read_model(path)
        except QedError as error:
            refusals += 1
            assert str(error).startswith(f"{path}: ") and str(error).isprintable(), seed
            assert len(str(error)) < 500, seed
        else:
            assert_is_usable(model)
    assert refusals > trials / 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a usable qednet model"),
        (b"width,kind\n1,cat\n", "not a usable qednet model"),
        (pickle.dumps({"format": "qednet-model"}), "Give a model.json"),
        (b'{"format": "onnx", "version": 1, "model": {}}', "its format is 'onnx'"),
        (b'{"format": "qednet-model", "version": 99, "model": {"new": 1}}', "version 99 .* upgrade qednet"),
        (b'{"format": "qednet-model", "version": 1, "model": ' + b"[" * 100_000, "not a usable qednet model"),
    ],
    ids=["empty", "a table", "a pickle", "another format", "a later version", "endless nesting"],
)
def test_what_is_no_model_is_named(content, message, tmp_path):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(QedError, match=message):
        read_model(tmp_path)


def test_an_editors_byte_order_mark_and_line_ends_do_no_harm(tmp_path):
    text = json.dumps(json.loads(SAVED["vote"]), indent=2)
    (tmp_path / "model.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert read_model(tmp_path) == loads(SAVED["vote"])


def test_a_file_past_the_size_limit_is_refused_even_if_it_never_ends(monkeypatch):
    size = len(SAVED["dense"])
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", size)
    assert read_model(FIXTURES / "dense.json") == loads(SAVED["dense"])
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", size - 1)
    for path in (FIXTURES / "dense.json", "/dev/zero"):
        with pytest.raises(QedError, match="a model file is at most"):
            read_model(path)


@pytest.mark.parametrize(
    ("shape", "keys", "value", "message"),
    [
        ("dense", ["n_classes"], limits.MAX_CLASSES + 1, "1 to 1,024 classes"),
        ("dense", ["weight_bits"], 17, "1 to 16 bits"),
        ("dense", ["fields", 0, "bits"], 17, "1 to 16 bits"),
        ("dense", ["fields", 0, "shift"], limits.MAX_SHIFT + 1, "shift is beyond"),
        ("dense", ["fields", 0, "offset"], -limits.MAX_OFFSET - 1, "offset is beyond"),
        ("dense", ["q_layer", 0, "threshold"], limits.MAX_THRESHOLD + 1, "threshold is beyond"),
        ("dense", ["q_layer", 0, "terms", 0, 1], 8, "too wide for weight_bits"),
        ("dense", ["q_layer"], [{"terms": [], "threshold": 0}] * (limits.MAX_UNITS + 1), "65,536 Q nodes"),
        ("dense", ["experts", 0, "inputs"], list(range(64)), "at most 16 Q bits"),
        ("tree", ["experts", 0, "inputs"], list(range(limits.MAX_SPARSE_NODES + 1)), "at most 8,192 nodes"),
        ("tree", ["experts", 0, "nodes", 0], [[], []], "overlap"),
        ("vote", ["experts", 0, "outputs", 0], limits.MAX_VOTE + 1, "a vote is over 255"),
        ("vote", ["decision", "bias", 0], limits.MAX_BIAS + 1, "bias is beyond"),
        ("table", ["decision", "classes"], [0] * (limits.MAX_BOSS_CELLS + 1), "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_net_past_a_limit_is_refused_with_the_limit(shape, keys, value, message):
    document = json.loads(SAVED[shape])
    container = document["model"]["net"]
    for key in keys[:-1]:
        container = container[key]
    container[keys[-1]] = value
    with pytest.raises(QedError, match=message):
        loads(json.dumps(document))


@pytest.mark.parametrize("number", [b'"scale": 0.75', b'"class_weights": [1.0'])
def test_evidence_that_would_overflow_is_refused(number):
    with pytest.raises(QedError, match="too large"):
        loads(SAVED["vote"].replace(number, number + b"e308"))
