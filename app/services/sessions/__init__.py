"""The use cases of reinforcement-learning sessions."""
