"""--input-type auto."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

from qednet import QEDClassifier
from qednet._support.errors import QedError
from qednet.learn.input_types import types_of
from qednet.model import Column, Columns
from tests.hdl_tools import qed

QUICK = "--no-refine", "-m", 2
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "a": RNG.integers(256, size=200),
        "b": RNG.integers(256, size=200),
        "it's; gain": RNG.integers(-2048, 2048, 200),
        "pins 1,2": RNG.integers(2, size=200),
    }
)
LABELS = 1 * (TABLE.a > 100)


def built(folder, table, *flags):
    table.assign(label=LABELS).to_csv(folder / "table.csv", index=False)
    result = qed("build", folder / "table.csv", *QUICK, "-o", folder / "out", *flags)
    assert result.exit_code == 0, result.output
    return result


@pytest.mark.parametrize(
    ("values", "fill", "name"),
    [
        ([0, 0], None, "u1"),
        ([7, 255], None, "u8"),
        ([7, 256], None, "u9"),
        ([-1, 0], None, "s1"),
        ([-128, 127], None, "s8"),
        ([-128, 128], None, "s9"),
        ([0, 2**32 - 1], None, "u32"),
        ([3, np.inf], None, "u2"),
        ([0, 4, 4], 4.0, "u3"),
        ([1, 1.5, 2], 1.5, "u2"),
    ],
)
def test_the_type_is_the_narrowest_that_holds_the_column(values, fill, name):
    [found] = types_of("auto", Columns((Column("a", 0, fill=fill),), 1), np.array(values)[:, None])
    assert str(found) == name


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0.5, 3] * 100, r"'b' has fractions.*auto,b=u16.14"),
        ([-1, 2**31] * 100, "'b' reaches 2147483648"),
        (["on", "off"] * 100, "'b' holds text"),
    ],
)
def test_a_column_that_has_no_such_type_is_named(values, message):
    with pytest.raises(QedError, match=message):
        QEDClassifier(input_type="auto").fit(TABLE.assign(b=values), LABELS)


def test_auto_mixes_with_other_types():
    model = QEDClassifier(2, refine=False, input_type="auto, b=u10.2").fit(TABLE[["a", "b"]] / [1, 4], LABELS)
    assert model.input_type_ == "u8,b=u10.2"


def test_the_printed_flag_builds_the_same_model(tmp_path):
    [line] = [
        line for line in built(tmp_path, TABLE, "--input-type", "auto").stdout.split("\n") if "Types" in line
    ]
    flag, first = shlex.split(line.partition("give ")[2]), (tmp_path / "out/model.json").read_text()
    assert flag == ["--input-type", "u8,it's; gain=s12,4=u1"]
    assert json.loads(built(tmp_path, TABLE, *flag, "--json").stdout)["input_type"] == flag[1]
    assert (tmp_path / "out/model.json").read_text() == first


def test_test_rows_choose_no_type(tmp_path):
    (TABLE // 2).assign(b=300, label=LABELS).to_csv(tmp_path / "test.csv", index=False)
    result = built(tmp_path, TABLE, "--input-type", "auto", "--test", tmp_path / "test.csv", "--json")
    assert json.loads(result.stdout)["input_type"].startswith("u8,it's")
    assert "A test row has 300" in result.stderr and "b=u9" in result.stderr


@pytest.mark.parametrize("divisor", [1, 4])
def test_a_build_without_types_offers_auto_just_where_it_works(tmp_path, divisor):
    assert ("--input-type auto" in built(tmp_path, TABLE / divisor).stdout) == (divisor == 1)


@pytest.mark.slow
def test_each_channel_of_a_stream_gets_its_type():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    loud = rng.integers(-60, 60, (40, 16)) * (1 + 7 * y[:, None])
    X = np.stack([loud, rng.integers(8, size=(40, 16))], axis=1)
    model = QEDClassifier(input_type="auto", luts=100, effort=0.02, random_state=0).fit(X, y)
    assert model.input_type_ == "s10,x1=u3"
    assert model.score(X, y) > 0.9
