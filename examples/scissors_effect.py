"""The simple rule wins on few rows and the complex rule on many, so their curves cross (Raudys 4.4.1.3).

Run: python examples/scissors_effect.py [PLOT]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from qednet.baselines import SLP, gaussian_error

FEATURES = 20
ROWS = [6, 10, 14, 20, 28, 40, 60, 100, 200, 400]
TRIALS = 12
COVARIANCE = np.diag(np.geomspace(2, 0.2, FEATURES))
MEANS = np.outer([-1, 1], np.full(FEATURES, 0.3))


def true_error(coef, intercept):
    return gaussian_error(coef, intercept, MEANS, COVARIANCE)


def trial(n_rows, rng):
    y = np.arange(n_rows) % 2
    X = MEANS[y] + rng.normal(size=(n_rows, FEATURES)) * np.sqrt(COVARIANCE.diagonal())
    centre = X.mean(axis=0)
    difference = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
    fisher = np.linalg.pinv(np.cov(X.T), rtol=1e-10) @ difference
    # Targets of 0.8 are the 0.9 and 0.1 of a logistic unit.
    slp = SLP.classic(target=0.8, step_growth=1.1, max_iter=300).fit(X, y)
    path = true_error(slp.coef_path_[:, 0], slp.intercept_path_[:, 0])
    return {
        "Euclidean": true_error(difference, -centre @ difference),
        "Fisher or pseudo-Fisher": true_error(fisher, -centre @ fisher),
        "SLP, first iteration": path[0],
        "SLP, last iteration": path[-1],
        "SLP, best iteration": path.min(),
    }


def main(plot="scissors_effect.png"):
    rng = np.random.default_rng(0)
    trials = [[trial(n_rows, rng) for _ in range(TRIALS)] for n_rows in ROWS]
    figure = Figure((11, 4.4), layout="constrained")
    statistical, perceptron = figure.subplots(1, 2, sharey=True)
    print(f"{'rows':24}", *(f"{n_rows:5}" for n_rows in ROWS))
    for name in trials[0][0]:
        errors = [np.mean([errors[name] for errors in same_size]) for same_size in trials]
        print(f"{name:24}", *(f"{error:.3f}" for error in errors))
        (perceptron if name.startswith("SLP") else statistical).semilogx(ROWS, errors, "o-", label=name)
    bayes = true_error(np.linalg.solve(COVARIANCE, MEANS[1]), 0)
    for panel, title in ((statistical, "Statistical classifiers"), (perceptron, "One perceptron")):
        panel.axhline(bayes, color="grey", linestyle=":", label="Bayes error")
        panel.set(title=title, xlabel=f"training rows, of {FEATURES} features", ylim=(0, 0.45))
        panel.xaxis.set_major_formatter(ScalarFormatter())
        panel.legend()
    statistical.set_ylabel(f"true error (eq. 4.22), mean of {TRIALS} trials")
    figure.savefig(plot)


if __name__ == "__main__":
    main(*sys.argv[1:])
