"""One small table, and ways to write it that all mean the same."""

import csv
import io

import numpy as np

NAMES = ["width", "height", "count", "colour", "kind"]
COLOURS = ["blue", "dark green", "red"]


def _records():
    rng = np.random.default_rng(0)
    records = []
    for _ in range(60):
        kind = int(rng.integers(3))
        width, height = round(rng.normal(3 * kind - 2), 2), round(rng.normal(1000 + 300 * kind, 80), 1)
        records.append(
            [width, height, int(rng.integers(40)), COLOURS[rng.integers(3)], ["cat", "dog", "eel"][kind]]
        )
    return records


RECORDS = _records()
ROWS = np.array([[*record[:3], *(record[3] == colour for colour in COLOURS)] for record in RECORDS])
LABELS = np.array([record[4] for record in RECORDS])


def as_text(records=None, header=NAMES, separator=",", **dialect):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n", **dialect)
    writer.writerows(([header] if header else []) + (RECORDS if records is None else records))
    return text.getvalue()


def with_cell(row, column, value):
    records = [list(record) for record in RECORDS]
    records[row][column] = value
    return records


def save(folder, text, name="table.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(text.encode(encoding))
    return path
