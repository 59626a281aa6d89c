"""Finds the seven statistical classifiers of section 4.1.2 on the path of a two-class SLP."""

import numpy as np

# A path has reached a classifier if their weighted sums on the training rows correlate this well.
CLOSE = 0.99
# Past this sum tanh has under a fifth of its first slope, so a row that far out has lost most of its pull.
SATURATED = 1.5


def find_milestones(
    coefs: np.ndarray, intercepts: np.ndarray, rows: np.ndarray, signs: np.ndarray
) -> dict[str, int]:
    """Indices into the path (iterations, features), in the order of the theory. Signs are +1 or -1."""
    errors, margins, median_sums = np.empty((3, len(coefs)))
    for i, (coef, bias) in enumerate(zip(coefs, intercepts, strict=True)):
        sums = signs * (rows @ coef + bias)
        errors[i], median_sums[i] = np.mean(sums <= 0), np.median(np.abs(sums))
        margins[i] = sums.min() / (np.linalg.norm(coef) or 1.0)
    robust = int(np.append(median_sums >= SATURATED, True).argmax())
    # Until then the weights are too small for tanh to bend much.
    early, centred, found = coefs[: max(1, robust)], rows - rows.mean(axis=0), {}
    if _correlation(centred @ coefs[0], centred @ (centred.T @ signs)) >= CLOSE:
        found["Euclidean"] = 0
    least_squares, _, rank, _ = np.linalg.lstsq(centred, signs)
    fisher = centred @ least_squares
    likeness = np.array([_correlation(centred @ coef, fisher) for coef in early])
    nearest = int(likeness.argmax())
    if (halfway := int(np.argmax(likeness >= (likeness[0] + likeness[nearest]) / 2))) < nearest:
        found["regularized"] = halfway
    if likeness[nearest] >= CLOSE:
        n_rows, n_features = centred.shape
        # The within-class covariance is singular with fewer than features + 2 rows.
        found["pseudo-Fisher" if rank < n_features or n_rows < n_features + 2 else "Fisher"] = nearest
    if robust < len(coefs):
        found["robust"] = robust
        found["minimum empirical error"] = robust + int(errors[robust:].argmin())
        if margins[robust:].max() > 0:
            found["maximum margin"] = robust + int(margins[robust:].argmax())
    return found


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1.0))
