"""Pictures of a dataset."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from app.errors import InvalidInput, shown
from app.messages import tr
from app.ml.features.feature import LARGEST_NUMBER
from app.plots import bars, matrices
from app.plots.figure import PALETTE, Array, Figure
from app.plots.histogram import histogram
from app.plots.points import Scatter
from app.plots.text import label
from app.services.plots.columns import DRAWABLE, sample, sampling_note, variable_of
from app.services.plots.pictures import Picture, PlotOptions
from app.storage.registry import Record
from app.tables.table import Table

_MAX_CORRELATED_COLUMNS, _MAX_CORRELATED_ROWS = 40, 100_000
_FEW_LEVELS = 5


def dataset_pictures(described: Record, load: Callable[[], Table]) -> Iterator[Picture]:
    """Lists a dataset's pictures from its profile, without reading the rows."""
    n_rows = described["n_rows"]
    columns = sorted(filter(_is_drawable, described["columns"]), key=partial(_interest_rank, n_rows=n_rows))
    names = [column["name"] for column in columns]
    numbers = [each["name"] for each in described["columns"] if _is_drawable(each) and _is_varying_number(each)]
    groups = [each["name"] for each in columns if each["type"] != "number" and 1 < each["distinct"] <= _FEW_LEVELS]
    few = [each["name"] for each in columns if each["distinct"] <= len(PALETTE)]

    def scatter(requested: PlotOptions) -> Figure:
        table, rows = load(), sample(n_rows)
        x, y = axis_columns(requested, names)
        labels = [table.label] if table.label in few else groups
        color = requested.color or next((name for name in labels if name and name not in (x, y)), None)
        hues = variable_of(table, color, rows, as_colour=True) if color else None
        points = Scatter(variable_of(table, x, rows), variable_of(table, y, rows), hues)
        title = tr("{y} against {x}", y=label(y, 30), x=label(x, 30))
        return replace(points.figure(sampling_note(len(rows), n_rows)), title=title)

    if len(names) > 1:
        yield Picture("scatter", tr("Scatter plot"), scatter, ("x", "y", "color"))
    baskets = [each["name"] for each in described["columns"] if each["type"] == "items" and each["distinct"]]
    if countable := names + baskets:
        yield Picture(
            "histogram", tr("Histogram"), lambda requested: _histogram(load(), requested, countable[0]), ("x", "color")
        )
    if len(numbers) > 1:
        yield Picture("correlation", tr("Correlation"), lambda _: _correlation(load(), numbers))


def axis_columns(requested: PlotOptions, preferred: list[str]) -> tuple[str, str]:
    """Returns the x and y columns: those that were asked for, or else the first of `preferred`."""
    others = (name for name in preferred if name not in (requested.x, requested.y))
    x, y = (next(others, preferred[0]) if name is None else name for name in (requested.x, requested.y))
    return x, y


def _is_drawable(column: Record) -> bool:
    if column["type"] not in DRAWABLE or not column["distinct"]:
        return False
    return bool(column["type"] != "number" or max(-column["min"], column["max"]) <= LARGEST_NUMBER)


def _is_varying_number(column: Record) -> bool:
    return bool(column["type"] == "number" and column["distinct"] > 1)


def _interest_rank(column: Record, n_rows: int) -> int:
    """Ranks a column as a default axis: measurements first; row counters, identifiers and constants last."""
    if column["distinct"] == 1:
        return 5
    if column["type"] == "number":
        is_counter = column["distinct"] == n_rows == column["max"] - column["min"] + 1
        return 3 if is_counter else int(column["distinct"] <= _FEW_LEVELS)
    return 4 if column["type"] not in ("datetime", "time") and column["distinct"] > 2 * len(PALETTE) else 2


def _histogram(table: Table, requested: PlotOptions, default: str) -> Figure:
    name = requested.x or default
    if table.types.get(name) == "items" and requested.color is None:
        counts = table.values(name).explode().drop_nulls().alias("item").value_counts()
        top = counts.sort("count", "item", descending=[True, False]).head(bars.MAX_BARS)
        return bars.items(dict(top.iter_rows()), counts.height, table.frame.height)
    x = variable_of(table, name)
    color = variable_of(table, requested.color, as_colour=True) if requested.color else None
    if np.isnan(x.values).all():
        raise InvalidInput(tr("Column {name} has only gaps.", name=shown(x.name)))
    if color and color.levels is None:
        raise InvalidInput(
            tr("A histogram's `color` takes categories, and {name} has none. Bin it first.", name=shown(color.name))
        )
    return histogram(x, color)


def _correlation(table: Table, numbers: list[str]) -> Figure:
    names, rows = numbers[:_MAX_CORRELATED_COLUMNS], sample(table.frame.height, _MAX_CORRELATED_ROWS)
    columns = [variable_of(table, name, rows).values for name in names]
    matrix = np.empty((len(names), len(names)))
    for first, second in zip(*np.triu_indices(len(names)), strict=True):
        matrix[first, second] = matrix[second, first] = _pearson(columns[first], columns[second])
    cut = tr("Showing the first {count} of {total:,} columns.", count=len(names), total=len(numbers))
    return matrices.correlation(names, matrix).with_notes(
        tr("Each pair of number columns, on the rows that have both."),
        cut if len(names) < len(numbers) else "",
        sampling_note(len(rows), table.frame.height),
    )


def _pearson(first: Array, second: Array) -> float:
    both = ~np.isnan(first + second)
    first, second = (first, second) if both.all() else (first[both], second[both])
    if len(first) < 2 or not (np.ptp(first) and np.ptp(second)):
        return np.nan
    first, second = ((each - each.mean()) / np.ptp(each) for each in (first, second))
    return float(np.clip(first @ second / np.sqrt((first @ first) * (second @ second)), -1, 1))
