"""Fine's three bounds on the chance that the best net on the rows is `epsilon` worse than the best net.

They describe exact minimization over a family fixed beforehand. No trainer here meets that, so these are
figures to plan with and not guarantees.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from math import e, exp, lgamma, log, log2, log10, sqrt
from typing import Any

from qednet.bounds.capacity import Shape, committee, least_whole
from qednet.bounds.ranges import check
from qednet.errors import QedError, require

DEFAULT_EPSILON = 0.1
DEFAULT_DELTA = 0.05


@dataclass(frozen=True)
class Plan:
    """`n` rows give precision `epsilon` except with probability `delta`. Both are cut off at 1."""

    bound: str
    status: str
    solved_for: str
    n: int
    epsilon: float
    delta: float
    log10_delta: float  # tells apart the values that `delta` rounds to 0 or cuts off at 1
    vacuous: bool
    vc_dim: int | None = None
    n_approx: int | None = None  # the closed form of the VC size at delta = 1
    clusters: int | None = None  # a class

    def as_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Goal:
    """Up to two of the three. Delta, and then epsilon, take their defaults until one is left to solve for."""

    samples: int | None = None
    epsilon: float | None = None
    delta: float | None = None

    def __post_init__(self) -> None:
        check(samples=self.samples, epsilon=self.epsilon, delta=self.delta)
        require(
            None in (self.samples, self.epsilon, self.delta),
            "give at most two of --samples, --epsilon and --delta; the third is solved for",
        )


def vc_bound(
    vc_dim: int, *, samples: int | None = None, epsilon: float | None = None, delta: float | None = None
) -> Plan:
    """Solves delta = 6 (2n)^V / V! exp(-n epsilon^2 / 16) for the one that is not given.

    >>> vc_bound(50, epsilon=0.1, delta=1).n
    919261
    """
    check(vc_dim=vc_dim)
    return vc_plan(vc_dim, Goal(samples, epsilon, delta))


def vc_dimension(q_nodes: int, features: int, classes: int = 2) -> int:
    """An upper limit on the VC dimension of a QED net with real weights, from Sauer's lemma."""
    return Shape(q_nodes, features, 1, classes).vc_dim


def union_bound(
    q_nodes: int,
    features: int,
    bits: int,
    *,
    classes: int = 2,
    samples: int | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
) -> Plan:
    """Solves delta = 4 classes^(2^m) 2^(k m (d + 1)) exp(-n epsilon^2 / 2) for the one that is not given.

    >>> union_bound(5, 10, 1, epsilon=0.1, delta=1).n
    12339
    """
    return union_plan(Shape(q_nodes, features, bits, classes), Goal(samples, epsilon, delta))


def cluster_bound(
    clusters: int,
    *,
    classes: int = 2,
    samples: int | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
) -> Plan:
    """Solves delta = 4 classes^(2 classes clusters) exp(-n epsilon^2 / 2), for `clusters` clusters a class.

    >>> cluster_bound(10, epsilon=0.1, delta=1).n
    5823
    """
    return cluster_plan(clusters, classes, Goal(samples, epsilon, delta))


def planned_shape(
    q_nodes: int | None,
    features: int | None,
    bits: int,
    classes: int,
    experts: int | None,
    expert_inputs: int,
    vote_bits: int,
) -> Shape:
    """One dense net, or with `experts` a voting committee."""
    if q_nodes is None or features is None:
        raise QedError("give the net's shape: both -m and --features")
    tables = None if experts is None else committee(q_nodes, classes, experts, expert_inputs, vote_bits)
    return Shape(q_nodes, features, bits, classes, tables)


def all_plans(shape: Shape, clusters: int | None, goal: Goal) -> list[Plan]:
    """`clusters` is for each class. By default there is one cluster a cell, as Fine has it."""
    if clusters is None:
        clusters = -(-shape.cells // shape.classes)
    return [vc_plan(shape.vc_dim, goal), union_plan(shape, goal), cluster_plan(clusters, shape.classes, goal)]


def vc_plan(vc_dim: int, goal: Goal) -> Plan:
    def log_factor(rows: int) -> float:
        # The bound is stated for n > V. Below that, holding the factor keeps it vacuous, as it should be.
        return log(6) + vc_dim * log(2 * max(rows, vc_dim)) - lgamma(vc_dim + 1)

    plan = _solve("vc", "planning figure", log_factor, 16, goal)
    level = log(32 * e / plan.epsilon**2)
    return replace(plan, vc_dim=vc_dim, n_approx=round(16 * vc_dim / plan.epsilon**2 * (level + log(level))))


def union_plan(shape: Shape, goal: Goal) -> Plan:
    return _solve("union", "planning figure", lambda _: (2 + shape.net_bits) * log(2), 2, goal)


def cluster_plan(clusters: int, classes: int, goal: Goal) -> Plan:
    check(clusters=clusters, classes=classes)
    labellings = 2 * classes * clusters * log2(classes)
    plan = _solve("cluster", "estimate", lambda _: (2 + labellings) * log(2), 2, goal)
    return replace(plan, clusters=clusters)


def _solve(bound: str, status: str, log_factor: Callable[[int], float], divisor: int, goal: Goal) -> Plan:
    """Each bound is ln delta = log_factor(n) - n epsilon^2 / divisor."""
    if goal.samples is not None and goal.epsilon is not None:
        log_delta = log_factor(goal.samples) - goal.samples * goal.epsilon**2 / divisor
        delta = exp(min(0, log_delta))
        return Plan(
            bound, status, "delta", goal.samples, goal.epsilon, delta, log_delta / log(10), delta == 1
        )
    delta = goal.delta or DEFAULT_DELTA
    if goal.samples is not None:
        epsilon = min(1.0, sqrt(divisor * (log_factor(goal.samples) - log(delta)) / goal.samples))
        return Plan(bound, status, "epsilon", goal.samples, epsilon, delta, log10(delta), epsilon == 1)
    epsilon = goal.epsilon or DEFAULT_EPSILON
    rows = least_whole(lambda n: log_factor(n) - n * epsilon**2 / divisor <= log(delta), 1)
    return Plan(bound, status, "n", rows, epsilon, delta, log10(delta), epsilon == 1)
