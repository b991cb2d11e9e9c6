"""Which of a table's columns give items, and how."""

from app.errors import InvalidInput, shown
from app.messages import Message, joined, tr
from app.ml.description import Ignored
from app.ml.features.choice import check_columns, why_left_out, why_useless
from app.ml.rules.baskets import Layout, Role, RowLayout, is_flag
from app.ml.rules.request import RulesetRequest
from app.schema import Notice
from app.tables.table import Table

_NO_ITEMS_IN = {
    "number": tr("numbers other than 0 and 1 are no items: `bin` them, or name the column in `features`"),
    "datetime": tr("dates are no items, unless the column is named in `features`"),
    "text": tr("prose is no item: if it lists items, give the column the type `items`"),
}


def choose_layout(request: RulesetRequest, table: Table) -> tuple[Layout, list[Ignored]]:
    if layout := request.long_layout:
        for pointer, name in (("/basket", layout.basket), ("/item", layout.item)):
            if not table.values(name, pointer).count():
                raise InvalidInput(tr("Column {name} has no values.", name=shown(name)), pointer=pointer)
        return layout, []
    check_columns(table, request.features, request.exclude)
    excluded = set(request.exclude)
    offered = request.features or [name for name in table.types if name not in excluded]
    roles = {name: _role(table, name) for name in offered}
    reasons = {} if request.features else {name: _why_ignored(table, name, role) for name, role in roles.items()}
    ignored = [Ignored(name=name, reason=reason) for name, reason in reasons.items() if reason]
    if len(ignored) == len(offered):
        hint = tr("For a table with a row per item, name `basket` and `item`.")
        detail = joined([tr("No column gives items."), why_left_out(ignored[:3]), hint])
        raise InvalidInput(detail, code="no_features", pointer="/features")
    return RowLayout(roles={name: role for name, role in roles.items() if not reasons.get(name)}), ignored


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
