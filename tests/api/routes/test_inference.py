"""The Open Inference Protocol, through Triton's own client where it can say what the test needs."""

import json
import struct

import numpy as np
import pytest
import tritonclient.http as triton
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

IRIS = load_iris()
ROW = {"name": "x", "shape": [1, 4], "datatype": "FP64", "data": [5, 3, 1, 0.2]}
INFER = "/v2/models/鸢尾/infer"
# price = 2 · size, + 10 in 上海, + 100 if new, + 1000 on floor 7.
HOMES = [
    [size, city, new, floor, 2 * size + 10 * (city == "上海") + 100 * new + 1000 * (floor == 7)]
    for size, city, new, floor in zip(
        range(1, 13), ["北京", "上海"] * 6, [True, False, False] * 4, [7] * 5 + [9] * 7, strict=True
    )
]


@pytest.fixture(scope="module")
def client(api):
    knn = {"algorithm": "knn", "params": {"n_neighbors": 15, "weights": "distance"}, "preprocess": {"scale": "none"}}
    api.post("/v1/classifiers", {"name": "鸢尾", "dataset": "iris", "target": "species", **knn})
    homes = {"columns": ["size", "city", "new", "floor", "price"], "rows": HOMES, "types": {"floor": "category"}}
    api.post("/v1/regressors", {"name": "homes", "dataset": homes, "target": "price", "algorithm": "linear"})
    with triton.InferenceServerClient(f"127.0.0.1:{api.port}") as client:
        yield client


def tensor(name, values, binary=True):
    values = np.asarray(values)
    values = np.char.encode(values).astype(object) if values.dtype.kind == "U" else values
    sent = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return sent.set_data_from_numpy(values, binary_data=binary)


def texts(values):
    return [value.decode() if isinstance(value, bytes) else value for value in values]


def error(api, status=422, path=INFER, **sent):
    reply = api.http.post(path, **sent)
    assert (reply.status_code, reply.headers["content-type"], list(reply.json())) == (
        status,
        "application/json",
        ["error"],
    )
    return reply.json()["error"]


def test_health_and_metadata(client):
    assert (client.is_server_live(), client.is_server_ready()) == (True, True)
    assert (client.is_model_ready("鸢尾"), client.is_model_ready("nothing")) == (True, False)
    assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    inputs = client.get_model_metadata("homes")["inputs"]
    assert [(each["name"], each["datatype"]) for each in inputs] == [
        ("size", "FP64"),
        ("city", "BYTES"),
        ("new", "BOOL"),
        ("floor", "BYTES"),
    ]
    label, shares = client.get_model_metadata("鸢尾")["outputs"]
    assert (label["name"], label["datatype"], label["shape"], shares["shape"]) == ("predict", "BYTES", [-1], [-1, 3])
    assert json.loads(shares["parameters"]["classes"]) == list(IRIS.target_names)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("coding", [None, "gzip", "deflate"])
@pytest.mark.parametrize("n_rows", [0, 1, 3_000, 40_000])
def test_a_matrix_gets_scikit_learns_answers(client, binary, coding, n_rows):
    x = np.random.default_rng(0).uniform(IRIS.data.min(axis=0), IRIS.data.max(axis=0), (n_rows, 4))
    outputs = [triton.InferRequestedOutput(name, binary_data=binary) for name in ("predict_proba", "predict")]
    codings = {"request_compression_algorithm": coding, "response_compression_algorithm": coding}
    result = client.infer("鸢尾", [tensor("input", x, binary)], outputs=outputs, request_id="42", **codings)
    assert (result.get_response()["id"], result.as_numpy("predict_proba").shape) == ("42", (n_rows, 3))
    assert ("data" in result.get_output("predict")) != binary
    if n_rows:
        peer = KNeighborsClassifier(15, weights="distance").fit(IRIS.data, IRIS.target_names[IRIS.target])
        # Iris has one flower twice, so no other tie is likely.
        np.testing.assert_allclose(result.as_numpy("predict_proba"), peer.predict_proba(x), atol=1e-9)
        assert texts(result.as_numpy("predict")) == list(peer.predict(x))


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4"])
def test_every_type_of_number(client, dtype):
    result = client.infer("鸢尾", [tensor("x", np.array([[5, 3, 1, 0], [7, 3, 6, 2]], dtype))])
    assert texts(result.as_numpy("predict")) == ["setosa", "virginica"]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("floors", [[7, 9], ["7", "9"], [7.0, 9.0]])
def test_columns_go_by_name(client, binary, floors):
    columns = {"unused": [0, 0, 0], "floor": floors, "new": [False, True], "city": ["上海", "北京"], "size": [[3], [4]]}
    result = client.infer("homes", [tensor(name, values, binary) for name, values in columns.items()])
    assert result.as_numpy("predict") == approx([1016, 108])
    assert "parameters" not in result.get_response()


def test_gaps_are_imputed_and_warnings_arrive(api, client):
    columns = {"size": [np.nan], "city": ["Oslo"], "new": [False], "floor": [9]}
    result = client.infer("homes", [tensor(*each) for each in columns.items()], parameters={"treshold": 1})
    native = api.post("/v1/regressors/homes/predict", {"rows": [[None, "Oslo", False, 9]]})
    assert result.as_numpy("predict") == approx(native["predictions"])
    unseen, missing, ignored = result.get_response()["parameters"]["warnings"].splitlines()
    assert unseen == f"unseen_category: {native['warnings'][0]['detail']}"
    assert missing.startswith("unexpected_gaps: Column 'size'")
    assert "'threshold'" in ignored


def test_the_other_families(api, client):
    flat = {"dataset": "iris", "preprocess": {"scale": "none"}}
    x = tensor("x", np.vstack([IRIS.data[:2], [[9, 5, 9, 3]]]))
    reducer = api.post("/v1/reducers", flat)["id"]
    expected = PCA(2).fit(IRIS.data).transform(IRIS.data[:2])
    assert abs(client.infer(reducer, [x]).as_numpy("transform")[:2]) == approx(abs(expected))
    clusterer = api.post("/v1/clusterers", flat | {"algorithm": "dbscan", "params": {"eps": 0.8}})["id"]
    assert client.infer(clusterer, [x]).as_numpy("predict").tolist() == [0, 0, -1]
    found = client.infer(api.post("/v1/detectors", flat)["id"], [x])
    assert (found.as_numpy("predict").tolist(), found.as_numpy("score").argmax()) == ([False, False, True], 2)
    ruleset = api.post("/v1/rulesets", {"dataset": {"baskets": [["a", "b"]]}})["id"]
    assert not client.is_model_ready(ruleset)
    with pytest.raises(InferenceServerException, match="ruleset"):
        client.infer(ruleset, [x])


@pytest.mark.parametrize(("labels", "dtype"), [((False, True), "bool"), ((3, 2**40), "int64"), ((0.5, 1.5), "float64")])
def test_labels_keep_their_type_and_a_threshold_applies(api, client, labels, dtype):
    table = {"columns": ["x", "y"], "rows": [[x, labels[x > 4]] for x in range(10)]}
    model = api.post("/v1/classifiers", {"dataset": table, "target": "y", "algorithm": "logistic"})["id"]
    predicted = client.infer(model, [tensor("any", [0.0, 9.0])]).as_numpy("predict")
    assert (predicted.tolist(), predicted.dtype) == (list(labels), dtype)
    eager = client.infer(model, [tensor("x", [[0.0]])], parameters={"threshold": 0.001})
    assert eager.as_numpy("predict").tolist() == [labels[1]]
    with pytest.raises(InferenceServerException, match="'x'"):
        client.infer(model, [tensor("y", [0.0])])


def test_a_version_is_the_id_of_a_model_that_held_the_name(api, client):
    def train(slope):
        table = {"columns": ["x", "y"], "rows": [[x, slope * x] for x in range(9)]}
        return api.post("/v1/regressors", {"name": "line", "dataset": table, "target": "y", "algorithm": "linear"})[
            "id"
        ]

    old, new = train(2), train(3)
    for version, (answering, expected) in {"": (new, 12), new: (new, 12), old: (old, 8)}.items():
        result = client.infer("line", [tensor("x", [4.0])], model_version=version)
        assert (result.get_response()["model_version"], result.as_numpy("predict")) == (answering, approx([expected]))
    assert (client.is_model_ready("line", old), client.is_model_ready("homes", old)) == (True, False)
    assert new in error(api, 404, "/v2/models/line/versions/1/infer", json={"inputs": [ROW]})


def test_what_mlservers_client_sends(api, client):
    hints = {"content_type": "np", "headers": None}
    body = {
        "id": None,
        "parameters": hints,
        "outputs": None,
        "inputs": [ROW | {"parameters": hints, "data": [[5, 3, 1, 0]]}],
    }
    reply = api.post(INFER, body)
    assert (reply["outputs"][0]["data"], "parameters" in reply) == (["setosa"], False)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"shape": [2, 4]}, "needs 8"),
        ({"shape": [2, 2]}, "[rows, 4]"),
        ({"shape": [4]}, "[rows, 4]"),
        ({"shape": [2**62, 4]}, "max_json_predictions"),
        ({"shape": [2, 4], "data": [[1, 2, 3], [4, 5, 6, 7, 8]]}, "nested rows"),
        ({"shape": [1, 1, 4]}, "shape"),
        ({"data": [5, 3, "tall", 0]}, "petal_length"),
        ({"data": None}, "binary_data_size"),
        ({"datatype": "FP128"}, "FP64"),
        ({"name": "sepal_length", "shape": [4]}, "'sepal_width'"),
        ({"parameters": {"shared_memory_region": "r"}}, "shared_memory_region"),
        ({"parameters": {"content_type": "base64"}}, "content_type"),
    ],
)
def test_a_bad_tensor_is_refused_with_its_fault(api, client, change, words):
    assert words in error(api, json={"inputs": [ROW | change]})


def test_other_refusals_have_the_protocols_form(api, client):
    assert "'predict_proba'" in error(api, json={"inputs": [ROW], "outputs": [{"name": "proba"}]})
    assert "twice" in error(api, json={"inputs": [ROW, ROW]})
    assert "not JSON" in error(api, 400, content=b"{")
    assert "nothing" in error(api, 404, "/v2/models/nothing/infer", json={"inputs": [ROW]})
    assert "/docs" in error(api, 404, "/v2/repository/index")
    assert "LEARND_" in error(api, 403, json={"inputs": [ROW]}, headers={"origin": "https://other.example"})


def framed(datatype, payload, size=None, length=None):
    sent = {"name": "x", "shape": [1, 4], "datatype": datatype}
    head = json.dumps({"inputs": [sent | {"parameters": {"binary_data_size": size or len(payload)}}]}).encode()
    return {"content": head + payload, "headers": {"inference-header-content-length": length or str(len(head))}}


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        (framed("FP64", bytes(31)), "takes 32"),
        (framed("FP64", bytes(33), size=32), "33 bytes follow"),
        (framed("FP64", bytes(32), length="-1"), "Inference-Header-Content-Length"),
        (framed("FP64", bytes(32), length="9999"), "Inference-Header-Content-Length"),
        (framed("FP64", struct.pack("<4d", 5, np.inf, 1, 0)), "sepal_width"),
        (framed("BYTES", struct.pack("<I", 2**32 - 1) + b"5"), "ends inside"),
        (framed("BYTES", struct.pack("<I", 1) + b"\xff"), "UTF-8"),
        (framed("BOOL", bytes(4)), "not a number"),
    ],
)
def test_bad_bytes_are_refused_with_their_fault(api, client, sent, words):
    assert words in error(api, **sent)


@given(st.sampled_from(["BYTES", "BOOL", "FP16", "FP32", "UINT64"]), st.sampled_from([4, 8, 16, 32]), st.randoms())
def test_any_bytes_get_an_answer_or_a_refusal(api, client, datatype, size, random):
    assert api.http.post(INFER, **framed(datatype, random.randbytes(size))).status_code in (200, 422)
