"""What is fitted to a finished vote: its operating point, and its probabilities."""

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.special import log_softmax

from qednet.learn.chunks import in_chunks
from qednet.learn.losses.reserve import Reserve
from qednet.model import Calibration, Net, Vote, oracle


def at_operating_point(net: Net, reserve: Reserve) -> Net:
    """Moves the bias of a two-class vote, by rows of class 0 that it has not learned from."""
    vote = net.decision
    assert isinstance(vote, Vote)
    scores = in_chunks(oracle.scores, net, oracle.codes_of(net, reserve.rows)) - vote.bias
    margin = int(reserve.highest_allowed(scores[:, 1] - scores[:, 0]))
    return replace(net, decision=Vote(vote.ballots, (margin, 0), (0, 1)))


def calibrate(scores: np.ndarray, targets: np.ndarray) -> Calibration:
    """The scale and offsets whose softmax comes nearest to `targets`. Both are (rows, classes)."""
    means = scores.mean(axis=0)
    spread = (scores - means).std() + 1e-9
    standard, targets = (scores - means) / spread, targets / targets.sum(dtype=float)
    weights = targets.sum(axis=1, keepdims=True)

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_shares = log_softmax(parameters[0] * standard + parameters[1:], axis=1)
        excess = weights * np.exp(log_shares) - targets
        return -(targets * log_shares).sum(), np.append((excess * standard).sum(), excess.sum(axis=0))

    start = np.append(1.0, np.zeros(len(means)))
    fitted = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 100}).x
    scale = fitted[0] / spread
    return Calibration(round(float(scale), 6), tuple((fitted[1:] - scale * means).round(6).tolist()))
