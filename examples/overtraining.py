"""Training too long raises the true error, by how much depending on targets and start (Raudys 4.5).

The classes are those of section 4.5.1: spherical, 50 features, 30 rows each, and a Bayes error of 1%.

Run: python examples/overtraining.py [PLOT]
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from qednet.baselines import SLP, gaussian_error

FEATURES, ROWS_A_CLASS, DISTANCE = 50, 30, 4.65
ITERATIONS, TRIALS = 800, 8
MEANS = np.outer([-1, 1], np.eye(FEATURES)[0] * DISTANCE / 2)
RUNS = {
    "linear unit": {"activation": "linear"},
    "targets 0.8": {"target": 0.8},
    "targets 1": {},
    "targets 0.8, random start": {"target": 0.8, "initial_spread": 0.2},
}


def trial(settings, seed):
    """The true and the training error after each iteration."""
    y = np.repeat([0, 1], ROWS_A_CLASS)
    X = MEANS[y] + np.random.default_rng(seed).normal(size=(len(y), FEATURES))
    slp = SLP.classic(
        learning_step=0.02, step_growth=1.02, max_iter=ITERATIONS, random_state=seed, **settings
    )
    slp.fit(X, y)
    true = gaussian_error(slp.coef_path_[:, 0], slp.intercept_path_[:, 0], MEANS, np.eye(FEATURES))
    # A run that has converged stays where it is.
    return np.pad([true, slp.history_.training_error], [(0, 0), (0, ITERATIONS - slp.n_iter_)], mode="edge")


def main(plot="overtraining.png"):
    figure = Figure((8, 4.8), layout="constrained")
    panel = figure.subplots()
    iterations = np.arange(1, ITERATIONS + 1)
    print(f"{'true error':26} first  least   last")
    for name, settings in RUNS.items():
        true, training = np.mean([trial(settings, seed) for seed in range(TRIALS)], axis=0)
        print(f"{name:26} {true[0]:.3f}  {true.min():.3f}  {true[-1]:.3f}")
        (line,) = panel.semilogx(iterations, true, label=name)
        panel.semilogx(iterations, training, ":", color=line.get_color())
        panel.plot(true.argmin() + 1, true.min(), "o", color=line.get_color())
    panel.set(xlabel="iteration", ylabel=f"error, mean of {TRIALS} trials", ylim=(-0.005, 0.25))
    panel.set_title("True error (eq. 4.22) with its least value, and training error (dotted)")
    panel.legend()
    figure.savefig(plot)


if __name__ == "__main__":
    main(*sys.argv[1:])
