"""How a search shares out its work, so that a build takes about as long at any budget."""

from dataclasses import dataclass

from qednet.learn.shapes.distillation import NARROW_FEATURES

# At this budget. A pass costs in step with the budget, so others get more or fewer.
USUAL_LUTS, TRIAL_PASSES, FINAL_PASSES = 512, 20, 160
MOST_WORK, MOST_TRIAL_WORK, FEWEST_PASSES = 2.5, 1.5, 6  # the first two are multiples of those
# Past this budget a pass costs so much that only the first shapes are tried, and for half as long.
LARGEST_TRIED = 1_500
# Rewiring does more than further passes would, so it takes the place of this share, or of all beyond these.
REWIRED_SHARE, PASSES_BEFORE_REWIRING = 0.65, 70
# At this budget. A sweep's cost grows faster than the net, so their number falls by this power.
SWEPT_LUTS, SWEEPS, SWEEP_POWER, MOST_SWEEPS = 256, 150, 1.5, 420
MANY_CLASSES, CLASS_POWER = 12, 0.3  # beyond which each sweep costs more, so that there are fewer
# Passes over a wide table are dear. With so little left to gain it gets fewer than a narrow one, not more.
NEAR_TEACHER = 0.0075
FINALISTS = 2
QUICK_BELOW = 0.5  # this effort, where a committee that leads the trials goes on alone


@dataclass(frozen=True)
class Plan:
    luts: int
    n_columns: int
    n_classes: int
    effort: float

    @property
    def _wider(self) -> float:
        """A pass shows each unit only a few of the features."""
        return max(1, self.n_columns / NARROW_FEATURES) ** 0.5

    def _passes(self, usual: float, most_work: float, wider: float) -> int:
        work = self.effort * min(most_work, USUAL_LUTS / self.luts * wider)
        return max(FEWEST_PASSES, round(usual * work))

    @property
    def tries_all(self) -> bool:
        return self.luts <= LARGEST_TRIED

    @property
    def is_quick(self) -> bool:
        return self.effort < QUICK_BELOW

    @property
    def trial_passes(self) -> int:
        usual = TRIAL_PASSES if self.tries_all else TRIAL_PASSES / 2
        return self._passes(usual, MOST_TRIAL_WORK, self._wider)

    def final_passes(self, is_brief: bool, lag: float) -> int:
        """It is brief before rewiring. `lag` is how far the best trial is behind the teacher."""
        wider = self._wider if lag > NEAR_TEACHER else self._wider**-2
        if not is_brief:
            return self._passes(FINAL_PASSES, MOST_WORK, wider)
        most = PASSES_BEFORE_REWIRING * max(self.effort, self.effort**0.5) * max(1, wider)
        left = self._passes((1 - REWIRED_SHARE) * FINAL_PASSES, MOST_WORK, wider)
        return min(left, max(FEWEST_PASSES, round(most)))

    @property
    def sweeps(self) -> int:
        usual = min(MOST_SWEEPS, SWEEPS * (SWEPT_LUTS / self.luts) ** SWEEP_POWER)
        return round(self.effort * usual * min(1, MANY_CLASSES / self.n_classes) ** CLASS_POWER)
