"""A small summary of labelled rows that ignores their order and the format that they were saved in."""

import base64
import zlib
from collections.abc import Callable, Iterable

import numpy as np

from qednet._support.errors import QedError

# How many distinct rows a model remembers. Those with the least hashes are kept, so that two summaries
# sample the same rows without knowing of each other.
STORED_HASHES = 8_192
STORED_GROUPS = 256
_WORKING_HASHES = 2**18
_BLOCK_VALUES = 2**18

# Of a float32's 23 fraction bits. Text with six digits seldom changes the 12 that remain.
_DROPPED_BITS = 11


class Sketch:
    """Counts the rows whose hash is at most `ceiling`, in constant memory."""

    def __init__(self, capacity: int = _WORKING_HASHES) -> None:
        self.capacity, self.rows, self.ceiling = capacity, 0, 2**32 - 1
        self.hashes, self.counts = np.empty((2, 0), np.int64)
        self.match_chance = 1.0  # that two rows are equal, were the columns independent

    def add(self, rows: np.ndarray, y: np.ndarray) -> "Sketch":
        """Takes in one chunk of numeric rows and their class indices."""
        if not len(rows):
            return self
        if not self.rows:
            head = rows[: max(1, _BLOCK_VALUES // rows.shape[1])]
            self.match_chance = float(np.prod((np.sum(head[1:] == head[:-1], axis=0) + 1) / len(head)))
        return self.add_keys(row_keys(rows, classes_only(y), _rounded_words))

    def counts_of(self, rows: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How often it has met each of these rows, or -1 for one that it would not have kept."""
        hashes = (row_keys(rows, classes_only(y), _rounded_words) >> np.uint64(32)).astype(np.int64)
        places = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        return np.where(hashes > self.ceiling, -1, self.counts[places] * (self.hashes[places] == hashes))

    def add_keys(self, keys: np.ndarray) -> "Sketch":
        """Takes in a key from `row_keys` for each row, whose high half is its hash."""
        hashes = keys >> np.uint64(32)
        self.rows += len(hashes)
        hashes, counts = np.unique(hashes[hashes <= self.ceiling].astype(np.int64), return_counts=True)
        hashes, places = np.unique(np.append(self.hashes, hashes[: self.capacity + 1]), return_inverse=True)
        counts = np.bincount(places, np.append(self.counts, counts[: self.capacity + 1])).astype(np.int64)
        if len(hashes) > self.capacity:
            self.ceiling = int(hashes[self.capacity]) - 1
        self.hashes, self.counts = hashes[: self.capacity], counts[: self.capacity]
        return self

    def counts_beside(self, other: "Sketch") -> np.ndarray:
        """How often this sketch, and then the other, has met each row that both would have kept."""
        hashes = np.union1d(self.hashes, other.hashes)
        counts = np.zeros((2, len(hashes)), np.int64)
        for side, sketch in zip(counts, (self, other), strict=True):
            side[np.searchsorted(hashes, sketch.hashes)] = sketch.counts
        return counts[:, hashes <= min(self.ceiling, other.ceiling)]

    def dumps(self) -> str:
        # Not compressed: a compressor's output differs between its builds, and model.json must not.
        repeats = ",".join(f"{i}*{self.counts[i]}" for i in np.flatnonzero(self.counts > 1))
        hashes = base64.b64encode(self.hashes.astype("<u4").tobytes()).decode()
        return f"{self.rows}:{self.ceiling}:{repeats}:{hashes}"

    @classmethod
    def loads(cls, text: str) -> "Sketch":
        sketch = cls()
        try:
            rows, ceiling, repeats, hashes = text.split(":")
            sketch.rows, sketch.ceiling = int(np.uint64(rows)), int(np.uint32(ceiling))
            sketch.hashes = np.frombuffer(base64.b64decode(hashes), "<u4").astype(np.int64)
            sketch.counts = np.ones_like(sketch.hashes)
            for repeat in filter(None, repeats.split(",")):
                place, count = repeat.split("*")
                sketch.counts[int(place)] = np.uint32(count)
            if (np.diff(sketch.hashes) <= 0).any() or not 0 < sketch.counts.sum() <= sketch.rows:
                raise ValueError
        except (ValueError, IndexError, OverflowError):
            raise QedError("the model's fingerprint is damaged. Build the model again.") from None
        return sketch


def fingerprint(rows: np.ndarray, y: np.ndarray) -> str:
    """What a model keeps of its training rows, to know them again."""
    return Sketch(STORED_HASHES).add(rows, y).dumps()


def name_hashes(names: Iterable[str]) -> list[int]:
    """In rising order, so that the first few are a sample."""
    return sorted({zlib.crc32(name.encode(errors="replace")) for name in names})


def exact_words(rows: np.ndarray) -> np.ndarray:
    words = np.add(rows, 0.0, dtype=np.float64, order="C").view(np.uint64)
    return words ^ words >> np.uint64(32)  # a product carries bits only upward, and many floats end in zeros


def _rounded_words(rows: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore", under="ignore"):
        singles = rows.astype(np.float32) + np.float32(0)  # the sum turns -0 into 0
    return ((singles.view(np.uint32) + (1 << _DROPPED_BITS - 1)) >> _DROPPED_BITS).astype(np.uint64)


def row_keys(rows: np.ndarray, y: np.ndarray, words: Callable[..., np.ndarray] = exact_words) -> np.ndarray:
    """A 64-bit number for each row, which only rows of the same words and label share."""
    multipliers = scramble(np.arange(1, rows.shape[1] + 2, dtype=np.uint64)) | np.uint64(1)
    step = max(1, _BLOCK_VALUES // rows.shape[1])
    sums = np.concatenate([words(rows[i : i + step]) @ multipliers[1:] for i in range(0, len(y), step)])
    labels = exact_words(y) if y.dtype.kind == "f" else (y.astype(np.int64) + 2).astype(np.uint64)
    return scramble(sums + labels * multipliers[0])


def classes_only(y: np.ndarray) -> np.ndarray:
    """Class indices as they are, and for numbers one class. A copy of a row may have its number rounded."""
    return np.zeros(len(y), np.int64) if y.dtype.kind == "f" else y


def scramble(words: np.ndarray) -> np.ndarray:
    """The finalizer of SplitMix64: each input bit flips about half of the output bits."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))
