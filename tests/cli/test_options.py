"""One declaration gives an option its flag, its place in the help, and its name in each kind of message."""

import re
from pathlib import Path

import click
import numpy as np
import pytest
from click.testing import CliRunner

import qednet
from qednet import QEDClassifier, QedError, bounds
from qednet._support.errors import QedWarning
from qednet._support.wording import arg, command_line, flag_hint
from qednet.cli import COMMANDS, main

ROWS, LABELS = np.arange(12.0)[:, None], np.arange(12) // 6
SOURCE = "".join(path.read_text() for path in Path(qednet.__file__).parent.rglob("*.py"))


def qed(*words):
    return CliRunner().invoke(main, list(map(str, words))).output


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("x,label\n" + "".join(f"{i},{i // 6}\n" for i in range(12)))
    return "t.csv"


@pytest.mark.parametrize(
    ("given", "flag", "argument"),
    [
        (["luts"], "--luts", "luts"),
        (["q_nodes", 3], "-m 3", "q_nodes=3"),
        (["seed"], "--seed", "random_state"),
        (["interface", "axis"], "--interface axis", "interface='axis'"),
        (["raw_signed", False], "--raw-unsigned", "raw_signed=False"),
        (["ordered", True], "--ordered", "ordered=True"),
        (["device", "a b"], "--device 'a b'", "device='a b'"),
    ],
)
def test_an_option_is_named_as_its_user_types_it(given, flag, argument):
    main.get_command(None, "build")
    with command_line():
        assert arg(*given) == flag
    assert arg(*given) == argument


def test_a_flag_that_python_lacks_is_left_out():
    with command_line():
        assert flag_hint("drop", "id") == " (--drop id)"
    assert flag_hint("drop", "id") == ""


def test_one_error_in_both_wordings(table):
    assert (
        qed("build", table, "--effort", 2)
        == "Error: --effort is for the search under a budget; give --luts\n"
    )
    assert "--no-refine is for a single QED net" in qed("build", table, "--no-refine", "--luts", 9)
    with pytest.raises(QedError, match=r"^effort is for the search under a budget; give luts$"):
        QEDClassifier(effort=2).fit(ROWS, LABELS)
    with pytest.raises(QedError, match=r"^random_state must be a whole number"):
        QEDClassifier(random_state=-1).fit(ROWS, LABELS)
    with pytest.raises(QedError, match=r"^samples must be a whole number"):
        bounds.vc_bound(10, samples=0)


def test_one_warning_in_both_wordings(table):
    assert "Use -m of at most 3" in qed("build", table, "-m", 5, "--holdout", 0)
    with pytest.warns(QedWarning, match="Use q_nodes of at most 3"):
        QEDClassifier(q_nodes=5).fit(ROWS, LABELS)


def test_a_users_text_is_never_reworded(tmp_path):
    with pytest.raises(QedError, match=r"positive is 'a --luts \(--seed\)'"):
        QEDClassifier(positive="a --luts (--seed)").fit(ROWS, LABELS)
    (taken := tmp_path / "a --luts 4").touch()
    with pytest.raises(QedError, match="a --luts 4 is a file"):
        QEDClassifier().fit(ROWS, LABELS).export(taken)


def test_messages_name_only_options_that_exist_and_each_once():
    commands = [main.get_command(None, name) for name in COMMANDS]
    commands += [
        inner for group in commands if isinstance(group, click.Group) for inner in group.commands.values()
    ]
    known = {parameter.name for command in commands for parameter in command.params}
    named = set(re.findall(r"""\b(?:arg|flag_hint)\(["'](\w+)""", SOURCE))
    assert "luts" in named and named <= known
    assert [
        n
        for n, flag in re.findall(r"(\w+) \(--([a-z-]+)\)", SOURCE)
        if n == flag.replace("-", "_") != "separator"
    ] == []


@pytest.mark.parametrize("command", ["build", "sweep", "export", "compare"])
def test_help_puts_a_few_flags_first_and_loses_none(command):
    sections = re.findall(r"^(\w.*):\n((?:  .*\n)+)", qed(command, "--help"), re.M)
    counts = [len(re.findall("^  -", text, re.M)) for _, text in sections]
    assert sections[0][0] == "Main options" and counts[0] <= 10 and len(sections) >= 3
    flags = [
        parameter
        for parameter in main.get_command(None, command).params
        if isinstance(parameter, click.Option) and not parameter.hidden
    ]
    assert sum(counts) == len(flags) + 1
