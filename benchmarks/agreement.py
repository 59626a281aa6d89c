"""Checks that the oracle, the engine and both Verilog styles agree on every test row of each set.

    python benchmarks/agreement.py --data DIR

Each set gets a default build. Exits with 1 if any row differs.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from commands import qed

from qednet.backends.engine import Engine
from qednet.backends.hdl.options import STYLES
from qednet.model import oracle
from qednet.model.storage import read_model

SETS = ["letter", "magic", "penbased", "phoneme", "satellite", "shuttle", "spam", "texture"]


def differences(data: Path, scratch: Path) -> tuple[int, list[int]]:
    """The number of test rows, and how many of them the engine and each style get other than the oracle."""
    rows = np.load(data)["X_test"]
    np.save(scratch / "rows.npy", rows)
    qed("build", data, "-o", scratch / "build")
    net = read_model(scratch / "build").net
    counts = [int(np.count_nonzero(Engine(net).classify(rows) != oracle.predict(net, rows)))]
    for style in STYLES:
        qed("export", scratch / "build", "--style", style, "-o", scratch / style)
        # A simulation that finds a difference exits with 1, and still prints its result.
        result = qed("sim", scratch / style, "--data", scratch / "rows.npy", check=False)
        counts.append(result["wrong"] + abs(len(rows) - result["checked"]))
    return len(rows), counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder of NAME.npz")
    parser.add_argument("--sets", nargs="+", default=SETS)
    args = parser.parse_args()

    line = "{:10}{:>8}{:>10}{:>10}{:>10}".format
    print(line("set", "rows", "engine", *STYLES))
    total = 0
    for name in args.sets:
        with tempfile.TemporaryDirectory() as scratch:
            rows, counts = differences(args.data / f"{name}.npz", Path(scratch))
        print(line(name, rows, *counts), flush=True)
        total += sum(counts)
    return 1 if total else 0


if __name__ == "__main__":
    sys.exit(main())
