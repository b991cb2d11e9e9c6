import csv
import io

import pytest

BASKETS = (
    [["beer", "nappies", "beer"]] * 7 + [["nappies"]] * 3 + [["beer"]] * 3 + [["whole milk", "茶"]] * 11 + [["gum"]]
)
FILE = "\n".join(map(",".join, BASKETS)).encode()
PARAMS = {"min_support": 0.28, "min_confidence": 0.7}
BEER = {"item": "beer", "confidence": 0.7, "lift": 1.75}
CSV = {"accept": "text/csv"}


def lines(reply):
    assert reply.status_code == 200, reply.text
    return list(csv.reader(io.StringIO(reply.content.decode("utf-8-sig"))))


def offered(api, model, body=None, **options):
    reply = api.post(f"/v1/rulesets/{model['id']}/recommend", body, **options)
    return [[offer["item"] for offer in basket] for basket in reply["recommendations"]]


@pytest.fixture(scope="module")
def shop(api):
    dataset = api.post("/v1/datasets", content=FILE, params={"layout": "baskets"})
    return api.post("/v1/rulesets", {"dataset": dataset["id"], "params": PARAMS})


def test_summary_and_results(api, shop):
    counts = [shop["summary"][name] for name in ("n_baskets", "n_items", "n_itemsets", "n_rules", "min_count")]
    assert counts == [25, 5, 6, 4, 7]
    assert (
        "nappies → beer: in 7 of 10 baskets (70%), 1.75 times as often as in all baskets"
        in shop["summary"]["top_rules"]
    )
    url = f"/v1/models/{shop['id']}/results"
    assert [rule["lift"] for rule in api.get(url)["items"]] == [25 / 11, 25 / 11, 1.75, 1.75]
    rule = {"antecedent": ["茶"], "consequent": ["whole milk"], "support": 0.44, "confidence": 1, "lift": 25 / 11}
    assert api.get(url, where="consequent:whole milk") == {"items": [rule | {"count": 11}], "total": 1}
    assert api.get(url, where="consequent:caviar")["total"] == 0
    assert api.get(url, sort="antecedent")["items"][0]["antecedent"] == ["beer"]
    rarest = {"items": ["beer", "nappies"], "support": 0.28, "count": 7}
    assert api.get(url, of="itemsets", sort="count", limit=1) == {"items": [rarest], "total": 6}
    assert "itemsets" in api.refusal(f"{url}?of=sets", method="GET")["detail"]


def test_downloads(api, shop):
    url = f"/v1/models/{shop['id']}/results"
    assert lines(api.http.get(url, params={"where": "antecedent:nappies"}, headers=CSV)) == [
        ["antecedent", "consequent", "support", "confidence", "lift", "count"],
        ["nappies", "beer", "0.28", "0.7", "1.75", "7"],
    ]
    assert lines(api.http.get(url, params={"of": "itemsets"}, headers=CSV))[3] == ["whole milk; 茶", "0.44", "11"]
    body = {"baskets": [["gum"], ["nappies", "茶"]]}
    assert lines(api.http.post(f"/v1/rulesets/{shop['id']}/recommend", json=body, headers=CSV)) == [
        ["items", "recommendations", "confidences", "lifts"],
        ["gum", "", "", ""],
        ["nappies; 茶", "whole milk; beer", "1.0; 0.7", f"{25 / 11}; 1.75"],
    ]


def test_recommending(api, shop):
    url = f"/v1/rulesets/{shop['id']}/recommend"
    reply = api.post(url, {"baskets": [[" Nappies", "gum", None], ["beer", "nappies"], [], ["caviar", 7]]})
    assert (reply["model"], reply["recommendations"]) == (shop["id"], [[BEER], [], [], []])
    assert [(notice["code"], notice["detail"][-14:]) for notice in reply["warnings"]] == [
        ("unknown_items", "'caviar', '7'.")
    ]
    explained = api.post(url, {"baskets": [["nappies", "gum"]], "explain": True})
    assert explained["recommendations"] == [[BEER | {"antecedent": ["nappies"]}]]
    assert offered(api, shop, {"baskets": [["nappies", "茶"]], "limit": 1}) == [["whole milk"]]
    assert offered(api, shop, {"baskets": []}) == []
    assert offered(api, shop, {"baskets": api.get(f"/v1/models/{shop['id']}/schema")["examples"]}) != [[]]


def test_baskets_may_come_in_any_form(api, shop):
    expected = [[]] * 7 + [["beer"]] * 3 + [["nappies"]] * 3 + [[]] * 12
    assert offered(api, shop, {"dataset": shop["dataset"]}) == expected
    assert offered(api, shop, {"dataset": {"baskets": BASKETS}}) == expected
    assert offered(api, shop, files={"file": ("new.csv", FILE)}) == expected
    assert offered(api, shop, content=FILE, params={"layout": "baskets", "limit": 1}) == expected
    long = b"order,sku\n9,nappies\n4,beer\n9,gum\n"
    assert offered(api, shop, content=long, params={"basket": "order", "item": "sku"}) == [["beer"], ["nappies"]]


def test_a_long_table(api):
    rows = [{"order": f"o{at}", "sku": item} for at, basket in enumerate(BASKETS) for item in basket]
    model = api.post("/v1/rulesets", {"dataset": {"rows": rows}, "basket": "order", "item": "sku", "params": PARAMS})
    reply = api.post(f"/v1/rulesets/{model['id']}/recommend", content=b"sku,order\nnappies,z\ngum,a\n")
    assert (reply["recommendations"], reply["kept"]) == ([[BEER], []], [{"order": "z"}, {"order": "a"}])
    assert offered(api, model, {"baskets": [["nappies"]]}) == [["beer"]]
    again = api.post(f"/v1/models/{model['id']}/retrain", {"dataset": {"rows": rows[:21]}})
    assert again["summary"]["n_baskets"] == 7


def test_an_ordinary_table(api):
    table = {"columns": ["sex", "saved", "age"], "rows": [["f", 1, 30], ["f", 1, 41], ["m", 0, 25], ["m", 0, 52]]}
    model = api.post("/v1/rulesets", {"dataset": table})
    assert [each["name"] for each in model["ignored"]] == ["age"]
    assert offered(api, model, {"baskets": [["sex=f"]]}) == [["saved"]]
    assert offered(api, model, {"rows": [{"sex": "f", "saved": None}]}) == [["saved"]]
    assert offered(api, model, content=b"saved,sex\n0,f\n1,\n0,m\n") == [["saved"], ["sex=f"], []]
    assert offered(api, model, content=b"f,0,33\nm,0,20\n") == [["saved"], []]
    url = f"/v1/rulesets/{model['id']}/recommend"
    assert "'saved'" in api.refusal(url, {"rows": [{"sex": "f"}]})["detail"]
    assert "'saved'" in api.refusal(url, {"rows": [{"sex": "f", "saved": "lots"}]})["detail"]


def test_no_rule_is_an_empty_list_and_a_hint(api):
    model = api.post("/v1/rulesets", {"dataset": {"baskets": BASKETS}, "params": {"min_support": 0.9}})
    assert "min_support" in model["warnings"][0]["detail"]
    url = f"/v1/models/{model['id']}/results"
    assert (
        api.get(url)
        == api.get(url, of="itemsets")
        == api.get(url, where="consequent:beer")
        == {"items": [], "total": 0}
    )
    assert len(lines(api.http.get(url, headers=CSV))) == 1
    assert offered(api, model, {"baskets": [["beer"]]}) == [[]]
    recommend = f"/v1/rulesets/{model['id']}/recommend"
    assert lines(api.http.post(recommend, json={"baskets": [["beer"]]}, headers=CSV))[1] == ["beer", "", "", ""]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"dataset": {"baskets": [list(range(40))] * 2}}, "max_length"),
        ({"dataset": "iris", "params": {"min_support": 0}}, "min_support"),
        ({"dataset": "iris", "params": {"max_len": 2}}, "max_length"),
        ({"dataset": "iris", "basket": "species"}, "`item`"),
    ],
)
def test_a_training_is_refused(api, body, cause):
    assert cause in api.refusal("/v1/rulesets", body)["detail"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "baskets"),
        ({"baskets": ["beer"]}, "list"),
        ({"baskets": [[["beer"]]]}, "baskets"),
        ({"baskets": [], "limit": 0}, "limit"),
        ({"baskets": [[]] * 501, "limit": 10_000}, "max_json_recommendations"),
        ({"dataset": "iris"}, "no column 'items'"),
    ],
)
def test_a_question_is_refused(api, shop, body, cause):
    assert cause in api.refusal(f"/v1/rulesets/{shop['id']}/recommend", body)["detail"]


@pytest.mark.system
def test_an_export_serves_elsewhere_but_not_stored_rows_to_the_predict_key(api, shop, new_server):
    other = new_server(api_key="the-owners-own-key", predict_key="the-front-ends-key")
    other.http.headers["authorization"] = "Bearer the-owners-own-key"
    copy = other.post("/v1/models/import", content=api.http.get(f"/v1/models/{shop['id']}/export").content)
    assert other.get(f"/v1/models/{copy['id']}/results") == api.get(f"/v1/models/{shop['id']}/results")
    other.http.headers["authorization"] = "Bearer the-front-ends-key"
    assert offered(other, copy, {"baskets": [["nappies"]]}) == [["beer"]]
    other.refusal(f"/v1/rulesets/{copy['id']}/recommend", {"dataset": "iris"}, status=403)
