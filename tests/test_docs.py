"""The manual against the product: its commands run, its links lead somewhere, and its tables are complete."""

import io
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score

from app.api.application import Application
from app.limits import Limits
from app.settings import Settings
from tests.support.customers import customers
from tests.support.server import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture
def follow(api, tmp_path):
    """Runs a page's curl commands in a folder with the given tables, and fails at the first refusal."""
    if not shutil.which("curl") and not os.environ.get("CI"):
        pytest.skip("curl is not installed")

    def run(page, **tables):
        for name, frame in tables.items():
            frame.to_csv(tmp_path / f"{name}.csv", index=False)
        blocks = [block for block in re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.S) if "curl" in block]
        script = "curl() { command curl -sS --fail-with-body --noproxy '*' -H 'Prefer: wait=280' \"$@\"; }\n" + "".join(
            blocks
        )
        script = script.replace("localhost:8000", f"127.0.0.1:{api.port}")
        done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-1000:] + done.stderr
        return done.stdout

    return run


def test_readme(follow):
    assert '"predictions":["setosa"]' in follow("README.md")


def test_the_inference_protocols_examples(follow, api, capsys):
    assert '"data":["setosa"]' in follow("docs/inference-protocol.md")
    (script,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/inference-protocol.md").read_text(), re.S)
    exec(script.replace("localhost:8000", f"127.0.0.1:{api.port}"), {})
    assert capsys.readouterr().out == "[b'setosa']\n"


def test_how_to_catch_churn(follow, api, tmp_path):
    follow("docs/how-to/churn.md", history=customers(4000), current=customers(1000, seed=1).drop(columns="Churn"))
    new = customers(4000, seed=2)
    reply = api.post("/v1/classifiers/churn/predict", content=new.to_csv(index=False))
    assert recall_score(new.Churn, reply["predictions"], pos_label="Yes") == pytest.approx(0.8, abs=0.05)
    scored = api.http.post("/v1/classifiers/churn/predict", json={"dataset": "current"}, headers={"accept": "text/csv"})
    likeliest = pd.read_csv(io.BytesIO(scored.content)).nlargest(200, "probability_Yes")
    assert set(pd.read_csv(tmp_path / "to-call.csv").customerID) == set(likeliest.customerID)


def test_how_to_retrain_next_month(follow, api):
    dearer = customers(800, seed=1).assign(MonthlyCharges=lambda frame: frame.MonthlyCharges * 1.6)
    printed = follow("docs/how-to/next-month.md", january=customers(600), february=dearer)
    assert '"n_rows":800,"drifted":true,"features":[{"drifted":true' in printed
    assert re.search(r"MonthlyCharges: 4\d% of values are about 1[12]\d or more, was", printed)
    assert '"n_rows":200,"drifted":false' in printed
    assert printed.count('"n_rows":200,"n_seen":0') == 2
    new, old = api.get("/v1/models/leavers/versions")["items"]
    assert (new["name"], old["name"], new["n_rows"], old["n_rows"]) == (None, "leavers", 600, 600)


def test_how_to_go_from_orders_to_segments_and_offers(follow, api, tmp_path):
    random, rows = np.random.default_rng(0), []
    lapsed, occasional, regular = (2, 10, 300), (4, 20, 0), (30, 80, 0)
    for customer, (n_orders, price, away) in enumerate([lapsed, occasional, regular] * 60, 1001):
        for order in range(random.poisson(n_orders / 4) + n_orders):
            day = pd.Timestamp("2025-12-31") - pd.Timedelta(days=away + random.integers(40))
            product = f"{('tea', 'coffee')[customer % 2]} {random.integers(20)}"
            rows.append([f"{customer}-{order}", customer, day, product, round(price * random.lognormal(0, 0.2), 2)])
    orders = pd.DataFrame(rows, columns=["order", "customer", "day", "product", "amount"])
    follow("docs/how-to/segments.md", orders=orders)
    assert api.get("/v1/models/segments")["summary"]["sizes"] == [60] * 3
    offers = pd.read_csv(tmp_path / "offers.csv")
    assert (len(offers), offers.groupby("segment").customer.agg(lambda ids: (ids % 3).nunique()).tolist()) == (
        180,
        [1] * 3,
    )
    assert offers.spend.tolist() == pytest.approx(orders.groupby("customer").amount.sum().tolist())
    firsts = offers.recommendations.str.split("; ").str[0]
    assert not set(zip(offers.customer, firsts, strict=True)) & set(
        zip(orders.customer, orders["product"], strict=True)
    )
    assert (firsts.str.startswith("coffee") == (offers.customer % 2 == 1)).mean() > 0.95


def test_recommenders(follow):
    orders = pd.DataFrame({"customer": ["ann", "bo", "bo"], "product": ["tea", "tea", "jam"]})
    assert '"recommendations":[[{"item":"jam"' in follow("docs/recommenders.md", orders=orders)


def test_how_to_choose_adverts(follow, api):
    visits = pd.DataFrame({"device": ["phone", "desk"] * 200, "advert": ["shoes", "shoes", "books", "books"] * 100})
    visits = visits.assign(click=[1, 0, 0, 1] * 100, probability=0.5)
    assert '"logged_return":0.5' in follow("docs/how-to/adverts.md", january=visits, february=visits)
    report = api.get("/v1/rl/sessions/shop/report")["items"]
    assert [item["mean_reward"] for item in report if item["decisions"]] == [1]


def test_control_and_games(follow):
    assert '"action":2' in follow("docs/control-and-games.md")


def test_the_openapi_document_is_current():
    published = json.loads((ROOT / "openapi" / "openapi.json").read_text())
    assert published == Application(Settings()).openapi(), "Run: learnd openapi > openapi/openapi.json"


def test_the_openapi_document_has_plain_names_and_no_loose_ends():
    document = Application(Settings()).openapi()
    schemas = document["components"]["schemas"]
    assert [name for name in schemas if name.startswith("app_")] == []
    assert set(re.findall(r'"#/([^"]+)"', json.dumps(document))) <= {f"components/schemas/{name}" for name in schemas}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_page_setting_and_limit_is_listed():
    readme, running, limits = ((ROOT / page).read_text() for page in ("README.md", "docs/running.md", "docs/limits.md"))
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []
    assert [name for name in Settings.model_fields if f"`{name}`" not in running + limits] == []
    for name, default in Limits().model_dump().items():
        assert f"| `{name}` | {as_written(name, default)} |" in limits


def test_every_table_of_limits_gives_the_defaults():
    defaults = Limits().model_dump()
    rows = [row for page in PAGES for row in re.findall(r"^\| `(?:LEARND_)?(\w+)` \| (.+?) \|", page.read_text(), re.M)]
    stated = [(name.lower(), value) for name, value in rows if name.lower() in defaults]
    assert len(stated) >= len(defaults)
    assert stated == [(name, as_written(name, defaults[name])) for name, _ in stated]


def as_written(name, default):
    if default is None:
        return "what is at hand"
    if not name.endswith("_bytes"):
        return f"{default:,.0f}"
    return f"{default / 2**30:g} GiB" if default >= 2**30 else f"{default / 2**20:g} MiB"
