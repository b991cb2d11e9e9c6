"""Pictures of a dataset."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from app.errors import InvalidInput, shown
from app.ml.features.feature import LARGEST_NUMBER
from app.plots import bars, matrices
from app.plots.figure import PALETTE, Array, Figure
from app.plots.histogram import histogram
from app.plots.points import Scatter
from app.plots.text import label
from app.services.plots.columns import DRAWABLE, sample, sampling_note, variable_of
from app.services.plots.pictures import Chosen, Picture
from app.storage.registry import Record
from app.tables.table import Table

_MOST_CORRELATED_COLUMNS, _MOST_CORRELATED_ROWS = 40, 100_000
_FEW_LEVELS = 5


def dataset_pictures(described: Record, load: Callable[[], Table]) -> Iterator[Picture]:
    """Listed from the profile, without reading the rows."""
    n_rows = described["n_rows"]
    columns = sorted(filter(_is_drawable, described["columns"]), key=partial(_interest_rank, n_rows=n_rows))
    names = [column["name"] for column in columns]
    numbers = [each["name"] for each in described["columns"] if _is_drawable(each) and _is_varying_number(each)]
    groups = [each["name"] for each in columns if each["type"] != "number" and 1 < each["distinct"] <= _FEW_LEVELS]
    few = [each["name"] for each in columns if each["distinct"] <= len(PALETTE)]

    def scatter(chosen: Chosen) -> Figure:
        table, rows = load(), sample(n_rows)
        x, y = pair(chosen, names)
        labels = [table.label] if table.label in few else groups
        color = chosen.color or next((name for name in labels if name and name not in (x, y)), None)
        hues = variable_of(table, color, rows, as_colour=True) if color else None
        points = Scatter(variable_of(table, x, rows), variable_of(table, y, rows), hues)
        return replace(points.figure(sampling_note(len(rows), n_rows)), title=f"{label(y, 30)} against {label(x, 30)}")

    if len(names) > 1:
        yield Picture("scatter", "Scatter plot", scatter, ("x", "y", "color"))
    baskets = [each["name"] for each in described["columns"] if each["type"] == "items" and each["distinct"]]
    if counted := names + baskets:
        yield Picture("histogram", "Histogram", lambda chosen: _histogram(load(), chosen, counted[0]), ("x", "color"))
    if len(numbers) > 1:
        yield Picture("correlation", "Correlation", lambda _: _correlation(load(), numbers))


def pair(chosen: Chosen, preferred: list[str]) -> tuple[str, str]:
    """The columns that were asked for, or else the first of `preferred`."""
    others = (name for name in preferred if name not in (chosen.x, chosen.y))
    x, y = (next(others, preferred[0]) if name is None else name for name in (chosen.x, chosen.y))
    return x, y


def _is_drawable(column: Record) -> bool:
    if column["type"] not in DRAWABLE or not column["distinct"]:
        return False
    return bool(column["type"] != "number" or max(-column["min"], column["max"]) <= LARGEST_NUMBER)


def _is_varying_number(column: Record) -> bool:
    return bool(column["type"] == "number" and column["distinct"] > 1)


def _interest_rank(column: Record, n_rows: int) -> int:
    """Measurements first. Row counters, identifiers and constants last."""
    if column["distinct"] == 1:
        return 5
    if column["type"] == "number":
        is_counter = column["distinct"] == n_rows == column["max"] - column["min"] + 1
        return 3 if is_counter else int(column["distinct"] <= _FEW_LEVELS)
    return 4 if column["type"] != "datetime" and column["distinct"] > 2 * len(PALETTE) else 2


def _histogram(table: Table, chosen: Chosen, default: str) -> Figure:
    name = chosen.x or default
    if table.types.get(name) == "items" and chosen.color is None:
        counts = table.values(name).explode().drop_nulls().alias("item").value_counts()
        top = counts.sort("count", "item", descending=[True, False]).head(bars.MOST_BARS)
        return bars.items(dict(top.iter_rows()), counts.height, table.frame.height)
    x = variable_of(table, name)
    color = variable_of(table, chosen.color, as_colour=True) if chosen.color else None
    if np.isnan(x.values).all():
        raise InvalidInput(f"Column {shown(x.name)} has only gaps.")
    if color and color.levels is None:
        raise InvalidInput(f"A histogram's `color` takes categories, and {shown(color.name)} has none. Bin it first.")
    return histogram(x, color)


def _correlation(table: Table, numbers: list[str]) -> Figure:
    names, rows = numbers[:_MOST_CORRELATED_COLUMNS], sample(table.frame.height, _MOST_CORRELATED_ROWS)
    columns = [variable_of(table, name, rows).values for name in names]
    matrix = np.empty((len(names), len(names)))
    for first, second in zip(*np.triu_indices(len(names)), strict=True):
        matrix[first, second] = matrix[second, first] = _pearson(columns[first], columns[second])
    return matrices.correlation(names, matrix).noting(
        "Each pair of number columns, on the rows that have both.",
        f"Showing the first {len(names)} of {len(numbers):,} columns." if len(names) < len(numbers) else "",
        sampling_note(len(rows), table.frame.height),
    )


def _pearson(first: Array, second: Array) -> float:
    both = ~np.isnan(first + second)
    first, second = (first, second) if both.all() else (first[both], second[both])
    if len(first) < 2 or not (np.ptp(first) and np.ptp(second)):
        return np.nan
    first, second = ((each - each.mean()) / np.ptp(each) for each in (first, second))
    return float(np.clip(first @ second / np.sqrt((first @ first) * (second @ second)), -1, 1))
