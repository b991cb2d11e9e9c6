"""Time zones: finds the one that a column's UTC offsets belong to, and moves times between zones."""

from datetime import date
from functools import lru_cache
from typing import NamedTuple, Self

import polars as pl

AS_WRITTEN = "local"
"""Stands for the zone of times that have none."""
UNMARKED_UTC = "Etc/UTC"
"""The zone of the times in a dataset of format 1, which moved them to UTC. They are written without an offset."""
NAIVE = pl.Datetime("us")
_MINUTE = 60_000_000
_DAYLIGHT_SAVING_MINUTES = 60
# One zone for each set of daylight saving rules, and for each offset that is not in whole hours.
_REGIONS = {
    "Europe": "Berlin London Athens Lisbon Moscow Istanbul Chisinau",
    "America": "New_York Chicago Denver Los_Angeles Anchorage Adak Halifax St_Johns Mexico_City Havana Santiago "
    "Sao_Paulo Asuncion Nuuk Caracas",
    "Asia": "Kolkata Kathmandu Yangon Kabul Tehran Jerusalem Beirut Amman Shanghai",
    "Australia": "Sydney Darwin Adelaide Lord_Howe Eucla",
    "Africa": "Cairo Casablanca",
    "Pacific": "Auckland Chatham Marquesas",
    "Atlantic": "Azores",
}
_NAMED_ZONES = [f"{region}/{city}" for region, cities in _REGIONS.items() for city in cities.split()]


class Times(NamedTuple):
    """Dates or times as they were written."""

    clocks: pl.Series
    """Date, or Datetime with no zone."""
    offsets: pl.Series | None = None
    """Minutes ahead of UTC, or null for a time without a zone. None if no time has one."""

    @classmethod
    def of(cls, values: pl.Series) -> Self:
        if zone_of(values) == AS_WRITTEN:
            return cls(values)
        clocks = clocks_of(values)
        return cls(clocks, (clocks.to_physical() - values.to_physical()) // _MINUTE)

    @classmethod
    def concat(cls, parts: list[Self]) -> Self:
        offsets = [pl.Series(dtype=pl.Int64).clear(len(p.clocks)) if p.offsets is None else p.offsets for p in parts]
        return cls(pl.concat([part.clocks.cast(NAIVE) for part in parts]), pl.concat(offsets))

    def zoned(self) -> pl.Series:
        """Returns the times in the zone that their offsets belong to, or just the clocks if there is no such zone."""
        if self.offsets is None or not self.offsets.count():
            return self.clocks
        instants, offsets = self._instants().drop_nulls(), self.offsets.filter(self._instants().is_not_null())
        # UTC tells nothing about the local clock, so such times join the zone of the others.
        zone = _find_zone(instants, offsets) or _find_zone(instants.filter(offsets != 0), offsets.filter(offsets != 0))
        return self.in_zone(zone or AS_WRITTEN)

    def in_zone(self, zone: str) -> pl.Series:
        """Returns the same instants in `zone`. A time without a zone is taken to be in it."""
        clocks = self.clocks.cast(NAIVE)
        if zone == AS_WRITTEN:
            return clocks
        moved = None if self.offsets is None else self._instants().dt.convert_time_zone(zone)
        if moved is not None and moved.count() == clocks.count():
            return moved
        local = clocks.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        if local.count() < clocks.count():  # In the hour that daylight saving skips.
            later = (clocks.to_physical() + _DAYLIGHT_SAVING_MINUTES * _MINUTE).cast(NAIVE)
            local = local.fill_null(later.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null"))
        return local if moved is None else moved.fill_null(local)

    def clocks_in(self, zone: str) -> pl.Series:
        """Returns what a clock in `zone` shows at these times.

        A zone that was found from one season's rows lacks daylight saving, so an offset one hour from it is kept.
        """
        if self.offsets is None or zone == AS_WRITTEN:
            return self.clocks
        clocks, moved = self.clocks.cast(NAIVE), Times.of(self._instants().dt.convert_time_zone(zone))
        if zone.startswith("Etc/GMT") and moved.offsets is not None:
            is_seasonal = ((moved.offsets - self.offsets).abs() == _DAYLIGHT_SAVING_MINUTES) & (self.offsets != 0)
            return clocks.zip_with(is_seasonal.fill_null(True), moved.clocks)
        return moved.clocks.fill_null(clocks)

    def _instants(self) -> pl.Series:
        assert self.offsets is not None
        return (self.clocks.cast(NAIVE).to_physical() - self.offsets * _MINUTE).cast(pl.Datetime("us", "UTC"))


def clock_shift(zone: str, offset: int | None, day: date) -> int | None:
    """Returns the microseconds that `clocks_in` adds on this day, or None if daylight saving changes on it."""
    if offset is None or zone == AS_WRITTEN:
        return 0
    shifts, index = _shifts_at_midnight(zone, offset, day.year), day.toordinal() - date(day.year, 1, 1).toordinal()
    return shifts[index] if shifts[index] == shifts[index + 1] else None


@lru_cache(256)
def _shifts_at_midnight(zone: str, offset: int, year: int) -> list[int]:
    days = pl.Series([date(year, 1, 1)]).to_physical()[0] + pl.int_range(367, eager=True)
    clocks = days.cast(pl.Date).cast(NAIVE)
    moved = Times(clocks, pl.repeat(offset, len(clocks), dtype=pl.Int64, eager=True)).clocks_in(zone)
    shifts: list[int] = (moved.to_physical() - clocks.to_physical()).to_list()
    return shifts


def _find_zone(instants: pl.Series, offsets: pl.Series) -> str | None:
    """Returns a zone that has each of these offsets at its instant."""
    distinct = offsets.unique().to_list()
    if len(distinct) == 1 and distinct[0] % 60 == 0 and -12 <= (hours := distinct[0] // 60) <= 14:
        return f"Etc/GMT{-hours:+}" if hours else "UTC"  # These names have the opposite sign.
    if not 1 <= len(distinct) <= 3:
        return None

    def fits(zone: str, step: int) -> bool:
        found = Times.of(instants.gather_every(step).dt.convert_time_zone(zone)).offsets
        return found is not None and bool((found == offsets.gather_every(step)).all())

    return next((zone for zone in _NAMED_ZONES if fits(zone, 1 + len(offsets) // 100) and fits(zone, 1)), None)


def zone_of(values: pl.Series) -> str:
    return (values.dtype.time_zone if isinstance(values.dtype, pl.Datetime) else None) or AS_WRITTEN


def clocks_of(values: pl.Series) -> pl.Series:
    """Drops the zone of a column that has one, and keeps what its clock shows."""
    return values if zone_of(values) == AS_WRITTEN else values.dt.replace_time_zone(None)


def is_zone(name: str) -> bool:
    try:
        Times(pl.Series([0], dtype=NAIVE), pl.Series([0])).in_zone(name)
    except pl.exceptions.PolarsError:
        return False
    return bool(name)


def iso_text(values: pl.Series) -> pl.Series:
    """Writes datetimes in ISO 8601, with the offset of their zone."""
    offset = {AS_WRITTEN: "", UNMARKED_UTC: "", "UTC": "Z"}.get(zone_of(values), "%:z")
    return values.dt.to_string(f"%Y-%m-%dT%H:%M:%S%.f{offset}")
