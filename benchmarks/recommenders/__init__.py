"""Recommenders beside `implicit`, and on a million interactions."""
