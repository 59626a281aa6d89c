"""How a search shares out its work, so that a build takes about as long at any budget."""

from dataclasses import dataclass

from qednet.learn.shapes.distillation import NARROW_FEATURES

TRIAL_PASSES, FINAL_PASSES, FEWEST_PASSES = 20, 160, 6  # at this budget:
USUAL_LUTS = 512
# Smaller budgets get up to so many times the passes, but their trials gain little by more than the second.
MOST_WORK, MOST_TRIAL_WORK = 2.5, 1.5
# Past this budget a pass costs so much that only the first shapes are tried, and for half as long.
LARGEST_TRIED = 1_500
# Rewiring does more than further passes would, so it takes the place of this share, or of all beyond these.
REWIRED_SHARE, PASSES_BEFORE_REWIRING = 0.5, 70
# At this budget. They are fewer by this power of it, as a sweep's cost grows faster than the net.
SWEEPS, SWEPT_LUTS, SWEEP_POWER, MOST_SWEEPS = 150, 256, 1.5, 300
FINALISTS = 2
QUICK_BELOW = 0.5  # this effort, where a committee that leads the trials goes on alone


@dataclass(frozen=True)
class Plan:
    luts: int
    n_columns: int
    effort: float

    @property
    def _wider(self) -> float:
        """A pass shows each unit only a few of the features."""
        return max(1, self.n_columns / NARROW_FEATURES) ** 0.5

    def _passes(self, usual: float, most_work: float) -> int:
        return max(
            FEWEST_PASSES, round(usual * self.effort * min(most_work, USUAL_LUTS / self.luts * self._wider))
        )

    @property
    def tries_all(self) -> bool:
        return self.luts <= LARGEST_TRIED

    @property
    def is_quick(self) -> bool:
        return self.effort < QUICK_BELOW

    @property
    def trial_passes(self) -> int:
        return self._passes(TRIAL_PASSES if self.tries_all else TRIAL_PASSES / 2, MOST_TRIAL_WORK)

    def final_passes(self, before_rewiring: bool) -> int:
        if not before_rewiring:
            return self._passes(FINAL_PASSES, MOST_WORK)
        most = PASSES_BEFORE_REWIRING * max(self.effort, self.effort**0.5) * self._wider
        return max(
            FEWEST_PASSES, min(self._passes((1 - REWIRED_SHARE) * FINAL_PASSES, MOST_WORK), round(most))
        )

    @property
    def sweeps(self) -> int:
        return round(self.effort * min(MOST_SWEEPS, SWEEPS * (SWEPT_LUTS / self.luts) ** SWEEP_POWER))
