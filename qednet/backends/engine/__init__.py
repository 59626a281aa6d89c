"""The fast, bit-exact evaluator of a net. docs/internals/engine.md explains how it works."""

from qednet.backends.engine.runner import Engine
from qednet.backends.engine.scorer import Scorer

__all__ = ["Engine", "Scorer"]
