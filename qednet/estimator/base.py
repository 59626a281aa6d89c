"""What the estimators of every kind of output share."""

import dataclasses
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state, estimator_html_repr
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from qednet._support.errors import require
from qednet.bounds.dependence import doubt_of, find_dependence
from qednet.data.frames import columns_of, rows_of
from qednet.data.groups_and_weights import group_name
from qednet.data.marks import side_by_side
from qednet.data.stream_arrays import are_recordings, labels_of, recordings_of
from qednet.data.timeline import Timeline
from qednet.flow.validation import with_provenance
from qednet.learn.fit import fit_model
from qednet.learn.input_types import input_type_of
from qednet.learn.sampling import check_sampling
from qednet.learn.settings import Settings
from qednet.model import Columns, Model
from qednet.predictor import Predictor, Stream

if TYPE_CHECKING:
    from qednet.flow.design import Design


class QEDEstimator(BaseEstimator):
    """A subclass's parameters are `random_state` and options of `Settings`, these two among them."""

    window: int | None
    n_jobs: int | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Trains on every row of X (rows, features). A DataFrame's text columns become one-hot bits.

        `sample_weight` tells how much each row counts. `groups` names each row's subject, recording or run,
        which no split within training then parts.

        X may hold recordings instead: an array (recordings, channels, time), or a list of (channels, time).
        Then `sample_weight`, `groups` and y have an entry for each recording. That of y is a label, or an
        array with a label for each sample.
        """
        options = self._options()
        seed = options.pop("random_state")
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        fit = self._fit_recordings if self.window is not None or are_recordings(X) else self._fit_rows
        model = fit(X, y, options | {"seed": seed}, groups, sample_weight)
        self.window_ = model.front_end and model.front_end.window
        self.input_type_ = input_type_of(model)
        self.q_nodes_ = len(model.net.q_layer)
        self._predictor = Predictor(model, self.n_jobs if self.n_jobs != -1 else None)
        return self

    def _fit_rows(self, X: Any, y: Any, options: dict[str, Any], groups: Any, weights: Any) -> Model:
        if options.get("anomaly"):
            X = validate_data(self, X, accept_sparse="csr", skip_check_array=_is_frame(X))
            y = np.zeros(X.shape[0], np.int8)
        else:
            X, y = validate_data(self, X, y, accept_sparse="csr", skip_check_array=_is_frame(X))
        y = self._checked_labels(column_or_1d(y, warn=True))
        table = X.toarray() if sparse.issparse(X) else X
        columns = columns_of(table)
        settings = Settings(**options | self._options_for(X, columns))
        model = _fit(rows_of(table, columns), y, settings, columns, groups, weights)
        self._describe(model, _weighty(y, weights))
        return model

    def _fit_recordings(self, X: Any, y: Any, options: dict[str, Any], groups: Any, weights: Any) -> Model:
        settings = Settings(**options)
        rows, lengths = recordings_of(X, settings.window)
        labels, of_samples = labels_of(np.zeros(len(lengths), np.int8) if settings.anomaly else y, lengths)
        labels = self._checked_labels(labels)
        require(of_samples or not settings.events, "events need a label for each sample, which marks them")
        require(settings.window or not settings.events, "events need a window, within which each is answered")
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
        self._describe(model, _weighty(labels, (by_sample if of_samples else sampling).weights))
        self.n_features_in_ = rows.shape[1]
        self.__dict__.pop("feature_names_in_", None)  # of an earlier fit
        return with_provenance(model, None, _names_of(groups))

    def _options(self) -> dict[str, Any]:
        return self.get_params(deep=False)

    def _checked_labels(self, y: np.ndarray) -> np.ndarray:
        """Refuses labels of another kind than the estimator's."""
        return y

    def _options_for(self, X: Any, columns: Columns) -> dict[str, Any]:
        """Those options of `Settings` that cannot be stated until the table is known."""
        return {}

    def _describe(self, model: Model, labels: np.ndarray) -> None:
        """Sets the fitted attributes that only this kind has. `labels` are those that were learned from."""

    def predict_positions(self, X: Any) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each recording: the index of the last sample read for each answer, and the answers."""
        check_is_fitted(self)
        return self._predictor.predict_positions(X)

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

    def _by_window(self, X: Any, y: Any) -> list[tuple[np.ndarray, np.ndarray]] | None:
        """Given a label for each sample: of each recording, its windows' last labels and their answers."""
        check_is_fitted(self)
        if not (front_end := self._predictor.model.front_end):
            return None
        recordings = recordings_of(X, front_end.window, self._predictor.model.columns)
        y, of_samples = labels_of(y, recordings.lengths)
        if not of_samples:
            return None
        parts = zip(np.split(y, recordings.edges[1:-1]), self.predict_positions(X), strict=True)
        if (background := self._predictor.model.background) is not None:
            return [side_by_side(labels, *found, background, front_end.window) for labels, found in parts]
        return [(labels[lasts], answers) for labels, (lasts, answers) in parts]

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        if self._predictor.model.front_end:
            return X
        return validate_data(self, X, reset=False, accept_sparse="csr", skip_check_array=_is_frame(X))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.two_d_array = self.window is None
        tags.input_tags.three_d_array = True
        return tags


def _fit(
    rows: np.ndarray, y: np.ndarray, settings: Settings, columns: Columns, groups: Any, weights: Any
) -> Model:
    """Like a build, it looks for dependence. But it prints no certificate, so it has nothing to warn of."""
    sampling = check_sampling(len(rows), groups, weights, settings.ordered)
    model = fit_model(rows, y, settings, columns, groups=sampling.groups, weights=sampling.weights)
    findings = []
    if not (settings.ordered or settings.independent):
        y = y if settings.numeric else np.unique(y, return_inverse=True)[1]
        findings = find_dependence(rows, y, columns, groups=sampling.groups)
    return with_provenance(model, doubt_of(findings), _names_of(groups))


def _names_of(groups: Any) -> set[str]:
    return set() if groups is None else {group_name(str(name)) for name in set(np.asarray(groups).tolist())}


def _weighty(labels: np.ndarray, weights: Any) -> np.ndarray:
    """A class whose rows all weigh nothing is not in the model."""
    return labels if weights is None else labels[np.asarray(weights) > 0]


def _is_frame(X: Any) -> bool:
    """Frames are left whole, since scikit-learn would refuse their text and round their large integers."""
    return hasattr(X, "columns")
