"""A column of values, and how it becomes an axis or a colour."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.messages import tr, trn
from app.plots.figure import GREY, PALETTE, Array, Spec, commonest, quantitative, slant, ticks_at, whole_ticks
from app.plots.narrow import fitted
from app.plots.text import label, labels

MILLISECONDS_A_DAY = 86_400_000
MAX_LEVELS_ON_AN_AXIS = 20
_MARGIN = 0.04
# Digits alone, as Vega would name months and days in English.
_DATE_FORMATS = {
    **dict.fromkeys(["quarter", "month"], "%Y-%m"),
    **dict.fromkeys(["week", "date"], "%Y-%m-%d"),
    **dict.fromkeys(["hours", "minutes"], "%H:%M"),
}
_MISSING = tr("(missing)")


@dataclass(frozen=True)
class Variable:
    name: str
    values: Array
    """Numbers, milliseconds since 1970, or indices into `levels`. A missing value is NaN."""
    levels: list[str] | None = None
    is_date: bool = False
    missing_label: str = _MISSING
    """What a legend calls a missing value."""
    palette: tuple[str, ...] = PALETTE
    log_unit: float | None = None
    """If set, the axis is logarithmic above about this value, and even below it."""

    def take(self, rows: Array) -> Self:
        return replace(self, values=self.values[rows])

    def pooled(self, most: int) -> Self:
        """Keeps the `most` commonest levels, and merges the others into one."""
        if self.levels is None or len(self.levels) <= most:
            return self
        known = ~np.isnan(self.values)
        codes = self.values[known].astype(np.intp)
        kept = commonest(np.bincount(codes, minlength=len(self.levels)), most)
        new_codes, values = np.full(len(self.levels), most), self.values.copy()
        new_codes[kept] = np.arange(most)
        values[known] = new_codes[codes]
        levels = [*(self.levels[index] for index in kept), tr("({count:,} more)", count=len(self.levels) - most)]
        return replace(self, values=values, levels=levels, palette=(*self.palette[:most], GREY))

    def for_legend(self) -> Self:
        """Pools the levels to fit the palette, turns them into labels, and adds a level for missing values."""
        shown = self if len(self.levels or ()) <= len(self.palette) else self.pooled(len(PALETTE))
        levels, is_missing = shown.levels or [], np.isnan(shown.values)
        return replace(
            shown,
            values=np.where(is_missing, len(levels), shown.values),
            levels=labels([*levels, self.missing_label] if is_missing.any() else levels),
            palette=(*shown.palette[: len(levels)], "#4A4A4A"),
        )

    def names(self) -> list[str]:
        """Returns each value's level. No value may be missing."""
        return [(self.levels or [])[code] for code in self.values.astype(np.intp).tolist()]

    def extent(self) -> tuple[float, float]:
        if self.levels:
            return -0.5, len(self.levels) - 0.5
        known = self.values[~np.isnan(self.values)]
        if self.log_unit and len(known):
            low, high = np.sinh(padded(*np.arcsinh(np.array([known.min(), known.max()]) / self.log_unit))).tolist()
            return low * self.log_unit, high * self.log_unit
        return padded(float(known.min()), float(known.max())) if len(known) else (0, 1)

    def position(self, channel: str, extent: tuple[float, float]) -> Spec:
        scale = {"domain": list(extent), "nice": False, "zero": False}
        if self.is_date:
            axis = {"format": _DATE_FORMATS, "tickCount": fitted(7, 3)}
            return quantitative(channel, self.name, type="temporal", scale=scale | {"type": "utc"}, axis=axis)
        if self.log_unit:
            scale |= {"type": "symlog", "constant": self.log_unit}
            return quantitative(channel, self.name, scale=scale, axis=_log_ticks(self.log_unit, extent))
        if not self.levels:
            return quantitative(channel, self.name, scale=scale, axis={"tickCount": 8} | self._ticks(extent))
        axis = ticks_at(range(len(self.levels))) | {"labelExpr": f"{channel}_levels[datum.value]", "grid": False}
        angle = slant(self._axis_labels(), fitted(80, 38)) if channel == "x" else 0
        return quantitative(channel, self.name, scale=scale, axis=axis | {"labelAngle": angle, "labelOverlap": False})

    def params(self, channel: str) -> list[Spec]:
        """Returns the spec parameters that the axis from `position` refers to."""
        return [] if self.levels is None else [{"name": f"{channel}_levels", "value": self._axis_labels()}]

    def gradient(self) -> Spec:
        title, scale = label(self.name, 30), {"scheme": {"name": "viridis", "extent": [0.9, 0]}}
        if not self.is_date:
            return quantitative("color", title, scale=scale | {"zero": False})
        legend = {"format": _DATE_FORMATS}
        return quantitative("color", title, type="temporal", scale=scale | {"type": "utc"}, legend=legend)

    def _axis_labels(self) -> list[str]:
        return labels(self.levels or (), fitted(30, 14))

    def _ticks(self, extent: tuple[float, float]) -> Spec:
        largest = max(map(abs, extent))
        if not 1e-4 < largest < 1e12:
            return {"format": "~e"}
        # A year has no comma, and a count no halves.
        is_whole = largest < 10_000 and not (self.values % 1 > 0).any()
        return whole_ticks(extent[1] - extent[0], format="d") if is_whole and len(self.values) > 2 else {}


def _log_ticks(unit: float, extent: tuple[float, float]) -> Spec:
    """Returns an axis with ticks at 0 and at round numbers from `unit` up. Vega would space them evenly in value."""
    powers = range(int(np.floor(np.log10(unit))), int(np.log10(max(*map(abs, extent), unit))) + 1)
    sizes = [step * 10.0**power for power in powers for step in ((1, 2, 5) if len(powers) <= 4 else (1,))]
    ticks = sorted([0.0, *(sign * size for size in sizes if size >= unit / 2 for sign in (-1, 1))])
    return {"values": [tick for tick in ticks if extent[0] <= tick <= extent[1]], "format": ",~r", "labelOverlap": True}


def missing_notes(is_shown: Array) -> list[str]:
    """Returns a note on the rows that are left out for a missing value, if there are any."""
    count = int((~is_shown).sum())
    return [trn("Left out for a gap: {n:,} row.", "Left out for a gap: {n:,} rows.", count)] if count else []


def padded(low: float, high: float) -> tuple[float, float]:
    margin = (high - low) * _MARGIN or abs(low) * _MARGIN or 1.0
    return low - margin, high + margin
