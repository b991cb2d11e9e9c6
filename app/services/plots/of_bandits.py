"""Pictures of a bandit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.messages import Message, tr, trn
from app.plots import bandit
from app.plots.figure import Array, Figure
from app.rl.bandit.session import BanditSession
from app.rl.bandit.tally import DECISIONS, REWARDS, TOTAL
from app.services.plots.pictures import Picture, PlotOptions

_MOST_PERIODS = 40


@dataclass(frozen=True)
class BanditPictures:
    actions: list[str]
    width: int
    periods: Array
    """The counts by period, action and measure."""

    @classmethod
    def of(cls, session: BanditSession) -> Self:
        session.close_windows()
        tally = session.memory.tally
        periods = tally.periods[: math.ceil(session.memory.ledger.issued / tally.width)]
        step = max(math.ceil(len(periods) / _MOST_PERIODS), 1)
        # A short last period would have a wild mean, so it joins the one before.
        starts = np.arange(0, max(len(periods) - step // 2, min(len(periods), 1)), step)
        return cls(list(map(str, session.arms.labels)), tally.width * step, np.add.reduceat(periods, starts))

    def listed(self) -> Iterator[Picture]:
        if self.periods[:, :, REWARDS].any():
            yield Picture("rewards", tr("Reward over time"), self._rewards)
        if len(self.periods):
            yield Picture("shares", tr("Each action's share of the decisions"), self._shares)

    @property
    def _period_note(self) -> Message:
        return trn("A period is {n:,} decision.", "A period is about {n:,} decisions.", self.width)

    def _rewards(self, _: PlotOptions) -> Figure:
        decisions, counts, totals = self.periods.sum(axis=1).T[[DECISIONS, REWARDS, TOTAL]]
        # Where only clicks are reported, a period whose defaults are still to come would show clicks alone.
        is_settled = counts >= 0.9 * decisions
        shown = is_settled if is_settled.any() else counts > 0
        pending = tr(
            "Decisions that still wait for a reward are left out: {count:,}.", count=int((decisions - counts).sum())
        )
        figure = bandit.rewards(decisions.cumsum()[shown], counts[shown], totals[shown])
        return figure.with_notes(self._period_note, pending if (counts < decisions).any() else "")

    def _shares(self, _: PlotOptions) -> Figure:
        decisions = self.periods[:, :, DECISIONS]
        return bandit.shares(decisions.sum(axis=1).cumsum(), self.actions, decisions).with_notes(self._period_note)
