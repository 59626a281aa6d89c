"""Reading recordings a piece at a time, in constant memory."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from msgspec import structs

from qednet._support.errors import QedError, listed, warn
from qednet._support.progress import Progress, silent
from qednet._support.wording import arg
from qednet.data.block import Block, Cells, Numbers, Request, Text
from qednet.data.channels import Places, find_places
from qednet.data.features import in_order_of
from qednet.data.groups_and_weights import check_alike, group_name, spelt, weights_of
from qednet.data.intervals import Intervals
from qednet.data.labels import as_numbers, class_indices, label_cells, numbers_of_column, typed_labels
from qednet.data.notation import MARKS_FOR_A_GAP
from qednet.data.options import Paths, Source
from qednet.data.paths import find_files, part_of_name, typed_names
from qednet.data.rows import rows_with_gaps
from qednet.data.sources import naming, read_blocks
from qednet.data.splits import part_of
from qednet.data.timeline import Piece, starts_of
from qednet.data.times import Clock, times_of
from qednet.model import Columns


@dataclass
class _Current:
    """The recording that is being read."""

    key: tuple = ()  # its name and its group, which it shares with what lies across a gap in time
    name: str = ""
    length: int = 0
    since_key: int = 0  # samples, whatever gaps lay among them


class PieceReader:
    """Iterates once over the recordings of a table. Its attributes then tell what it found.

    A recording starts with each file, where its name or its group changes, and after a gap in time.
    """

    def __init__(
        self,
        source: Source,
        request: Request,
        progress: Progress = silent,
        but: Source | None = None,
        intervals: Intervals | None = None,
    ) -> None:
        """`but` is as for `find_files`. Give `intervals` if they also label other recordings."""
        self._source, self._files = Paths.of(source), find_files(source, but)
        self._request = replace(request, files=tuple(file.path for file in self._files))
        self._progress, options = progress, request.options
        self._owns_intervals = intervals is None
        if intervals is None and options.intervals and request.labelled:
            intervals = Intervals(options.intervals, request)
        self._intervals = intervals
        self._clock, self._now = Clock(request.expected.period if request.expected else None), _Current()
        self._parts, self._short = Counter[str](), list[str]()
        self._notes = dict.fromkeys([f"{len(self._files):,} files"] * (len(self._files) > 1))
        self.tested: list = []  # the files that also hold test recordings
        self.gaps = 0

    @property
    def columns(self) -> Columns:
        return structs.replace(self.places.columns, period=self._clock.period)

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self._notes, *[f"{self.gaps:,} gap{'s' * (self.gaps > 1)} in time"] * bool(self.gaps))

    def __iter__(self) -> Iterator[Piece]:
        request, first, kinds = self._request, None, set[tuple[bool, bool]]()
        with naming(self._source):
            for block in read_blocks(self._files, request):
                with naming(block.path):
                    if first is None or (request.expected and block.start == 0):
                        self.places: Places = find_places(first := block, request)
                    block = block if request.expected else in_order_of(first, block)
                    self._notes |= dict.fromkeys(block.notes)
                    self.tested += [block.path] * (block.has_test_rows and block.start == 0)
                    pieces = list(self._pieces(block))
                    if request.labelled:
                        check_alike(kinds := kinds | {(pieces[0].group is None, pieces[0].weights is None)})
                yield from pieces
                self._progress("Reading samples", block.done)
            self._end_recording()
            self._tell_of_short()
        if self._intervals and self._owns_intervals:
            self._intervals.check_used()

    def _pieces(self, block: Block) -> Iterator[Piece]:
        places, request, now = self.places, self._request, self._now
        samples = rows_with_gaps(block, places.columns, places.channels)
        weights = weights_of(block, places.roles.weight) if request.labelled else None
        has_times = places.time is not None and request.options.time != "none"
        times = times_of(block, places.time or 0) if has_times else None
        classes, y = self._labels(block)
        if block.period:
            self._clock.check(block.period)
        for start, stop, own, group in _spans(block, places):
            name = str(block.path) if own is None else own if len(self._files) == 1 else f"{block.path}:{own}"
            if is_new := (name, group) != now.key or block.start + start == 0:
                now.key, now.since_key = (name, group), 0
            gaps = [] if times is None else self._clock.gaps(times[start:stop], is_new).tolist()
            self.gaps, fresh = self.gaps + len(gaps), {*gaps, *[0] * is_new}
            for low, high in pairwise(sorted({0, *gaps, stop - start})):
                span = slice(start + low, start + high)
                if low in fresh:
                    self._end_recording()
                    self._parts[name] += 1
                    now.name = name + f"#{self._parts[name]}" * (self._parts[name] > 1)
                codes = part_of(y, span)
                if intervals := self._intervals:
                    # A log's intervals count from its first row, unless they name their recordings.
                    counted = (
                        now.since_key if own and intervals.names_recordings else block.start + span.start
                    )
                    counts = np.arange(counted, counted + high - low)
                    moments = counts / round(1 / block.period) if block.period else counts
                    found = intervals.at(moments if times is None else times[span], block.path, own)
                    classes, codes = _coded(intervals.labels[found], found >= 0)
                own_classes = classes
                if request.background is not None and codes is not None:
                    own_classes, codes = _with_background(classes, codes, request)
                origin = now.name if request.independent else name
                yield Piece(
                    samples[span],
                    now.name,
                    now.length,
                    own_classes,
                    codes,
                    origin,
                    group,
                    part_of(weights, span),
                )
                now.length, now.since_key = now.length + high - low, now.since_key + high - low

    def _labels(self, block: Block) -> tuple[np.ndarray, np.ndarray | None]:
        """The labels that occur, and each sample's index among them. An empty cell gives -1."""
        at = self.places.roles.label
        if not self._request.labelled or self._intervals:
            return np.empty(0), None
        if self.places.by_folder:
            name = typed_names([part_of_name(block.path, "folder", "")])
            name = as_numbers(name, lambda _: "by its folder") if self._request.numeric else name
            return name, np.zeros(block.length, np.int32)
        if self._request.numeric:
            values = np.asarray(block.labels) if at is None else numbers_of_column(block, at, gaps=True)
            return _coded(values, ~np.isnan(values))
        if at is None:
            return _coded(np.asarray(block.labels), np.ones(block.length, bool))
        cells = block.column(at)
        known = ~np.isnan(cells.values) if isinstance(cells, Numbers) else (cells := cells.text()).codes >= 0
        if not known.any():
            return np.empty(0), np.full(block.length, -1, np.int32)
        rows = np.where(known, np.arange(block.length), known.argmax())
        cells = (
            Text(cells.values, cells.codes[rows])
            if isinstance(cells, Text)
            else Numbers(cells.numbers()[0][rows])
        )
        labels = label_cells(replace(block, cells=[cells] * block.width), at)
        return _coded(typed_labels(labels, block, at), known)

    def _end_recording(self) -> None:
        if 0 < self._now.length < (self._request.window or 0):
            self._short.append(self._now.name)
        self._now.length = 0

    def _tell_of_short(self) -> None:
        count, total, short = (
            len(self._short),
            self._parts.total(),
            f"shorter than the window of {self._request.window:,} samples",
        )
        if count == total and self._request.labelled:
            remedy = "Shorten it" if not self._request.expected else "Give longer ones"
            causes = "A recording ends at each gap in time, and wherever its name or group changes"
            raise QedError(
                f"every recording is {short}. {remedy}." + f" {causes}." * (total > len(self._files))
            )
        if count:
            use = "get no answer" if self._request.expected else "are not learned from"
            warn(f"{self._source}: recordings {short} {use}: {count:,} of {total:,} ({listed(self._short)})")


def _coded(labels: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = starts_of(labels, known)
    kept, codes = known[starts], np.full(len(starts), -1, np.int32)
    classes, codes[kept] = np.unique(labels[starts[kept]], return_inverse=True)
    return classes, np.repeat(codes, np.diff(starts, append=len(labels)))


def _with_background(
    classes: np.ndarray, codes: np.ndarray, request: Request
) -> tuple[np.ndarray, np.ndarray]:
    """Gives it to the samples that have no label."""
    if codes.min(initial=0) >= 0:
        return classes, codes
    [index] = class_indices(classes, [request.background]) if len(classes) else [-1]
    if index < 0:
        label = typed_names([str(request.background)])
        label = as_numbers(label, lambda _: arg("background")) if request.numeric else label
        classes, index = np.array([*classes.tolist(), *label.tolist()]), len(classes)
    return classes, np.where(codes < 0, index, codes)


def _spans(block: Block, places: Places) -> Iterator[tuple[int, int, str | None, str | None]]:
    """The rows between changes of the recording's name or of the group, with that name and group."""
    sources = {"recording": (places.recording, block.recordings), "group": (places.roles.group, block.groups)}
    columns: list[Cells | None] = [
        apart if at is None else block.column(at) for at, apart in sources.values()
    ]
    columns = [cells if cells is None or isinstance(cells, Numbers) else spelt(cells) for cells in columns]
    keys = [c.values if isinstance(c, Numbers) else c.text().codes for c in columns if c]
    starts = starts_of(*keys) if keys else np.zeros(1, int)

    def names(cells: Cells | None, role: str) -> list:
        if cells is None:
            return [None] * len(starts)
        text = Numbers(cells.values[starts]).text() if isinstance(cells, Numbers) else cells.text()
        found = [text[row] for row in (range(len(starts)) if isinstance(cells, Numbers) else starts)]
        for start, name in zip(starts, found, strict=True):
            if not name or name.lower() in MARKS_FOR_A_GAP:
                raise QedError(f"row {block.start + start + 1}: the {role} is missing. Give each sample one.")
        return list(map(group_name, found))

    stops = [*starts[1:].tolist(), block.length]
    return zip(starts.tolist(), stops, *map(names, columns, sources), strict=True)
