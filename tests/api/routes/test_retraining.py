"""What a retraining keeps of the old model, and when the name moves."""

import numpy as np

from tests.support.customers import customers
from tests.support.server import wait_until

CHURN = {"target": "Churn", "algorithm": "logistic"}


def inline(frame):
    return {"rows": frame.to_dict("records")}


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]


def test_a_useless_model_keeps_its_warning_and_takes_the_name_only_by_hand(api):
    good = api.post("/v1/classifiers", CHURN | {"name": "guarded", "dataset": inline(customers(300))})
    shuffled = customers(300, 1).assign(Churn=customers(300, 2).Churn)
    body = {"dataset": inline(shuffled), "promote": True}
    queued = api.post("/v1/models/guarded/retrain", body, headers={"Prefer": "wait=0"})
    assert queued["pending_name"] == "guarded"
    wait_until(lambda: api.get(f"/v1/models/{queued['id']}")["status"] == "ready")
    bad = api.get(f"/v1/models/{queued['id']}")
    assert (bad["name"], bad["pending_name"], codes(bad)) == (None, None, ["no_skill", "not_promoted"])
    assert [each["id"] for each in api.get("/v1/models/guarded/versions")["items"]] == [good["id"]]
    api.call("PATCH", f"/v1/models/{bad['id']}", {"name": "guarded"})
    assert codes(api.get("/v1/models/guarded")) == codes(bad)


def test_the_positive_class_stays_though_the_other_is_now_the_rarer(api):
    def rows(cut, labels=("kept", "lost")):
        x = np.random.default_rng(cut).normal(size=(100, 2))
        return {"columns": ["x", "y"], "rows": [[a, labels[int(a + b > cut - 1)]] for a, b in x.tolist()]}

    request = {"target": "y", "algorithm": "logistic"}
    old, fresh = (api.post("/v1/classifiers", request | {"dataset": rows(cut)}) for cut in (2, 0))
    again = api.post(f"/v1/models/{old['id']}/retrain", {"dataset": rows(0)})
    assert [each["positive"] for each in (old, fresh, again)] == ["lost", "kept", "lost"]
    both = api.post("/v1/models/compare", {"models": [old["id"], fresh["id"]], "dataset": rows(1)})["items"]
    assert [(each["metrics"]["positive"], codes(each)) for each in both] == [
        ("lost", ["positives_differ"]),
        ("kept", ["positives_differ"]),
    ]
    assert api.post(f"/v1/models/{old['id']}/retrain", {"dataset": rows(0, "ab")})["positive"] == "a"
    three = rows(1)
    three["rows"] += [[9.0, "paused"], [9.5, "paused"]]
    assert api.post(f"/v1/models/{again['id']}/retrain", {"dataset": three})["positive"] is None
