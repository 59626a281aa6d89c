"""The formats that hold whole recordings: WAV, sktime's .ts, and tables and arrays with one in each row."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from qednet._support.errors import QedError, quoted, require
from qednet._support.wording import for_numbers
from qednet.data.block import Block, Numbers, Request, Text
from qednet.data.formats import open_lines, split_name
from qednet.data.labels import labels_in
from qednet.data.rows import numbers_in

_NEEDS_WINDOW = "it holds samples in time. Build with --window N to answer after each N of them."
_SHORTEST_UCR = 15


def read_wav(path: Path, request: Request) -> Iterator[Block]:
    """PCM gives the signed whole numbers that were recorded, and any other coding fractions of full scale."""
    import soundfile

    require(request.window, _NEEDS_WINDOW)
    with path.open("rb") as file, soundfile.SoundFile(file) as sound:
        pcm = re.fullmatch(r"PCM_[SU]?(\d+)", sound.subtype)

        def read(span: slice) -> Block:
            samples = sound.read(span.stop - span.start, "int32" if pcm else "float32", always_2d=True)
            samples = samples >> 32 - int(pcm[1]) if pcm else samples
            return Block(samples, len(samples), None, "features", period=1 / sound.samplerate)

        yield from request.sliced(read, sound.frames, sound.channels)


def read_ts(path: Path, request: Request) -> Iterator[Block]:
    """After its tags, each line is a recording: its channels and then its label, with colons between."""
    from qednet.data.cells import Written

    require(request.window, _NEEDS_WINDOW)
    tags: dict[str, bool] = {}
    count = start = width = 0
    with open_lines(path, request.options) as (lines, done):
        for number, line in enumerate(map(str.strip, lines), 1):
            if line.startswith("@"):
                tag, *words = line.lower().split()
                tags[tag] = words[:1] == ["true"]
            if not line or line[0] in "@#%":
                continue
            require(not tags.get("@timestamps"), "it has time stamps. Save it with evenly spaced values.")
            if tags.get("@targetlabel") and request.labelled and not request.numeric:
                raise QedError(f"its labels are measurements, and no classes. {for_numbers()}.")
            channels = line.split(":")
            label = channels.pop().strip() if tags.get("@classlabel") or tags.get("@targetlabel") else None
            try:
                values = np.array([channel.replace("?", "nan").split(",") for channel in channels], float)
                require(channels and label != "", "no label")
            except ValueError:
                fault = f"line {number}, {quoted(line)}, is not channels of equally many numbers"
                raise QedError(f"{fault}{', and then a label' * (label is not None)}. Mend it.") from None
            width = width or len(values)
            require(len(values) == width, f"line {number} has {len(values)} channels, and the first {width}")
            block = Block([Written.spelt([label])], 1, None, "text", count, done=done())
            labels = None if label is None else labels_in(block, 0, request.numeric)
            block = replace(unrolled(replace(block, labels=labels), values[None]), start=start)
            yield replace(block, lines=np.full(block.length, number))
            count, start = count + 1, start + block.length


def is_ucr(block: Block, path: Path, request: Request) -> bool:
    """Whether a table has a label and then a recording in each row, as those of the UCR archive have."""
    options, expected = request.options, request.expected
    if not request.window or block.origin != "text" or block.names or options.label or options.recording:
        return False
    if expected:
        return expected.count == 1 and block.width > max(request.window, 4)
    is_named = split_name(path)[0].endswith(("_TRAIN", "_TEST"))
    is_wide = ".tsv" in path.name.lower() and block.width > max(request.window, 4)
    return not (options.label_from or options.intervals) and (
        is_wide or (is_named and block.width > _SHORTEST_UCR)
    )


def from_ucr(block: Block, numeric: bool) -> Block:
    values = np.column_stack([numbers_in(block, at) for at in range(1, block.width)])
    block = replace(block, labels=labels_in(block, 0, numeric))
    return replace(unrolled(block, values[:, None]), notes=("a label and a recording in each row",))


def unrolled(block: Block, values: np.ndarray) -> Block:
    """A block of samples, from one whose rows are these (recordings, channels, time). NaN pads their ends.

    Its `start` is 0 only for the first of a file.
    """
    is_there = ~np.isnan(values).all(axis=1)
    lengths = values.shape[2] - is_there[:, ::-1].argmax(axis=1)
    rows = np.repeat(np.arange(len(values)), lengths)
    samples = values.transpose(0, 2, 1)[np.arange(values.shape[2]) < lengths[:, None]]
    numbers = np.arange(block.start, block.start + len(values))

    def each(cells: Text) -> Text:
        return Text(cells.values, cells.codes[rows])

    return replace(
        block,
        cells=samples,
        length=len(samples),
        names=None,
        origin="features",
        lines=None if block.lines is None else block.lines[rows],
        labels=None if block.labels is None else block.labels[rows],
        groups=block.groups and each(block.groups.text()),
        weights=block.weights and Numbers(block.weights.numbers()[0][rows]),
        recordings=Numbers(numbers[rows]),
    )
