"""The time and peak memory of whole commands: start-up, builds on millions of rows, and `qed eval` on 4 GB.

Run: python benchmarks/scale.py --data DIR
It needs 5 GB in the temporary folder (TMPDIR), and removes what it writes.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from commands import cost_of

FEATURES = 16
CHUNK_ROWS = 50_000
PARTS = ["start", "build", "eval"]


def measure(what: str, *arguments: object) -> float:
    """Runs `qed`, prints a line of the table, and returns the seconds that it took."""
    cost = cost_of(*arguments)
    print(f"| {what} | {cost.seconds:.2f} | {cost.cpu_seconds:.2f} | {cost.peak_mb:,.0f} |", flush=True)
    return cost.seconds


def write_table(path: Path, n_rows: int) -> Path:
    """Overlapping Gaussian clusters in two classes, with the label last.

    It is written in chunks, since a child's peak memory starts from its parent's.
    """
    rng = np.random.default_rng(0)
    centres = rng.normal(0, 0.7, (8, FEATURES))
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": (n_rows, FEATURES + 1)}
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, n_rows, CHUNK_ROWS):
            clusters = rng.integers(len(centres), size=min(CHUNK_ROWS, n_rows - start))
            rows = centres[clusters] + rng.standard_normal((len(clusters), FEATURES), np.float32)
            file.write(np.column_stack([rows, clusters % 2]).astype("<f4").data)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with magic.npz")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()

    print("| Command | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        table, model = scratch / "table.npy", scratch / "model"
        measure("build, 10,000 rows, to fill the caches", "build", write_table(table, 10_000), "-o", model)
        if "start" in arguments.parts:
            measure("--help", "--help")
            for state in ("first", "warm"):
                measure(
                    f"build magic, {state}", "build", arguments.data / "magic.npz", "-o", scratch / "magic"
                )
        if "eval" in arguments.parts:
            n_rows = 2**32 // (4 * (FEATURES + 1))
            measure(f"eval, 4 GiB of {n_rows:,} rows", "eval", model, write_table(table, n_rows))
        if "build" in arguments.parts:
            small, large = (
                measure(f"build, {n_rows:,} rows", "build", write_table(table, n_rows), "-o", model)
                for n_rows in (10**6, 10**7)
            )
            print(f"\nTen times the rows take {large / small:.1f} times as long.")


if __name__ == "__main__":
    main()
