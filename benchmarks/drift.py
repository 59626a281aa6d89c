"""How much of what a drift costs `qed retrain` wins back.

    python benchmarks/frontier.py --data DIR --reloadable --budgets 512
    python benchmarks/drift.py --sets penbased satellite [--gains 0.6 0.9] [--pedestal 0.08]

Each column gets a gain of its own, and a pedestal that is a share of the largest value. The designs and their
samples are those that frontier.py left in --builds. Accuracy is on the test rows.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from commands import cost_of, qed

from qednet.model.storage import read_model


def measure(name: str, gains: list[float], pedestal: float, builds: Path) -> dict:
    data, old = builds / f"{name}.npz", builds / f"{name}_xilinx_512_--reloadable"
    drifted, new = builds / f"{name}_drifted.npz", builds / f"{name}_retrained"
    arrays, kind = dict(np.load(data)), read_model(old).net.samples[0]
    gain, shift = np.random.default_rng(0).uniform(*gains, arrays["X"].shape[1]), pedestal * arrays["X"].max()
    for part in ("X", "X_test"):
        arrays[part] = np.rint(arrays[part] * gain + shift).clip(kind.lowest, kind.highest).astype(np.int32)
    np.savez(drifted, **arrays)
    cost = cost_of("retrain", old, drifted, "-o", new)
    before, stale, retrained = (
        100 * qed("eval", folder, rows, "--part", "test")["accuracy"]
        for folder, rows in ((old, data), (old, drifted), (new, drifted))
    )
    won = 100 * (retrained - stale) / (before - stale)
    figures = {"before": before, "stale": stale, "retrained": retrained, "won back, %": won}
    return {"set": name} | figures | cost._asdict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sets", nargs="+", default=["penbased", "satellite"])
    parser.add_argument("--gains", nargs=2, type=float, default=[0.6, 0.9])
    parser.add_argument("--pedestal", type=float, default=0.08)
    parser.add_argument("--builds", type=Path, default=Path("build/frontier"))
    arguments = parser.parse_args()
    rows = (measure(name, arguments.gains, arguments.pedestal, arguments.builds) for name in arguments.sets)
    print(pd.DataFrame(rows).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
