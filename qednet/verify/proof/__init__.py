"""Proves that a design equals its model on every input. docs/internals/prover.md describes the method.

Nothing that makes the reference may import the graph or `qednet.circuit`: a fault that the two shared
would be proved right.
"""
