"""Which of a table's columns give items, and how."""

from collections.abc import Sequence

import polars as pl

from app.errors import InvalidInput, shown
from app.messages import Message, joined, tr
from app.ml.baskets.layouts import Layout, Role, RowLayout, is_flag
from app.ml.baskets.quantities import quantity_columns
from app.ml.baskets.request import BasketRequest
from app.ml.description import Ignored
from app.ml.features.choice import check_columns, why_left_out, why_useless
from app.schema import Notice
from app.tables.table import Table

_MOST_REPEATS = 0.05
_NO_ITEMS_IN = {
    "number": tr("numbers that do not count an item are no items: `bin` them, or name the column in `features`"),
    "datetime": tr("dates are no items, unless the column is named in `features`"),
    "text": tr("prose is no item: if it lists items, give the column the type `items`"),
}


def choose_layout(request: BasketRequest, table: Table) -> tuple[Layout, list[Ignored]]:
    if layout := request.long_layout:
        for pointer, name in (("/basket", layout.basket), ("/item", layout.item)):
            if not table.values(name, pointer).count():
                raise InvalidInput(tr("Column {name} has no values.", name=shown(name)), pointer=pointer)
        return layout, []
    check_columns(table, request.features, request.exclude)
    excluded = set(request.exclude)
    offered = request.features or [name for name in table.types if name not in excluded]
    roles = {name: _role(table, name) for name in offered}
    if not request.features:
        roles |= dict.fromkeys(_spread_list(table, offered), "item")
    reasons = {} if request.features else {name: _why_ignored(table, name, role) for name, role in roles.items()}
    flags = [name for name, role in roles.items() if role == "flag"]
    numbers = [name for name, role in roles.items() if role == "value" and table.types[name] == "number"]
    numbers = [name for name in numbers if request.features or name != table.label]
    n_others = sum(table.types[name] != "number" and not reasons.get(name) for name in offered)
    for name in quantity_columns(table, numbers, flags, n_others):
        roles[name], reasons[name] = "flag", None
    ignored = [Ignored(name=name, reason=reason) for name, reason in reasons.items() if reason]
    if len(ignored) == len(offered):
        hint = tr("For a table with a row per item, name `basket` and `item`.")
        detail = joined([tr("No column gives items."), why_left_out(ignored[:3]), hint])
        raise InvalidInput(detail, code="no_features", pointer="/features")
    return RowLayout(roles={name: role for name, role in roles.items() if not reasons.get(name)}), ignored


def quantities_in(layout: Layout, table: Table) -> list[str]:
    """Returns the columns of counts that `layout` reads as items."""
    roles = layout.roles if isinstance(layout, RowLayout) else {}
    return [name for name, role in roles.items() if role == "flag" and not is_flag(table.values(name))]


def _spread_list(table: Table, offered: Sequence[str]) -> list[str]:
    """Returns the columns over which a list of items is spread, each row filling them from the left."""
    names = [name for name in offered if table.types[name] in ("category", "text") and table.values(name).count()]
    columns = [table.values(name).cast(pl.String) for name in names]
    for start in range(len(names) - 2):
        first, second, third = columns[start : start + 3]
        # Answers to several questions share their values too, but often agree within a row.
        if (first == second).sum() > _MOST_REPEATS * second.count():
            continue
        if not (_mostly_among(second, first) and _mostly_among(third, pl.concat([first, second]))):
            continue
        stop = start + 1
        while stop < len(names) and not (columns[stop - 1].is_null() & columns[stop].is_not_null()).any():
            stop += 1
        if len({column.count() for column in columns[start:stop]}) > 2:
            return names[start:stop]
    return []


def _mostly_among(cells: pl.Series, others: pl.Series) -> bool:
    return 2 * cells.is_in(others.drop_nulls().unique().implode()).sum() >= cells.count()


def _role(table: Table, name: str) -> Role:
    if table.types[name] == "items":
        return "items"
    return "flag" if table.types[name] != "category" and is_flag(table.values(name)) else "value"


def _why_ignored(table: Table, name: str, role: Role) -> Message | None:
    if name == table.label:
        return tr("it is the dataset's label")
    # An item that is in every basket counts, whichever way the baskets are written.
    return (why_useless(table, name) or _NO_ITEMS_IN.get(table.types[name])) if role == "value" else None


def misread_baskets(layout: Layout, table: Table) -> list[Notice]:
    """Warns of a basket file that was read as a table: its columns share values, and each is emptier than the last."""
    if not isinstance(layout, RowLayout):
        return []
    if spread := [name for name, role in layout.roles.items() if role == "item"]:
        detail = tr(
            "The columns {first} to {last} were read as one list of items. To keep them apart, name them in "
            "`features`. If the first line of the file is a basket too, upload it with layout=baskets.",
            first=shown(spread[0]),
            last=shown(spread[-1]),
        )
        return [Notice(code="looks_like_baskets", detail=detail)]
    columns = [table.values(name) for name in table.types if table.types[name] == "category"]
    n_missing = [column.null_count() for column in columns]
    if len(columns) < 3 or n_missing != sorted(n_missing) or n_missing[0] == n_missing[-1]:
        return []
    first, second = (column.cast(str) for column in columns[-3:-1])
    if (first == second).any() or not set(first.drop_nulls()) & set(second.drop_nulls()):
        return []
    detail = tr(
        "Each row seems to be a list of items, but was read as a table, so the same item in two columns "
        "counts as two. Upload the file again with layout=baskets."
    )
    return [Notice(code="looks_like_baskets", detail=detail)]
