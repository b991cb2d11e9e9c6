"""Runs a function elsewhere, with progress, a time-out and a way to cancel."""
