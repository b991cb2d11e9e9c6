"""Turns the rows of a table into the matrix that an algorithm sees."""
