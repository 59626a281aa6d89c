"""Accuracy against area under `--luts`, beside the peers' designs in peers.csv.

    python benchmarks/frontier.py --data DIR [--target ice40] [--plot docs/reference/frontier.png]
    python benchmarks/frontier.py --data DIR --budgets auto
    python benchmarks/frontier.py --data DIR --reloadable --budgets 512
    python benchmarks/frontier.py --data DIR --sets mnist --shape 28x28 --budgets 1024 2048

Each design is built on the training rows, simulated on the test rows and counted by Yosys, from its pins.
A design that is already in --builds is measured as it stands, so a stopped run can go on.
Its build is then not timed.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from commands import Cost, cost_of, qed
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from samples import save_as_samples

from qednet._support.plots import save_plot

PEERS = pd.read_csv(Path(__file__).with_name("peers.csv"))
PEER_BUDGETS = [128, 256, 512, 1024, 2048, 4096]
OURS, THEIRS = "#0072b2", "#c8500a"


def measure(
    table: Path, budget: int | str, target: str, more: list[str], effort: float, builds: Path
) -> dict:
    data, folder = builds / table.name, builds / "_".join([table.stem, target, str(budget), *more])
    flags = [
        "--input-type",
        save_as_samples(table, data),
        "--target",
        target,
        "--holdout",
        0,
        "--effort",
        effort,
        *more,
    ]
    cost = Cost(np.nan, np.nan, np.nan)
    if not folder.exists():
        cost = cost_of("build", data, "--luts", budget, *flags, "-o", folder)
    np.save(folder / "test_rows.npy", np.load(data)["X_test"])
    # It exits with 1, and so stops the run, if the Verilog differs from the model on any row.
    qed("sim", folder, "--data", folder / "test_rows.npy")
    luts = qed("synth", folder, "--seeds", 0)["luts"]
    return {
        "set": data.stem,
        "budget": budget,
        "accuracy": 100 * qed("eval", folder, data, "--part", "test")["accuracy"],
        "luts": luts,
        "counted": qed("inspect", folder)["luts"],
        "peers": best_peer(data.stem, budget if isinstance(budget, int) else luts),
        "seconds": cost.seconds,
        "peak MB": cost.peak_mb,
    }


def budget_from(text: str) -> int | str:
    return text if text == "auto" else int(text)


def best_peer(name: str, budget: int) -> float:
    return PEERS.accuracy[(PEERS.set == name) & (PEERS.luts <= budget)].max()


def style(axes: Axes, title: str, ticks: list[int]) -> None:
    axes.set(title=title, xscale="log", xlim=(90, 5000))
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def draw(designs: pd.DataFrame) -> Figure:
    figure, names = Figure((12, 4.6), layout="constrained"), designs.set.unique()
    left, right = figure.subfigures(1, 2, width_ratios=(2, 4))
    axes, means = left.subplots(), designs.groupby("budget").accuracy.mean()
    peers = [np.mean([best_peer(name, budget) for name in names]) for budget in PEER_BUDGETS]
    axes.plot(means, "o-", color=OURS, label="qednet, from the pins")
    axes.plot(PEER_BUDGETS, peers, "s-", color=THEIRS, label="The best peer")
    style(axes, f"Mean of {len(names)} sets", PEER_BUDGETS)
    axes.set(xlabel="Budget, in six-input LUTs", ylabel="Test accuracy, %")
    axes.legend(loc="lower right", frameon=False)
    for i, name in enumerate(names):
        axes = right.add_subplot(2, -(-len(names) // 2), i + 1)
        ours, theirs = designs[designs.set == name], PEERS[PEERS.set == name].sort_values("luts")
        luts, best = [*theirs.luts, 5000], [*theirs.accuracy.cummax(), theirs.accuracy.max()]
        axes.step(luts, best, where="post", color=THEIRS)
        axes.plot(ours.budget, ours.accuracy, "o-", color=OURS, markersize=4)
        low, high = min(ours.accuracy.min(), best_peer(name, 128)), max(*ours.accuracy, *best)
        axes.set_ylim(low - 0.5, min(high + 0.5, 100.05))
        style(axes, name, PEER_BUDGETS[::2])
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder of NAME.npz")
    parser.add_argument("--sets", nargs="+", default=sorted(set(PEERS.set)))
    parser.add_argument("--budgets", nargs="+", type=budget_from, default=PEER_BUDGETS[:4])
    parser.add_argument("--target", default="xilinx")
    parser.add_argument("--shape")
    parser.add_argument("--reloadable", action="store_true")
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--builds", type=Path, default=Path("build/frontier"))
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()

    more = ["--shape", arguments.shape] * bool(arguments.shape) + ["--reloadable"] * arguments.reloadable
    designs = pd.DataFrame(
        measure(
            arguments.data / f"{name}.npz", budget, arguments.target, more, arguments.effort, arguments.builds
        )
        for name in arguments.sets
        for budget in arguments.budgets
    )
    print(designs.round(2).to_string(index=False), end="\n\n")
    print(designs.groupby("budget", sort=False)[["accuracy", "peers"]].mean().round(2).to_string())
    if arguments.plot:
        save_plot(arguments.plot, draw(designs))


if __name__ == "__main__":
    main()
