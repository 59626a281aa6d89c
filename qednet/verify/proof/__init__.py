"""Proves that a design equals its model on every input. docs/reference/proof.md describes the method.

Nothing that makes the reference may import the graph or `qednet.circuit`: a fault that the two shared
would be proved right.
"""
