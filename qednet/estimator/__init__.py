"""The scikit-learn face of qednet: an estimator for each kind of output."""

from qednet.estimator.classifier import QEDClassifier
from qednet.estimator.detector import QEDDetector
from qednet.estimator.regressor import QEDRegressor

__all__ = ["QEDClassifier", "QEDDetector", "QEDRegressor"]
