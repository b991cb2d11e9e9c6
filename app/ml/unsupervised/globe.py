"""Latitudes and longitudes."""

import re
from collections.abc import Sequence

import numpy as np

from app.errors import InvalidInput, listed, shown
from app.messages import Message, joined, tr, trn
from app.ml.arrays import Array
from app.ml.description import Ignored
from app.ml.features.feature import Feature
from app.ml.geometry.distances import EARTH_RADIUS_KM, Space
from app.schema import Notice

_LATITUDE = re.compile(r"latitud|(?<![a-z])lat(?![a-z])|[纬緯]度", re.IGNORECASE)
_LONGITUDE = re.compile(r"longitud|(?<![a-z])(lon|lng|long)(?![a-z])|[经經]度", re.IGNORECASE)


def coordinates_among(features: Sequence[Feature], are_named: bool) -> tuple[list[Feature], list[Ignored]]:
    """Picks the latitude and longitude: by their names, unless the user listed the features."""
    numbers = [feature for feature in features if feature.type == "number"]
    latitudes, longitudes = ([each for each in numbers if kind.search(each.name)] for kind in (_LATITUDE, _LONGITUDE))
    by_name = latitudes + longitudes if len(latitudes) == len(longitudes) == 1 and latitudes != longitudes else None
    pair = list(features) if are_named else by_name or numbers
    if len(pair) != 2 or any(each.type != "number" for each in pair):
        names = listed(each.name for each in features)
        detail = tr(
            "haversine needs two number columns in `features`, latitude and then longitude; there are {names}.",
            names=names,
        )
        raise InvalidInput(detail, pointer="/features")
    if by_name == pair[::-1]:
        longitude, latitude = (shown(each.name) for each in pair)
        detail = tr(
            "haversine takes the latitude first: put {latitude} before {longitude}.",
            latitude=latitude,
            longitude=longitude,
        )
        raise InvalidInput(detail, pointer="/features")
    Space(metric="haversine").embed(np.array([each.span or (0, 0) for each in pair]).T)
    reason = tr("haversine measures by latitude and longitude alone")
    return pair, [Ignored(name=each.name, reason=reason) for each in features if each not in pair]


def rows_without_position(coordinates: Array) -> tuple[Array, list[Notice]]:
    """Returns the rows that lack a coordinate, and a warning: the medians that fill it may be far from any row."""
    rows = np.flatnonzero(np.isnan(coordinates).any(axis=1))
    if len(coordinates) - len(rows) < 2:
        raise InvalidInput(
            tr("haversine needs two or more rows with both a latitude and a longitude."), pointer="/dataset"
        )
    if not len(rows):
        return rows, []
    found = trn(
        "The latitude or the longitude is missing in {n} row, first in row {row}.",
        "The latitude or the longitude is missing in {n:,} rows, first in row {row}.",
        len(rows),
        row=rows[0],
    )
    advice = tr(
        "dbscan counts such a row as noise; the others give it the column's median. `drop_missing` in "
        "`derive` removes it."
    )
    detail = joined([found, advice])
    return rows, [Notice(code="rows_without_place", detail=detail)]


def positions_of(mean_directions: Array, runs_to_360: bool) -> Array:
    """Converts means of points on the unit sphere to a latitude, a longitude, and the points' spread in km."""
    x, y, z = mean_directions.T
    latitudes, longitudes = np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
    spreads_km = EARTH_RADIUS_KM * np.arccos(np.linalg.norm(mean_directions, axis=1).clip(max=1))
    return np.column_stack([latitudes, longitudes % 360 if runs_to_360 else longitudes, spreads_km])


def in_words(latitude: float, longitude: float, spread_km: float) -> Message:
    east = (longitude + 180) % 360 - 180
    position = f"{abs(latitude):.2f}°{'S' if latitude < 0 else 'N'} {abs(east):.2f}°{'W' if east < 0 else 'E'}"
    km = round(float(f"{spread_km:.2g}"), 3)
    return tr("around {position}, typically {km:,g} km from there", position=position, km=km)
