"""Parses the values in cells, and infers and converts the types of columns."""
