"""Sample size against precision, as a picture."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from qednet._support.plots import check_plot_path, save_plot
from qednet._support.wording import arg
from qednet.bounds.capacity import Shape
from qednet.bounds.planning import Plan, all_plans


def plot_sample_sizes(path: Path, shape: Shape, clusters: int | None, marked: list[Plan]) -> None:
    """A curve through each of the `marked` plans, which `all_plans` gave for this shape."""
    check_plot_path(path, arg("plot"))
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    finest = max(1e-12, min(0.01, *(plan.epsilon / 2 for plan in marked)))
    epsilons = np.geomspace(finest, 1, 40).tolist()
    for i, plan in enumerate(marked):
        delta = max(plan.delta, 1e-300)
        sizes = [float(all_plans(shape, clusters, epsilon=e, delta=delta)[i].n) for e in epsilons]
        [curve] = axes.loglog(epsilons, sizes, label=f"{plan.bound} ({plan.status}), delta = {delta:.3g}")
        if not plan.vacuous:
            axes.plot(plan.epsilon, float(plan.n), "o", color=curve.get_color())
    axes.set(xlabel="precision (epsilon)", ylabel="training rows")
    axes.set_title(f"m = {shape.q_nodes}, d = {shape.features:,}, k = {shape.bits}, {shape.classes} classes")
    axes.grid(alpha=0.3)
    axes.legend()
    save_plot(path, figure)
