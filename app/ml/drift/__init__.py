"""Drift: histograms of a model's training rows, and their comparison with the rows that it predicts."""
