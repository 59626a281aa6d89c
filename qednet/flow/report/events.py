"""How many events a model found, and how soon."""

from dataclasses import dataclass

import numpy as np

from qednet._support.errors import counted
from qednet._support.percent import percent
from qednet.bounds.rates import Results


@dataclass(frozen=True)
class Found:
    """The JSON's `events`. Shares are of all the marks, and delays are samples from mark to answer."""

    marks: int
    found: float | None
    right: float | None  # None for a number
    false_answers: int
    false_per_million: float
    samples: int
    delay: int | None  # the median
    longest_delay: int | None

    @classmethod
    def of(cls, results: Results, has_classes: bool) -> "Found":
        counts = results.detail.events
        assert counts
        delays, answers = np.array(counts.delays, np.int64).reshape(-1, 2).T
        found, false = int(answers.sum()), sum(counts.false)
        marks, right = found + sum(counts.missed), int(np.trace(results.confusion))
        return cls(
            marks,
            found / marks if marks else None,
            right / marks if marks and has_classes else None,
            false,
            1e6 * false / counts.samples,
            counts.samples,
            int(delays[answers.cumsum().searchsorted(found / 2)]) if found else None,
            int(delays[-1]) if found else None,
        )

    def lines(self, rows_name: str) -> list[tuple[str, str]]:
        right = "" if self.right is None else f", and {percent(self.right)} with the right class"
        found = f"{percent(self.found)} of {counted(self.marks, f'{rows_name} event')}{right}"
        false = f"{self.false_per_million:,.1f} answers in a million samples"
        delay = f"{counted(self.delay or 0, 'sample')} from mark to answer in the median"
        return [
            *[("Found", found)] * bool(self.marks),
            ("False", f"{false} ({self.false_answers:,} in {self.samples:,})"),
            *[("Delay", f"{delay}, and at most {self.longest_delay or 0:,}")] * bool(self.found),
        ]
