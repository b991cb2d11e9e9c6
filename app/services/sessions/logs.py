"""Reads a dataset as a bandit's log of past decisions."""

import numpy as np
import polars as pl

from app.budget import reserve
from app.errors import InvalidInput, listed, shown
from app.messages import Message, tr
from app.ml.features.choice import identifier_reason
from app.ml.features.ids import holds_entities, words_of
from app.rl.bandit.features import MOST_LEVELS
from app.rl.bandit.logs import Levels, Log
from app.rl.bandit.requests import BanditLog
from app.rl.fields import Reply
from app.rl.records import Floats
from app.services.datasets import DatasetService
from app.tables.table import Table

_STATE_TYPES = ("number", "category", "boolean", "text")
_LARGEST_REWARD, _LEAST_PROBABILITY = 1e15, 1e-30
_BYTES_PER_CELL = 16
_PROBABILITY_WORDS = {"p", "prob", "proba", "probability", "propensity", "pscore", "概率"}
_ABOUT_THE_CHOICE = {"action", "choice", "chosen", "logged", "logging", "policy", "score"}
"""With other words, as in `churn_probability`, a name is that of a feature."""


def read_log(datasets: DatasetService, request: BanditLog) -> Log:
    """It blocks, and belongs in a thread."""
    dataset_id, table = datasets.resolve(request.dataset)
    reserve("work", table.frame.height * (table.frame.width + 8) * _BYTES_PER_CELL)
    if not table.frame.height:
        raise InvalidInput(tr("The log has no rows."), pointer="/dataset")
    roles = [name for name in (request.action, request.reward, request.probability) if name is not None]
    if len(set(roles)) < len(roles):
        raise InvalidInput(tr("`action`, `reward` and `probability` must be different columns."))

    actions = table.values(request.action, "/action")
    if table.types[request.action] not in _STATE_TYPES or actions.has_nulls():
        detail = tr("The column {name} must name an action in every row.", name=shown(request.action))
        raise InvalidInput(detail, pointer="/action")
    rewards = _numbers(table, request.reward, "/reward")
    _require(~(np.abs(rewards) > _LARGEST_REWARD), rewards, "/reward", tr("A reward is between ±1e15."))
    probabilities = None
    if request.probability is not None:
        probabilities = _numbers(table, request.probability, "/probability")
        is_valid = (probabilities >= _LEAST_PROBABILITY) & (probabilities <= 1)
        _require(is_valid, probabilities, "/probability", tr("A probability is above 0 and at most 1."))

    names, warnings = _state_columns(table, request.features, roles)
    if n_missing := int(np.isnan(rewards).sum()):
        detail = tr("Rows with no reward count as `default_reward`: {count:,} of them.", count=n_missing)
        warnings.append({"code": "missing_rewards", "detail": detail})
    features = {
        name: _numbers(table, name) if table.types[name] == "number" else _levels(table.values(name)) for name in names
    }
    doubtful = tuple(name for name in names if request.features is None and _is_doubtful(table, name, request))
    return Log(dataset_id, features, _levels(actions), rewards, probabilities, warnings, doubtful)


def _state_columns(table: Table, chosen: list[str] | None, roles: list[str]) -> tuple[list[str], list[Reply]]:
    for name in chosen or ():
        table.column(name, "/features")
        if name in roles or table.types[name] not in _STATE_TYPES:
            detail = tr(
                "{name} cannot be a feature. A state holds numbers and categories, and not the action, the reward or "
                "the probability.",
                name=shown(name),
            )
            raise InvalidInput(detail, pointer="/features")
    if chosen is not None:
        return chosen, []
    others = [name for name in table.types if name not in roles]
    if not (unusable := [name for name in others if not _is_usable(table, name)]):
        return others, []
    detail = tr("These columns are dates, times, lists or ids, and are left out: {names}.", names=listed(unusable))
    return [name for name in others if name not in unusable], [{"code": "columns_left_out", "detail": detail}]


def _is_usable(table: Table, name: str) -> bool:
    if table.types[name] not in _STATE_TYPES:
        return False
    return table.types[name] == "number" or table.values(name).n_unique() <= max(MOST_LEVELS, table.frame.height / 2)


def _is_doubtful(table: Table, name: str, request: BanditLog) -> bool:
    if table.types[name] != "number" or table.values(name).null_count() == table.frame.height:
        return False
    if identifier_reason(table, name) or holds_entities(table, name):
        return True
    words = set(words_of(name)) - _ABOUT_THE_CHOICE - set(words_of(request.action))
    is_named_so = request.probability is None and bool(words) and words <= _PROBABILITY_WORDS
    return is_named_so and table.values(name).is_between(0, 1).all()


def _numbers(table: Table, name: str, pointer: str | None = None) -> Floats:
    values = table.values(name, pointer)
    if table.types[name] not in ("number", "boolean"):
        detail = tr(
            "The column {name} must hold numbers, but its type is {type}.", name=shown(name), type=table.types[name]
        )
        raise InvalidInput(detail, pointer=pointer)
    return np.array(values.cast(pl.Float64).to_numpy())


def _levels(values: pl.Series) -> Levels:
    names = values.unique().sort(nulls_last=True)
    codes = (values.rank("dense").cast(pl.Int64) - 1).fill_null(len(names) - 1)
    return Levels(names.to_list(), codes.to_numpy())


def _require(is_valid: np.ndarray, values: Floats, pointer: str, rule: Message) -> None:
    if not is_valid.all():
        row = int(np.argmin(is_valid))
        value = tr("no value") if np.isnan(values[row]) else shown(float(values[row]))
        raise InvalidInput(tr("{rule} Row {row:,} has {value}.", rule=rule, row=row, value=value), pointer=pointer)
