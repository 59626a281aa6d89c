"""The manual's commands and code run as they are written, and its links lead somewhere."""

import json
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest

import qednet
from qednet.cli import main
from tests.hdl_tools import need, qed
from tests.test_layers import LAYERS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*/*.md"))]
DATA_MAKERS = [*sorted(ROOT.glob("examples/*_table.py")), ROOT / "examples/pump_recordings.py"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


def run_line(line):
    """In this process, which spares each command its start-up."""
    command, _, output = line.partition(" > ")
    program, *arguments = shlex.split(command)
    if program == "python":
        runpy.run_path(ROOT / arguments[0], run_name="__main__")
        return ""
    assert program == "qed", line
    result = qed(*arguments)
    assert result.exit_code == 0 and "Warning" not in result.stderr, f"{line}\n{result.output}"
    if output:
        Path(output).write_text(result.stdout)
    return result.stdout


def run_page(page):
    """What each shell line printed."""
    printed, names = [], {}
    for language, text in blocks(page):
        if language == "python":
            exec(text, names)
        elif language == "sh":
            printed += map(run_line, text.splitlines())
    return printed


def check_session(session, printed=""):
    """Each line that it shows is printed. Another CPU may train another net, so rates may move a little."""
    number, percentage = r"\d[\d.,]*", r"([\d.]+)%"
    for line in session.splitlines():
        if line.startswith("$ "):
            printed = run_line(line[2:])
            continue
        [real] = [p for p in printed.splitlines() if re.sub(number, "0", p) == re.sub(number, "0", line)]
        found, shown = (list(map(float, re.findall(percentage, text))) for text in (real, line))
        assert found == pytest.approx(shown, abs=2)


@pytest.mark.slow
def test_the_readme_goes_from_recordings_to_a_proof():
    (_, install), (_, session), *_ = blocks("README.md")
    *_, summary = map(run_line, install.strip().split("pip install . && ")[1].split(" && "))
    assert "listens to" in Path("build/pump/report.html").read_text("utf-8")
    need("yosys")
    check_session(session, summary)


@pytest.mark.slow
def test_the_readmes_table():
    check_session(blocks("README.md")[2][1])


@pytest.mark.slow
def test_the_readmes_python():
    need("yosys")
    exec(blocks("README.md")[3][1], {})


def test_ci_runs_the_readmes_test_command():
    assert f"({blocks('README.md')[-1][1].strip()})" in (ROOT / ".ci/run").read_text()


@pytest.mark.slow
def test_the_teachers_page():
    run_page("docs/guide/teachers.md")


@pytest.mark.slow
def test_the_numbers_page():
    need("iverilog")
    _, built, answers, simulated = run_page("docs/guide/numbers.md")
    assert "on at least 95% of new rows" in built and len(answers.split()) == 8_000 and "PASS" in simulated


@pytest.mark.slow
def test_the_reloading_page():
    run_line("python examples/pulse_table.py")
    _, printed = run_page("docs/guide/reloading.md")
    old, new = (float(re.search(rf"^{name} +([\d.]+)%", printed, re.MULTILINE)[1]) for name in ("Old", "New"))
    assert new < old and Path("build/second/pulses.load.hex").is_file()


@pytest.mark.slow
def test_the_anomalies_page():
    need("iverilog")
    _, _, measured, _, simulated = run_page("docs/guide/anomalies.md")
    assert float(re.search(r"AUC ([\d.]+)", measured)[1]) > 0.9 and "PASS" in simulated


@pytest.mark.slow
def test_the_pulse_trigger(capsys):
    need("yosys")
    run_line("python examples/pulse_trigger.py")
    printed = capsys.readouterr().out
    assert printed.count("cells, proved") == 2 and float(re.search(r"([\d.]+)% get", printed)[1]) > 85
    assert (
        len({json.loads(path.read_text())["latency"] for path in Path("build").glob("*/manifest.json")}) == 1
    )


@pytest.mark.slow
def test_the_tutorial():
    need("iverilog", "yosys")
    printed = "".join(run_page("docs/guide/tutorial.md"))
    assert printed.count("PASS") == 3 and "PROVED" in printed
    assert int(re.search(r"^LUTs +(\d+),", printed, re.MULTILINE)[1]) <= 200
    answers = re.findall(r"failing.wav\t(\d+)\t(\w+)", printed)
    assert answers == [(str(end), "healthy" if end < 2048 else "bearing") for end in range(255, 4096, 256)]
    assert len(Path("build/labels.txt").read_text().split()) == 569
    assert len(Path("build/words.hex").read_text().split()) == 569
    assert json.loads(Path("build/ip/manifest.json").read_text())["top"] == "pump_axis"
    assert "pump_step(" in Path("build/ip/pump.h").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("script", DATA_MAKERS, ids=lambda script: script.name)
def test_the_example_data_needs_no_pandas(script):
    """The tests install it, but the README's install does not."""
    blocked = (
        "import runpy, sys; sys.modules['pandas'] = None; runpy.run_path(sys.argv[1], run_name='__main__')"
    )
    subprocess.run([sys.executable, "-c", blocked, script], check=True)
    assert list(Path("build").rglob("*.*"))


@pytest.mark.slow
def test_the_commands_page_runs_and_names_every_json_key():
    run_line("python examples/cancer_table.py")
    _, built, _, inspected = run_page("docs/reference/commands.md")
    text = (ROOT / "docs/reference/commands.md").read_text("utf-8")
    assert [key for key in json.loads(built) | json.loads(inspected) if f"`{key}`" not in text] == []


@pytest.mark.slow
def test_the_python_page():
    run_page("docs/reference/python.md")
    assert Path("build/wine/rtl/wine.v").is_file() and qednet.load("wine.json").classes.tolist() == [0, 1, 2]


def test_the_model_on_the_format_page_does_what_the_page_says():
    Path("model.json").write_text(blocks("docs/reference/model-format.md")[0][1])
    celsius = np.array([[-50], [19.9], [20], [90]])
    assert qednet.load("model.json").predict(celsius).tolist() == ["cold", "cold", "warm", "warm"]


def test_the_manual_names_every_command_and_flag_and_no_others():
    context = click.Context(main)
    commands = [main.get_command(context, name) for name in main.list_commands(context)]
    text = (ROOT / "docs/reference/commands.md").read_text("utf-8")
    assert [name for name in main.list_commands(context) if f"`qed {name}" not in text] == []
    flags = set().union(*map(flags_of, (main, *commands)))
    pattern = r"(?<![\w-])--[a-z][a-z-]*"
    # The benchmarks' scripts have flags of their own.
    manual = "".join(page.read_text("utf-8") for page in PAGES if page.name != "benchmarks.md")
    of_other_tools = {"--lint-only", "--nthreads", "--nworkers"}
    named = set(re.findall(pattern, manual)) - of_other_tools - {"--help"}
    assert named == {flag for flag in flags if flag.startswith("--")}


def flags_of(command):
    flags = {flag for parameter in command.params for flag in parameter.opts + parameter.secondary_opts}
    return flags.union(*map(flags_of, getattr(command, "commands", {}).values()))


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"]({page.relative_to(ROOT).as_posix()})" not in readme] == []


def test_the_source_cites_only_pages_that_exist():
    sources = [
        path for folder in ("qednet", "examples", "benchmarks") for path in ROOT.glob(f"{folder}/**/*.py")
    ]
    cited = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.\w+", path.read_text("utf-8"))}
    assert cited and [name for name in cited if not (ROOT / name).exists()] == []


def test_the_architecture_page_lists_the_layers_in_order():
    rows = re.findall(
        r"^\| (`.*?) \|", (ROOT / "docs/internals/architecture.md").read_text("utf-8"), re.MULTILINE
    )
    assert re.findall(r"`(.*?)`", " ".join(rows)) == LAYERS


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
