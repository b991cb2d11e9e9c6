"""Reading, typing, profiling and transforming tables."""
