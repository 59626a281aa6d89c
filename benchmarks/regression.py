"""The error of `--output-type` on three synthetic laws, beside least squares and boosted trees.

    python benchmarks/regression.py [--budgets 128 256] [--target ice40]

Each design is built on 8,000 rows, judged on 4,000 more, counted from its pins, and proved.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from commands import cost_of, qed
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression

TRAINING_ROWS, ROWS = 8_000, 12_000

Law = tuple[np.ndarray, np.ndarray, np.ndarray, str, str]  # rows, exact values, noise, and the two types


def nearly_linear(rng: np.random.Generator) -> Law:
    rows = (
        (rng.normal(0, 350, (ROWS, 6)) @ (np.eye(6) + rng.normal(0, 0.3, (6, 6)))).round().clip(-2048, 2047)
    )
    exact = rows @ [0.83, -0.41, 1.37, 0.11, -0.06, 0.52] + 2e-5 * rows[:, 0] ** 2
    return rows, exact, rng.normal(0, 2, ROWS), "s12", "s14"


def rough(rng: np.random.Generator) -> Law:
    rows = rng.integers(1024, size=(ROWS, 6))
    a, b, c, d, e, f = rows.T / 1023
    exact = 100 * np.sin(7 * (a + 0.6 * b)) * (c > 0.37) + 80 * np.abs(d - e) + 60 * ((a > 0.7) ^ (f > 0.21))
    return rows, exact, rng.normal(0, 3, ROWS), "u10", "s12.2"


def over_decades(rng: np.random.Generator) -> Law:
    rows = rng.lognormal(5, 1, (ROWS, 5)).round().clip(0, 65_535)
    exact = rows[:, 0] * np.sqrt(rows[:, 1] / 150) / (1 + rows[:, 2] / 200)
    return rows, exact, exact * rng.normal(0, 0.05, ROWS), "u16", "u16"


def measure(name: str, law: Law, budgets: list[int], target: str, builds: Path) -> dict:
    rows, exact, noise, input_type, output_type = law
    (X, X_test), (y, y_test) = (np.split(array, [TRAINING_ROWS]) for array in (rows, exact + noise))
    np.savez(data := builds / f"{name}.npz", X=X, y=y, X_test=X_test, y_test=y_test)
    peers = {
        "least squares": LinearRegression(),
        "20 trees of 8 leaves": HistGradientBoostingRegressor(
            learning_rate=0.5, max_iter=20, max_leaf_nodes=8
        ),
        "500 trees of 31": HistGradientBoostingRegressor(max_iter=500),
    }
    errors = {peer: model.fit(X, y).predict(X_test) - y_test for peer, model in peers.items()}
    errors["noise"] = noise[TRAINING_ROWS:]
    results: dict = {key: np.sqrt(np.mean(error**2)) for key, error in errors.items()}
    for budget in budgets:
        flags = ["--input-type", input_type, "--output-type", output_type, "--target", target]
        cost = cost_of("build", data, *flags, "--luts", budget, "-o", folder := builds / f"{name}_{budget}")
        results |= {
            f"{budget}: RMSE": qed("eval", folder, data, "--part", "test")["rmse"],
            f"{budget}: LUTs": qed("synth", folder, "--seeds", 0)["luts"],
            f"{budget}: build": f"{cost.cpu_seconds:.0f} CPU s, {cost.peak_mb:.0f} MB",
            f"{budget}: proof": qed("prove", folder)["verdict"],
        }
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--budgets", nargs="+", type=int, default=[128, 256])
    parser.add_argument("--target", default="xilinx")
    parser.add_argument("--builds", type=Path, default=Path("build/regression"))
    arguments = parser.parse_args()
    arguments.builds.mkdir(parents=True, exist_ok=True)
    laws = {law.__name__: law(np.random.default_rng(0)) for law in (nearly_linear, rough, over_decades)}
    given = arguments.budgets, arguments.target, arguments.builds
    print(pd.DataFrame({name: measure(name, law, *given) for name, law in laws.items()}).to_string())


if __name__ == "__main__":
    main()
