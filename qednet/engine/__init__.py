"""The fast, bit-exact evaluator of a net. docs/engine.md explains how it works."""

from qednet.engine.runner import Engine

__all__ = ["Engine"]
