"""A contextual bandit: linear Thompson sampling on raw features, with delayed rewards and budgets."""
