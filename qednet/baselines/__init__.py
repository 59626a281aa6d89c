"""The classifiers of Raudys, Statistical and Neural Classifiers (2001), chapter 4, for scikit-learn."""

from qednet.baselines.boss import Boss
from qednet.baselines.gaussian import gaussian_error
from qednet.baselines.perceptron import MLP
from qednet.baselines.radial import LVQ, RBFNetwork
from qednet.baselines.slp import SLP

__all__ = ["LVQ", "MLP", "SLP", "Boss", "RBFNetwork", "gaussian_error"]
