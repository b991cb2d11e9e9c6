"""Preprocessing, learning, validation, and the frozen models that come of them."""
