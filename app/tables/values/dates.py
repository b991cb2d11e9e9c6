"""Parses dates such as 2024-03-05, 5/3/2024, 5 Mar 2024, 2024年3月5日, each with or without a time."""

import re
from datetime import date, datetime, timedelta
from typing import NamedTuple

import polars as pl

from app.tables.values.cells import half_width, map_distinct, null_where
from app.tables.values.zones import AS_WRITTEN, Times, zone_of


def ascii_patterns(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern, re.ASCII) for pattern in patterns]


_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for n in (3, 4, len(name))}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? | ?\(?(?:星期|周|週)[一二三四五六日天]\)?$")
_DAY, MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})\.?", r"(?P<year>\d{4}|\d\d)"
_UNAMBIGUOUS = ascii_patterns(
    r"(?P<year>[12]\d{3}|\d{4}(?=-\d\d-\d\d))([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
    rf"{_YEAR} ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日号號일]?",
    rf"{_DAY}[-/. ]*{MONTH}[-/, ]*{_YEAR}",
    rf"{MONTH}[-/ ]*{_DAY}[-/, ]+{_YEAR}",
    rf"(?P<year>\d{{4}})[-/ ]{MONTH}[-/ ]{_DAY}",
)
_BIRTH = re.compile(
    r"(?i)birth|(?<![a-z])(?:d\.?o\.?b|born|b_?day|b_?date)(?![a-z])|生日|出生|生年|geburt|naissance|na[sc]+imi?ento|nascita"
)
_LONGEST = 60
_CENTURY = timedelta(36_525)
# 1.2.10 is a version, so points need a full year or full padding.
_YEAR_LAST = re.compile(r"(?!\d\.\d\d?\.\d\d$|\d\d\.\d\.\d\d$)(\d\d?)([-/.])(\d\d?)\2([12]\d{3}|\d\d)", re.ASCII)
# Both Python and Polars read this pattern.
_TIME = r"(?i)(?:T|,? +|日)((?:[上下]午 ?)?\d\d?[:：时時点]\d.*)$"
_AT_TIME = re.compile(_TIME)
_CLOCK = re.compile(
    r"(?P<early_half>[上下]午)? ?(?P<hour>\d\d?)[:时時点](?P<minute>[0-5]?\d)"
    r"(?:[:分](?P<second>[0-5]?\d)(?:[.,](?P<fraction>\d+))?秒?|分)? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>[01]?\d)(?::?(?P<zone_minute>[0-5]\d))?)?)",
    re.ASCII,
)
_FRACTION = "[.,]([0-9]+)([^0-9０-９]|$)"
_COMPACT_DAY = "^([12][0-9]{3})([01][0-9])([0-3][0-9])"
_COMPACT_CLOCK = "[T ]?([0-2][0-9])([0-5][0-9])(?:([0-5][0-9])([-+.Z].*)?)?$"
# Without a mark or a space, the digits could be any number.
_CERTAINLY_COMPACT = re.compile(_COMPACT_DAY + r"(?:T\d{4}|[T ]\d{6}(?!\d)| \d\d?:\d\d)")
_ISO_FORMATS = {10: "%Y-%m-%d", 16: "%Y-%m-%d{}%H:%M"}
_ISO = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}(?::[0-5][0-9](?:\.[0-9]+)?)?)?$"
_ISO_MOMENT = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ](?!24)\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[-+][01]\d:?[0-5]\d)?)?|[12]\d{7}", re.ASCII
)
_MINUTE = timedelta(minutes=1)
_MICROSECONDS = pl.Datetime("us")


def date_of(year: str, month: str, day: str) -> date | None:
    """Returns the date whose parts are written so, if there is one. The month is in digits or by its name."""
    century = 0 if len(year) > 2 else 1900 if int(year) >= 69 else 2000
    try:
        return date(century + int(year), int(month) if month.isdigit() else _MONTHS.get(month, 0), int(day))
    except ValueError:
        return None


def parse_day(text: str, day_first: bool) -> date | None:
    text = _WEEKDAY.sub("", half_width(text).lower())
    if match := _YEAR_LAST.fullmatch(text):
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        return date_of(match[4], month, day)
    for pattern in _UNAMBIGUOUS:
        if match := pattern.fullmatch(text):
            return date_of(*match.group("year", "month", "day"))
    return None


def last_day_of_short_years(name: str, earliest: date) -> date:
    """Returns the last day that a two-digit year can stand for, in a column whose dates start at `earliest`.

    A birth is in the past. Any other date is too, if it is then nearer to the column's dates than it would be to today.
    """
    today = date.today()
    return today if _BIRTH.search(name) else today + max((min(earliest, today) - today + _CENTURY) / 2, timedelta())


def with_short_years_until(last_day: date, cells: pl.Series, values: pl.Series) -> pl.Series:
    """Moves each date after `last_day` a century back, if its year was written with two digits."""
    is_late = values.cast(pl.Date) > last_day
    if not is_late.any():
        return values
    is_short = ~cells.str.replace(_TIME, "").str.contains(r"\d{4}")
    return null_where(values, ~(is_late & is_short)).dt.offset_by("-100y").fill_null(values)


def with_likely_century(name: str, cells: pl.Series, values: pl.Series) -> pl.Series:
    """Gives two-digit years the century that the column's name and its other dates suggest."""
    earliest = values.cast(pl.Date).min()
    if not isinstance(earliest, date):
        return values
    return with_short_years_until(last_day_of_short_years(name, earliest), cells, values)


def parse_clock(text: str) -> int | None:
    """Parses a time of day into microseconds from midnight."""
    match = _CLOCK.fullmatch(half_width(text).lower())
    if not match:
        return None
    hour, half = int(match["hour"]), match["half"] or match["early_half"]
    if hour > (12 if half else 23):
        return None
    if half:
        hour = hour % 12 + 12 * (half in ("pm", "下午"))
    seconds = 3600 * hour + 60 * int(match["minute"]) + int(match["second"] or 0)
    # Cut off, as Polars does. Rounding would carry 23:59:59.9999999 into the next day.
    return 1_000_000 * seconds + int((match["fraction"] or "")[:6].ljust(6, "0"))


def _parse_offset(text: str) -> int | None:
    """Parses the zone of a time of day into minutes ahead of UTC."""
    match = _CLOCK.fullmatch(half_width(text).lower())
    if not match or not match["zone"]:
        return None
    minutes = int(match["zone_hour"] or 0) * 60 + int(match["zone_minute"] or 0)
    return -minutes if match["sign"] == "-" else minutes


def parse_moment(text: str, day_first: bool | None) -> tuple[date, int, int | None] | None:
    """Parses one clean cell into its day, microseconds from midnight and minutes ahead of UTC.

    Returns None unless the cell settles all that by itself, with its year in full.
    """
    return _parse_iso_moment(text) if _ISO_MOMENT.fullmatch(text) else _parse_any_moment(text, day_first)


def _parse_iso_moment(text: str) -> tuple[date, int, int | None] | None:
    """Parses the spelling that programs send, in a fifth of the time that the general patterns take."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    seconds, offset = 3600 * moment.hour + 60 * moment.minute + moment.second, moment.utcoffset()
    return moment.date(), 1_000_000 * seconds + moment.microsecond, None if offset is None else offset // _MINUTE


def _parse_any_moment(text: str, day_first: bool | None) -> tuple[date, int, int | None] | None:
    if len(text) > _LONGEST:
        return None
    written, clock, *_ = *_AT_TIME.split(text), None
    if (day := parse_day(written, day_first is not False)) is None or str(day.year) not in written:
        return None
    if day_first is None and day != parse_day(written, False):
        return None
    if clock is None:
        return day, 0, None
    return None if (microseconds := parse_clock(clock)) is None else (day, microseconds, _parse_offset(clock))


def is_date(text: str) -> bool:
    if len(text) > _LONGEST:
        return False
    day = "-".join(match.groups()) if (match := _CERTAINLY_COMPACT.match(text)) else _AT_TIME.sub("", text)
    return bool(parse_day(day, True) or parse_day(day, False))


class Dates(NamedTuple):
    values: pl.Series
    """As the clock was written, with no zone."""
    day_first: bool | None = None
    """None if no value was written with its year last."""
    ambiguous_row: int | None = None
    """A row that reads two ways, when nothing in the column tells which is meant."""
    contrary_row: int | None = None
    """A row that is a date only in the other order."""
    short_year_row: int | None = None
    """A row like 24/03/05, when the whole column would also read with the year first."""
    offsets: pl.Series | None = None

    @property
    def times(self) -> Times:
        return Times(self.values, self.offsets)


def read_dates(cells: pl.Series, day_first: bool | None) -> Dates:
    """Parses clean cells, all in one order of day and month. A cell that is not a date gives null."""
    if (values := _read_iso(cells := _with_separators(cells))) is not None:
        return Dates(as_date_if_midnight(values))
    clocks = cells.str.extract(_TIME)
    days = cells.str.replace(_TIME, "") if clocks.count() else cells
    dates = _read_days(days, day_first)
    if not clocks.count():
        return dates
    # Python reads each different clock, and with their fractions of a second they would all differ.
    fractions = clocks.str.extract(_FRACTION).str.head(6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    clocks = clocks.str.replace(_FRACTION, ".0${2}")
    since_midnight = map_distinct(clocks.fill_null("0:00"), parse_clock, pl.Int64()) + fractions
    values = (dates.values.cast(_MICROSECONDS).cast(pl.Int64) + since_midnight).cast(_MICROSECONDS)
    has_zones = clocks.str.contains("(?i)[-+zt－＋]").any()
    offsets = map_distinct(clocks, _parse_offset, pl.Int64()) if has_zones else None
    return dates._replace(values=as_date_if_midnight(within_calendar(values)), offsets=offsets)


def _with_separators(cells: pl.Series) -> pl.Series:
    """Respells 20240305 and 20240305083000 as 2024-03-05 and 2024-03-05T08:30:00."""
    if not cells.str.contains(_COMPACT_DAY).any():
        return cells
    timed = cells.str.replace(_COMPACT_DAY + _COMPACT_CLOCK, "$1-$2-${3}T$4:$5:$6$7").str.strip_suffix(":")
    return timed.str.replace(_COMPACT_DAY + "($|[T ])", "$1-$2-$3$4")


def _read_iso(cells: pl.Series) -> pl.Series | None:
    """Parses a column that is in one ISO format throughout, which is fast. Returns None for any other column."""
    first = cells.drop_nulls().first()
    if not isinstance(first, str) or not re.match(_ISO, first):
        return None
    if not cells.str.contains(_ISO).all():  # Polars would take 24-03-05 for the year 24.
        return None
    spelling = _ISO_FORMATS.get(len(first), "%Y-%m-%d{}%H:%M:%S%.f").format(first[10:11])
    values = cells.str.strptime(pl.Date if len(first) == 10 else _MICROSECONDS, spelling, strict=False, cache=False)
    return values if within_calendar(values).count() == cells.count() else None


def _read_days(days: pl.Series, day_first: bool | None) -> Dates:
    year_last = [match for text in days.drop_nulls().unique() if (match := _YEAR_LAST.search(half_width(text)))]
    ordered = [match for match in year_last if match.start() == 0 or match.string[0].isalpha()]

    def read(order: bool) -> pl.Series:
        return map_distinct(days, lambda text: parse_day(text, order), pl.Date())

    if not ordered:
        return Dates(read(True))
    readings = {order: read(order) for order in (True, False)}
    order = readings[True].count() >= readings[False].count() if day_first is None else day_first
    # The first of each month is likelier than the first twelve days of each January, once there are two years.
    monthly = [each for each, values in readings.items() if are_months_in_step(values, over_years=True)]
    if day_first is None and monthly and readings[True].count() == readings[False].count():
        order = day_first = monthly[0]
    values, other = readings[order], readings[not order]
    contrary = _first(values.is_null() & other.is_not_null())
    undecided = day_first is None and contrary is None and values.count() == other.count()
    year_first = all(len(match[4]) == 2 and date_of(*match.group(1, 3, 4)) for match in ordered)
    return Dates(
        values,
        None if undecided else order,
        _first(values != other) if undecided else None,
        contrary,
        _first(values.is_not_null()) if year_first and day_first is None else None,
    )


def are_months_in_step(days: pl.Series, over_years: bool = False) -> bool:
    """Whether dates are the first of three or more months, or quarters, with none left out."""
    distinct = days.drop_nulls().unique().sort()
    if len(distinct) < 3 or (distinct.dt.day() != 1).any() or (over_years and distinct.dt.year().n_unique() == 1):
        return False
    steps = (12 * distinct.dt.year() + distinct.dt.month()).diff().drop_nulls()
    return steps.unique().to_list() in ([1], [3])


def _first(where: pl.Series) -> int | None:
    rows = where.arg_true()
    return int(rows[0]) if len(rows) else None


def within_calendar(values: pl.Series) -> pl.Series:
    """Replaces dates outside the years 1 to 9999 with null, since Python cannot hold them."""
    days, first, last = values.cast(pl.Date).to_physical(), -719_162, 2_932_896
    outside = (days < first) | (days > last)
    return values.clone().scatter(outside.arg_true(), None) if outside.any() else values


def as_date_if_midnight(values: pl.Series) -> pl.Series:
    """Casts datetimes to Date if every time is midnight, and has no zone."""
    if values.dtype == pl.Date or zone_of(values) != AS_WRITTEN:
        return values
    days = values.cast(pl.Date)
    return days if (days.cast(_MICROSECONDS) == values).all() else values
