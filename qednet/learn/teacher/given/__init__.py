"""The user's own trained model, which a net can learn from in place of the labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import softmax

from qednet._support.errors import QedError, listed, require
from qednet.data.labels import class_indices
from qednet.learn.chunks import row_chunks
from qednet.model import Columns, Label, Net, oracle

# From numeric rows in the table's units to probabilities (rows, classes), in the model's order of classes.
Opinion = Callable[[np.ndarray], np.ndarray]
_LEAST_PROBABILITY = 1e-6
_LEAST_CONSISTENCY = 0.9  # of a teacher's scores with its own labels, for the scores to count


@dataclass(frozen=True)
class GivenTeacher:
    # Scores for each class, or for two classes only for the second; and labels, if it decides by itself.
    answer: Callable[[np.ndarray], tuple[Any, Any]]
    gives_probabilities: bool
    classes: Sequence[Label] | None = None
    feature_names: Sequence[str] | None = None
    n_features: int | None = None
    # Of the features that it takes as codes.
    categories: Mapping[int, Sequence[Label]] = field(default_factory=dict)


def opinion_of(
    teacher: GivenTeacher, columns: Columns, classes: tuple[Label, ...], real: np.ndarray
) -> Opinion:
    """The `real` rows show which values a category can have, and which labels the teacher gives."""
    features = _features_of(teacher, columns, real)

    def ask(rows: np.ndarray) -> tuple[np.ndarray, Any]:
        try:
            scores, labels = teacher.answer(features(rows))
            scores = np.asarray(scores, np.float64).reshape(len(rows), -1)
        except Exception as error:  # it is the user's code, and may raise anything
            raise QedError(f"the teacher cannot label the table's rows: {error}") from error
        require(np.isfinite(scores).all(), "the teacher gives NaN or infinity for some rows")
        if scores.shape[1] == 1:
            scores = np.hstack([1 - scores if teacher.gives_probabilities else 0 * scores, scores])
        return scores if teacher.gives_probabilities else softmax(scores, axis=1), labels

    (shares, labels), own = ask(real[:1]), teacher.classes
    if own is None and labels is not None:
        own = sorted({label for chunk in row_chunks(real) for label in ask(real[chunk])[1].tolist()})
    meanings = _meanings(own, teacher.classes is not None, shares.shape[1], classes)
    own = list(meanings)
    places = np.array(list(meanings.values()))[:, None] == np.arange(len(classes))

    def opinion(rows: np.ndarray) -> np.ndarray:
        shares, labels = ask(rows)
        if labels is not None:
            # Its label is the last word: scores may be of pairs of classes, or have the other sign.
            said = class_indices(own, np.ravel(labels))
            fits = (shares.argmax(axis=1) == said) & (shares.shape[1] == len(own))
            sure = (said[:, None] == np.arange(len(own))).astype(np.float64)
            shares = np.where(fits[:, None], shares, sure) if fits.mean() >= _LEAST_CONSISTENCY else sure
        shares = (shares @ places).clip(_LEAST_PROBABILITY)
        return (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)

    return opinion


def _meanings(own: Sequence[Label] | None, are_all: bool, width: int, classes: tuple[Label, ...]) -> dict:
    """For each of the teacher's labels in the order of its scores, the model's class or -1."""
    if own is not None:
        theirs = class_indices(classes, own).tolist()
        if set(theirs) >= set(range(len(classes))):
            return dict(zip(own, theirs, strict=True))
        if not are_all and min(theirs) >= 0:
            return {label: classes.index(label) for label in sorted(classes)}
        width = len(own) if are_all else width
        require(
            class_indices(range(width), own).min() >= 0,
            f"the teacher's classes are {listed(own)}, but the table's are {listed(classes)}",
        )
    require(
        width == len(classes),
        f"the teacher tells {width} classes apart, but the training rows have {len(classes)}",
    )
    return dict(enumerate(map(classes.index, sorted(classes))))


def places_by_name(wanted: Sequence[str], places: Mapping[str, Any]) -> list[Any]:
    """LightGBM writes a space in a name as an underscore."""
    places = {name.replace(" ", "_"): place for name, place in places.items()} | dict(places)
    missing = [name for name in wanted if name not in places]
    require(not missing, f"the teacher reads {listed(missing)}, which the table's features do not include")
    return [places[name] for name in wanted]


def _features_of(
    teacher: GivenTeacher, columns: Columns, real: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """From the model's rows to the teacher's: by name where both have names, and else by position."""
    inputs, places = columns.inputs, list(range(len(columns.inputs)))
    if teacher.feature_names and columns.named:
        # A bit has the name that pandas.get_dummies gives it, and a whole column of text is known by any bit.
        names = {c.name: i for i, c in enumerate(inputs)}
        names |= {f"{c.name}_{c.category}": i for i, c in enumerate(inputs) if c.category is not None}
        wanted = list(teacher.feature_names)
        if len(wanted) == len(inputs):  # a bit under another name is known by its place
            for i, c in enumerate(inputs):
                if c.category and wanted[i] not in names and wanted[i].endswith(c.category):
                    names[wanted[i]] = i
        places = places_by_name(wanted, names)
        for k, i in enumerate(places):
            is_text = inputs[i].category is not None and wanted[k] == inputs[i].name
            require(
                not is_text or k in teacher.categories,
                f"the teacher reads numbers in {wanted[k]!r}, not text",
            )
    require(
        teacher.n_features in (None, len(places)),
        f"the teacher takes {teacher.n_features} features, but the table gives {len(inputs):,}"
        + ", with one for each category of a text column" * any(c.category for c in inputs),
    )
    coders = {k: _coder(known, columns, places[k], real) for k, known in teacher.categories.items()}

    def features(rows: np.ndarray) -> np.ndarray:
        chosen = rows[:, places].astype(np.float64) if coders else rows[:, places]
        for k, coder in coders.items():
            chosen[:, k] = coder(rows)
        return chosen

    return features


def _coder(known: Sequence[Label], columns: Columns, place: int, real: np.ndarray) -> Callable:
    """From rows to a category's code, or else NaN. A synthetic value counts as the nearest real one."""
    bits = [i for i, c in enumerate(columns.inputs) if c.index == columns.inputs[place].index]
    is_text = columns.inputs[place].category is not None
    values = np.array([columns.inputs[i].category for i in bits]) if is_text else np.unique(real[:, place])
    codes = class_indices([label.strip() if isinstance(label, str) else label for label in known], values)
    require(codes.max() >= 0, f"the teacher knows none of the values of {columns.inputs[place].name!r}")
    coded = np.where(codes < 0, np.nan, codes)
    if is_text:
        return lambda rows: np.where(rows[:, bits].any(axis=1), coded[rows[:, bits].argmax(axis=1)], np.nan)
    return lambda rows: coded[np.searchsorted(values[:-1] / 2 + values[1:] / 2, rows[:, place])]


def _decisions(opinion: Opinion, rows: np.ndarray) -> np.ndarray:
    return np.concatenate([opinion(rows[chunk]).argmax(axis=1) for chunk in row_chunks(rows)])


def labels_by(opinion: Opinion, rows: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The teacher's class for each row. One that it never names keeps a row, since trainers need them all."""
    taught, firsts = _decisions(opinion, rows), np.unique(y, return_index=True)[1]
    while len(absent := np.setdiff1d(y[firsts], taught)):
        taught[firsts[absent]] = absent
    return taught


def agreement(opinion: Opinion, net: Net, rows: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """How often the teacher agrees with the net and with the labels, as fields of `Evidence`."""
    taught = _decisions(opinion, rows)
    ours = np.concatenate([oracle.predict(net, rows[chunk]) for chunk in row_chunks(rows)])
    return {
        "teacher_agreement": float(np.mean(taught == ours)),
        "teacher_accuracy": float(np.mean(taught == y)),
    }
