"""Recommenders over HTTP."""

import io

import pandas as pd
import pytest

from tests.ml.recommenders.shops import orders

ORDERS = pd.DataFrame([(f"顾客{user}", item) for user, item in orders()], columns=["who", "what"])
HAD = ORDERS.groupby("who").what.agg(list)
TRAINING = {"dataset": {"rows": ORDERS.to_dict("records")}, "user": "who", "item": "what"}
RECOMMEND = "/v1/recommenders/shop-offers/recommend"
CSV = {"accept": "text/csv"}


@pytest.fixture(scope="module", autouse=True)
def model(api):
    return api.post("/v1/recommenders", TRAINING | {"name": "shop-offers"})


def items(reply):
    return [[offer["item"] for offer in offers] for offers in reply["recommendations"]]


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]


def test_every_user_gets_a_full_list_of_items_that_they_lack(api):
    lists = items(api.post(RECOMMEND, {"users": HAD.index.tolist(), "exclude": [0, 1]}))
    assert {len(set(each) - {0, 1, *had}) for each, had in zip(lists, HAD, strict=True)} == {10}
    of_their_taste = [each[0] % 4 == int(who[2:]) % 4 for who, each in zip(HAD.index, lists, strict=True)]
    assert sum(of_their_taste) > 140


def test_strangers_and_unknown_items_are_answered_and_named(api):
    popular = ORDERS.what.value_counts().sort_index().sort_values(ascending=False, kind="stable").index[:10].tolist()
    reply = api.post(RECOMMEND, {"users": ["new", None]})
    assert (items(reply), codes(reply)) == ([popular] * 2, ["unknown_users"])
    reply = api.post(RECOMMEND, {"baskets": [["caviar"], [], [5, "caviar", None], [5]]})
    assert (items(reply)[:2], items(reply)[2], codes(reply)) == ([popular] * 2, items(reply)[3], ["unknown_items"])
    assert "caviar" in reply["warnings"][0]["detail"]


def test_a_user_is_answered_alike_however_they_are_sent(api):
    users = ["顾客3", "顾客10"]
    expected = api.post(RECOMMEND, {"users": users})["recommendations"]
    assert api.post(RECOMMEND, {"baskets": HAD[users].tolist()})["recommendations"] == expected
    for table in (pd.DataFrame({"who": users}), ORDERS[ORDERS.who.isin(users)]):
        for sent in ({"content": table.to_csv(index=False)}, {"json": {"dataset": {"rows": table.to_dict("records")}}}):
            reply = api.http.post(RECOMMEND, **sent).json()
            assert (reply["recommendations"], reply["kept"]) == (expected, [{"who": user} for user in users])
    frame = pd.read_csv(io.BytesIO(api.http.post(RECOMMEND, json={"users": users}, headers=CSV).content))
    assert frame.who.tolist() == users
    assert frame.recommendations.tolist() == ["; ".join(str(offer["item"]) for offer in each) for each in expected]


def test_a_tables_rows_follow_what_is_known_of_their_user(api):
    (before,) = items(api.post(RECOMMEND, {"users": ["顾客3"]}))
    after = api.post(RECOMMEND, {"dataset": {"rows": [{"who": "顾客3", "what": before[0]}]}})
    assert items(after) == items(api.post(RECOMMEND, {"baskets": [[*HAD["顾客3"], before[0]]]}))


def test_explain_names_the_users_own_items(api):
    (offers,) = api.post(RECOMMEND, {"users": ["顾客3"], "explain": True, "limit": 3})["recommendations"]
    assert all(offer["because"] for offer in offers)
    assert {reason["item"] for offer in offers for reason in offer["because"]} <= set(HAD["顾客3"])


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "give one of"),
        ({"users": ["a"], "baskets": [[1]]}, "give one of"),
        ({"users": ["a", {"id": 1}]}, "/users/1"),
        ({"users": ["a"], "limit": 0}, "/limit"),
        ({"dataset": {"rows": [{"name": "ann"}]}}, "no column 'who'"),
    ],
)
def test_a_request_that_cannot_be_answered_is_refused(api, body, cause):
    assert cause in str(api.refusal(RECOMMEND, body))


def test_results(api):
    def results(**query):
        return api.get("/v1/models/shop-offers/results", **query)["items"]

    assert [[row["item"] for row in results(where="user:顾客3")]] == items(api.post(RECOMMEND, {"users": ["顾客3"]}))
    similar = results(of="similar", where="item:5")
    assert [[row["offer"] for row in similar]] == items(api.post(RECOMMEND, {"baskets": [[5]]}))
    assert {row["item"]: row["count"] for row in results(of="items")} == ORDERS.what.value_counts().to_dict()


def test_an_exported_model_answers_alike_and_can_be_retrained(api):
    exported = api.http.get("/v1/models/shop-offers/export").content
    first, asked = api.post("/v1/models/import?name=shop-copy", content=exported), {"users": ["顾客3"], "explain": True}
    copy = "/v1/recommenders/shop-copy/recommend"
    assert api.post(copy, asked)["recommendations"] == api.post(RECOMMEND, asked)["recommendations"]
    newer = {"rows": [*TRAINING["dataset"]["rows"], {"who": "newcomer", "what": 5}]}
    second = api.post("/v1/models/shop-copy/retrain", {"dataset": newer, "promote": True})
    reply = api.post(copy, {"users": ["newcomer"]})
    assert (reply["model"], reply["warnings"]) == (second["id"], [])
    assert second["id"] != first["id"]


def test_the_predict_key_gets_offers_but_no_history(api, new_server):
    server, key = new_server(predict_key="small-key"), {"headers": {"authorization": "Bearer small-key"}}
    server.post("/v1/models/import?name=shop-offers", content=api.http.get("/v1/models/shop-offers/export").content)
    for asked in ({"users": ["顾客3", "new"]}, {"users": ["顾客3"], "exclude": [3, 7], "limit": 25}):
        reply = server.post(RECOMMEND, asked, **key)
        assert (items(reply), reply["warnings"]) == (items(api.post(RECOMMEND, asked)), [])
    server.refusal(RECOMMEND, {"users": ["顾客3"], "explain": True}, 403, **key)
    server.refusal("/v1/models/shop-offers/results", None, 403, "GET", **key)
    # Adding an item that the user has would change nothing, and exact scores are sums over their items.
    added = {"dataset": {"rows": [{"who": "顾客3", "what": 7}]}}
    assert len(items(api.post(RECOMMEND, added))[0]) == 10
    server.refusal(RECOMMEND, added, 403, **key)
    (offers,) = server.post(RECOMMEND, {"users": ["顾客3"], "limit": 3}, **key)["recommendations"]
    assert [each["score"] for each in offers] == pytest.approx([1, 1 / 2, 1 / 3])
    # The items that a complete list lacks would be the user's own.
    server.refusal(RECOMMEND, {"users": ["顾客3"], "limit": 60}, 403, **key)
    (first,) = items(api.post(RECOMMEND, {"users": ["顾客3"], "limit": 30}))
    reply = server.post(RECOMMEND, {"users": ["顾客3"], "exclude": first[:28]}, **key)
    assert (items(reply), codes(reply)) == ([first[28:]], ["short_lists"])


def test_a_ruleset_with_little_to_offer_names_recommenders(api):
    def warnings(baskets):
        model = api.post("/v1/rulesets", {"dataset": {"baskets": baskets}})
        return {each["code"]: each["detail"] for each in model["warnings"]}

    pairs, singles = [["tea", "jam"]] * 3, [["tea"], ["jam"]]
    detail = warnings(pairs + singles + [["egg"]] * 5)["few_recommendations"]
    assert ("80%" in detail, "/v1/recommenders" in detail) == (True, True)
    assert "/v1/recommenders" in warnings([["tea", "jam"], *singles * 3])["no_rules"]
    assert warnings([["a", "b", "c"]] * 3 + [["a", "b"], ["a", "c"], ["b", "c"]] * 2 + [["egg"]] * 2) == {}


def test_the_training_file_finds_its_own_users_and_keeps_its_columns(api):
    # pandas writes whole numbers like this once a column has a missing value.
    file = "who,what\n7.0,1.0\n7.0,2.0\n8.0,1.0\n,2.0\n"
    dataset = api.post("/v1/datasets", content=file)["id"]
    model = api.post("/v1/recommenders", {"dataset": dataset, "user": "who", "item": "what"})["id"]
    url = f"/v1/recommenders/{model}/recommend"
    reply = api.post(url, content=file)
    assert (items(reply), codes(reply)) == ([[], [2]], ["rows_without_id"])
    lines = api.http.post(url, content="town,who\nOslo,8.0\n", headers=CSV).content.decode("utf-8-sig").splitlines()
    assert [line.split(",")[:3] for line in lines] == [["town", "who", "recommendations"], ["Oslo", "8.0", "2"]]
