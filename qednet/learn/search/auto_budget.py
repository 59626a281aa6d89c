"""An automatic budget: short searches trace accuracy against area, and a long one builds the chosen size."""

from collections.abc import Callable

from qednet.learn.shapes.budget import Budget
from qednet.model import Net
from qednet.progress import Progress, silent

RUNGS = (16, 32, 64, 128, 256, 512, 1_024)
LARGEST_AUTO = RUNGS[-1]
RUNG_EFFORT = 0.2
# A net is about as good as the best if it loses a floor and a share of the best's error, up to a limit.
LEAST_LOSS, LOSS_SHARE, MOST_LOSS = 0.001, 0.6, 0.007


def smallest_good_net(
    best_within: Callable[[int, float, Progress], Net],
    accuracy_of: Callable[[Net], float],
    budget: Budget,
    n_classes: int,
    effort: float,
    progress: Progress,
) -> tuple[Net, tuple[tuple[int, float], ...]]:
    """Also returns the curve: the area and the accuracy of each rung's net."""
    rungs, nets = [rung for rung in RUNGS if rung >= n_classes or rung == LARGEST_AUTO], []
    for step, rung in enumerate(rungs):
        progress("Tracing accuracy against area", step / len(rungs))
        nets.append(best_within(rung, RUNG_EFFORT * effort, silent))
    accuracies = list(map(accuracy_of, nets))
    loss = min(MOST_LOSS, LEAST_LOSS + LOSS_SHARE * (1 - max(accuracies)))
    chosen = next(step for step, accuracy in enumerate(accuracies) if accuracy >= max(accuracies) - loss)
    nets[chosen] = max(nets[chosen], best_within(rungs[chosen], effort, progress), key=accuracy_of)
    curve = {(budget.luts_of(net), round(min(1, accuracy_of(net)), 5)) for net in nets}
    return nets[chosen], tuple(sorted(curve))
