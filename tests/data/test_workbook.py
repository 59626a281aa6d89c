import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from qednet._support.errors import QedError
from qednet.data import ReadOptions, read_labelled
from tests.sample_table import LABELS, NAMES, RECORDS, ROWS, as_text, save, with_cell

TABLE = [NAMES, *RECORDS]


def workbook(tmp_path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, records in sheets.items():
        sheet = book.create_sheet(title)
        for record in records:
            sheet.append(record)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def assert_is_the_table(path, **flags):
    dataset = read_labelled(path, ReadOptions(**flags))
    assert np.array_equal(dataset.rows, ROWS) and np.array_equal(dataset.labels, LABELS)
    assert dataset.columns == read_labelled(save(path.parent, as_text()), ReadOptions()).columns


SHEETS = {
    "plain": {"Data": TABLE},
    "title": {"Data": [["Pond survey"], ["Samples", 60], [], *TABLE]},
    "away from the corner": {"Data": [[], [], *([None, None, *record] for record in TABLE)]},
    "empty rows": {"Data": [*TABLE[:9], [], [" "], *TABLE[9:]]},
    "numbers stored as text": {"Data": [list(map(str, record)) for record in TABLE]},
    "beside notes": {"Notes": [["Collected in May"], ["by the pond"]], "Data": TABLE, "Sheet3": []},
}


@pytest.mark.parametrize("form", SHEETS)
def test_each_form_gives_the_clean_table(form, tmp_path):
    assert_is_the_table(workbook(tmp_path, **SHEETS[form]))


def test_pandas_writes_its_index(tmp_path):
    pd.DataFrame(RECORDS, columns=NAMES).to_excel(tmp_path / "book.xlsx")
    assert_is_the_table(tmp_path / "book.xlsx")


def test_a_wrongly_stated_size_cuts_nothing(tmp_path):
    with (
        zipfile.ZipFile(workbook(tmp_path, Data=TABLE)) as old,
        zipfile.ZipFile(tmp_path / "new.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, re.sub(rb'<dimension ref="[^"]*"', b'<dimension ref="A1:C9"', old.read(name)))
    assert_is_the_table(tmp_path / "new.xlsx")


def test_two_tables_need_a_choice(tmp_path):
    path = workbook(tmp_path, Old=TABLE[:20], New=TABLE)
    with pytest.raises(QedError, match=r"2 sheets \('Old', 'New'\).*--sheet"):
        read_labelled(path, ReadOptions())
    with pytest.raises(QedError, match="no sheet 'Newer'"):
        read_labelled(path, ReadOptions(sheet="Newer"))
    assert_is_the_table(path, sheet="new")
    assert_is_the_table(path, sheet="2")


@pytest.mark.parametrize(
    ("value", "fault"), [(None, "missing"), ("=A1", "missing"), ("#REF!", "not a number")]
)
def test_a_fault_is_named_with_the_row_that_the_sheet_shows(value, fault, tmp_path):
    with pytest.raises(QedError, match=f"row 7, column 'height': .*{fault}"):
        read_labelled(workbook(tmp_path, Data=[[], NAMES, *with_cell(4, 1, value)]), ReadOptions())
