"""Finds the seven statistical classifiers of section 4.1.2 on the path of a two-class SLP."""

import numpy as np

# A path has reached a classifier if their weighted sums on the training rows correlate this well.
CLOSE = 0.99


def find_milestones(
    coefs: np.ndarray, intercepts: np.ndarray, rows: np.ndarray, signs: np.ndarray
) -> dict[str, int]:
    """Indices into the path (iterations, features), in the order of the theory. Signs are +1 or -1."""
    centred = rows - rows.mean(axis=0)
    least_squares, _, rank, _ = np.linalg.lstsq(centred, signs)
    euclidean, fisher = centred @ (centred.T @ signs), centred @ least_squares
    found = {}
    if _correlation(centred @ coefs[0], euclidean) >= CLOSE:
        found["Euclidean"] = 0

    likeness = np.array([_correlation(centred @ coef, fisher) for coef in coefs])
    nearest = int(likeness.argmax())
    if (halfway := int(np.argmax(likeness >= (likeness[0] + likeness[nearest]) / 2))) < nearest:
        found["regularized"] = halfway
    if likeness[nearest] >= CLOSE:
        # The within-class covariance is singular with fewer than features + 2 rows.
        singular = rank < rows.shape[1] or len(rows) < rows.shape[1] + 2
        found["pseudo-Fisher" if singular else "Fisher"] = nearest

    errors, margins, median_sums = np.array(
        [_standing(signs * (rows @ coef + bias), coef) for coef, bias in zip(coefs, intercepts, strict=True)]
    ).T
    # Past a sum of 2, tanh has a fourteenth of its first slope, so far rows have all but lost their pull.
    saturated = np.flatnonzero(median_sums >= 2)
    if saturated.size:
        found["robust"] = int(saturated[0])
        found["minimum empirical error"] = int(saturated[errors[saturated].argmin()])
        if margins[saturated].max() > 0:
            found["maximum margin"] = int(saturated[margins[saturated].argmax()])
    return found


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) or 1.0))


def _standing(signed_sums: np.ndarray, coef: np.ndarray) -> tuple[float, float, float]:
    """Training errors, margin, and the median size of the weighted sums."""
    margin = signed_sums.min() / (np.linalg.norm(coef) or 1.0)
    return np.sum(signed_sums <= 0), margin, float(np.median(np.abs(signed_sums)))
