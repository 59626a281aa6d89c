"""All the bounds of one trained model."""

from dataclasses import dataclass

from qednet.bounds.capacity import shape_of
from qednet.bounds.certificate import Certificate, certify, certify_occam
from qednet.bounds.planning import Goal, Plan, all_plans
from qednet.model import ClusterCount, Model


@dataclass(frozen=True)
class TrainedBounds:
    plans: list[Plan]
    occam: Certificate
    holdout: Certificate | None
    clusters: ClusterCount | None


def bounds_of(model: Model, epsilon: float, delta: float) -> TrainedBounds:
    occam, clusters = certify_occam(model, delta), model.evidence.clusters
    plans = all_plans(
        shape_of(model.net), clusters.per_class if clusters else None, Goal(None, epsilon, delta)
    )
    return TrainedBounds(plans, occam, certify(model, delta) if model.evidence.holdout else None, clusters)
