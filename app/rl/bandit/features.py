"""Reads raw states as rows of numbers, and gives each feature and level its columns in the model.

A row has one value for each feature: a number less the feature's origin, the column of a level, or NaN if missing.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from app.errors import InvalidInput, OverLimit, shown
from app.messages import tr
from app.rl.bandit.requests import Value
from app.rl.records import Floats

MOST_FEATURES = 250
MOST_LEVELS = 100
MOST_COLUMNS = 1_024
LARGEST_NUMBER = 1e30
INTERCEPT, REWARD = 0, 1
MISSING, SQUARE = 1, 2
"""How far after a number's own column lie the one that is 1 where it is missing, and that of its square."""
_NUMBER_COLUMNS = 3
CATEGORY = -1
"""Stands for the column of a category, which has one for each level instead."""

# A boolean is the same level however a file or a client spells it.
_BOOLEANS = {"true": "true", "1": "true", "false": "false", "0": "false"}


@dataclass
class Feature:
    index: int
    column: int
    """The first of a number's columns."""
    origin: float = 0.0
    """The first value. It is subtracted, so that sums of squares keep the digits of large, close numbers."""
    levels: dict[str, int] = field(default_factory=dict)
    is_full: bool = False
    """Whether a level found no room."""


class Features:
    def __init__(self, by_name: dict[str, Feature]) -> None:
        self.by_name = by_name
        self.columns = np.array([feature.column for feature in by_name.values()], np.int64)
        widths = (len(each.levels) if each.column == CATEGORY else _NUMBER_COLUMNS for each in by_name.values())
        self.n_columns = 2 + sum(widths)
        self.types = {name: "category" if each.column == CATEGORY else "number" for name, each in by_name.items()}
        self.full = [name for name, feature in by_name.items() if feature.is_full]

    def row(self, state: Mapping[str, Value]) -> tuple[list[float], bool]:
        """Returns the state's row, and whether it has a feature or level that `extended` would add."""
        row, is_new = [math.nan] * len(self.by_name), False
        for name, value in state.items():
            if value is None or value == "":
                continue
            if (feature := self.by_name.get(name)) is None:
                is_new = True
            elif feature.column != CATEGORY:
                row[feature.index] = _number(name, value) - feature.origin
            elif column := feature.levels.get(level_of(value)):
                row[feature.index] = column
            elif not feature.is_full:
                is_new = True
        return row, is_new

    def extended(self, values: Iterable[tuple[str, Value]], most_columns: int) -> "Features":
        """Returns a copy with the features and levels of `values`. A level that finds no room stays missing."""
        by_name = {name: replace(feature, levels=feature.levels.copy()) for name, feature in self.by_name.items()}
        n_columns, levels = self.n_columns, []
        for name, value in values:
            if value is None or value == "":
                continue
            if name not in by_name:
                if isinstance(value, str | bool):
                    by_name[name] = Feature(len(by_name), CATEGORY)
                else:
                    by_name[name] = Feature(len(by_name), n_columns, _number(name, value))
                    n_columns += _NUMBER_COLUMNS
                _check_room(name, len(by_name), n_columns, max(most_columns, self.n_columns))
            if by_name[name].column == CATEGORY:
                levels.append((by_name[name], level_of(value)))
        for feature, level in levels:
            if level in feature.levels:
                continue
            # The last columns are kept for numbers, which cannot do without.
            if len(feature.levels) < MOST_LEVELS and n_columns < 0.95 * most_columns:
                feature.levels[level] = n_columns
                n_columns += 1
            else:
                feature.is_full = True
        return Features(by_name)

    def matrix(self, rows: list[list[float]]) -> Floats:
        return np.array(rows, float).reshape(len(rows), len(self.by_name))


def ranked_values(states: Iterable[Mapping[str, Value]]) -> list[tuple[str, Value]]:
    """Lists the states' values in an order that does not depend on theirs.

    The smallest numbers come first, so that no wild one becomes an origin, and then the commonest levels.
    """
    counts = Counter((name, type(value), value) for state in states for name, value in state.items())

    def rank(key: tuple[str, type, Any]) -> tuple[bool, float, str, str]:
        name, kind, value = key
        is_number = kind in (int, float)
        return not is_number, abs(value) if is_number else -counts[key], name, str(value)

    return [(name, value) for name, _, value in sorted(counts, key=rank)]


def level_of(value: Value) -> str:
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return _BOOLEANS.get(text.lower(), text)


def _number(name: str, value: bool | float | str) -> float:
    try:
        number = float(value)
    except ValueError:
        number = math.nan
    if not abs(number) <= LARGEST_NUMBER:
        detail = tr(
            "The feature {name} is a number between ±{largest:g}, which {value} is not. Send null for a missing value.",
            name=shown(name),
            largest=LARGEST_NUMBER,
            value=shown(value),
        )
        raise InvalidInput(detail, code="not_a_number")
    return number


def _check_room(name: str, n_features: int, n_columns: int, most_columns: int) -> None:
    if n_features > MOST_FEATURES:
        raise OverLimit(
            tr("A bandit has at most {limit} features, and {name} is one more.", limit=MOST_FEATURES, name=shown(name))
        )
    if n_columns > most_columns:
        raise OverLimit(
            tr(
                "There is no room for the feature {name}: this bandit has at most {limit:,} columns, three for a "
                "number and one for a level. See the limit max_rl_bandit_values.",
                name=shown(name),
                limit=most_columns,
            )
        )
