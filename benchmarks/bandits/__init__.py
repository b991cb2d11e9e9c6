"""The bandit beside Vowpal Wabbit and MABWiser, and the rate of durable decisions."""
