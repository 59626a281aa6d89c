"""A logarithm on the port x: every back end must make the codes that the design's header states."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest

from qednet._support.errors import QedError
from qednet.backends.engine import Engine
from qednet.backends.hdl.design import HardwareOptions, design_files
from qednet.bounds.code import encode_model
from qednet.model import Direct, Expert, Field, Net, Term, Unit, oracle
from qednet.model.storage import dumps, loads
from tests.bounds.decoder import decode_model
from tests.c_programs import Program
from tests.hdl_tools import assert_passes, need, qed, write
from tests.random_nets import as_model

SHAPES = [(8, 3, 3), (8, 2, 40), (8, 3, -30), (5, 0, 0), (12, 7, 7), (3, 2, -1), (16, 1, -960), (1, 0, 960)]
LOGARITHMS = [Field(i, bits, shift, 0, mantissa=m) for i, (bits, m, shift) in enumerate(SHAPES)]
WINDOWS = [Field(len(SHAPES), 8, -3, -100), Field(len(SHAPES) + 1, 8, 5, 77)]
WHOLES = [
    sign * ((one << power) + d) for power in range(61) for one in (1, 3) for d in (-1, 0) for sign in (1, -1)
]


def net_of(fields):
    fields = tuple(Field(i, f.bits, f.shift, f.offset, mantissa=f.mantissa) for i, f in enumerate(fields))
    units = tuple(Unit((Term(i, 1),), f.max_code // 3 + 1) for i, f in enumerate(fields))
    parity = tuple(cell.bit_count() % 2 for cell in range(1 << len(units)))
    return Net(2, 4, fields, units, (Expert(tuple(range(len(units))), parity),), Direct())


def rows_of(dtype, width):
    values = np.array(WHOLES).astype(dtype)
    if values.dtype.kind == "f":
        info = np.finfo(dtype)
        ends = np.array([info.max, np.inf, -np.inf, info.smallest_subnormal, -info.smallest_subnormal], dtype)
        values = np.concatenate([values, np.ldexp(values, -45), np.nextafter(values, dtype(0)), ends])
    return values[:, None].repeat(width, axis=1)


def by_the_header(value, bits, m, shift):
    top = 2 ** min(52, 2 ** (bits - m) - 1 + m) - 1
    level = (
        top * (value > 0)
        if math.isinf(value)
        else min(max(math.floor(Fraction(value) * Fraction(2) ** shift), 0), top)
    )
    e = max(0, level.bit_length() - m - 1)
    return e * 2**m + (level >> e)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
def test_the_oracle_and_the_engine_give_the_stated_codes(dtype):
    for field, shape in zip(LOGARITHMS, SHAPES, strict=True):
        net, rows = net_of([field, *WINDOWS]), rows_of(dtype, 3)
        codes = oracle.codes_of(net, rows)
        assert codes[:, 0].tolist() == [by_the_header(value, *shape) for value in rows[:, 0].tolist()]
        np.testing.assert_array_equal(Engine(net).encode(rows), codes)


def test_the_engine_refuses_a_missing_value():
    with pytest.raises(QedError, match="row 2, column 1 is missing"):
        Engine(net_of(LOGARITHMS[:1])).classify(np.array([[1], [np.nan]]))


def test_c_gives_them(tmp_path):
    model, program = as_model(net_of(LOGARITHMS + WINDOWS)), Program()
    for kind, encode, dtype in [
        ("double", "encode", np.float64),
        ("float", "encode_float", np.float32),
        ("int64_t", "encode_integers", np.int64),
    ]:
        rows = rows_of(dtype, len(model.net.fields))
        statements = f"net_{encode}(row, codes); for (int i = 0; i < NET_CODES; i++) PUT(codes[i]);"
        program.expect(model, kind, rows, statements, oracle.codes_of(model.net, rows))
    program.check(tmp_path)


def test_the_manifest_the_header_the_model_file_and_the_occam_code_hold_them():
    model = as_model(net_of([LOGARITHMS[0], WINDOWS[0]]))
    files = design_files(model, HardwareOptions(name="net"))
    assert [f.get("mantissa") for f in json.loads(files["manifest.json"])["features"]] == [3, None]
    assert "(a logarithm, with mantissa 3)" in files["rtl/net.v"]
    assert json.loads(dumps(model))["version"] == 4 and loads(dumps(model)) == model
    assert decode_model(encode_model(model)).net.fields == model.net.fields


@pytest.mark.slow
@pytest.mark.parametrize(("width", "signed"), [(32, False), (12, True)])
def test_raw_width_builds_them(tmp_path, width, signed):
    need("yosys")
    write(tmp_path, net_of([f for f in LOGARITHMS if f.shift < 40]), raw_width=width, raw_signed=signed)
    assert_passes(tmp_path)
    assert "PROVED" in (result := qed("prove", tmp_path)).stdout and result.exit_code == 0


def test_raw_width_refuses_a_logarithm_of_tiny_fractions(tmp_path):
    with pytest.raises(QedError, match="tiny fractions"):
        write(tmp_path, net_of([Field(0, 8, 40, 0, mantissa=2)]), raw_width=32)


@pytest.mark.parametrize(("offset", "mantissa", "message"), [(1, 1, "no offset"), (0, 4, "does not fit")])
def test_a_malformed_logarithm_is_refused(offset, mantissa, message):
    with pytest.raises(QedError, match=message):
        Field(0, 4, 0, offset, mantissa=mantissa)
