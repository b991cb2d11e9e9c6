"""Reinforcement learning: Q-learning on tables and tiles, bandits, and the exact optimum of a known world."""
