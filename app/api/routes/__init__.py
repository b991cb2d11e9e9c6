"""A router for each resource and each model family."""
