"""A model file that was edited, checksum and all, is refused or else survives every route."""

import orjson
import pytest
import safetensors.numpy

from app.ml.families import FAMILIES
from app.ml.frozen import ESTIMATORS
from tests.support.curves import curved_rows
from tests.system.fuzz.campaign import ROUNDS, damaged, random_for
from tests.system.fuzz.forging import change_array, change_document, forged
from tests.system.fuzz.samples import BASKETS, ORDERS, ROWS

_NUMBERS = {"features": ["x", "z"]}
_MIXED = {"features": ["x", "kind", "day", "note"]}
_NATIVE = {"categories": "native", "min_samples_leaf": 2, "max_iter": 5}
_EVENTS = {"user": "who", "item": "what", "rating": "stars", "time": "when"}
SEEDS = {
    "trees": ("classifier", "decision_tree", _MIXED | {"search": {"grid": {"max_depth": [2, 3]}, "folds": 2}}),
    "boosted trees": ("regressor", "gradient_boosting", _NUMBERS),
    "boosted categories": ("regressor", "gradient_boosting", _MIXED | {"params": _NATIVE}),
    "additive": ("classifier", "splines", _MIXED),
    "radial": ("regressor", "radial_basis", _MIXED | {"params": {"n_centres": 5}}),
    "blend": ("regressor", "auto", {"dataset": {"rows": curved_rows(200)}, "params": {"effort": "quick"}}),
    "linear": ("regressor", "linear", _MIXED),
    "errors": (
        "regressor",
        "linear",
        {"features": ["x", "day"], "dataset": {"rows": ROWS * 4}, "validation": {"order_by": "day"}},
    ),
    "logistic": ("classifier", "logistic", _NUMBERS | {"target": "ok"}),
    "gaussian": ("classifier", "naive_bayes", _MIXED),
    "kernel_machine": ("classifier", "svm", _NUMBERS),
    "layers": ("classifier", "mlp", _NUMBERS),
    "neighbors": ("classifier", "knn", _MIXED),
    "spread_labels": ("classifier", "label_spreading", _NUMBERS),
    "centres": ("clusterer", "kmeans", _MIXED),
    "log scale": ("clusterer", "kmeans", {"dataset": {"rows": [row | {"z": 1.3**n} for n, row in enumerate(ROWS)]}}),
    "core_points": ("clusterer", "dbscan", _NUMBERS),
    "dendrogram": ("clusterer", "hierarchical", _NUMBERS),
    "components": ("reducer", "pca", _MIXED),
    "map": ("reducer", "tsne", _NUMBERS),
    "isolation": ("detector", "isolation_forest", _NUMBERS),
    "outliers": ("detector", "auto", _MIXED),
    "local_density": ("detector", "lof", _NUMBERS),
    "rules": ("ruleset", "association_rules", {"dataset": {"baskets": BASKETS}}),
    "offers for users": ("recommender", "ease", {"dataset": {"rows": ORDERS}} | _EVENTS),
    "offers for baskets": ("recommender", "ease", {"dataset": {"baskets": BASKETS}}),
}
_TARGETS = {"classifier": "y", "regressor": "price"}


@pytest.fixture(scope="module")
def exports(target):
    dataset = target.post("/v1/datasets", {"rows": ROWS, "types": {"note": "text"}})["id"]
    files = {}
    for name, (family, algorithm, more) in SEEDS.items():
        supervised = {"target": _TARGETS[family], "validation": {"folds": 2}} if family in _TARGETS else {}
        model = target.post(f"/v1/{family}s", {"dataset": dataset, "algorithm": algorithm} | supervised | more)
        files[name] = target.http.get(f"/v1/models/{model['id']}/export").content
    return files


def test_every_form_and_family_has_a_seed(exports):
    documents = [orjson.loads(safetensors.numpy.load(file)["document"].tobytes()) for file in exports.values()]
    assert {each["form"]["kind"] for each in documents if "form" in each} == set(ESTIMATORS)
    assert {each["description"]["family"] for each in documents} == set(FAMILIES)


def use(send, model):
    """Every route that reads a model. Gives the replies."""
    own, shared = f"/v1/{model['family']}s/{model['id']}", f"/v1/models/{model['id']}"
    verb = FAMILIES[model["family"]].verb
    asked = {"baskets": BASKETS[:4]} if verb == "recommend" else {"rows": ROWS[:4]}
    as_csv = {"accept": "text/csv"}
    replies = [
        send("POST", f"{own}/{verb}", json=asked),
        send("POST", f"{own}/{verb}", json=asked, headers=as_csv),
        *(send("GET", f"{shared}/{part}") for part in ("results", "schema", "versions")),
        send("GET", f"{shared}/results", headers=as_csv),
        send("GET", "/v1/models?limit=1"),
    ]
    send("POST", f"{own}/{verb}", json=asked | {"explain": True})
    send("POST", f"{own}/{verb}", json=asked | {"interval": 0.8})
    send("POST", f"{own}/{verb}", json={"users": [0, 19, "new"], "exclude": ["jam"], "explain": True})
    send("POST", f"{own}/{verb}", json={"dataset": {"rows": ORDERS[:6]}})
    for kind in ("itemsets", "items", "similar"):
        send("GET", f"{shared}/results?of={kind}")
    send("GET", f"/v2/models/{model['id']}")
    send("POST", f"{own}/cut", json={"n_clusters": 2})
    send("POST", f"{own}/evaluate", json={"rows": ROWS})
    send("POST", f"{shared}/drift", json={"rows": [row | {"x": 1e6} for row in ROWS]})
    send("GET", f"{shared}/drift")
    send("POST", f"{shared}/retrain", json={"dataset": "iris"})
    pictures = send("GET", f"{shared}/plots").json().get("items", [])
    return replies + [send("GET", f"{shared}/plots/{each['kind']}") for each in pictures]


@pytest.mark.parametrize("name", SEEDS)
def test_a_forged_model_is_refused_or_works(campaign, exports, name):
    seed, chance, notes = exports[name], random_for(name), []
    whole = campaign.begin(seed, "/v1/models/import", "no change")
    assert whole, "the unchanged file was refused"
    assert [reply.text for reply in use(campaign.send, whole) if not reply.is_success] == []
    # Otherwise a fault in forging would have every edited file refused for its checksum.
    assert campaign.begin(forged(seed, lambda *_: None), "/v1/models/import", "a new checksum")
    campaign.outcomes.clear()

    def change(document, arrays):
        notes.append(change_array(arrays, chance) if chance.random() < 0.4 else change_document(document, chance))

    for _ in campaign.attempts(12 * ROUNDS):
        notes[:] = ["damaged bytes"]
        file = damaged(seed, chance) if chance.random() < 0.05 else forged(seed, change)
        if model := campaign.begin(file, "/v1/models/import", notes[-1]):
            campaign.outcomes["used"] += all(reply.is_success for reply in use(campaign.send, model))
            campaign.send("DELETE", f"/v1/models/{model['id']}")
    campaign.finish()
