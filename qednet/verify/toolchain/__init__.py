"""Simulation, synthesis and timing, through outside tools."""
