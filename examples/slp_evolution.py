"""A single-layer perceptron passes through seven statistical classifiers as it trains (Raudys 4.1).

Run: python examples/slp_evolution.py [PLOT]
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from qednet.baselines import SLP, gaussian_error

COLOURS = {
    "Euclidean": "C0",
    "regularized": "C1",
    "Fisher": "C2",
    "pseudo-Fisher": "C5",
    "robust": "C3",
    "minimum empirical error": "C4",
    "maximum margin": "C6",
}


def draw(means, covariance, rows_a_class, seed):
    y = np.repeat([0, 1], rows_a_class)
    noise = np.random.default_rng(seed).normal(size=(len(y), len(covariance)))
    return means[y] + noise @ np.linalg.cholesky(covariance).T, y


def plot_boundaries(panel, X, y, slp):
    panel.scatter(*X.T, c=np.where(y, "black", "white"), edgecolors="black", s=16, zorder=3)
    panel.set(title="Boundaries on the way", xlim=(-3.5, 3.5), ylim=(-3.5, 3.5), aspect="equal")
    for name, i in slp.milestones(X, y).items():
        normal, bias = slp.coef_path_[i, 0], slp.intercept_path_[i, 0]
        foot = -bias * normal / (normal @ normal)
        panel.axline(foot, foot + np.array([-normal[1], normal[0]]), color=COLOURS[name])


def plot_errors(panel, X, y, slp, means, covariance):
    errors = gaussian_error(slp.coef_path_[:, 0], slp.intercept_path_[:, 0], means, covariance)
    title = f"{X.shape[1]} features, {len(X)} rows"
    print(title)
    iterations = np.arange(1, len(errors) + 1)
    panel.semilogx(iterations, errors, color="black", label="true error (eq. 4.22)")
    panel.semilogx(iterations, slp.history_.training_error, color="silver", label="training error")
    for name, i in slp.milestones(X, y).items():
        print(f"  {name:24} iteration {i + 1:4}  true error {errors[i]:.4f}")
        # A large ring stays in sight when the next classifier is reached in the same iteration.
        ring = {"markersize": 12, "fillstyle": "none"} if name == "robust" else {}
        panel.plot(i + 1, errors[i], "o", color=COLOURS[name], label=name, **ring)
    panel.set(title=title, xlabel="iteration", ylabel="error")
    panel.legend(fontsize="small")


def main(plot="slp_evolution.png"):
    figure = Figure((14, 4.6), layout="constrained")
    boundaries, narrow, wide = figure.subplots(1, 3)

    means, covariance = np.outer([-1, 1], [0.8, 0.0]), np.array([[1, 0.9], [0.9, 1]])
    X, y = draw(means, covariance, 30, seed=0)
    # Two stray rows tilt Fisher's rule. They lose their pull once the unit saturates.
    X[[0, -1]] = [[-3, 3], [3, -3]]
    slp = SLP.classic(learning_step=0.02, step_growth=1.02, max_iter=1000).fit(X, y)
    plot_boundaries(boundaries, X, y, slp)
    plot_errors(narrow, X, y, slp, means, covariance)

    # With fewer rows than features, a unit that never saturates ends at the pseudo-Fisher rule.
    means, covariance = np.outer([-1, 1], np.eye(40)[0] * 1.2), 0.4 * np.eye(40) + 0.6
    X, y = draw(means, covariance, 15, seed=0)
    slp = SLP.classic(learning_step=0.01, step_growth=1.02, max_iter=1000, activation="linear").fit(X, y)
    plot_errors(wide, X, y, slp, means, covariance)
    figure.savefig(plot)


if __name__ == "__main__":
    main(*sys.argv[1:])
