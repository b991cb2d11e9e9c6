"""The routes and the WebSocket of reinforcement-learning sessions."""
