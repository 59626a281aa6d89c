"""Fine's three bounds on the chance that the best net on the rows is `epsilon` worse than the best net.

They describe exact minimization over a family fixed beforehand. No trainer here meets that, so these are
figures to plan with and not guarantees.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from math import e, exp, lgamma, log, log2, log10, sqrt
from typing import Any, TypedDict, Unpack

from qednet._support.errors import QedError, require
from qednet._support.wording import arg
from qednet.bounds.capacity import Shape, committee, least_whole
from qednet.bounds.ranges import check

DEFAULT_EPSILON = 0.1
DEFAULT_DELTA = 0.05


@dataclass(frozen=True)
class Plan:
    """`n` rows give precision `epsilon` except with probability `delta`. Both are cut off at 1."""

    bound: str
    solved_for: str
    n: int
    epsilon: float
    delta: float
    log10_delta: float  # tells apart the values that `delta` rounds to 0 or cuts off at 1
    vacuous: bool
    status: str = "planning figure"
    vc_dim: int | None = None
    n_approx: int | None = None  # the closed form of the VC size at delta = 1
    clusters: int | None = None  # a class

    def as_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


class Goal(TypedDict, total=False):
    """Up to two of the three. Delta, and then epsilon, take their defaults until one is left to solve for."""

    samples: int | None
    epsilon: float | None
    delta: float | None


def vc_bound(vc_dim: int, **goal: Unpack[Goal]) -> Plan:
    """Solves delta = 6 (2n)^V / V! exp(-n epsilon^2 / 16) for the one that is not given.

    >>> vc_bound(50, epsilon=0.1, delta=1).n
    919261
    """
    check(vc_dim=vc_dim)
    # The bound is stated for n > V. Below that, holding the factor keeps it vacuous, as it should be.
    plan = _solve("vc", lambda n: log(6) + vc_dim * log(2 * max(n, vc_dim)) - lgamma(vc_dim + 1), 16, **goal)
    level = log(32 * e / plan.epsilon**2)
    return replace(plan, vc_dim=vc_dim, n_approx=round(16 * vc_dim / plan.epsilon**2 * (level + log(level))))


def vc_dimension(q_nodes: int, features: int, classes: int = 2) -> int:
    """An upper limit on the VC dimension of a QED net with real weights, from Sauer's lemma."""
    return Shape(q_nodes, features, 1, classes).vc_dim


def union_bound(q_nodes: int, features: int, bits: int, *, classes: int = 2, **goal: Unpack[Goal]) -> Plan:
    """Solves delta = 4 classes^(2^m) 2^(k m (d + 1)) exp(-n epsilon^2 / 2) for the one that is not given.

    >>> union_bound(5, 10, 1, epsilon=0.1, delta=1).n
    12339
    """
    return union_plan(Shape(q_nodes, features, bits, classes), **goal)


def union_plan(shape: Shape, **goal: Unpack[Goal]) -> Plan:
    return _solve("union", lambda _: (2 + shape.net_bits) * log(2), 2, **goal)


def cluster_bound(clusters: int, *, classes: int = 2, **goal: Unpack[Goal]) -> Plan:
    """Solves delta = 4 classes^(2 classes clusters) exp(-n epsilon^2 / 2), for `clusters` clusters a class.

    >>> cluster_bound(10, epsilon=0.1, delta=1).n
    5823
    """
    check(clusters=clusters, classes=classes)
    plan = _solve("cluster", lambda _: (2 + 2 * classes * clusters * log2(classes)) * log(2), 2, **goal)
    return replace(plan, status="estimate", clusters=clusters)


def planned_shape(
    q_nodes: int | None, features: int | None, bits: int, classes: int, experts: int | None, **each: int
) -> Shape:
    """One dense net, or with `experts` a voting committee, `each` of them as `committee` describes."""
    if q_nodes is None or features is None:
        raise QedError(f"give the net's shape: both {arg('q_nodes')} and {arg('features')}")
    tables = None if experts is None else committee(q_nodes, classes, experts, **each)
    return Shape(q_nodes, features, bits, classes, tables)


def all_plans(shape: Shape, clusters: int | None = None, **goal: Unpack[Goal]) -> list[Plan]:
    """`clusters` is for each class. By default there is one cluster a cell, as Fine has it."""
    clusters = -(-shape.cells // shape.classes) if clusters is None else clusters
    by_clusters = cluster_bound(clusters, classes=shape.classes, **goal)
    return [vc_bound(shape.vc_dim, **goal), union_plan(shape, **goal), by_clusters]


def _solve(
    bound: str,
    log_factor: Callable[[int], float],
    divisor: int,
    samples: int | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
) -> Plan:
    """Each bound is ln delta = log_factor(n) - n epsilon^2 / divisor."""
    check(samples=samples, epsilon=epsilon, delta=delta)
    if samples and epsilon:
        three = f"{arg('samples')}, {arg('epsilon')} and {arg('delta')}"
        require(not delta, f"give at most two of {three}; the third is solved for")
        log_delta = log_factor(samples) - samples * epsilon**2 / divisor
        delta = exp(min(0, log_delta))
        return Plan(bound, "delta", samples, epsilon, delta, log_delta / log(10), delta == 1)
    delta, epsilon = delta or DEFAULT_DELTA, epsilon or DEFAULT_EPSILON
    if samples:
        epsilon = min(1.0, sqrt(divisor * (log_factor(samples) - log(delta)) / samples))
    rows = samples or least_whole(lambda n: log_factor(n) - n * epsilon**2 / divisor <= log(delta), 1)
    return Plan(bound, "epsilon" if samples else "n", rows, epsilon, delta, log10(delta), epsilon == 1)
