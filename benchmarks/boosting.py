"""Nets of 256 LUTs beside XGBoost's 300 trees: as a detector, as its pupil, and on two harder sets.

python benchmarks/boosting.py --data DIR [detector] [pupil] [unsw_nb15] [mitbih]
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from commands import qed
from samples import save_as_samples
from sklearn.model_selection import train_test_split
from xgboost import XGBClassifier

from qednet import QEDClassifier

LUTS, RATE, SPLITS = 256, 0.01, 3
LEARNING_RATES = (0.3, 0.1)  # XGBoost's default, and one that suits 300 trees


def boosted(rows: np.ndarray, labels: np.ndarray, learning_rate: float = LEARNING_RATES[-1]) -> XGBClassifier:
    trees = XGBClassifier(n_estimators=300, learning_rate=learning_rate, random_state=0)
    return trees.fit(rows, np.unique(labels, return_inverse=True)[1])


def boosted_accuracy(trees: XGBClassifier, data: dict) -> float:
    return np.mean(np.unique(data["y"])[trees.predict(data["X_test"])] == data["y_test"])


def random_splits(table: Path) -> Iterator[dict]:
    data = np.load(table)
    rows, labels = np.vstack([data["X"], data["X_test"]]), np.append(data["y"], data["y_test"])
    for seed in range(SPLITS):
        parts = train_test_split(rows, labels, stratify=labels, random_state=seed)
        yield dict(zip(("X", "X_test", "y", "y_test"), parts, strict=True))


def detector(folder: Path, scratch: Path) -> None:
    """XGBoost's threshold is set on the test rows, to pass as many negatives as the net does."""
    results = []
    for seed, split in enumerate(random_splits(folder / "magic.npz")):
        X, X_test, y, y_test = split["X"], split["X_test"], split["y"] == "g", split["y_test"] == "g"
        says = QEDClassifier(luts=LUTS, max_fpr=RATE, random_state=seed).fit(X, y).predict(X_test)
        scores, passed = boosted(X, y).predict_proba(X_test)[:, 1], says[~y_test].sum()
        negatives = np.sort(scores[~y_test])[::-1]
        theirs = [np.mean(scores[y_test] > negatives[n]) for n in (passed, int(RATE * len(negatives)))]
        results.append((says[~y_test].mean(), says[y_test].mean(), *theirs))
    for name, figures in [*enumerate(results), ("mean", np.mean(results, axis=0))]:
        line = "{}: {:.2%} false positives, recall {:.2%}; XGBoost {:.2%} there, and {:.2%} at the asked rate"
        print(line.format(name, *figures))


def pupil(folder: Path, scratch: Path) -> None:
    """One split's noise is as large as the gap, so random splits follow the table's own."""
    raw, table, teacher = scratch / "raw.npz", scratch / "magic.npz", scratch / "trees.json"
    results: dict[float, list] = {learning_rate: [] for learning_rate in LEARNING_RATES}
    for split in [np.load(folder / table.name), *random_splits(folder / table.name)]:
        np.savez(raw, **split)
        input_type, data = save_as_samples(raw, table), dict(np.load(table))
        flags = ["--input-type", input_type, "--luts", LUTS, "--teacher", teacher, "-o", scratch / "pupil"]
        for learning_rate, figures in results.items():
            trees = boosted(data["X"], data["y"], learning_rate)
            trees.save_model(teacher)
            net = qed("build", table, *flags)
            figures.append((boosted_accuracy(trees, data), net["accuracy"], net["teacher_agreement"]))
    line = "learning rate {}, split {}: XGBoost {:.2%}, its pupil {:.2%}; {:.2%} agree"
    for learning_rate, (own, *others) in results.items():
        for name, figures in [("own", own), *enumerate(others), ("mean", np.mean([own, *others], axis=0))]:
            print(line.format(learning_rate, name, *figures))


def hard_set(name: str, folder: Path, scratch: Path) -> None:
    table = scratch / f"{name}.npz"
    input_type, data = save_as_samples(folder / table.name, table), dict(np.load(table))
    flags = ["--folds", 0] if "groups" in data else []  # the test rows hold other groups
    net = qed("build", table, "--input-type", input_type, "--luts", LUTS, *flags, "-o", scratch / name)
    print(f"{name} as {input_type}: {net['accuracy']:.2%} in {net['luts']} LUTs;", end=" ")
    print(f"XGBoost {boosted_accuracy(boosted(data['X'], data['y']), data):.2%}")
    print(f"  recalls {net['recalls']}, mean error of a group {net['group_error']}")
    print(" ", net["certificate"]["sentence"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder of NAME.npz")
    parser.add_argument("parts", nargs="*", default=["detector", "pupil", "unsw_nb15", "mitbih"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            if run := {"detector": detector, "pupil": pupil}.get(part):
                run(arguments.data, Path(scratch))
            else:
                hard_set(part, arguments.data, Path(scratch))


if __name__ == "__main__":
    main()
