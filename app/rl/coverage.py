"""How an agent's states so far lie in their ranges. Tiles learn little from ranges that do not fit."""

import numpy as np

from app.messages import tr
from app.rl.fields import Reply
from app.rl.records import Floats, Tiling

_FEWEST_STATES = 1_000
_MOST_OUTSIDE = 0.25
# Of a tile. Numbers that span less differ in few grids, or in none.
_LEAST_SPAN = 0.25


class Coverage:
    def __init__(self, tiling: Tiling) -> None:
        self._tiling, size = tiling, len(tiling.lows)
        self._count = 0
        self._outside, self._least, self._most = np.zeros(size, int), np.zeros(size), np.zeros(size)

    def add(self, points: Floats) -> None:
        if not self._count:
            self._least = self._most = points[0]
        self._count += len(points)
        self._outside += ((points < self._tiling.lows) | (points > self._tiling.highs)).sum(axis=0)
        self._least = np.minimum(self._least, points.min(axis=0))
        self._most = np.maximum(self._most, points.max(axis=0))

    def stored(self) -> list[object]:
        return [self._count, self._outside.tolist(), self._least.tolist(), self._most.tolist()]

    def restore(self, stored: list[object]) -> None:
        count, self._outside, self._least, self._most = map(np.array, stored)
        self._count = int(count)

    def warnings(self) -> list[Reply]:
        if self._count < _FEWEST_STATES:
            return []
        tiling, found = self._tiling, []
        dimensions = zip(tiling.lows, tiling.highs, self._least.tolist(), self._most.tolist(), strict=True)
        for index, (low, high, least, most) in enumerate(dimensions):
            if (share := self._outside[index] / self._count) > _MOST_OUTSIDE:
                detail = tr(
                    "{share:.0%} of the states were outside range {index}, and count as its nearer end. They run "
                    "from {least:.4g} to {most:.4g}. Create a session with a range that holds them.",
                    share=float(share),
                    index=index,
                    least=least,
                    most=most,
                )
                found.append({"code": "range_too_narrow", "detail": detail})
            elif 0 < most - least < _LEAST_SPAN * (high - low) / tiling.tiles:
                detail = tr(
                    "The states so far fill so little of range {index}, from {least:.4g} to {most:.4g}, that the "
                    "tiles hardly tell them apart. If that stays so, create a session with a narrower range.",
                    index=index,
                    least=least,
                    most=most,
                )
                found.append({"code": "range_too_wide", "detail": detail})
        return found
