"""Rare classes on new patients, and a trigger in the far tail.

python benchmarks/rare.py --mitbih FILE [--seeds 0 1 2]
python benchmarks/rare.py --trigger TRAINING.npz FRESH.npz
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from commands import cost_of, qed

import qednet


def balanced(table: Path, seeds: list[int], scratch: Path) -> None:
    flags, means = ["--input-type", "u16", "--luts", 256, "--class-weight", "balanced", "--folds", 0], []
    data = np.load(table)
    for seed in seeds:
        luts = qed("build", table, *flags, "--seed", seed, "-o", scratch / "net")["luts"]
        right = qednet.load(scratch / "net").predict(data["X_test"]) == data["y_test"]
        recalls = {label: right[data["y_test"] == label].mean() for label in np.unique(data["y"])}
        means.append(np.mean(list(recalls.values())))
        each = ", ".join(f"{label} {recall:.1%}" for label, recall in recalls.items())
        print(f"seed {seed}: mean recall {means[-1]:.1%} in {luts} LUTs; {each}", flush=True)
    print(f"mean {np.mean(means):.1%}")


def trigger(training: Path, fresh: Path, scratch: Path) -> None:
    cost = cost_of(
        "build", training, "--input-type", "u12", "--luts", 200, "--max-fpr", 1e-5, "-o", scratch / "net"
    )
    data = np.load(fresh)
    says, is_signal = qednet.load(scratch / "net").predict(data["X"]) == 1, data["y"] == 1
    print(
        f"recall {says[is_signal].mean():.1%}; {says[~is_signal].sum()} of {np.sum(~is_signal):,} others pass"
    )
    print(f"{cost.seconds:.0f} s, {cost.cpu_seconds:.0f} s of CPU, {cost.peak_mb:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--mitbih", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--trigger", type=Path, nargs=2, help="u12 columns in X, and y of 1 for a signal")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.mitbih:
            balanced(arguments.mitbih, arguments.seeds, Path(scratch))
        if arguments.trigger:
            trigger(*arguments.trigger, Path(scratch))


if __name__ == "__main__":
    main()
