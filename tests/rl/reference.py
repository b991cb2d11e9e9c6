"""The agents in plain Python, over dictionaries. They share only the order of random draws with the compiled loop."""

from collections import Counter, defaultdict


def splitmix64(state):
    while True:
        state = bits = (state + 0x9E3779B97F4A7C15) % 2**64
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
        yield bits ^ bits >> 31


class ReferenceAgent:
    def __init__(self, world, agent, max_steps, seed):
        self.start, self.agent, self.max_steps, self.bits = world["start"], agent, max_steps, splitmix64(seed)
        self.outcomes = defaultdict(list)
        for move in world["transitions"]:
            self.outcomes[move["state"], move["action"]].append(move)
        self.actions = list(dict.fromkeys(move["action"] for move in world["transitions"]))
        self.q = dict.fromkeys(self.outcomes, agent["initial_q"])
        self.visits = Counter()
        # (state, action, next_state, terminated): [count, mean reward], in the order first seen.
        self.model = {}
        self.state, self.episodes, self.episode_steps = self.start, 0, 0

    def uniform(self):
        return (next(self.bits) >> 11) / 2**53

    def pick(self, options):
        return options[int(self.uniform() * len(options))] if len(options) > 1 else options[0]

    def epsilon(self):
        given = self.agent["epsilon"]
        if not isinstance(given, dict):
            return given
        if given["schedule"] == "exponential":
            return max(given["end"], given["start"] * given["decay"] ** self.episodes)
        return given["start"] + (given["end"] - given["start"]) * min(self.episodes / given["episodes"], 1)

    def values(self, state):
        return {action: self.q[state, action] for action in self.actions if (state, action) in self.q}

    def update(self, state, action, next_state, terminated, reward):
        values = self.values(next_state).values()
        future = max(values)
        if self.agent["algorithm"] == "expected_sarsa":
            future = (1 - self.epsilon()) * future + self.epsilon() * (sum(values) / len(values))
        target = reward if terminated else reward + self.agent["gamma"] * future
        alpha = self.visits[state, action] ** -0.6 if self.agent["alpha"] == "visits" else self.agent["alpha"]
        self.q[state, action] += alpha * (target - self.q[state, action])

    def plan(self, seen, reward):
        memory = self.model.setdefault(seen, [0, 0])
        memory[0] += 1
        memory[1] += (reward - memory[1]) / memory[0]
        for _ in range(10):
            pair = self.pick(list(self.model))[:2]
            urn = [each for each, (count, _) in reversed(self.model.items()) if each[:2] == pair for _ in range(count)]
            recalled = self.pick(urn)
            self.update(*recalled, self.model[recalled][1])

    def step(self):
        state, values = self.state, self.values(self.state)
        explored = self.uniform() < self.epsilon()
        action = self.pick([action for action, value in values.items() if explored or value == max(values.values())])
        outcomes = self.outcomes[state, action]
        ticket = self.uniform() if len(outcomes) > 1 else 0
        move = next(move for move in outcomes if (ticket := ticket - move["probability"]) < 0)
        seen = (state, action, move["next_state"], move["terminated"])
        self.visits[state, action] += 1
        self.update(*seen, move["reward"])
        q_after = self.q[state, action]
        if self.agent["algorithm"] == "dyna_q":
            self.plan(seen, move["reward"])
        self.state, self.episode_steps = move["next_state"], self.episode_steps + 1
        if move["terminated"] or self.episode_steps == self.max_steps:
            self.state, self.episodes, self.episode_steps = self.start, self.episodes + 1, 0
        return (*seen, explored, q_after)
