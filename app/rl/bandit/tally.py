"""Counts of decisions and rewards for each arm, over the session's life."""

import numpy as np

from app.rl.records import Floats, Indexes

DECISIONS, REWARDS, TOTAL = range(3)
_PERIODS = 128


class Tally:
    """Counts by period, arm and measure. A period is `width` decisions, which doubles as the periods run out."""

    def __init__(self, n_arms: int) -> None:
        self.width = 1
        self.periods: Floats = np.zeros((_PERIODS, n_arms, 3))
        self.logged: Floats = np.zeros((n_arms, 3))
        """The rewards of actions that were chosen elsewhere."""

    def clear_arm(self, arm: int) -> None:
        """Forgets an arm, or adds it if it is the next."""
        added = 0, int(arm == len(self.logged))
        self.periods, self.logged = np.pad(self.periods, ((0, 0), added, (0, 0))), np.pad(self.logged, (added, (0, 0)))
        self.periods[:, arm] = self.logged[arm] = 0

    def add_decision(self, number: int, arm: int) -> None:
        if number > _PERIODS * self.width:
            self.periods = np.concatenate([self.periods[::2] + self.periods[1::2], 0 * self.periods[::2]])
            self.width *= 2
        self.periods[(number - 1) // self.width, arm, DECISIONS] += 1

    def add_rewards(self, numbers: Indexes, arms: Indexes, rewards: Floats, sign: int = 1) -> None:
        cells = (numbers - 1) // self.width, arms
        np.add.at(self.periods[:, :, REWARDS], cells, sign)
        np.add.at(self.periods[:, :, TOTAL], cells, sign * rewards)

    def add_logged(self, arms: Indexes, rewards: Floats) -> None:
        self.logged[:, REWARDS] += np.bincount(arms, minlength=len(self.logged))
        self.logged[:, TOTAL] += np.bincount(arms, rewards, len(self.logged))
