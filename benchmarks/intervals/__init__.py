"""Prediction intervals beside MAPIE's."""
