"""A long mixed load, to see that nothing leaks: `python -m benchmarks.soak --help`."""
