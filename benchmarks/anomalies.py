"""Detectors that learn one class of a set, and meet the other classes as anomalies in its test rows.

With --trials, it counts instead how often a certified false-positive rate is exceeded on simulated rows.
"""

import argparse
from pathlib import Path

import numpy as np
from commands import cost_of, qed

from qednet import QEDDetector, QedError

# The normal class and the input type.
SETS = {
    "shuttle": ("Rad.Flow", "s16"),
    "penbased": ("4", "u8"),
    "satellite": ("red soil", "u8"),
}
RATE = 0.1


def measure(data: Path, output: Path, sets: list[str], luts: int) -> None:
    print("| Set | Normal class | LUTs | AUC | Certified rate | Test rate | Recall | CPU s | MB | Proof |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|---|")
    for name in sets:
        (normal, kind), folder = SETS[name], output / name
        flags = "--anomaly", "--background", normal, "--input-type", kind, "--luts", luts
        cost = cost_of("build", data / f"{name}.npz", *flags, "-o", folder)
        facts, proof = qed("inspect", folder), qed("prove", folder, check=False)
        point, bound = facts["operating_point"], facts["certificate"]["fpr_bound"]
        rate = f"{bound:.0%}" if bound else "none"
        print(
            f"| {name} | {normal} | {facts['luts']} | {facts['auc']:.4f} | {rate} "
            f"| {point['fpr']:.2%} | {point['recall']:.1%} | {cost.cpu_seconds:.0f} | {cost.peak_mb:.0f} "
            f"| {proof['verdict']} |",
            flush=True,
        )


def long_tails(count: int, rng: np.random.Generator) -> tuple[np.ndarray, None]:
    return np.column_stack(
        [rng.standard_cauchy(count), rng.lognormal(0, 2, count), rng.pareto(1, count)]
    ), None


def in_groups(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each has four rows about a centre of its own."""
    groups = np.arange(4 * count) // 4
    return rng.standard_t(3, (count, 3))[groups] + rng.normal(0, 0.2, (len(groups), 3)), groups


def count_failures(trials: int) -> None:
    print("| Source | Builds | Refused | Median rate | Highest rate | Over the rate |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, source in (("long tails", long_tails), ("in groups", in_groups)):
        rates, (new, _) = [], source(50_000, np.random.default_rng(trials))
        for seed in range(trials):
            rows, groups = source(300, np.random.default_rng(seed))
            detector = QEDDetector(RATE, luts=24, effort=0.01, random_state=seed, independent=True, n_jobs=1)
            try:
                rates.append(np.mean(detector.fit(rows, groups=groups).predict(new) < 0))
            except QedError:
                continue
        print(
            f"| {name} | {trials} | {trials - len(rates)} | {np.median(rates):.1%} "
            f"| {max(rates):.1%} | {sum(rate > RATE for rate in rates)} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--data", type=Path, help="a folder of NAME.npz")
    mode.add_argument("--trials", type=int, help="builds for each source")
    parser.add_argument("--sets", nargs="+", default=list(SETS))
    parser.add_argument("--luts", type=int, default=256)
    parser.add_argument("--output", type=Path, default=Path("build/anomalies"))
    arguments = parser.parse_args()
    if arguments.trials:
        count_failures(arguments.trials)
    else:
        measure(arguments.data, arguments.output, arguments.sets, arguments.luts)


if __name__ == "__main__":
    main()
