import numpy as np
import pytest

from qednet._support.errors import QedWarning
from qednet.bounds.dependence import find_dependence, find_leaks, warn_of
from qednet.model import Columns
from tests.bounds.independent_tables import ORDERS, SOURCES, independent_table


def findings(rows, y):
    return find_dependence(rows, y, Columns.numeric(rows.shape[1]))


@pytest.mark.parametrize("seeds", [2, pytest.param(20, marks=pytest.mark.slow)])
@pytest.mark.parametrize("order", ORDERS)
def test_independent_rows_seldom_draw_a_warning(order, seeds):
    tables = [independent_table(seed, source, order) for source in SOURCES for seed in range(seeds)]
    assert sum(bool(findings(*table)) for table in tables) <= np.ceil(len(tables) / 100)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("copies", [2, 3, 10])
def test_copies_are_seen_in_any_order(seed, copies):
    rows, y = independent_table(seed, "normal", "as drawn", sizes=[150])
    order = np.arange(len(y)).repeat(copies)
    for chosen in (order, np.random.default_rng(seed).permutation(order)):
        [found] = findings(rows[chosen], y[chosen])
        assert found.strong and found.of_copies


@pytest.mark.parametrize("seed", range(4))
def test_overlapping_windows_are_seen(seed):
    rng = np.random.default_rng(seed)
    rows = np.lib.stride_tricks.sliding_window_view(rng.normal(size=1_000), 8)[::2]
    [found] = findings(rows, (rows.sum(axis=1) > 0).astype(int))
    assert found.strong and "ordered=True" in found.remedy


@pytest.mark.parametrize("seed", range(4))
def test_a_column_that_gives_the_label_away_is_named(seed):
    rows, y = independent_table(seed, "normal", "as drawn", sizes=[600])
    rows = np.column_stack([rows, 3 * y + np.arange(len(y)) % 3])
    [found] = find_leaks(rows, y, Columns.numeric(rows.shape[1]))
    assert str(rows.shape[1] - 1) in found.seen or str(rows.shape[1]) in found.seen
    assert not find_leaks(rows[:, :-1], y, Columns.numeric(rows.shape[1] - 1))


def subjects(seed, count=40, rows_each=30):
    """The last column is the subject, who has a look of their own."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(count).repeat(rows_each)
    values = rng.normal(size=(count, 4))[who] + 0.2 * rng.normal(size=(len(who), 4))
    return np.column_stack([values, who]), rng.integers(2, size=len(who))


def test_no_finding_hides_another():
    rows, y = subjects(0)
    seen = [found.seen for found in findings(rows.repeat(3, axis=0), y.repeat(3))]
    assert [sum(word in text for text in seen) for word in ("copies", "subject", "neighbouring")] == [1, 1, 1]


def test_every_column_that_leaks_is_named():
    rows, y = independent_table(0, "normal", "as drawn", sizes=[600])
    names = [*map(str, range(rows.shape[1])), *"abcde"]
    leaks = find_leaks(np.column_stack([rows, *[y] * 5]), y, Columns.numeric(len(names), names))
    with pytest.warns(QedWarning) as caught:
        warn_of(leaks)
    assert len(caught) == 3 and all(f"'{name}'" in str([w.message for w in caught]) for name in "abcde")


def test_groups_that_share_a_subject_are_seen_and_independent_ones_pass():
    rows, y = subjects(0)
    columns = Columns.numeric(5, [*"abcd", "patient"])
    found = find_dependence(rows, y, columns, groups=np.arange(len(y)) // 5)
    assert found[0].strong and "one row of each group" in found[0].seen and "patient" in found[0].remedy
    assert not find_dependence(rows, y, columns, groups=rows[:, -1].astype(int))
