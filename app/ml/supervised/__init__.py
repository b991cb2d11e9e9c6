"""Learning from a target: splits, search, scores and diagnosis."""
