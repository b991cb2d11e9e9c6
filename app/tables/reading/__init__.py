"""Reads files and inline JSON into tables."""
