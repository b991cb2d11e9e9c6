"""Whatever the service says or draws is Chinese when asked, also of what was made in English before a restart.

The data is in Chinese, so that any English is the service's own.
"""

import gzip
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from tests.plots.specs import texts
from tests.support.server import Server

CHINESE = {"accept-language": "zh-CN,zh;q=0.9,en;q=0.8"}
SENTENCES = {"detail", "advice", "marks", "reason", "stage", "title", "description", "purpose"}
# Abbreviations, and the values of options.
NAMES = {"AUC", "ROC", "RMSE", "NDCG", "max_depth", "n_clusters", "ward", "rmse"}
KINDS = {
    *("scatter", "histogram", "correlation", "confusion_matrix", "roc", "decision_boundary", "calibration", "effect"),
    *("importances", "tree", "search", "drift", "fit", "residuals", "dendrogram", "variance", "rules", "offers"),
    *("items", "scores", "policy", "returns", "convergence", "q_table", "values", "rewards", "shares"),
}
PHONE_PIXELS = 390


def orchard(n_rows=160):
    random = np.random.default_rng(0)
    weight, sugar = random.normal(200, 40, n_rows).round(), random.normal(12, 2, n_rows).round(1)
    return pd.DataFrame(
        {
            "重量": weight,
            "糖度": sugar,
            "产地": random.choice(["山东烟台", "陕西洛川", "新疆阿克苏"], n_rows),
            "采摘日": pd.Timestamp("2024-03-01") + pd.to_timedelta(random.integers(0, 200, n_rows), "D"),
            "仓库": "一号",
            "价格": (weight / 50 + sugar / 3 + random.normal(0, 0.3, n_rows)).round(2),
            "等级": np.where(weight / 40 + sugar / 2 + random.normal(0, 0.5, n_rows) > 11, "优", "良"),
        }
    )


def make_everything(api):
    """Makes datasets, models and sessions that have every kind of picture between them. Returns their paths."""

    def made(collection, body=None, **options):
        created = api.post(f"/v1/{collection}", body, **options)["id"]
        return f"/v1/{collection if collection in ('datasets', 'rl/sessions') else 'models'}/{created}"

    random, goods = np.random.default_rng(0), ["全脂牛奶", "面包", "黄油", "啤酒", "花生", "尿布"]
    orders = [[f"客{user}", goods[user % 2 * 3 + item]] for user in range(60) for item in random.permutation(3)[:2]]
    paths = [
        made("datasets", content=orchard().to_csv(index=False), params={"name": "果园"}),
        made("datasets", {"name": "订单", "columns": ["顾客", "商品"], "rows": orders}),
        made("datasets", content="报表\n\n甲,甲,乙\n1,2,5%\n3,4\n5,6,7%\n合计,12,\n".encode("gbk")),
    ]
    tree = {"dataset": "果园", "algorithm": "decision_tree"}
    numbers = {"dataset": "果园", "features": ["重量", "糖度", "价格"]}
    paths += [
        made("classifiers", tree | {"name": "分级", "target": "等级", "search": {"grid": {"max_depth": [2, 4]}}}),
        made("regressors", tree | {"target": "价格", "params": {"max_depth": 2}}),
        made("clusterers", numbers),
        made("clusterers", numbers | {"algorithm": "hierarchical", "params": {"n_clusters": 3}}),
        made("reducers", numbers),
        made("detectors", numbers),
        made("rulesets", {"dataset": "订单", "basket": "顾客", "item": "商品"}),
        made("recommenders", {"dataset": "订单", "user": "顾客", "item": "商品"}),
    ]
    api.post("/v1/classifiers/分级/predict", content=orchard().assign(重量=900).to_csv(index=False))
    for world in ({"kind": "grid", "map": ["S..", ".#H", "..G"]}, {"kind": "gymnasium", "id": "MountainCar-v0"}):
        paths.append(made("rl/sessions", {"environment": world}))
        api.post(f"{paths[-1]}/train", {"episodes": 40})
    paths.append(made("rl/sessions", {"environment": {"kind": "bandit", "actions": ["红包", "折扣"]}}))
    for number in range(30):
        decision = api.post(f"{paths[-1]}/act", {"state": {"年龄": number}})
        api.post(f"{paths[-1]}/learn", {"decision_id": decision["decision_id"], "reward": number % 2})
    return paths


@pytest.fixture(scope="module")
def restarted(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("chinese")).start()
    try:
        paths = make_everything(server)
        yield server.restart(), paths
    finally:
        server.kill()


def strings(node, key=None):
    """Each string of a document, with the key that it stands under."""
    if isinstance(node, str):
        yield key, node
    elif isinstance(node, dict | list):
        for name, child in node.items() if isinstance(node, dict) else ((key, each) for each in node):
            yield from strings(child, name)


def english_in(document):
    """The strings with two words of prose in a row, and the sentences that have no Chinese."""
    return [
        text
        for key, text in strings(document)
        if re.search(r"\b[A-Za-z]+ [a-z]+\b", re.sub("`[^`]*`", "", text))
        or (key in SENTENCES and not re.search("[\u4e00-\u9fff]", text))
    ]


def test_what_was_made_in_english_reads_in_chinese(restarted):
    api, paths = restarted
    asked = [*paths, *(f"{path}/plots" for path in paths), "/v1/families", "/v1/models", "/v1/models/分级/drift"]
    asked += [f"{path}/results" for path in paths if "/models/" in path] + [f"{paths[-1]}/report"]
    assert len(english_in([api.get(path) for path in asked])) > 50
    assert english_in([api.call("GET", path, headers=CHINESE) for path in asked]) == []


@pytest.mark.parametrize("path", ["/v1/algorithms", "/v1/rl/environments"])
def test_descriptions_are_chinese(restarted, path):
    described = [text for key, text in strings(restarted[0].call("GET", path, headers=CHINESE)) if key == "description"]
    assert len(described) > 20
    assert english_in({"description": described}) == []


def test_the_warnings_of_a_prediction_are_chinese_also_from_a_worker(restarted):
    rows = orchard(1).assign(产地="火星", 重量=1e6).astype({"采摘日": str}).to_dict("records")
    for body in ({"rows": rows, "explain": True}, {"rows": rows * 20_000}):
        answer = restarted[0].post("/v1/classifiers/分级/predict", body, headers=CHINESE)
        assert answer["warnings"]
        assert english_in(answer) == []


def test_every_picture_is_chinese_and_has_a_form_that_fits_a_phone(restarted):
    api, paths = restarted
    asked = [(f"{path}/plots", item["kind"], {}) for path in paths for item in api.get(f"{path}/plots")["items"]]
    asked += [("/v1/datasets/果园/plots", "scatter", {"x": "采摘日", "y": "产地", "color": "采摘日"})]
    assert {kind for _, kind, _ in asked} >= KINDS
    for path, kind, columns in asked:
        svg = api.http.get(f"{path}/{kind}.svg", params={"lang": "zh", "narrow": True} | columns).raise_for_status()
        assert set(re.findall("[A-Za-z_]{2,}", " ".join(texts(svg.content)))) <= NAMES, kind
        assert float(ElementTree.fromstring(svg.content).get("width")) <= PHONE_PIXELS, kind


def test_lang_outranks_the_header_for_one_request(restarted):
    def title(**options):
        return restarted[0].call("GET", "/v1/datasets/果园/plots/correlation", **options)["title"]["text"]

    titles = (
        title(params={"lang": "zh-CN"}),
        title(),
        title(headers=CHINESE),
        title(params={"lang": "en"}, headers=CHINESE),
    )
    assert titles == ("相关系数", "Correlation", "相关系数", "Correlation")


GRADES = {"dataset": "果园", "target": "等级", "exclude": ["坏"]}
BAD_VALUES = [
    None,
    True,
    -1,
    1.5,
    10**18,
    "",
    "坏",
    "坏" * 300,
    [],
    [[]],
    ["坏"],
    [1] * 200,
    {},
    {"坏": 1},
    {"op": "坏"},
]
REQUESTS = {
    "/v1/classifiers": GRADES | {"name": "名", "features": ["坏"], "validation": {"method": "cv", "folds": 2}},
    "/v1/regressors": {"dataset": "果园", "target": "坏", "algorithm": "mlp", "params": {"hidden_layer_sizes": [1]}},
    "/v1/clusterers": {"dataset": "坏", "algorithm": "kmeans", "params": {"init": "random"}, "search": {"grid": {}}},
    "/v1/classifiers/分级/predict": {"rows": [{"重量": 1}], "threshold": 0.5, "keep": ["重量"]},
    "/v1/datasets/果园/derive": {"steps": [{"op": "filter", "column": "坏", "value": 1}]},
    "/v1/datasets": {"columns": ["甲", "乙"], "rows": [[1]], "types": {"甲": "number"}},
    "/v1/models/compare": {"models": ["坏"], "dataset": "果园"},
    "/v1/rl/sessions": {"environment": {"kind": "grid", "map": ["坏"]}, "agent": {"epsilon": {"start": 1}}},
}


def spoiled(node):
    """Copies of a body with one value, at any depth, replaced by each of the bad ones."""
    yield from BAD_VALUES
    if isinstance(node, dict):
        yield from (node | {key: bad} for key, value in node.items() for bad in spoiled(value))
    elif isinstance(node, list):
        yield from ([bad, *node[1:]] for bad in spoiled(node[0]))


@pytest.mark.parametrize("path", REQUESTS)
def test_the_refusals_of_bad_values_are_chinese(restarted, path):
    replies = [restarted[0].http.post(path, json=body, headers=CHINESE) for body in spoiled(REQUESTS[path])]
    problems = [reply.json() for reply in replies if reply.is_client_error]
    assert len(problems) > 30
    assert sorted(set(english_in(problems))) == []


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("/v1/classifiers", b'{"dataset": }'),
        ("/v1/datasets", b'[{"a": 1},]'),
        ("/v1/datasets", b'{"columns": 5, "rows": [[1]]}'),
        ("/v1/datasets", gzip.compress(b"a,b\n1,2\n")[:-9]),
        ("/v1/datasets", b"PK\x03\x04 cut short"),
        ("/v1/datasets", b"PAR1 damaged \x00\x00\x00\x00PAR1"),
        ("/v1/datasets", b"%PDF-1.7\n"),
        ("/v1/datasets?header=maybe&header_line=0", b"a,b\n1,2\n"),
        ("/v1/datasets?types=a:number", b"a,b\nx,2\n"),
        ("/v1/models/import", b"no model"),
        ("/v1/nowhere", b""),
        ("/v1/families", b""),
    ],
)
def test_the_refusals_of_bad_files_and_routes_are_chinese(restarted, path, content):
    reply = restarted[0].http.post(path, content=content, headers=CHINESE)
    assert reply.is_client_error
    assert english_in(reply.json()) == []
