"""`auto` beside other AutoML libraries, on public tables."""
