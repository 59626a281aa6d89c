"""An automatic budget: short searches trace accuracy against area, and a long one builds the chosen size."""

from collections.abc import Callable

from qednet._support.progress import Progress, silent
from qednet.learn.shapes.budget import Budget
from qednet.learn.shapes.distillation import DistillationSet
from qednet.model import Net

AUTO_BUDGETS = (16, 32, 64, 128, 256, 512, 1_024)
SHORT_EFFORT = 0.2
# A net is about as good as the best if it loses a floor and a share of the best's error, up to a limit.
LEAST_LOSS, LOSS_SHARE, MOST_LOSS = 0.001, 0.6, 0.007


def smallest_good_net(
    best_within: Callable[[int, float, Progress], Net],
    data: DistillationSet,
    budget: Budget,
    effort: float,
    progress: Progress,
) -> tuple[Net, tuple[tuple[int, float], ...]]:
    """Also returns the curve: the area and the accuracy of each short search's net."""
    sizes, nets = [size for size in AUTO_BUDGETS if size >= data.n_classes or size == AUTO_BUDGETS[-1]], []
    for step, size in enumerate(sizes):
        progress("Tracing accuracy against area", step / len(sizes))
        nets.append(best_within(size, SHORT_EFFORT * effort, silent))
    accuracies = list(map(data.score, nets))
    loss = min(MOST_LOSS, LEAST_LOSS + LOSS_SHARE * (1 - max(accuracies)))
    chosen = next(step for step, accuracy in enumerate(accuracies) if accuracy >= max(accuracies) - loss)
    nets[chosen] = max(nets[chosen], best_within(sizes[chosen], effort, progress), key=data.score)
    curve = {(budget.luts_of(net), round(min(1, max(0, data.score(net))), 5)) for net in nets}
    return nets[chosen], tuple(sorted(curve))
