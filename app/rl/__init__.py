"""Tabular reinforcement learning: worlds as transition tables, one compiled loop, and the exact optimum."""
