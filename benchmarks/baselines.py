"""The baselines at their defaults beside scikit-learn's, and the time that `qed compare` takes.

Run: python benchmarks/baselines.py --data DIR
"""

import argparse
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from qednet.baselines import LVQ, MLP, SLP, Boss, RBFNetwork

SETS = ["magic", "phoneme", "spam", "satellite", "penbased", "shuttle", "letter", "texture"]


def models() -> dict:
    """scikit-learn's get standardized rows, without which they do far worse."""
    return {
        "LogisticRegression": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "SLP": SLP(random_state=0),
        "MLPClassifier": make_pipeline(
            StandardScaler(), MLPClassifier((MLP().hidden_units,), random_state=0)
        ),
        "MLP": MLP(random_state=0),
        "RBFNetwork": RBFNetwork(random_state=0),
        "LVQ": LVQ(random_state=0),
        "Boss": Boss(random_state=0),
    }


def print_accuracies(folder: Path, sets: list[str]) -> None:
    tables = [dict(np.load(folder / f"{name}.npz")) for name in sets]
    print("| Test accuracy, % |", " | ".join(sets), "| mean | CPU s |\n" + "|---" * (len(sets) + 3) + "|")
    for name, model in models().items():
        started = time.process_time()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            scores = [100 * model.fit(t["X"], t["y"]).score(t["X_test"], t["y_test"]) for t in tables]
        cells = [
            *(f"{s:.1f}" for s in scores),
            f"{np.mean(scores):.2f}",
            f"{time.process_time() - started:.0f}",
        ]
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def print_margins() -> None:
    print("\nMargin of the SLP over a linear SVM's, on 10 separable sets of 60 rows each:")
    y, rng = np.arange(60) % 2, np.random.default_rng(0)
    for n_features in (2, 10, 100):
        ratios = []
        while len(ratios) < 10:
            X = rng.normal(size=(60, n_features)) + 5 * np.outer(y, np.eye(n_features)[0])
            if (widest := margin(SVC(kernel="linear", C=1e4, tol=1e-6).fit(X, y), X, y)) > 0.05:
                slp = SLP.classic(step_growth=1.1, max_iter=3000).fit(X, y)
                ratios.append(margin(slp, X, y) / widest)
        print(f"  {n_features} features: least {min(ratios):.3f}, mean {np.mean(ratios):.3f}")


def margin(model, X: np.ndarray, y: np.ndarray) -> float:
    return np.min((2 * y - 1) * model.decision_function(X)) / np.linalg.norm(model.coef_)


def time_compare(path: Path) -> None:
    print(f"\nqed compare {path.name}", flush=True)
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "qednet", "compare", path], check=True)
    cpu_seconds = os.times().children_user + os.times().children_system
    print(f"\n{time.perf_counter() - started:.0f} s on the clock, {cpu_seconds:.0f} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of NAME.npz")
    parser.add_argument("--sets", nargs="+", default=SETS, help="`qed compare` is timed on the first")
    parser.add_argument("--part", choices=["accuracy", "margin", "compare"], help="run only this part")
    options = parser.parse_args()
    if options.part in (None, "accuracy"):
        print_accuracies(options.data, options.sets)
    if options.part in (None, "margin"):
        print_margins()
    if options.part in (None, "compare"):
        time_compare(options.data / f"{options.sets[0]}.npz")


if __name__ == "__main__":
    main()
