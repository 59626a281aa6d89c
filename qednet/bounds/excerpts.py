"""Knows samples that were trained on again, wherever a later recording is cut."""

import base64
from typing import Self

import numpy as np

from qednet._support.errors import QedError
from qednet.bounds.fingerprint import row_keys, scramble

LENGTH = 64  # of an excerpt, in samples; a power of two
# An excerpt with less detail, in bits of its second differences, may well repeat by nature. So may one that
# the training recordings repeat more often than overlapping cuts would.
_LEAST_DETAIL, _MOST_REPEATS = 48, 8
STORED, WORKING = 4_096, 2**18
_BASE = 0x9E3779B97F4A7C15


class Excerpts:
    """Of the hashes of the excerpts at every offset, it keeps the least, so that two sets sample alike."""

    def __init__(self, capacity: int = WORKING) -> None:
        self._capacity, self._ceiling = capacity, np.uint64(2**64 - 1)
        self._found, self._waiting = [np.empty(0, np.uint64)], 0
        self._whole = self._taken = self._detail = 0

    def add(self, samples: np.ndarray, starts: bool, labelled: np.ndarray) -> None:
        """Takes the next whole samples (time, channels) of a recording, or the first if it `starts`."""
        if starts:
            self._end_recording()
            self._before = np.repeat(samples[:1], LENGTH + 1, axis=0)
        samples = np.concatenate([self._before, samples])
        self._before = samples[-LENGTH - 1 :]
        bends = np.abs(np.diff(samples.astype(np.int64), 2, axis=0))
        detail = np.r_[0, np.frexp(np.minimum(bends, 7))[1].sum(axis=1).cumsum()]
        hashes, span = row_keys(samples[2:], np.zeros(len(bends), np.int8)), 1
        places = np.arange(self._taken, self._taken + len(labelled), dtype=np.uint64)
        self._whole += int(scramble(hashes[LENGTH - 1 :] + places)[labelled].sum())
        self._taken, self._detail = (
            self._taken + len(labelled),
            self._detail + detail[-1] - detail[LENGTH - 1],
        )
        while span < LENGTH:
            hashes, span = hashes[span:] + hashes[:-span] * np.uint64(pow(_BASE, span, 2**64)), 2 * span
        hashes = scramble(hashes[labelled & (detail[LENGTH:] - detail[:-LENGTH] >= _LEAST_DETAIL)])
        self._found.append(hashes[hashes <= self._ceiling])
        self._waiting += len(self._found[-1]) + 1
        if self._waiting > 2 * self._capacity:
            self._counted()

    def _end_recording(self) -> None:
        """A short or smooth one may have no telling excerpt, but is still known as a whole."""
        if self._whole and self._detail >= _LEAST_DETAIL / 2:
            self._found.append(np.array([self._whole % 2**64], np.uint64))
        self._whole = self._taken = self._detail = 0

    def _counted(self) -> tuple[np.ndarray, np.ndarray]:
        hashes, counts = np.unique(np.concatenate(self._found), return_counts=True)
        hashes, counts = hashes[: self._capacity], counts[: self._capacity]
        self._ceiling = hashes[-1] if len(hashes) == self._capacity else self._ceiling
        self._found, self._waiting = [np.repeat(hashes, np.minimum(counts, _MOST_REPEATS + 1))], 0
        return hashes, counts

    @property
    def telling(self) -> np.ndarray:
        self._end_recording()
        hashes, counts = self._counted()
        return hashes[counts <= _MOST_REPEATS]

    def shares_any(self, trained: Self) -> bool:
        self._end_recording()
        return bool(np.isin(trained.telling, self._counted()[0]).any())

    def dumps(self) -> str:
        return base64.b64encode(self.telling[:STORED].astype("<u8").tobytes()).decode()

    @classmethod
    def loads(cls, text: str) -> Self:
        excerpts = cls()
        try:
            excerpts._found = [np.frombuffer(base64.b64decode(text, validate=True), "<u8")]
        except ValueError:
            raise QedError("the model's fingerprint is damaged. Build the model again.") from None
        return excerpts
