"""Uploading, deriving, downloading and drawing tables."""

import json
from collections.abc import Callable
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.features.case import Calls, Case, labelled, sender, stored
from benchmarks.tables import orders
from tests.support.server import Server


def _stored_orders(server: Server, n_rows: int) -> tuple[str, pd.DataFrame]:
    data = orders(n_rows).write_csv().encode()
    return f"/v1/datasets/{server.post('/v1/datasets', content=data)['id']}", pd.read_csv(BytesIO(data))


def _upload_file(server: Server, n_rows: int) -> Calls:
    data = orders(n_rows).write_csv().encode()
    return Calls(sender(server, "/v1/datasets", content=data), lambda: pd.read_csv(BytesIO(data)))


def _upload_amounts(server: Server, n_rows: int) -> Calls:
    amounts = [f"¥{each:,.2f}" for each in np.random.default_rng(0).lognormal(8, 2, n_rows)]
    data = pd.DataFrame({"金额": amounts}).rename_axis("序号").to_csv().encode()

    def plain() -> object:
        return pd.read_csv(BytesIO(data))["金额"].str.replace("[¥,]", "", regex=True).astype(float)

    return Calls(sender(server, "/v1/datasets", content=data), plain)


def _upload_json(server: Server, n_rows: int) -> Calls:
    data = b'{"rows":%s}' % orders(n_rows).write_json().encode()
    send = sender(server, "/v1/datasets", content=data, headers={"content-type": "application/json"})
    return Calls(send, lambda: pd.DataFrame(json.loads(data)["rows"]))


def _upload_parquet(server: Server, n_rows: int) -> Calls:
    orders(n_rows).write_parquet(file := BytesIO())
    data = file.getvalue()
    return Calls(sender(server, "/v1/datasets", content=data))


def _upload_workbook(server: Server, n_rows: int) -> Calls:
    pd.DataFrame(orders(n_rows).to_dict(as_series=False)).to_excel(file := BytesIO(), index=False)
    data = file.getvalue()
    return Calls(sender(server, "/v1/datasets", content=data), lambda: pd.read_excel(BytesIO(data), engine="calamine"))


def _join(server: Server, n_rows: int) -> Calls:
    path, frame = _stored_orders(server, n_rows)
    shops = frame.groupby("shop", as_index=False).size()
    request = {"datasets": [path.rpartition("/")[2], stored(server, shops)], "how": "left", "on": ["shop"]}
    return Calls(sender(server, "/v1/datasets/merge", json=request), lambda: frame.merge(shops, "left", "shop"))


def _derive(step: dict[str, Any], plain: Callable[[pd.DataFrame], object]) -> Callable[[Server, int], Calls]:
    def prepare(server: Server, n_rows: int) -> Calls:
        path, frame = _stored_orders(server, n_rows)
        return Calls(sender(server, f"{path}/derive", json={"steps": [step]}), lambda: plain(frame))

    return prepare


def _fill_each_column(server: Server, n_columns: int) -> Calls:
    frame = labelled(1_000, n_columns).mask(lambda each: each < -1)
    steps = [{"op": "fill", "column": name, "value": 0} for name in frame.columns[:100]]
    send = sender(server, f"/v1/datasets/{stored(server, frame)}/derive", json={"steps": steps})
    return Calls(send, lambda: frame.fillna(dict.fromkeys(frame.columns[:100], 0)))


def _download(server: Server, n_rows: int) -> Calls:
    path, frame = _stored_orders(server, n_rows)
    return Calls(
        lambda: server.http.get(f"{path}/rows", headers={"accept": "text/csv"}).raise_for_status(), frame.to_csv
    )


def _draw(server: Server, n_rows: int) -> Calls:
    path, _ = _stored_orders(server, n_rows)
    columns = iter(range(1, 100))  # Another picture each time, since one that was drawn is kept.
    return Calls(lambda: server.http.get(f"{path}/plots/scatter.png?x=x0&y=x{next(columns) % 5}").raise_for_status())


_GROUP = {"op": "group", "by": ["shop"], "columns": {"orders": {"as": "count"}, "spend": {"as": "sum", "of": "amount"}}}
_FILTER = {"op": "filter", "column": "amount", "is": ">", "value": 500}

CASES = [
    Case("upload, file", 20_000, _upload_file),
    Case("upload, amounts like ¥1,234.50", 30_000, _upload_amounts),
    Case("upload, JSON", 10_000, _upload_json),
    Case("upload, Excel", 3_000, _upload_workbook),
    Case("upload, Parquet", 20_000, _upload_parquet),
    Case("join", 50_000, _join),
    Case("group", 50_000, _derive(_GROUP, lambda frame: frame.groupby("shop")["amount"].agg(["size", "sum"]))),
    Case("filter", 50_000, _derive(_FILTER, lambda frame: frame[frame["amount"] > 500])),
    Case("sort", 50_000, _derive({"op": "sort", "by": "shop"}, lambda frame: frame.sort_values("shop"))),
    Case("100 `fill` steps, by columns", 100, _fill_each_column),
    Case("download, CSV", 20_000, _download),
    Case("draw a scatter plot", 20_000, _draw),
]
