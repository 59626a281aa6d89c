import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from qednet.bounds.code import encode_model
from qednet.cli import main
from qednet.model.storage import dumps, read_model
from tests.bounds.decoder import decode_model


def run(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)


def answer(*arguments):
    result = run("bounds", *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    "flags, key, value",
    [
        ("vc --vc-dim 50 --epsilon 0.1 --delta 1", "n", 919_261),
        ("vc --vc-dim 50 --epsilon 0.1 --delta 1", "n_approx", 902_078),
        ("vc --vc-dim 50 --samples 919,261 --delta 1", "epsilon", 0.1),
        ("vc -m 5 --features 10", "vc_dim", 395),
        ("union -m 5 --features 10 -k 1 --epsilon 0.1 --delta 1", "n", 12_339),
        ("cluster --clusters 55 --epsilon 0.1 --delta 1", "n", 30_776),
        ("cluster --clusters 1 --epsilon 0.1 --samples 1e3", "delta", 64 * np.exp(-5)),
        ("cells -m 5 --delta 1", "n", 111),
        ("cells -m 5 --features 2", "cells", 16),
        ("holdout --errors 50 --samples 1000", "error_bound", 0.062863),
        ("holdout --errors 50 --samples 1000 --delta 0.5 --candidates 10", "error_bound", 0.062863),
    ],
)
def test_reference_values(flags, key, value):
    result = answer(*flags.split())
    assert result[key] == pytest.approx(value, abs=1e-6)
    assert result["assumes"]


@pytest.mark.parametrize(
    "flags, words",
    [
        ("-m 64 --features 1e6 --epsilon 1e-6", "no guarantee"),
        ("-m 3000 --features 784 --classes 10 --experts 1000", "planning figure"),
        ("union -m 5 --features 10 --samples 100", "vacuous"),
        ("union -m 5 --features 10 --samples 1e9 --epsilon 0.1", "10^-2.17"),
        ("vc --vc-dim 50 --delta 1", "902,078"),
        ("cells -m 64 --features 1e6 --samples 1e12", "estimates, not guarantees"),
        ("cells --samples 1", "none"),
        ("holdout --errors 50 --samples 1000", "Guarantee: error at most 6.3% with 95% confidence"),
    ],
)
def test_the_text_says_what_a_figure_is_worth(flags, words):
    result = run("bounds", *flags.split())
    assert result.exit_code == 0
    assert words in " ".join(result.stdout.split())


@pytest.mark.parametrize(
    "flags, message",
    [
        ("vc --vc-dim 0", "--vc-dim must be a whole number from 1 to"),
        ("vc --vc-dim 2.5", "'--vc-dim': '2.5' is not a whole number"),
        ("vc --vc-dim 5 --epsilon 0", "--epsilon must be a number from 1e-12 to 1"),
        ("vc --vc-dim 5 --epsilon nan", "--epsilon must be"),
        ("vc --vc-dim 5 --delta 95", "--delta must be a number from 1e-300 to 1"),
        ("vc --vc-dim 5 --samples 1e999", "--samples must be"),
        ("vc --vc-dim 5 --samples 9 --delta 0.1 --epsilon 0.1", "at most two"),
        ("vc --vc-dim 5 -m 3", "either --vc-dim, or -m and --features"),
        ("vc", "either --vc-dim"),
        ("union -m 5", "both -m and --features"),
        ("union -m 0 --features 3", "-m must be a whole number from 1 to 512"),
        ("union -m 513 --features 3", "-m must be a whole number from 1 to 512"),
        ("union -m 5 --features 3 -k 0", "-k must be"),
        ("cluster --clusters 3 --classes 1", "--classes must be a whole number from 2"),
        ("cells", "give -m, --samples or both"),
        ("cells --samples 0", "--samples must be"),
        ("cells -m 3 --features 0", "--features must be"),
        ("holdout --errors 5 --samples 4", "--errors must be a whole number from 0 to 4"),
        ("--delta 0.5 vc --vc-dim 5", "after the word `vc`"),
        ("-m 5 --features 3 --plot sizes.txt", "--plot takes a file that ends in"),
    ],
)
def test_meaningless_flags_are_named(flags, message):
    result = run("bounds", *flags.split())
    assert result.exit_code != 0
    assert message in result.stderr


def test_a_shape_gives_all_three_and_a_plot(tmp_path):
    sizes = answer("-m", 5, "--features", 10, "-k", 1, "--delta", 1, "--plot", tmp_path / "sizes.svg")
    assert (sizes["union"]["n"], sizes["cluster"]["n"], sizes["vc"]["vc_dim"]) == (12_339, 9150, 395)
    assert all(f"{name} (" in (tmp_path / "sizes.svg").read_text() for name in sizes)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A build from a table with a text column and gaps, beside that table and a fresh one."""
    folder, rng = tmp_path_factory.mktemp("bounds"), np.random.default_rng(0)
    for name in ("train", "fresh"):
        size, town = rng.normal(5, 2, 1500), rng.choice(["Bern", "Zürich", "Chur"], 1500)
        kind = np.where(size + 3 * (town == "Chur") + rng.normal(size=1500) > 6, "large", "small")
        size[rng.random(1500) < 0.1] = np.nan
        table = pd.DataFrame({"size": size, "town": town, "still": 1, "kind": kind})
        table.to_csv(folder / f"{name}.csv", index=False)
    built = run("build", folder / "train.csv", "-o", folder / "net", "--fill-missing", "mean", "-m", 3)
    assert built.exit_code == 0
    assert answer("model", folder / "net")["holdout"]["sentence"] in built.stdout
    return folder


def test_a_trained_model_has_its_sizes_and_both_certificates(folder):
    bounds = answer("model", folder / "net")
    assert (bounds["training_rows"], bounds["holdout"]["samples"]) == (1200, 300)
    assert bounds["vc"]["n"] > bounds["union"]["n"] > bounds["cluster"]["n"] > 1200
    assert bounds["occam"]["sentence"] in run("bounds", "model", folder / "net").stdout


def test_only_rows_declared_and_found_unseen_are_certified(folder):
    def certified_rows(*arguments):
        return answer("model", folder / "net", *arguments)["holdout"]["samples"]

    assert certified_rows(folder / "fresh.csv", "--unseen") == 1500
    assert certified_rows(folder / "fresh.csv") == 300
    assert certified_rows(folder / "train.csv", "--unseen") == 300
    assert (
        "no held-out certificate"
        in run("bounds", "model", folder / "net", folder / "train.csv", "--unseen").stderr
    )


def test_the_counted_bits_alone_label_the_users_table(folder):
    bits = encode_model(read_model(folder / "net"))
    assert len(bits) == answer("model", folder / "net")["occam"]["model_bits"]
    (folder / "decoded.json").write_text(dumps(decode_model(bits)))
    pd.read_csv(folder / "fresh.csv").drop(columns="kind").to_csv(folder / "rows.csv", index=False)
    labels = run("predict", folder / "net", folder / "rows.csv").stdout
    assert set(labels.split()) == {"large", "small"}
    assert run("predict", folder / "decoded.json", folder / "rows.csv").stdout == labels
