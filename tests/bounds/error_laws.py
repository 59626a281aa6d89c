"""Sources of errors with long tails, whose true share within any level is known exactly."""

from dataclasses import dataclass

import numpy as np

from qednet.bounds.certificate import certify_results
from qednet.learn.tally import Tally
from qednet.model import Columns, Model, Net, SampleType, WeightedSum

# It always answers 0, so a label is its own error.
SILENT = Model((), Columns.numeric(1), Net(0, 1, (), (), (), WeightedSum(SampleType(8, True), (), (), 0)))


@dataclass(frozen=True)
class Source:
    """Each draw is of one of many kinds, whose errors follow a Cauchy law of their own centre and width."""

    centres: np.ndarray
    widths: np.ndarray
    sizes: np.ndarray | None = None  # the rows of a group of each kind; without them a draw is one row
    weights: np.ndarray | None = None

    def share_within(self, level):
        upper, lower = (np.arctan((end - self.centres) / self.widths) for end in (level, -level))
        return np.average((upper - lower) / np.pi, weights=self.weights if self.sizes is None else None)

    def certificate(self, rng, draws, delta, declare=True):
        """Without `declare`, the groups and the weights are kept from the bound."""
        kinds = rng.integers(len(self.centres), size=draws)
        groups = None if self.sizes is None else np.repeat(np.arange(draws), self.sizes[kinds])
        kinds = kinds if groups is None else kinds[groups]
        y = self.centres[kinds] + self.widths[kinds] * rng.standard_cauchy(len(kinds))
        weights = (
            None
            if self.weights is None
            else self.weights[kinds] * (1 if groups is None else rng.random(len(y)))
        )
        tally = Tally(SILENT).add(np.zeros((len(y), 1)), y, *((groups, weights) if declare else ()))
        return certify_results(SILENT, tally.results(), delta)

    def failures(self, draws, delta, trials, declare=True):
        """The share of the trials whose bound is false, and the last one's certificate."""
        rng = np.random.default_rng(draws)
        found = [self.certificate(rng, draws, delta, declare) for _ in range(trials)]
        return np.mean([self.share_within(c.error_within) < c.share for c in found]), found[-1]


def _sources():
    rng = np.random.default_rng(0)
    centres, widths = rng.standard_cauchy(1000), rng.lognormal(0, 1, 1000)
    sizes = np.where(abs(centres) < 2, 60, 10)  # the groups that err most have the fewest rows
    weights = np.where(widths > 2, 1, 0.25)  # and the rows that err most weigh most
    return {
        "rows": Source(centres, widths),
        "weighted rows": Source(centres, widths, weights=weights),
        "groups": Source(centres, widths / 10, sizes),
        "weighted groups": Source(centres, widths / 10, sizes, weights),
        "groups of equal rows": Source(centres, widths * 1e-9, sizes),
    }


SOURCES = _sources()
