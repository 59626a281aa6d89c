import csv
import gzip
import io
import os
import re
import threading

import numpy as np
import pandas as pd
import pytest

from qednet._support.errors import QedError
from qednet.data import ReadOptions, read_chunks, read_labelled
from tests.sample_table import LABELS, NAMES, RECORDS, ROWS, as_text, save, with_cell

pytestmark = pytest.mark.filterwarnings("error::qednet._support.errors.QedWarning")

CLEAN = as_text()
BODY = as_text(header=None)
HEADER = ",".join(NAMES) + "\n"


def decimal_commas(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text)


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


FORMS = {
    "clean": CLEAN,
    "semicolons": as_text(separator=";"),
    "tabs": as_text(separator="\t"),
    "bars": as_text(separator="|"),
    "spaces": as_text(separator=" "),
    "aligned columns": each_line(
        as_text(separator="|"), lambda line: "  " + line.replace("|", " \t  ")
    ).replace("dark green", '"dark green"'),
    "decimal commas": decimal_commas(as_text(separator=";")),
    "decimal commas and tabs": decimal_commas(as_text(separator="\t")),
    "decimal commas and spaces": decimal_commas(as_text(separator=" ")),
    "decimal commas in quotes": decimal_commas(as_text(quoting=csv.QUOTE_ALL)),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark before a quote": "\ufeff" + as_text(quoting=csv.QUOTE_ALL),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "quotes": as_text(quoting=csv.QUOTE_ALL),
    "stray spaces": each_line(CLEAN, lambda line: f" {line.replace(',', ' ,  ')} "),
    "no-break spaces": CLEAN.replace(",", "\xa0,"),
    "spaces around quotes": as_text(quoting=csv.QUOTE_ALL).replace(",", " , "),
    "empty rows": "\n\n" + CLEAN.replace("dog\n", "dog\n\n").replace("eel\n", "eel\n  \n,,,,\n"),
    "trailing separators": each_line(CLEAN, lambda line: line + ",,"),
    "trailing separators below the header": HEADER + each_line(BODY, lambda line: line + ","),
    "empty first column": each_line(CLEAN, lambda line: "," + line),
    "title": "Pond survey\n" + CLEAN,
    "title and empty row": "Pond survey\n\n" + CLEAN,
    "padded title": "Pond survey,,,,\nSamples,60,,,\n,,,,\n" + CLEAN,
    "title with commas": "Survey of cats, dogs, and eels\n" + CLEAN,
    "title with commas over semicolons": "Survey of cats, dogs, and eels\n" + as_text(separator=";"),
    "title as wide as the table": "Survey of the north pond\n\n" + as_text(separator=" "),
    "comment as wide as the table": "# Survey of the north pond\n" + as_text(separator=" "),
    "title over spaces": "Survey of the pond in May, with 60 samples\n" + as_text(separator=" "),
    "group names": "Size,,Other,,\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + as_text(separator=";"),
    "numpy.savetxt's header": "# " + CLEAN,
    "numpy.savetxt's header with spaces": "# " + as_text(separator=" "),
    "pandas' index": pd.DataFrame(RECORDS, columns=NAMES).to_csv(),
    "R's row names": as_text([[str(n), *record] for n, record in enumerate(RECORDS, 1)], separator=" "),
    "exponents": as_text([[f"{value:.17E}" for value in record[:3]] + record[3:] for record in RECORDS]),
    "plus signs": as_text([[f"{value:+}" for value in record[:3]] + record[3:] for record in RECORDS]),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
}
HEADERLESS = {
    "commas": BODY,
    "decimal commas": decimal_commas(as_text(header=None, separator=";")),
    "spaces": as_text(header=None, separator=" "),
    "byte-order mark": "\ufeff" + BODY,
    "title": "Pond survey\n" + BODY,
    "comment": "# Survey of cats, dogs, and eels\n" + BODY,
    "trailing separators": each_line(BODY, lambda line: line + ","),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return read_labelled(save(tmp_path_factory.mktemp("clean"), CLEAN), ReadOptions())


def assert_is_the_table(path, clean, options=None, named=True):
    """Both for training, and for a model that was trained on the clean file."""
    options = options or ReadOptions()
    dataset = read_labelled(path, options)
    assert np.array_equal(dataset.rows, ROWS) and np.array_equal(dataset.labels, LABELS)
    assert dataset.columns == clean.columns if named else not dataset.columns.named
    [(rows, labels)] = read_chunks(path, clean.columns, options, labelled=True)
    assert np.array_equal(rows, ROWS) and np.array_equal(labels, LABELS)


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_table(form, clean, tmp_path):
    assert_is_the_table(save(tmp_path, FORMS[form]), clean)


@pytest.mark.parametrize("form", HEADERLESS)
def test_no_header_loses_no_row(form, clean, tmp_path):
    assert_is_the_table(save(tmp_path, HEADERLESS[form]), clean, named=False)


@pytest.mark.parametrize("form", FORMS | {f"no header, {name}": text for name, text in HEADERLESS.items()})
def test_one_row_is_enough_to_predict(form, clean, tmp_path):
    text = FORMS.get(form) or HEADERLESS[form.removeprefix("no header, ")]
    path = save(tmp_path, text[: re.search(rf"\b{LABELS[0]}\b.*", text.replace("\r", "\n")).end()])
    [(rows, _)] = read_chunks(path, clean.columns, ReadOptions(), labelled=False)
    assert np.array_equal(rows, ROWS[:1])


@pytest.mark.parametrize("label", ["kind", "KIND", " Kind ", "5", "-1"])
def test_label_by_any_case_or_by_number(label, clean, tmp_path):
    assert_is_the_table(save(tmp_path, CLEAN), clean, ReadOptions(label=label))


@pytest.mark.parametrize(
    "name", ["TABLE.CSV", "table.tsv", "table.txt", "table.data", "table", "a [b] é.csv"]
)
def test_the_name_does_not_choose_the_separator(name, clean, tmp_path):
    assert_is_the_table(save(tmp_path, FORMS["semicolons"], name), clean)


def test_gzip(clean, tmp_path):
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_is_the_table(tmp_path / "table.csv.gz", clean)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=(CLEAN,), daemon=True).start()
    assert np.array_equal(read_labelled(pipe, ReadOptions()).rows, ROWS)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be"])
def test_an_encoding_is_never_guessed(encoding, tmp_path):
    text = CLEAN.replace("eel", "élan") if encoding in ("cp1252", "utf-16") else CLEAN
    path = save(tmp_path, text, encoding=encoding)
    with pytest.raises(QedError, match=r"not utf-8 text.*--encoding"):
        read_labelled(path, ReadOptions())
    dataset = read_labelled(path, ReadOptions(encoding=encoding))
    assert np.array_equal(dataset.rows, ROWS)
    assert set(dataset.labels) == {"cat", "dog", "élan" if "élan" in text else "eel"}


GROUPED = as_text([[record[0], f"{record[1]:,}", *record[2:]] for record in RECORDS], separator=";")
UNITS = HEADER + "mm,mm,items,name,name\n" + BODY
AMBIGUOUS = {
    "units": (UNITS, "line 1 .* line 2 .*--skip-lines 2", {"skip_lines": (range(2, 3),)}),
    "some units": (HEADER + "mm,mm,,,\n" + BODY, "--skip-lines 2", {"skip_lines": (range(2, 3),)}),
    "wide title": ("a,b,c,d,e\n" + CLEAN, "--skip-lines 1", {"skip_lines": (range(1, 2),)}),
    "footer": (
        CLEAN + "End of export\n",
        "line 62 has 1 cell.*--skip-lines 62",
        {"skip_lines": (range(62, 63),)},
    ),
    "totals": (
        CLEAN + "9,9,9,,\n",
        "line 62 .*label is missing.*--skip-lines 62",
        {"skip_lines": (range(62, 63),)},
    ),
    "thousands commas": (GROUPED, r"line \d+ .*'1,\d+\.\d'.*--decimal", {"decimal": "."}),
    "thousands points": (GROUPED.translate({44: 46, 46: 44}), r"'1\.\d+,\d'.*--decimal", {"decimal": ","}),
    "thousands spaces": (GROUPED.translate({44: 0xA0, 46: 44}), "--decimal", {"decimal": ","}),
    "colons": (as_text(separator=":"), "--separator", {"separator": ":"}),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_a_doubt_names_the_flag_that_settles_it(case, clean, tmp_path):
    text, message, flags = AMBIGUOUS[case]
    path = save(tmp_path, text)
    with pytest.raises(QedError, match=message):
        read_labelled(path, ReadOptions())
    assert_is_the_table(path, clean, ReadOptions(**flags))


@pytest.mark.parametrize(("mark", "as_decimal", "as_thousands"), [(",", ",", "."), (".", ".", ",")])
def test_three_digits_after_a_mark_could_be_either(mark, as_decimal, as_thousands, tmp_path):
    path = save(tmp_path, f"a;kind\n1{mark}250;x\n17;y\n")
    with pytest.raises(QedError, match=r"'1.250' may be a decimal mark.*--decimal"):
        read_labelled(path, ReadOptions())
    assert read_labelled(path, ReadOptions(decimal=as_decimal)).rows.tolist() == [[1.25], [17]]
    assert read_labelled(path, ReadOptions(decimal=as_thousands)).rows.tolist() == [[1250], [17]]


@pytest.mark.parametrize("header", [["400", "410", "420", "kind"], ["0", "1", "2", "3"]])
def test_a_header_of_numbers_is_not_taken_for_data(header, tmp_path):
    records = [[*record[:3], record[4] if header[3] == "kind" else len(record[3])] for record in RECORDS]
    path = save(tmp_path, as_text(records, header))
    with pytest.raises(QedError, match=r"line 1 .* may be a header or data.*--header or --no-header"):
        read_labelled(path, ReadOptions())
    assert np.array_equal(read_labelled(path, ReadOptions(header=True)).rows, ROWS[:, :3])
    assert len(read_labelled(path, ReadOptions(header=False)).rows) == len(ROWS) + 1


def test_pandas_default_names_with_a_named_label(tmp_path):
    frame = pd.DataFrame(ROWS[:, :3]).assign(target=ROWS[:, 3])
    assert np.array_equal(
        read_labelled(save(tmp_path, frame.to_csv(index=False)), ReadOptions()).rows, ROWS[:, :3]
    )


@pytest.mark.parametrize("header", [NAMES[3:], None])
def test_a_table_with_no_numbers(header, tmp_path):
    dataset = read_labelled(
        save(tmp_path, as_text([record[3:] for record in RECORDS], header)), ReadOptions()
    )
    assert np.array_equal(dataset.rows, ROWS[:, 3:]) and dataset.columns.named == bool(header)


@pytest.mark.parametrize("gaps", [[0], [0, 1], [0, 1, 2, 3]])
def test_gaps_do_not_make_the_first_row_a_title(gaps, tmp_path):
    first = ["" if i in gaps else cell for i, cell in enumerate(RECORDS[0])]
    path = save(tmp_path, as_text([first, *RECORDS[1:]], header=None))
    with pytest.raises(QedError, match=r"line 1 .*column \d: the value is missing"):
        read_labelled(path, ReadOptions())


def test_numpy_savetxt_reads_back_exactly(tmp_path):
    matrix = np.column_stack(
        [np.random.default_rng(0).normal(size=(50, 3)) * [1e-9, 1, 1e9], np.arange(50) % 2]
    )
    np.savetxt(text := io.StringIO(), matrix)
    dataset = read_labelled(save(tmp_path, text.getvalue()), ReadOptions())
    assert np.array_equal(dataset.rows, matrix[:, :3])
    assert dataset.labels.dtype.kind == "i" and np.array_equal(dataset.labels, matrix[:, 3])


FAULTS = {
    "empty": ("", "is empty"),
    "only blanks": ("\n,,\n", "is empty"),
    "only a header": (HEADER, "header but no rows"),
    "short row": (as_text([*RECORDS[:9], RECORDS[9][:4], *RECORDS[10:]]), "line 11 has 4 cells"),
    "long row": (as_text([*RECORDS[:9], [*RECORDS[9], 7], *RECORDS[10:]]), "line 11 has 6 cells"),
    "short first row": (as_text([RECORDS[0][1:], *RECORDS[1:]], header=None), "line 1 has 4 cells"),
    "short header": (as_text(header=NAMES[:4]), "header on line 1 has 4 names"),
    "long header": (as_text(header=[*NAMES, "more"]), "header on line 1 has 6 names"),
    "bare decimal commas": (decimal_commas(CLEAN), "header on line 1 has 5 names, but the rows have 7"),
    "open quote": (CLEAN.replace(",eel", ',"eel', 1), r"line \d+ opens a quote"),
    "second header": (CLEAN + CLEAN, "line 62 .*'width' is not a number"),
    "word among numbers": (as_text(with_cell(4, 1, "about 5")), r"line 6 \(data row 5\), column 'height'"),
    "spreadsheet error": (as_text(with_cell(4, 1, "#DIV/0!")), "'#DIV/0!' is not a number"),
    "two decimal marks": (as_text(with_cell(4, 1, "7,5")), "'7,5' is not a number"),
    "no label": (as_text(with_cell(4, 4, " ")), "line 6 .*'kind': the label is missing"),
    "same name twice": (as_text(header=["a", "b", "a", "c", "d"]), "2 columns are named 'a'"),
    "one column": ("kind\ncat\ndog\ncat\n", "no feature besides the label"),
}


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_is_named_with_its_line(case, tmp_path):
    text, message = FAULTS[case]
    with pytest.raises(QedError, match=rf"table\.csv: .*{message}"):
        read_labelled(save(tmp_path, text), ReadOptions())


def test_line_numbers_count_what_is_not_data(tmp_path):
    records = with_cell(4, 0, "")
    records[1][3] = "two\nlines"
    with pytest.raises(QedError, match=r"line 9 \(data row 5\), column 'width'"):
        read_labelled(save(tmp_path, "Title\n\n" + as_text(records)), ReadOptions())
