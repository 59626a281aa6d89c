"""A teacher that is saved in a file. A pickle is never opened, since loading one runs its code."""

import json
import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from qednet._support.errors import QedError, require
from qednet.learn.teacher.given import GivenTeacher
from qednet.learn.teacher.given.classifiers import are_names


def read_teacher(source: str | PathLike[str], sparse: bool = False) -> GivenTeacher:
    """`sparse` says that the table leaves its zeros out."""
    path, library = Path(source), "ONNX"
    try:
        content = path.read_bytes()
        if path.suffix.lower() == ".onnx":
            return _read_onnx(path)
        library = "LightGBM" if content.startswith(b"tree") else "XGBoost"
        require(
            content.lstrip().startswith((b"{", b"tree")),
            f"the teacher {path} is in no format that qednet reads; pickles are never loaded. Use XGBoost's "
            "save_model (.json or .ubj), LightGBM's save_model, or ONNX (.onnx).",
        )
        return _read_lightgbm(content) if library == "LightGBM" else _read_xgboost(content, sparse)
    except QedError:
        raise
    except OSError as error:
        raise QedError(f"cannot read the teacher {path}: {error.strerror}") from None
    except ModuleNotFoundError as error:
        raise QedError(f"a teacher of {library} needs {error.name}: pip install {error.name}") from None
    except Exception as error:  # each library has errors of its own
        cause = str(error).strip().partition("\n")[0][:300]
        raise QedError(f"{library} cannot load the teacher {path}: {cause}") from None


def _read_xgboost(content: bytes, sparse: bool) -> GivenTeacher:
    import xgboost

    booster = xgboost.Booster(model_file=bytearray(content))
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    _require_classifier(objective, ("binary:logi", "multi:", "reg:logistic"))
    rounds = (0, int(booster.attr("best_iteration") or -1) + 1)  # as XGBClassifier stops
    categories = {}
    if "c" in (booster.feature_types or ()):
        stored = booster.get_categories(export_to_arrow=True)
        require(
            not stored.empty(),
            "the teacher reads categories as codes, and its file does not say which is which. Train it on a "
            "DataFrame with XGBoost 3.1 or later, or give it from Python.",
        )
        categories = {k: own.to_pylist() for k, (_, own) in enumerate(stored.to_arrow()) if own is not None}

    def answer(rows: np.ndarray) -> tuple[Any, None]:
        # To XGBoost, what a sparse matrix leaves out is missing, and not 0.
        matrix = xgboost.DMatrix(rows, missing=0 if sparse else None, feature_types=booster.feature_types)
        return booster.predict(
            matrix, output_margin=True, validate_features=False, iteration_range=rounds
        ), None

    return GivenTeacher(answer, False, None, booster.feature_names, booster.num_features(), categories)


def _read_lightgbm(content: bytes) -> GivenTeacher:
    import lightgbm

    booster = lightgbm.Booster(model_str=content.decode())
    _require_classifier(booster.params.get("objective", ""), ("binary", "multiclass", "cross_entropy"))
    require(
        not booster.pandas_categorical, "the teacher reads pandas' categories. Give it from Python instead."
    )
    names = booster.feature_name()
    known = names if are_names(names) else None
    return GivenTeacher(lambda rows: (booster.predict(rows), None), True, None, known, len(names))


def _require_classifier(objective: str, allowed: tuple[str, ...]) -> None:
    require(objective.startswith(allowed), f"the teacher is no classifier: its objective is {objective!r}")


def _read_onnx(path: Path) -> GivenTeacher:
    """By its path, since the weights may lie in a second file."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # its errors are raised too
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    inputs, outputs = session.get_inputs(), session.get_outputs()
    scoring = [out.name for out in outputs if re.search("float|double", out.type)][:1]
    deciding = [
        o.name for o in outputs if re.match(r"tensor\((u?int|string)", o.type) and o.shape[1:] in ([], [1])
    ]
    dtypes = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
    require(
        len(inputs) == 1 and inputs[0].type in dtypes and scoring,
        "an ONNX teacher must take one array of floats, and give probabilities or scores",
    )
    batch, *shape = inputs[0].shape
    require(all(isinstance(n, int) for n in shape), "an ONNX teacher must state how many features it takes")
    classes: list[Any] = []

    def answer(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        size = batch if isinstance(batch, int) and batch > 0 else len(rows)
        batches = np.resize(rows.astype(dtypes[inputs[0].type]), (-(-len(rows) // size), size, *shape))
        found = [session.run(scoring + deciding[:1], {inputs[0].name: part}) for part in batches]
        scores, *labels = (np.concatenate(parts)[: len(rows)] for parts in zip(*found, strict=True))
        if scores.dtype == object:  # ZipMap gives a dict for each row, from label to score
            classes[:] = sorted(scores[0])
            scores = np.array([[row[label] for label in classes] for row in scores])
        return scores.reshape(len(rows), -1), labels[0].ravel() if labels else None

    # The file does not say whether it gives probabilities, so a few rows are tried.
    n_features = int(np.prod(shape))
    trial = np.random.default_rng(0).normal(size=(64, n_features)) * np.geomspace(0.1, 1e3, 64)[:, None]
    scores, _ = answer(trial)
    add_up = scores.shape[1] == 1 or np.allclose(scores.sum(axis=1), 1, atol=0.01)
    are_shares = add_up and ((scores > -1e-4) & (scores < 1 + 1e-4)).all()
    return GivenTeacher(answer, bool(are_shares), classes or None, n_features=n_features)
