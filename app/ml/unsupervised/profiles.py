"""Describes each cluster in every column of the table, and says in words what sets it apart."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from app.messages import Message, tr
from app.ml.arrays import Array
from app.ml.features.choice import identifier_reason
from app.ml.features.feature import as_floats, moment_text
from app.ml.features.ids import holds_entities, holds_ids
from app.ml.unsupervised.algorithm import MOST_LISTED_NUMBERS
from app.ml.unsupervised.globe import in_words
from app.ml.unsupervised.topics import cluster_terms
from app.tables.table import Table

_MOST_PROFILES = 1_000
_MOST_LEVELS = 20
_MOST_MARKS = 4
_MARKED_FROM = 0.5
"""How far a cluster must lie from the other rows, in standard deviations of the column."""
_BEYOND_CHANCE = 2.5
"""In standard errors. It applies to columns that had no part in the clustering."""
_TEXT_ROWS = 20_000
_MOST_TEXT_ROWS_PER_CLUSTER = 2_000


@dataclass
class _Profile:
    cluster: int
    size: int
    means: dict[str, float | None] = field(default_factory=dict)
    dates: dict[str, str | None] = field(default_factory=dict)
    shares: dict[str, dict[str, float]] = field(default_factory=dict)
    terms: list[str] = field(default_factory=list)
    marks: list[tuple[float, Message]] = field(default_factory=list)
    """Each mark's strength and text."""


class Profiler:
    """Profiles every cluster, or the largest ones if there are too many for one reply."""

    def __init__(self, table: Table, features: Sequence[str], labels: Array, sizes: Array) -> None:
        self._table, self._features = table, features
        numbers_each = sum(1 if kind == "number" else _MOST_LEVELS // 2 for kind in table.types.values())
        most = int(np.clip(MOST_LISTED_NUMBERS // numbers_each, 10, _MOST_PROFILES))
        clusters = np.sort(np.argsort(-sizes, kind="stable")[:most])
        self._profiles = [_Profile(cluster, int(sizes[cluster])) for cluster in clusters.tolist()]
        # Noise, whose label is the last index, and clusters without a profile share one more group.
        groups = np.full(len(sizes) + 1, len(clusters))
        groups[clusters] = np.arange(len(clusters))
        self._groups = groups[labels]

    def profiles(self, on_globe: Array | None) -> list[dict[str, Any]]:
        """Returns the profiles. `on_globe` has each cluster's position and spread, as means fail at the date line."""
        for name, kind in self._table.types.items():
            if kind in ("number", "datetime", "time") and not holds_ids(self._table, name):
                self._add_means(name, may_mark=on_globe is None or name not in self._features)
            elif kind == "text":
                self._add_terms(name)
            else:
                self._add_shares(name)
        if on_globe is not None:
            for profile in self._profiles:
                position = on_globe[profile.cluster].tolist()
                profile.means |= dict(zip(self._features, position[:2], strict=True))
                profile.marks.append((np.inf, in_words(*position)))
        return [self._written(profile) for profile in self._profiles]

    def _written(self, profile: _Profile) -> dict[str, Any]:
        marks = [words for _, words in sorted(profile.marks, key=lambda mark: -mark[0])[:_MOST_MARKS]]
        if not marks and profile.size:
            names = ", ".join([*self._features[:4], *["…"] * (len(self._features) > 4)])
            marks = [tr("like the whole in {names}", names=names)]
        kinds = self._table.types.values()
        return (
            {"cluster": profile.cluster, "size": profile.size, "marks": marks}
            | {"means": profile.means, "shares": profile.shares}
            | ({"dates": profile.dates} if "datetime" in kinds else {})
            | ({"terms": list(dict.fromkeys(profile.terms))} if "text" in kinds else {})
        )

    def _is_identifier(self, name: str) -> bool:
        is_id = holds_entities(self._table, name) or identifier_reason(self._table, name) is not None
        return is_id and name not in self._features

    def _strength(self, name: str, difference: float, spread: float, count: int, total: int) -> float:
        """Rates a cluster mean that is `difference` from the overall mean. Returns 0 if it is not worth a mark."""
        if not 0 < count < total or not 0 < spread < np.inf:
            return 0
        # Measured from the other rows, so that a large cluster can stand out too; but not from a handful of them.
        strength = abs(difference) / spread * min(total / (total - count), 4)
        is_chance = name not in self._features and strength * np.sqrt(count * (total - count) / total) < _BEYOND_CHANCE
        return 0 if is_chance or strength < _MARKED_FROM else float(strength)

    def _add_means(self, name: str, may_mark: bool) -> None:
        column, groups, n_groups = as_floats(self._table.values(name)), self._groups, len(self._profiles) + 1
        if column.has_nulls():
            column, groups = column.drop_nulls(), groups[column.is_not_null().to_numpy()]
        values, counts = column.to_numpy(), np.bincount(groups, minlength=n_groups)
        with np.errstate(all="ignore"):
            means = np.bincount(groups, values, n_groups) / counts
            overall, spread = (values.mean(), values.std()) if len(values) else (0.0, 0.0)
        is_date = self._table.types[name] == "datetime"
        may_mark = may_mark and len(values) > 0 and values.min() < values.max() and not self._is_identifier(name)
        for profile, mean, count in zip(self._profiles, means.tolist(), counts.tolist(), strict=False):
            if is_date:
                profile.dates[name] = _day(mean) if count else None
            else:
                profile.means[name] = mean if np.isfinite(mean) else None
            if may_mark and (strength := self._strength(name, mean - overall, spread, count, len(values))):
                own, whole = (_day(each) if is_date else _rounded(each, spread) for each in (mean, overall))
                profile.marks.append((strength, _mean_mark(name, own, whole, is_date, mean > overall)))

    def _add_shares(self, name: str) -> None:
        if self._is_identifier(name):
            return
        cells = pl.DataFrame({"group": self._groups, "level": self._table.values(name)}).drop_nulls()
        known = np.bincount(cells["group"].to_numpy(), minlength=len(self._profiles) + 1).tolist()
        if self._table.types[name] == "items":
            cells = cells.filter(pl.col("level").list.len() > 0).explode("level")
        counts = (
            cells.group_by("group", pl.col("level").cast(pl.String))
            .len()
            .with_columns(overall=pl.col("len").sum().over("level") / len(self._groups))
            .sort("len", "level", descending=[True, False])
            .group_by("group")
            .head(_MOST_LEVELS)
            .partition_by("group", as_dict=True, include_key=False)
        )
        for group, profile in enumerate(self._profiles):
            levels = counts[group,].rows() if (group,) in counts else []
            profile.shares[name] = {level: count / known[group] for level, count, _ in levels}
            # A level that one row holds says nothing of the others.
            self._mark_level(profile, name, [each for each in levels if each[1] >= min(2, profile.size)])

    def _mark_level(self, profile: _Profile, name: str, levels: Sequence[tuple[str, int, float]]) -> None:
        """Marks the most distinctive level. Shares count missing values too, so that "all" means all rows."""
        marks, count, total = [], profile.size, len(self._groups)
        for level, holders, usual in levels:
            share = holders / count
            # The spread of a rare level is so small that a handful of rows would make it a mark.
            spread = max(np.sqrt(usual * (1 - usual)), 0.3)
            if share > usual and (strength := self._strength(name, share - usual, spread, count, total)):
                marks.append((strength, _level_mark(f"{name} = {level}", share, usual)))
        profile.marks += sorted(marks)[-1:]

    def _add_terms(self, name: str) -> None:
        rows = np.random.default_rng(0).permutation(len(self._groups))
        each = min(_MOST_TEXT_ROWS_PER_CLUSTER, _TEXT_ROWS // (len(self._profiles) + 1))
        turns = pl.DataFrame({"group": self._groups[rows]}).select(pl.int_range(pl.len()).over("group")).to_series()
        rows = np.sort(rows[turns.to_numpy() < each])
        texts = self._table.values(name).gather(rows).fill_null("").to_list()
        found = cluster_terms(texts, self._groups[rows], range(len(self._profiles)))
        for profile, terms in zip(self._profiles, found, strict=True):
            profile.terms += terms
            if terms and name in self._features:
                profile.marks.append((np.inf, tr("{name} mentions {terms}", name=name, terms=", ".join(terms[:4]))))


def _mean_mark(name: str, mean: str, overall: str, is_date: bool, is_above: bool) -> Message:
    if is_date and is_above:
        return tr("late {name}: {mean} against {overall} overall", name=name, mean=mean, overall=overall)
    if is_date:
        return tr("early {name}: {mean} against {overall} overall", name=name, mean=mean, overall=overall)
    if is_above:
        return tr("high {name}: {mean} against {overall} overall", name=name, mean=mean, overall=overall)
    return tr("low {name}: {mean} against {overall} overall", name=name, mean=mean, overall=overall)


def _level_mark(level: str, share: float, usual: float) -> Message:
    if share == 1:
        return tr("all {level}: {share:.0%} against {usual:.0%} overall", level=level, share=share, usual=usual)
    if share > 0.5:
        return tr("mostly {level}: {share:.0%} against {usual:.0%} overall", level=level, share=share, usual=usual)
    return tr("more often {level}: {share:.0%} against {usual:.0%} overall", level=level, share=share, usual=usual)


def _day(days: float) -> str:
    return moment_text(np.floor(days))


def _rounded(value: float, spread: float) -> str:
    """Formats a value with the digits that matter in a column of this spread."""
    decimals = 2 - int(np.floor(np.log10(spread)))
    return f"{value:z,.{max(decimals, 0)}f}" if decimals < 10 and abs(value) < 1e15 else f"{value:.3g}"
