"""Sample sizes, and guarantees on the true error. docs/reference/bounds.md says what each assumes."""

from qednet.bounds.binomial import holdout_bound, occam_bound
from qednet.bounds.certificate import model_certificate
from qednet.bounds.planning import cluster_bound, union_bound, vc_bound, vc_dimension
from qednet.bounds.width import hughes_accuracy

__all__ = [
    "cluster_bound",
    "holdout_bound",
    "hughes_accuracy",
    "model_certificate",
    "occam_bound",
    "union_bound",
    "vc_bound",
    "vc_dimension",
]
