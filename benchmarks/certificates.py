"""The Occam bound of a default build on all training rows, beside its error on the test rows."""

import argparse
from pathlib import Path

import numpy as np

from qednet.bounds import holdout_bound
from qednet.bounds.certificate import certify_occam
from qednet.data.labels import class_indices
from qednet.learn.fit import fit_model
from qednet.learn.settings import Settings
from qednet.learn.tally import Tally

SETS = ["magic", "phoneme", "spam", "satellite", "penbased", "shuttle", "letter", "texture"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of NAME.npz")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--luts", type=int, help="train at this budget")
    arguments = parser.parse_args()

    print("| Set | Training rows | Model bits | Test error | Held-out bound | Occam bound | Gap, points |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in arguments.sets:
        data = np.load(arguments.data / f"{name}.npz")
        model = fit_model(data["X"], data["y"], Settings(luts=arguments.luts))
        occam = certify_occam(model)
        y = class_indices(model.classes, data["y_test"])
        errors, samples = Tally(model).add(data["X_test"], y).results().counts()
        error, gap = errors / samples, 100 * (occam.error_bound - errors / samples)
        print(
            f"| {name} | {occam.samples:,} | {occam.model_bits:,} | {error:.2%} "
            f"| {holdout_bound(errors, samples):.2%} | {occam.error_bound:.2%} | {gap:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
