"""--device: the model remembers its part, and the part's delays and size apply."""

import json

import pytest
from msgspec.structs import replace

from qednet import QEDClassifier
from qednet._support.errors import QedError
from qednet.model.storage import dumps, read_model
from tests.hdl_tools import qed
from tests.random_nets import as_model, random_net

NET = random_net(4, "vote", field_bits=[4, 3, 3], n_units=8, n_experts=8, n_classes=3)
ROWS, LABELS = [[row, row % 7] for row in range(60)], [row // 30 for row in range(60)]


@pytest.fixture(autouse=True)
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.json").write_text(dumps(as_model(NET)))


def export(source, folder, *flags):
    result = qed("export", source, "-o", folder, "--name", "net", *flags, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_the_part_stays_until_the_family_changes(tmp_path):
    export("net.json", "a", "--device", "up5k")
    export("a", "b", "--target", "ice40")
    export("a", "c", "--target", "ecp5")
    nets = [read_model(tmp_path / folder).net for folder in "abc"]
    assert [(net.target, net.device) for net in nets] == [("ice40", "up5k")] * 2 + [("ecp5", None)]


def test_a_slower_part_takes_more_stages_and_an_estimate_names_its_part():
    clock = "--pipeline", "auto", "--clock-mhz", 36
    fast, slow = (export("net.json", "a", *part, *clock) for part in (["--target=ice40"], ["--device=up5k"]))
    assert (fast["timing"]["device"], slow["timing"]["device"]) == ("hx8k", "up5k")
    assert fast["timing"]["stages"] < slow["timing"]["stages"] and fast["luts"] < slow["luts"]
    assert "on the ice40 up5k" in qed("export", "a", "-o", "b").stdout


@pytest.mark.slow
def test_a_design_too_large_for_its_part_is_not_written(tmp_path):
    wide = random_net(1, "vote", field_bits=[8] * 40, n_units=120, n_experts=80, n_classes=2)
    (tmp_path / "wide.json").write_text(dumps(as_model(wide)))
    result = qed("export", "wide.json", "-o", "a", "--device", "hx1k", "--pipeline", 8)
    assert result.exit_code == 1 and not (tmp_path / "a").exists()
    assert "does not fit the ice40 hx1k" in result.output and "there are 1,280" in result.output


def test_an_unknown_part_is_answered_with_the_known_ones():
    result = qed("export", "net.json", "--device", "up6k")
    assert result.exit_code == 1 and "the parts are" in result.output and "up5k" in result.output


def test_a_budget_too_large_for_the_part_is_refused_before_training():
    with pytest.raises(QedError, match="the budget does not fit the ice40 hx1k"):
        QEDClassifier(device="hx1k", luts=2_000).fit(ROWS, LABELS)


@pytest.mark.parametrize(("target", "message"), [("ecp5", "are 25k, 12k"), ("threshold", "is an FPGA")])
def test_a_part_of_another_target(target, message):
    result = qed("export", "net.json", "--target", target, "--device", "up5k")
    assert result.exit_code == 1 and message in result.output


@pytest.mark.parametrize(("key", "message"), [("target", "this qednet knows"), ("device", "are xc7a35t")])
def test_a_model_that_names_unknown_hardware(key, message, tmp_path):
    (tmp_path / "net.json").write_text(dumps(as_model(replace(NET, **{key: "abacus"}))))
    result = qed("export", "net.json")
    assert result.exit_code == 1 and "abacus" in result.output and message in result.output
