"""Logs of past decisions, and learning from them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from app.errors import InvalidInput, listed
from app.messages import tr
from app.rl.bandit.arms import Arms
from app.rl.bandit.features import CATEGORY, LARGEST_NUMBER, MOST_LEVELS, Features, level_of
from app.rl.bandit.model import Model
from app.rl.bandit.prior import fence_of
from app.rl.bandit.requests import Value
from app.rl.fields import Label, Reply
from app.rl.records import Floats, Indexes

UNKNOWN_ARM = -1
_CHUNK_ROWS = 8_192


class Levels(NamedTuple):
    """A column of categories: an index into `names` for each row. None stands for a missing value."""

    names: list[Value]
    codes: Indexes


@dataclass(frozen=True)
class Log:
    id: str
    features: dict[str, Floats | Levels]
    actions: Levels
    rewards: Floats
    probabilities: Floats | None
    warnings: list[Reply]
    doubtful: tuple[str, ...] = ()
    """The columns among `features` that look like ids, or like the action's probability."""

    def suited_to(self, known: Features) -> Self:
        """Returns the log without its doubtful columns, but for those that the bandit has as features already."""
        if not (names := [name for name in self.doubtful if name not in known.by_name]):
            return self
        detail = tr(
            "These columns look like ids or the action's probability, and are left out: {names}. "
            "A column named in `features` is always used.",
            names=listed(names),
        )
        features = {name: column for name, column in self.features.items() if name not in names}
        warnings = [*self.warnings, {"code": "columns_left_out", "detail": detail}]
        return replace(self, features=features, warnings=warnings, doubtful=())

    def rewards_or(self, default: float) -> Floats:
        return np.where(np.isnan(self.rewards), default, self.rewards)

    def arms(self, arms: Arms) -> tuple[Indexes, list[Value]]:
        """Returns each row's arm or `UNKNOWN_ARM`, and the actions that are unknown."""
        # A file's reader may have turned the action "true" or "7" into a boolean or a number.
        by_level = {level_of(label): arm for arm, label in enumerate(arms.labels)} | arms.by_name
        found = [
            by_level.get(each if isinstance(each, str) else level_of(each), UNKNOWN_ARM) for each in self.actions.names
        ]
        unknown = [name for name, arm in zip(self.actions.names, found, strict=True) if arm == UNKNOWN_ARM]
        return np.array(found, np.int64)[self.actions.codes], unknown

    def rows(self, features: Features, fenced: bool = False) -> Iterator[tuple[slice, Floats]]:
        """Yields the states as rows, a chunk at a time. `fenced` brings wild numbers nearer."""
        columns = {
            features.by_name[name].index: _encoded(name, column, features)
            for name, column in self.features.items()
            if name in features.by_name
        }
        for index, values in columns.items():
            if fenced and features.columns[index] != CATEGORY:
                values.clip(*fence_of(values), out=values)
        for start in range(0, len(self.rewards), _CHUNK_ROWS):
            chunk = slice(start, start + _CHUNK_ROWS)
            rows = np.full((len(self.rewards[chunk]), len(features.by_name)), np.nan)
            for index, values in columns.items():
                rows[:, index] = values[chunk]
            yield chunk, rows


@dataclass(frozen=True)
class LearnedLog:
    """A log's sums, which can be added to a model that still has the features `before` and these arms."""

    log: Log
    before: Features
    labels: list[Label]
    model: Model
    arms: Indexes

    @classmethod
    def of(cls, log: Log, features: Features, arms: Arms, default_reward: float, most_columns: int) -> Self:
        taken, unknown = log.arms(arms)
        if unknown:
            detail = tr(
                "The log has actions that this bandit does not: {unknown}. Its actions are {actions}. "
                "Add them with PATCH, or filter their rows out.",
                unknown=listed(unknown),
                actions=listed(arms.labels, 25),
            )
            raise InvalidInput(detail, pointer="/action")
        model, rewards = Model(len(arms.labels)), log.rewards_or(default_reward)
        model.set_features(features.extended(_typical_values(log, features), most_columns))
        for chunk, rows in log.rows(model.features, fenced=True):
            model.add(rows, taken[chunk], rewards[chunk], np.ones(len(rows)))
        return cls(log, features, arms.labels, model, taken)


def _as_levels(column: Floats | Levels) -> Levels:
    if isinstance(column, Levels):
        return column
    values, codes = np.unique(column, return_inverse=True)
    return Levels([None if np.isnan(value) else value for value in values.tolist()], codes)


def _encoded(name: str, column: Floats | Levels, features: Features) -> Floats:
    feature = features.by_name[name]
    if feature.column != CATEGORY and not isinstance(column, Levels):
        return np.asarray(column.clip(-LARGEST_NUMBER, LARGEST_NUMBER) - feature.origin)
    names, codes = _as_levels(column)
    alone = Features({name: replace(feature, index=0)})
    encoded: Floats = np.array([alone.row({name: level})[0][0] for level in names], float)[codes]
    return encoded


def _typical_values(log: Log, features: Features) -> list[tuple[str, Value]]:
    """Returns each number's median and the levels of the categories, commonest first."""
    counted: list[tuple[int, str, Value]] = []
    for name, column in log.features.items():
        if isinstance(column, Levels) or features.types.get(name) == "category":
            names, codes = _as_levels(column)
            counts = np.bincount(codes)
            commonest = np.argsort(-counts, kind="stable")[: MOST_LEVELS + 2]
            counted += [(counts[code], name, names[code]) for code in commonest]
        elif not np.isnan(column).all():
            counted.append((len(column), name, float(np.nanmedian(column))))
    return [(name, value) for _, name, value in sorted(counted, key=lambda each: -each[0])]
