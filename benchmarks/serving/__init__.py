"""learnd beside other Python model servers: `python -m benchmarks.serving --help`."""
