"""What a model knows of its own quality. None of it takes part in a decision."""

from qednet.model.part import Part

# Row counts, indexed by true class and then by predicted class.
Confusion = tuple[tuple[int, ...], ...]


class Calibration(Part, frozen=True):
    """Turns a committee's scores into probabilities: softmax(scale * score + offsets)."""

    scale: float
    offsets: tuple[float, ...]


class ClusterCount(Part, frozen=True):
    """The outcome of cluster-respecting training."""

    per_class: int
    total: int
    split: int


class Evidence(Part, frozen=True):
    training: Confusion | None = None
    holdout: Confusion | None = None  # rows that played no part in any choice
    holdout_unknown: int = 0  # further held-out rows, of classes that training never saw; each is an error
    cell_counts: tuple[tuple[int, ...], ...] | None = None  # training rows by deciding cell, then by class
    class_weights: tuple[float, ...] | None = None
    calibration: Calibration | None = None
    clusters: ClusterCount | None = None
    fingerprint: str | None = None
