"""The scikit-learn face of qednet."""

import copy
import dataclasses
from collections.abc import Mapping
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, check_random_state, estimator_html_repr
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from qednet._support.errors import require
from qednet.bounds.dependence import doubt_of, find_dependence
from qednet.data.frames import columns_of, rows_of
from qednet.data.groups_and_weights import group_name
from qednet.data.stream_arrays import are_recordings, labels_of, recordings_of
from qednet.data.timeline import Timeline
from qednet.flow.validation import with_provenance
from qednet.learn.fit import fit_model
from qednet.learn.sampling import check_sampling
from qednet.learn.settings import Settings
from qednet.learn.teacher.given.classifiers import from_classifier
from qednet.learn.teacher.given.files import read_teacher
from qednet.model import Columns, Model
from qednet.predictor import Predictor, Stream

if TYPE_CHECKING:
    from qednet.flow.design import Design


class QEDClassifier(ClassifierMixin, BaseEstimator):
    """A threshold-logic classifier with integer weights, which predicts exactly as its Verilog does.

    Parameters
    ----------
    q_nodes : int or "auto", default="auto"
        The number of hyperplanes, m. "auto" takes up to 10, and fewer if the rows support or need fewer.
    bits : int, default=4
        Bits in a weight, k, from 1 to 16. With `luts` it is a cap.
    input_bits : int, default=8
        The most bits in an encoded feature, from 1 to 16.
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
        name. The design then takes those samples, and `luts` counts its encoder too.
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
    n_jobs : int, default=None
        Threads for the search and for prediction; by default one a core. They never change a result.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
        For recordings, the number of channels.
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
        input_bits: int = 8,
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
        positive: Any = None,
        ordered: bool = False,
        independent: bool = False,
        teacher: Any = None,
        shape: tuple[int, ...] | int | str | None = None,
        window: int | None = None,
        hop: int | None = None,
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
        self.positive = positive
        self.ordered = ordered
        self.independent = independent
        self.teacher = teacher
        self.shape = shape
        self.window = window
        self.hop = hop
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Trains on every row of X (rows, features). A DataFrame's text columns become one-hot bits.

        `sample_weight` tells how much each row counts. `groups` names each row's subject, recording or run,
        which no split within training then parts.

        X may hold recordings instead: an array (recordings, channels, time), or a list of (channels, time).
        Then `sample_weight`, `groups` and y have an entry for each recording. That of y is a label, or an
        array with a label for each sample.
        """
        options = self.get_params(deep=False)
        seed = options.pop("random_state")
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        fit = self._fit_recordings if self.window is not None or are_recordings(X) else self._fit_rows
        model = fit(X, y, options | {"seed": seed}, groups, sample_weight)
        self.window_ = model.front_end and model.front_end.window
        self.q_nodes_ = len(model.net.q_layer)
        self.split_clusters_ = model.evidence.clusters and model.evidence.clusters.split
        self.teacher_agreement_ = model.evidence.teacher_agreement
        self.teacher_accuracy_ = model.evidence.teacher_accuracy
        self._predictor = Predictor(model, self.n_jobs if self.n_jobs != -1 else None)
        return self

    def _fit_rows(self, X: Any, y: Any, options: dict[str, Any], groups: Any, weights: Any) -> Model:
        X, y = validate_data(self, X, y, accept_sparse="csr", skip_check_array=_is_frame(X))
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        table = X.toarray() if sparse.issparse(X) else X
        columns = columns_of(table)
        if isinstance(self.teacher, str | PathLike):
            options["teacher"] = read_teacher(self.teacher, sparse.issparse(X))
        elif self.teacher is not None:
            options["teacher"] = from_classifier(self.teacher, X, columns)
        model = _fit(rows_of(table, columns), y, Settings(**options), columns, groups, weights)
        self.classes_ = _weighty_classes(y, weights)
        return model

    def _fit_recordings(self, X: Any, y: Any, options: dict[str, Any], groups: Any, weights: Any) -> Model:
        settings = Settings(**options)
        rows, lengths = recordings_of(X, settings.window)
        labels, of_samples = labels_of(y, lengths)
        check_classification_targets(labels)
        for name, given in (("groups", groups), ("sample_weight", weights)):
            fits = given is None or np.shape(given) == lengths.shape
            require(fits, f"{name} must have one entry for each of the {len(lengths):,} recordings")
        recording = np.arange(len(lengths), dtype=np.int32).repeat(lengths)
        sampling = check_sampling(len(lengths), groups, weights, settings.ordered)
        by_sample = sampling.take(recording)
        model = fit_model(
            rows,
            labels if of_samples else labels[recording],
            dataclasses.replace(settings, window=settings.window or int(lengths.min())),
            groups=by_sample.groups,
            weights=by_sample.weights,
            timeline=Timeline(recording),
        )
        self.classes_ = _weighty_classes(labels, (by_sample if of_samples else sampling).weights)
        self.n_features_in_ = rows.shape[1]
        self.__dict__.pop("feature_names_in_", None)  # of an earlier fit
        return with_provenance(model, None, _names_of(groups))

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
        check_is_fitted(self)
        if front_end := self._predictor.model.front_end:
            recordings = recordings_of(X, front_end.window, self._predictor.model.columns)
            y, of_samples = labels_of(y, recordings.lengths)
            if of_samples:
                shares, last = [], slice(front_end.window - 1, None, front_end.hop)
                for rows, labels in zip(
                    *(np.split(of, recordings.edges[1:-1]) for of in (recordings.rows, y)), strict=True
                ):
                    shares.append(accuracy_score(labels[last], self.stream().feed(rows.T)))
                return float(np.average(shares, weights=sample_weight))
        return super().score(X, y, sample_weight)

    def stream(self) -> Stream:
        """The start of a recording. Its `feed(samples)` gives the labels of the windows that they end."""
        check_is_fitted(self)
        return self._predictor.stream()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a model file, which `qednet.load`, `qed export` and the other commands read."""
        check_is_fitted(self)
        self._predictor.save(path)

    def export(self, folder: str | PathLike[str], **options: Any) -> "Design":
        """Writes the hardware as `qed export` does, whose flags are the options: `pipeline=2`, `name="net"`.

        `data` takes rows, not a file. The design has `luts`, `simulate()`, `prove()` and `synthesize()`.
        """
        check_is_fitted(self)
        return self._predictor.export(folder, **options)

    def _html_repr(self) -> str:
        """scikit-learn's diagram for a notebook, and below it the summary of the trained net."""
        summary = self._predictor._repr_html_() if self.__sklearn_is_fitted__() else ""
        return estimator_html_repr(self) + summary

    def _is_reversed(self) -> bool:
        """Whether `positive` has put the model's two classes in the opposite order to `classes_`."""
        classes = self._predictor.model.classes
        return classes != tuple(sorted(classes))

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        if self._predictor.model.front_end:
            return X
        return validate_data(self, X, reset=False, accept_sparse="csr", skip_check_array=_is_frame(X))

    def __sklearn_clone__(self) -> Self:
        """The teacher is copied whole, since a clone of it would be unfitted."""
        untaught = copy.copy(self).set_params(teacher=None)
        return BaseEstimator.__sklearn_clone__(untaught).set_params(teacher=copy.deepcopy(self.teacher))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.two_d_array = self.window is None
        tags.input_tags.three_d_array = True
        tags.classifier_tags.multi_class = self.max_fpr is None and self.positive is None
        return tags


def _fit(
    rows: np.ndarray, y: np.ndarray, settings: Settings, columns: Columns, groups: Any, weights: Any
) -> Model:
    """Like a build, it looks for dependence. But it prints no certificate, so it has nothing to warn of."""
    sampling = check_sampling(len(rows), groups, weights, settings.ordered)
    model = fit_model(rows, y, settings, columns, groups=sampling.groups, weights=sampling.weights)
    findings = []
    if not (settings.ordered or settings.independent):
        findings = find_dependence(
            rows, np.unique(y, return_inverse=True)[1], columns, groups=sampling.groups
        )
    return with_provenance(model, doubt_of(findings), _names_of(groups))


def _names_of(groups: Any) -> set[str]:
    return set() if groups is None else {group_name(str(name)) for name in set(np.asarray(groups).tolist())}


def _weighty_classes(labels: np.ndarray, weights: Any) -> np.ndarray:
    """A class whose rows all weigh nothing is not in the model."""
    return np.unique(labels if weights is None else labels[np.asarray(weights) > 0])


def _is_frame(X: Any) -> bool:
    """Frames are left whole, since scikit-learn would refuse their text and round their large integers."""
    return hasattr(X, "columns")
