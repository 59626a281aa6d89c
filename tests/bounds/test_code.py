import itertools

import numpy as np
import pytest
from msgspec.structs import replace

from qednet.bounds.code import encode_model
from qednet.bounds.code.arithmetic import Encoder
from qednet.bounds.code.cells import code_cells
from qednet.model import Column, Columns, Direct, ENode, Expert, Field, Model, Net, Term, Unit, Vote, oracle
from tests.bounds.decoder import Decoder, decode_model
from tests.random_nets import SHAPES, all_codes, as_model, random_net, rows_for


def assert_decides_alike(model, rows):
    decoded = decode_model(encode_model(model))
    assert decoded.classes == model.classes
    assert type(decoded.classes[0]) is type(model.classes[0])
    np.testing.assert_array_equal(oracle.predict(decoded.net, rows), oracle.predict(model.net, rows))
    return decoded


@pytest.mark.parametrize("shape", SHAPES)
def test_a_decoded_model_decides_alike_on_every_input(shape):
    for seed in range(60):
        net = random_net(seed, shape)
        assert_decides_alike(as_model(net), rows_for(net, all_codes(net)))


@pytest.mark.parametrize("shape", SHAPES)
def test_wide_fields_and_many_classes_decode(shape):
    net = random_net(1, shape, field_bits=[16, 1, 9] * 10, n_units=60, n_classes=257)
    rng = np.random.default_rng(0)
    codes = rng.integers([field.max_code + 1 for field in net.fields], size=(500, 30))
    assert_decides_alike(as_model(net), rows_for(net, codes))


def test_no_word_is_a_prefix_of_another():
    rng = np.random.default_rng(0)
    for seed, shape in itertools.product(range(10), SHAPES):
        word = encode_model(as_model(random_net(seed, shape)))
        for tail in ("1" * 200, "".join(rng.choice(["0", "1"], 200))):
            assert decode_model(word + tail) == decode_model(word)


def test_all_words_of_a_small_alphabet_meet_krafts_inequality_closely():
    words = []
    for table in itertools.product(range(3), repeat=6):
        encoder = Encoder()
        code_cells(encoder, [2, 3], 3, table)
        words.append(encoder.finish())
        assert code_cells(Decoder(words[-1]), [2, 3], 3) == list(table)
    assert not any(b.startswith(a) for a, b in itertools.pairwise(sorted(words)))
    assert 1 / 4 <= sum(2.0 ** -len(word) for word in words) <= 1


def test_nodes_that_no_tree_gives_decode():
    # No Q bit is read by all three nodes.
    nodes = (ENode((0,), (1,)), ENode((1,), (2,)), ENode((2,), (0,)))
    fields = tuple(Field(i, 1, 0, 0) for i in (2, 0, 1))
    units = tuple(Unit((Term(i, 1),), 1) for i in range(3))
    net = Net(4, 2, fields, units, (Expert((0, 1, 2), (3, 1, 0, 2), nodes),), Direct())
    assert_decides_alike(as_model(net), rows_for(net, all_codes(net)))


@pytest.mark.parametrize(
    "experts, decision",
    [((Expert((), (1,)),), Direct()), ((Expert((), (1,), ()),), Direct()), ((), Vote((), (0, 0), (1, 0)))],
)
def test_constant_models_decode(experts, decision):
    assert_decides_alike(
        Model((0, 1), Columns.numeric(1), Net(2, 4, (), (), experts, decision)), np.ones((1, 1))
    )


@pytest.mark.parametrize(
    "classes", [(-1, 1), (100, -(2**70)), (False, True), (0.1, 1e300), ("2", "10"), ("", 'ü\n"😀')]
)
def test_labels_are_part_of_the_code(classes):
    net = random_net(0, "dense", n_classes=2)
    assert_decides_alike(replace(as_model(net), classes=classes), rows_for(net, all_codes(net)))


def test_fills_categories_and_the_encoder_are_part_of_the_code():
    inputs = (
        Column("age", 1, fill=0.1 + 0.2),
        Column("town", 3, category="Zürich"),
        Column("town", 3, category="never read"),
    )
    fields = (Field(0, 16, -960, -(2**62)), Field(1, 1, 0, 0))
    unit = Unit((Term(0, -32767, 3), Term(1, 5)), -123_456)
    net = Net(2, 16, fields, (unit,), (Expert((0,), (1, 0)),), Direct())
    decoded = decode_model(encode_model(Model((0, 1), Columns(inputs, 6, named=True), net)))
    assert decoded.net == net
    assert decoded.columns.count == 6
    facts = [(column.index, column.category, column.fill) for column in decoded.columns.inputs]
    assert facts[:2] == [(1, None, 0.1 + 0.2), (3, "Zürich", None)]


def test_an_orderly_table_is_cheap_and_a_random_one_costs_little_over_its_entropy():
    def cost(table):
        encoder = Encoder()
        code_cells(encoder, [2] * 10, 2, table.astype(int).tolist())
        return len(encoder.finish())

    assert cost(np.bitwise_count(np.arange(1024) & 0b1011001) >= 2) < 150
    assert 1000 < cost(np.random.default_rng(0).integers(2, size=1024)) < 1070
