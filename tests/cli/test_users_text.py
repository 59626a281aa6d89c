"""Labels and column names go from a user's table through the commands, and stay text in every file."""

import csv
import json
import re
from html.parser import HTMLParser

import pytest

from tests.hdl_tools import qed
from tests.sample_table import RECORDS, as_text, save

# Each would end a comment, a string or an element somewhere, or start a formula.
AWKWARD = ['=1+1,"*/ x', "@a\nendmodule", "</td><script>x</script>", "ends in \\", "`define ??/", "{{ 7 }}"]
PLAIN = [f"text {letter}" for letter in "abcdef"]


def run_commands(folder, texts):
    """Three of the texts name the columns, and three in their sorted order name the classes."""
    classes = dict(zip(["cat", "dog", "eel"], sorted(texts[:3]), strict=True))
    records = [[*record[:3], classes[record[4]]] for record in RECORDS]
    data = save(folder, as_text(records, [*texts[3:], texts[0]]))
    for command in (
        ["build", data, "-o", folder / "design", "-m", 3, "--no-refine"],
        ["export", folder / "design", "-o", folder / "design"],
        ["sweep", data, "-o", folder / "sweep", "-m", "2,3", "--no-refine", "--jobs", 1],
    ):
        result = qed(*command)
        assert result.exit_code == 0, result.output
    return folder


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return run_commands(tmp_path_factory.mktemp("awkward"), AWKWARD)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return run_commands(tmp_path_factory.mktemp("plain"), PLAIN)


def test_in_json_they_are_whole(awkward):
    manifest = json.loads((awkward / "design/manifest.json").read_text())
    assert manifest["classes"] == sorted(AWKWARD[:3])
    assert [feature["name"] for feature in manifest["features"]] == AWKWARD[3:]


def test_in_html_they_add_no_element(awkward, plain):
    def elements(folder):
        found, parser = [], HTMLParser()
        parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes).get("title")))
        parser.feed((folder / "design/report.html").read_text("utf-8"))
        return list(zip(*found, strict=True))

    tags, titles = elements(awkward)
    assert tags == elements(plain)[0] and set(AWKWARD) <= set(titles)


def test_in_verilog_and_c_they_change_only_comments_and_strings(awkward, plain):
    def code(folder):
        paths = sorted(folder.glob("design/**/*.[vh]"))
        assert {path.suffix for path in paths} == {".v", ".h"}
        # In C, a backslash or its trigraph at the end of a line would join the next line to a comment.
        texts = [re.sub(r"(\\|\?\?/)\n", "", path.read_text("ascii")) for path in paths]
        return [re.sub(r'"(\\.|[^"\\\n])*"|//[^\n]*|/\*[\s\S]*?\*/', "", text) for text in texts]

    assert code(awkward) == code(plain)


def test_csv_holds_none_of_them_and_no_formula(awkward, plain):
    [table] = awkward.glob("*/**/*.csv")
    assert table.read_text() == (plain / "sweep/front.csv").read_text()
    cells = [cell for row in csv.reader(table.read_text().splitlines()) for cell in row]
    assert cells and not any(cell.startswith(tuple("=+-@")) for cell in cells)
