"""A column of values, and how it becomes an axis or a colour."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.plots.figure import GREY, PALETTE, Array, Spec, amount, commonest, ticks_at
from app.plots.text import label, labels, width_of

MOST_LEVELS_ON_AN_AXIS = 20
_MARGIN = 0.04


@dataclass(frozen=True)
class Variable:
    name: str
    values: Array
    """Numbers, milliseconds since 1970, or places in `levels`. A gap is NaN."""
    levels: list[str] | None = None
    is_date: bool = False
    gap: str = "(missing)"
    """What a legend calls a gap."""
    palette: tuple[str, ...] = PALETTE

    def take(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows])

    def pooled(self, most: int) -> Self:
        """With the rarer levels as one, after the `most` commonest."""
        if self.levels is None or len(self.levels) <= most:
            return self
        known = ~np.isnan(self.values)
        codes = self.values[known].astype(np.intp)
        kept = commonest(np.bincount(codes, minlength=len(self.levels)), most)
        places, values = np.full(len(self.levels), most), self.values.copy()
        places[kept] = np.arange(most)
        values[known] = places[codes]
        levels = [*(self.levels[at] for at in kept), f"({len(self.levels) - most:,} more)"]
        return replace(self, values=values, levels=levels, palette=(*self.palette[:most], GREY))

    def for_legend(self) -> Self:
        """No more levels than colours, each fit to print, and a gap as a level too."""
        shown = self if len(self.levels or ()) <= len(self.palette) else self.pooled(len(PALETTE))
        levels, gaps = shown.levels or [], np.isnan(shown.values)
        return replace(
            shown,
            values=np.where(gaps, len(levels), shown.values),
            levels=labels([*levels, self.gap] if gaps.any() else levels),
            palette=(*shown.palette[: len(levels)], "#4A4A4A"),
        )

    def names(self) -> list[str]:
        """Each value's level. There must be no gaps."""
        return [(self.levels or [])[place] for place in self.values.astype(np.intp).tolist()]

    def extent(self) -> tuple[float, float]:
        if self.levels:
            return -0.5, len(self.levels) - 0.5
        known = self.values[~np.isnan(self.values)]
        return padded(float(known.min()), float(known.max())) if len(known) else (0, 1)

    def position(self, channel: str, extent: tuple[float, float]) -> Spec:
        scale = {"domain": list(extent), "nice": False, "zero": False}
        if self.is_date:
            return amount(channel, self.name, type="temporal", scale=scale | {"type": "utc"})
        if not self.levels:
            return amount(channel, self.name, scale=scale, axis=self._ticks(max(map(abs, extent))) | {"tickCount": 8})
        axis = ticks_at(range(len(self.levels))) | {"labelExpr": f"{channel}_levels[datum.value]", "grid": False}
        is_crowded = channel == "x" and len(self.levels) * max(map(width_of, labels(self.levels))) > 80
        slant = {"labelAngle": -40 * is_crowded, "labelOverlap": False}
        return amount(channel, self.name, scale=scale, axis=axis | slant)

    def params(self, channel: str) -> list[Spec]:
        """What `position` refers to."""
        return [] if self.levels is None else [{"name": f"{channel}_levels", "value": labels(self.levels)}]

    def gradient(self) -> Spec:
        scale = {"scheme": {"name": "viridis", "extent": [0.9, 0]}} | (
            {"type": "utc"} if self.is_date else {"zero": False}
        )
        return amount("color", label(self.name, 30), type="temporal" if self.is_date else "quantitative", scale=scale)

    def _ticks(self, largest: float) -> Spec:
        if not 1e-4 < largest < 1e12:
            return {"format": "~e"}
        # A year has no comma, and a count no halves.
        is_whole = largest < 10_000 and not (self.values % 1 > 0).any()
        return {"format": "d", "tickMinStep": 1} if is_whole and len(self.values) > 2 else {}


def padded(low: float, high: float) -> tuple[float, float]:
    margin = (high - low) * _MARGIN or abs(low) * _MARGIN or 1.0
    return low - margin, high + margin
