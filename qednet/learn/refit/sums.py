"""Refits a sum of tables on its fixed wiring, for the least squared error."""

import numpy as np
from msgspec.structs import replace

from qednet._support.progress import Progress
from qednet.learn.kernels.sums import cell_means
from qednet.learn.numbers.examples import Examples
from qednet.learn.refit.wired import Changes, WiredNet
from qednet.model import Net, WeightedSum

# Through this share of the sweeps, outputs have fractions, so that no table chases another's rounding.
SOFT_SHARE = 0.6
_OFFSETS_TRIED, _BITS_EVERY = 33, 4


class WiredSum(WiredNet):
    """All its numbers are in steps of the sum, before the fraction is dropped."""

    def __init__(self, net: Net, rng: np.random.Generator) -> None:
        super().__init__(net, rng)
        assert isinstance(net.decision, WeightedSum) and not net.decision.terms and net.reloadable
        self.rule, self.room = net.decision, net.reloadable
        self.steps = dict(enumerate(self.rule.weights, self.first_expert))
        for node, expert in enumerate(net.experts, self.first_expert):
            self.tables[node] = np.array(expert.outputs, float)

    def run(self, examples: Examples, sweeps: int, progress: Progress) -> Net:
        self.evaluate(examples.codes)
        scale, self.weights = 1 << self.rule.fraction, examples.weights
        self.residual = examples.y * scale + (scale - 1) / 2
        for node, step in self.steps.items():
            self.residual -= step * self.values[node]
        self.bias, coarsest_first = 0.0, sorted(self.steps, key=lambda node: -abs(self.steps[node]))
        for sweep in range(sweeps):
            progress("Refitting", sweep / sweeps)
            # The coarse tables are rounded first, and the finer ones make up for it.
            rounded = len(self.steps) * float(np.interp(sweep / sweeps, [SOFT_SHARE, 0.8], [0, 1]))
            for place, node in enumerate(coarsest_first):
                self._refit_table(node, place < rounded)
            if sweep % _BITS_EVERY == 1 and sweep < sweeps - 2:
                self.refit_bits(range(self.first_expert))
        self._centre()
        [lowest], [bits] = self.room.lowest_bias, self.room.bias_bits
        return self.net(replace(self.rule, bias=min(max(round(self.bias), lowest), lowest + (1 << bits) - 1)))

    def gains(self, changes: Changes, n_rows: int) -> np.ndarray:
        rise = self._rise(changes, n_rows)
        return self.weights * rise * (2 * self.residual - rise)

    def follow(self, changes: Changes, n_rows: int) -> None:
        self.residual -= self._rise(changes, n_rows)

    def _rise(self, changes: Changes, n_rows: int) -> np.ndarray:
        rises = (self.steps[n] * (new - self.values[n]) for n, new in changes.items() if n in self.steps)
        return sum(rises, np.zeros(n_rows))

    def _centre(self) -> None:
        mean = float(self.weights @ self.residual)
        self.bias, self.residual = self.bias + mean, self.residual - mean

    def _refit_table(self, node: int, is_whole: bool) -> None:
        """The bias takes up any constant, so the cells' means are placed wherever they best fit the range."""
        cells, size = self.cells[node], len(self.tables[node])
        most, shares = (
            (1 << self.room.output_bits[node - self.first_expert]) - 1,
            np.bincount(cells, self.weights, size),
        )
        totals = np.bincount(cells, self.weights * self.residual, size) / self.steps[node]
        means = cell_means(totals + shares * self.tables[node], shares)
        low, high = sorted((means.min(), means.max() - most))
        offsets = np.r_[(low + high) / 2, 0, np.linspace(low - 0.5, high + 0.5, _OFFSETS_TRIED)]
        outputs = (means - offsets[:, None]).clip(0, most)
        outputs = np.rint(outputs) if is_whole else outputs
        misses = means - outputs
        errors = (misses - (misses @ shares)[:, None]) ** 2 @ shares
        self.load(node, outputs[errors.round(9).argmin()])
        self._centre()
