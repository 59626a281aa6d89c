"""The hardware flow from Python."""

import json
import re
import runpy
from pathlib import Path

import pytest
from sklearn.datasets import load_iris

import qednet
from qednet import CheckFailed, QEDClassifier, QedError
from tests.hdl_tools import need, qed, replace_in

ROWS, KINDS = load_iris(return_X_y=True, as_frame=True)


@pytest.fixture(scope="module")
def model():
    labels = KINDS.map({0: "<b>setosa", 1: "versicolor", 2: "virginica"})
    return QEDClassifier(input_type="u7.4", q_nodes=2, random_state=0).fit(ROWS, labels)


def test_export_writes_what_the_command_does(model, tmp_path):
    model.save(tmp_path / "iris.json")
    qed("export", tmp_path / "iris.json", "-o", tmp_path / "typed", "--pipeline", 2, "--target", "ice40")
    design = qednet.load(tmp_path / "iris.json").export(tmp_path / "iris", pipeline=2, target="ice40")
    typed, called = (
        json.loads((tmp_path / name / "manifest.json").read_text()) for name in ("typed", "iris")
    )
    assert typed == called and design.timing.stages == 2


@pytest.mark.slow
def test_a_design_is_simulated_proved_and_synthesized(model, tmp_path):
    need("iverilog", "yosys")
    design = model.export(tmp_path, name="iris", scores=True, data=ROWS)
    assert design.simulate().passed and design.simulate(ROWS[:37]).rows == 37
    assert design.prove().input_bits == 28
    assert 0.8 * design.luts <= design.synthesize().luts <= design.luts


def test_a_failed_check_raises_with_its_result(model, tmp_path):
    need("iverilog", "yosys")
    design = model.export(tmp_path, name="iris")
    replace_in(tmp_path / "rtl/iris.v", "assign y = ", "assign y = ~")
    with pytest.raises(CheckFailed, match="rows differ") as failure:
        design.simulate()
    assert failure.value.result.wrong > 0
    with pytest.raises(CheckFailed, match="COUNTEREXAMPLE") as failure:
        design.prove()
    assert failure.value.result.counterexample.expected != failure.value.result.counterexample.found


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bus_width": 16}, "bus_width is the width of a stream; add interface='axis'"),
        ({"pipeline": "auto"}, "pipeline='auto' needs the clock to reach; add clock_mhz$"),
        ({"pipeline": -1}, "pipeline must be a whole number"),
        ({"raw_width": 8}, "Leave out raw_width"),
        ({"threshold_port": True}, "threshold_port needs two classes"),
        ({"name": "module"}, "name"),
        ({"target": "virtex"}, "target must be xilinx or"),
        ({"stages": 2}, "no option 'stages'. It takes name, style, pipeline"),
    ],
)
def test_errors_name_pythons_arguments(model, tmp_path, options, message):
    with pytest.raises(QedError, match=message) as failure:
        model.export(tmp_path, **options)
    assert "--" not in str(failure.value) and not any(tmp_path.iterdir())


def test_the_errors_of_fit_and_of_the_checks_do_too(model, tmp_path):
    with pytest.raises(QedError, match=r"^effort is for the search under a budget; give luts$"):
        QEDClassifier(effort=2).fit(ROWS, KINDS)
    with pytest.raises(QedError, match=r"^speed=8: the grades of xilinx are none"):
        model.export(tmp_path).synthesize(speed=8)
    with pytest.raises(QedError, match=r"^simulator must be icarus or"):
        model.export(tmp_path).simulate(simulator="vcs")


def test_a_notebook_shows_the_summary(model):
    for html in (model._repr_html_(), model._repr_mimebundle_()["text/html"]):
        assert re.search(r"\d+ six-input LUTs \(xilinx\) from the pins", html) and "<b>setosa" not in html
    assert "LUTs (xilinx)" not in QEDClassifier()._repr_html_()


@pytest.mark.slow
def test_the_example(tmp_path, monkeypatch, capsys):
    need("iverilog", "yosys")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(Path(__file__).parents[1] / "examples/frame_to_proof.py", run_name="__main__")
    assert "proved" in capsys.readouterr().out
