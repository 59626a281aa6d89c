"""`--intervals`: labels as rows of start, end and label."""

from pathlib import Path

import numpy as np

from qednet._support.errors import listed, require, warn
from qednet.data.block import Block, Request
from qednet.data.formats import split_name
from qednet.data.groups_and_weights import group_name, spelt
from qednet.data.labels import labels_in
from qednet.data.options import ReadOptions
from qednet.data.paths import File
from qednet.data.sources import naming, read_blocks
from qednet.data.times import times_of

RULE = (
    "An interval's ends are as in the time column, in seconds for WAV, or else count samples from 0. "
    "A fourth column names its recording or file"
)
_ROLES = (
    ("start", "begin", "onset", "from"),
    ("end", "stop", "offset", "to"),
    ("label", "class"),
    ("recording", "file"),
)


class Intervals:
    """Each holds its start and not its end. A fourth column may name its recording, or that one's file.

    Of an event, only the first sample is labelled, so those may overlap or last no time.
    """

    def __init__(self, path: str, request: Request) -> None:
        options, numeric, self._of_events = request.options, request.numeric, request.background is not None
        self._path, parts = path, []
        self._file: Path | None = None
        for block in read_blocks([File(Path(path))], Request(ReadOptions(encoding=options.encoding))):
            with naming(path):
                start, end, label, *owner = _places(block)
                labels = labels_in(block, label, numeric)
                text = spelt(block.column(owner[0])) if owner else None
                names = [group_name(text[row]) if text else "" for row in range(block.length)]
                parts.append((times_of(block, start), times_of(block, end), labels, names))
        self._starts, self._ends, self.labels, owners = map(np.concatenate, zip(*parts, strict=True))
        self._used, self._rows = np.zeros(len(owners), bool), dict[str, list[int]]()
        for row in np.argsort(self._starts, kind="stable").tolist():
            start, rows = self._starts[row], self._rows.setdefault(str(owners[row]), [])
            this = f"{path}: the interval from {start:.15g} to {self._ends[row]:.15g}"
            lasts = start <= self._ends[row] if self._of_events else start < self._ends[row]
            require(lasts, f"{this} must end after it starts. Give start, end and label.")
            is_apart = self._of_events or not rows or self._ends[rows[-1]] <= start
            require(is_apart, f"{this} overlaps the one before. Mend it.")
            rows.append(row)
        self.names_recordings = "" not in self._rows

    def at(self, times: np.ndarray, path: Path, recording: str | None) -> np.ndarray:
        """For each time, its index in `labels`, or -1."""
        self._file = self._file or path
        require(
            self.names_recordings or path == self._file,
            "--intervals needs a fourth column to tell files apart",
        )
        spellings = (
            recording,
            path.as_posix(),
            f"{path.parent.name}/{path.name}",
            path.name,
            split_name(path)[0],
            "",
        )
        rows = np.array(next((self._rows[name] for name in spellings if name in self._rows), []), np.int64)
        if self._of_events:
            return self._marks(rows, times)
        found = np.append(rows, -1)[np.searchsorted(self._starts[rows], times, "right") - 1]
        found[times >= self._ends[found]] = -1
        self._used[found[found >= 0]] = True
        return found

    def _marks(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The first sample that is not before each start, unless an earlier piece had that."""
        step, starts = np.diff(times[:2]).sum(), self._starts[rows]
        is_first = (starts > times[0] - step) & ~self._used[rows]
        rows = rows[((starts >= times[0]) | is_first) & (starts <= times[-1])]
        found = np.full(len(times), -1)
        found[np.searchsorted(times, self._starts[rows])], self._used[rows] = rows, True
        return found

    def check_used(self) -> None:
        require(self._used.any(), f"{self._path}: no interval holds a sample. {RULE}.")
        if len(idle := self._starts[~self._used]):
            starts = listed([f"{start:.15g}" for start in idle])
            warn(f"{self._path}: no sample lies in the intervals that start at {starts}. {RULE}")


def _places(block: Block) -> list[int]:
    """By their names if all have usual ones, and else in order."""
    require(
        block.width in (3, 4), f"it has {block.width} columns. Give start, end, label and perhaps recording."
    )
    names = [name.casefold() for name in block.names or ()]
    named = [[at for at, name in enumerate(names) if name.startswith(role)] for role in _ROLES[: block.width]]
    rest = [at for at in range(block.width) if [at] not in named]
    return [found[0] if len(found) == 1 else rest.pop(0) for found in named]
