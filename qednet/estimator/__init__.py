"""The scikit-learn face of qednet: an estimator for each kind of output."""

from qednet.estimator.classifier import QEDClassifier

__all__ = ["QEDClassifier"]
