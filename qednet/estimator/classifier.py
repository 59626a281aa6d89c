"""The estimator of classes."""

import copy
from collections.abc import Mapping
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from qednet._support.errors import QedError
from qednet._support.wording import for_numbers
from qednet.estimator.base import QEDEstimator
from qednet.learn.teacher.given.classifiers import from_classifier
from qednet.learn.teacher.given.files import read_teacher
from qednet.model import Columns, Model


class QEDClassifier(ClassifierMixin, QEDEstimator):
    """A threshold-logic classifier with integer weights, which predicts exactly as its Verilog does.

    Parameters
    ----------
    q_nodes : int or "auto", default="auto"
        The number of hyperplanes, m. "auto" takes as many as the rows support and need.
    bits : int, default=4
        Bits in a weight, k, from 1 to 16. With `luts` it is a cap.
    input_bits : int, default=None
        The most bits in an encoded feature, from 1 to 16. By default 8, or 12 where a single net needs them.
    refine : bool, default=True
        Whether the hyperplanes are trained on the labels, or left as bisectors of k-means centres.
    luts : int or "auto", default=None
        A budget of the target's LUTs. If given, a search chooses the shape of the model. "auto" tries
        several, and takes the smallest net that is about as good as the best.
    class_weight : dict or "balanced", default=None
        The cost of misclassifying a row, by label.
    random_state : int, RandomState or None, default=None
        An int gives the same net as `qed build --holdout 0 --seed` does.
    effort : float, default=1.0
        Multiplies the work of the search under `luts`.
    max_fpr : float, default=None
        For two classes: predict the positive one as often as this false-positive rate allows.
    clusters : int, default=None
        Forms this many clusters a class, and keeps the boundaries from splitting them.
    input_type : str or dict, default=None
        How the columns reach the chip: "u8", "s12", "s16.10", "u8,gain=s12", or a type for each column's
        name. "auto" is the narrowest type that holds a column of whole numbers. The design then takes those
        samples, and `luts` counts its encoder too.
    target : str, default=None
        The family of FPGAs that the net is learned for, such as "ice40", or "threshold" for threshold gates.
        By default it is the device's, or else "xilinx".
    device : str, default=None
        The part whose delays and size apply, such as "up5k".
    gates : int, default=None
        For the target "threshold", a budget of gates in place of `luts`.
    max_fan_in, max_weight : int, default=None
        The limits of one such gate; 8 and 15 unless given.
    mismatch : float, default=None
        The relative standard deviation of their weights, which the gates are built to bear.
    max_inputs : int, default=None
        The most columns that the net may read.
    latency_ns : float, default=None
        With `luts`, the longest estimated time from the port to the class, with no pipeline.
    reloadable : bool, default=False
        Whether the chip's tables, thresholds, offsets and biases can be written. See `qednet.retrain`.
    positive : label, default=None
        Of two classes, the one to detect; `classes_[1]` unless given. It is class 1 of the saved model.
    ordered : bool, default=False
        Whether the rows are in time order. The saved model then carries no guarantee.
    independent : bool, default=False
        Vouches for the rows. Otherwise the saved model carries no guarantee if they look dependent.
    teacher : fitted classifier or path, default=None
        The net follows it in place of the labels. It needs `predict_proba` or `decision_function`.
    shape : tuple or int, default=None
        With `luts`: the columns are an image, such as (28, 28), or a window of a signal, such as 64.
    window : int, default=None
        X holds recordings, and the net answers after this many samples. It needs `input_type`. If X holds
        recordings and no window is given, it is the length of the shortest.
    hop : int, default=None
        The samples from one answer to the next; by default the window.
    events : bool, default=False
        With `window`: the samples whose label is not `background` mark events, and each gets one answer.
    background : label, default=None
    trigger : path, default=None
        A saved model of events, whose trigger and gate this one keeps, so that both answer together.
    n_jobs : int, default=None
        Threads for the search and for prediction; by default one a core. They never change a result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
        For recordings, the number of channels.
    input_type_ : str or None
        The types of the columns, as `input_type` takes them. It pins those that "auto" chose.
    window_ : int or None
        The window of a model of recordings.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if `X` had column names.
    q_nodes_ : int
        The number of Q nodes in the trained net.
    split_clusters_ : int or None
        With `clusters`, the number of clusters whose rows do not all get the same class.
    teacher_agreement_, teacher_accuracy_ : float or None
        With `teacher`, the share of the training rows on which it agrees with the net, and with y.

    References
    ----------
    T. L. Fine, "Designing Linear Threshold Based Neural Network Pattern Classifiers", NIPS 1990.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> QEDClassifier(random_state=0).fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    def __init__(
        self,
        q_nodes: int | Literal["auto"] = "auto",
        bits: int = 4,
        input_bits: int | None = None,
        refine: bool = True,
        luts: int | Literal["auto"] | None = None,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        random_state: int | np.random.RandomState | None = None,
        *,
        effort: float = 1.0,
        max_fpr: float | None = None,
        clusters: int | None = None,
        input_type: str | Mapping[str, str] | None = None,
        target: str | None = None,
        device: str | None = None,
        gates: int | Literal["auto"] | None = None,
        max_fan_in: int | None = None,
        max_weight: int | None = None,
        mismatch: float | None = None,
        max_inputs: int | None = None,
        latency_ns: float | None = None,
        reloadable: bool = False,
        positive: Any = None,
        ordered: bool = False,
        independent: bool = False,
        teacher: Any = None,
        shape: tuple[int, ...] | int | str | None = None,
        window: int | None = None,
        hop: int | None = None,
        events: bool = False,
        background: Any = None,
        trigger: str | PathLike[str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.q_nodes = q_nodes
        self.bits = bits
        self.input_bits = input_bits
        self.refine = refine
        self.luts = luts
        self.class_weight = class_weight
        self.random_state = random_state
        self.effort = effort
        self.max_fpr = max_fpr
        self.clusters = clusters
        self.input_type = input_type
        self.target = target
        self.device = device
        self.gates = gates
        self.max_fan_in = max_fan_in
        self.max_weight = max_weight
        self.mismatch = mismatch
        self.max_inputs = max_inputs
        self.latency_ns = latency_ns
        self.reloadable = reloadable
        self.positive = positive
        self.ordered = ordered
        self.independent = independent
        self.teacher = teacher
        self.shape = shape
        self.window = window
        self.hop = hop
        self.events = events
        self.background = background
        self.trigger = trigger
        self.n_jobs = n_jobs

    def _checked_labels(self, y: np.ndarray) -> np.ndarray:
        if type_of_target(y, input_name="y") == "continuous":
            raise QedError(f"Unknown label type: continuous. The labels are no classes. {for_numbers()}.")
        check_classification_targets(y)
        return y

    def _options_for(self, X: Any, columns: Columns) -> dict[str, Any]:
        if isinstance(self.teacher, str | PathLike):
            return {"teacher": read_teacher(self.teacher, sparse.issparse(X))}
        return {} if self.teacher is None else {"teacher": from_classifier(self.teacher, X, columns)}

    def _describe(self, model: Model, labels: np.ndarray) -> None:
        self.classes_ = np.unique(labels)
        self.split_clusters_ = model.evidence.clusters and model.evidence.clusters.split
        self.teacher_agreement_ = model.evidence.teacher_agreement
        self.teacher_accuracy_ = model.evidence.teacher_accuracy

    def predict(self, X: Any) -> np.ndarray:
        """The label of each row; or of each recording, the likeliest on average over its windows."""
        X = self._checked(X)
        return self._predictor.predict(X).astype(self.classes_.dtype, copy=False)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities (rows, classes). The likeliest class is always the one that `predict` gives."""
        X = self._checked(X)
        probabilities = self._predictor.predict_proba(X)
        return probabilities[:, ::-1] if self._is_reversed() else probabilities

    def decision_function(self, X: Any) -> np.ndarray:
        """Whole-number scores: (rows, classes), or with two classes (rows), above 0 for `classes_[1]`.

        A recording's are its probabilities, or with two classes the second less the first.
        """
        X = self._checked(X)
        scores = self._predictor.decision_function(X)
        if not self._is_reversed():
            return scores
        return np.nextafter(-scores, 1) if scores.dtype.kind == "f" else 1 - scores  # a tie changes sides too

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows or recordings that get their label.

        Given a label for each sample, a recording counts by the share of its windows that get their last's.
        """
        if (played := self._by_window(X, y)) is not None:
            return float(np.average([accuracy_score(*pair) for pair in played], weights=sample_weight))
        return super().score(X, y, sample_weight)

    def _is_reversed(self) -> bool:
        """Whether `positive` has put the model's two classes in the opposite order to `classes_`."""
        classes = self._predictor.model.classes
        return classes != tuple(sorted(classes))

    def __sklearn_clone__(self) -> Self:
        """The teacher is copied whole, since a clone of it would be unfitted."""
        untaught = copy.copy(self).set_params(teacher=None)
        return BaseEstimator.__sklearn_clone__(untaught).set_params(teacher=copy.deepcopy(self.teacher))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.max_fpr is None and self.positive is None
        return tags
