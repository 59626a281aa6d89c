"""Parquet files."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq

from qednet.model import Columns
from qednet.tables.cells import cells_of
from qednet.tables.options import ReadOptions
from qednet.tables.table import Table, block_length, check_training_size, check_width, tidy_text


def read_parquet(path: Path, options: ReadOptions, expected: Columns | None) -> Iterator[Table]:
    # With a buffer and no reading ahead, Arrow holds a page of each column, however large a row group is.
    with path.open("rb") as source, pq.ParquetFile(source, buffer_size=2**16, pre_buffer=False) as file:
        stored = file.schema_arrow.names
        # pandas stores an unnamed index under this name.
        kept = [i for i, name in enumerate(stored) if not name.startswith("__index_level_")]
        names = [tidy_text(stored[i]) for i in kept]
        check_width(len(names))
        total, start = file.metadata.num_rows, 0
        if expected is None:
            check_training_size(total, len(names))
        for batch in file.iter_batches(block_length(len(stored), expected), use_threads=False):
            cells = [cells_of(batch.column(i), stored[i]) for i in kept]
            yield Table(cells, len(batch), names, "parquet", start, done=(start + len(batch)) / total)
            start += len(batch)
