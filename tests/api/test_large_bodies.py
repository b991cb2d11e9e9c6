"""JSON of over 1 MiB is never parsed in the server, whatever its route, and is answered as a small body is."""

import gzip

import orjson
import pytest
from websockets.sync.client import connect

from tests.support.server import Server

PADDING = b" " * 2**20
TABLE = {"rows": [{"x": x, "y": 2 * x} for x in range(30)]}
TRAINING = {"dataset": TABLE, "target": "y", "algorithm": "linear", "validation": {"method": "none"}}
STEPS = {"transitions": [{"state": "a", "action": "go", "reward": 1, "next_state": "a"}]}


pytestmark = pytest.mark.system


class ParsingOnlySmallJson(Server):
    """Fails with a 500 if it parses large JSON. Its workers are as usual."""

    def command(self):
        code = (
            "import orjson, runpy; loads = orjson.loads; "
            f"orjson.loads = lambda data: loads(data) if len(data) < {len(PADDING)} else 1 / 0; "
            "runpy.run_module('app', run_name='__main__')"
        )
        python, _, _, *options = super().command()
        return [python, "-c", code, *options]


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    api = ParsingOnlySmallJson(
        tmp_path_factory.mktemp("large"), predict_key="ask", max_json_recommendations=100
    ).start()
    api.post("/v1/regressors", TRAINING | {"name": "line"})
    api.post("/v1/rulesets", {"name": "shop", "dataset": {"baskets": [["a", "b"]]}})
    api.post(
        "/v1/rl/sessions",
        {"name": "own", "environment": {"kind": "external", "actions": ["go", "stay"]}},
    )
    yield api
    api.kill()


def send_large(api, path, body, changed=bytes, media_type="application/json"):
    text = orjson.dumps(body)
    return api.http.post(path, content=changed(text[:-1] + PADDING + text[-1:]), headers={"content-type": media_type})


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        ("/v1/datasets", TABLE, "columns"),
        ("/v1/datasets", {"rows": [[1], [1, 2]]}, "detail"),
        ("/v1/regressors", TRAINING, "summary"),
        ("/v1/regressors", TRAINING | {"dataset": {"rowz": []}}, "errors"),
        ("/v1/models/line/retrain", {"dataset": TABLE}, "summary"),
        ("/v1/models/compare", {"models": ["line"] * 2, "dataset": {"rows": [[40, 81], [50, 99]]}}, "items"),
        ("/v1/metrics/regression", {"y_true": [1, 2, 3], "y_pred": [1, 4, 2]}, "mse"),
        ("/v1/metrics/regression", {"y_true": [1, "2"], "y_pred": [1, 4]}, "errors"),
        ("/v1/rl/sessions/own/step", {"cont": 1}, "errors"),
        ("/v1/rl/sessions", {"environment": {"kind": "line", "length": 5}}, "environment"),
    ],
)
def test_the_answer_is_that_to_a_small_body(api, path, body, field):
    small, large = api.http.post(path, json=body), send_large(api, path, body)
    assert (large.status_code, large.json()[field]) == (small.status_code, small.json()[field])


def test_a_json_file_inside_gzip(api):
    dataset = send_large(api, "/v1/datasets", TABLE["rows"], gzip.compress, "application/gzip").json()
    assert (dataset["n_rows"], dataset["read_as"]["format"]) == (30, "json")


def test_a_message_on_the_socket(api):
    with connect(f"ws://127.0.0.1:{api.port}/v1/rl/sessions/own/live", proxy=None) as socket:
        for body, field in ((STEPS, "transitions"), ({}, "error")):
            socket.send(orjson.dumps({"op": "learn", "id": 7} | body) + PADDING)
            reply = orjson.loads(socket.recv())
            assert (reply["id"], field in reply) == (7, True)


@pytest.mark.parametrize(
    ("body", "counted"),
    [
        ([["a"]] * 21, "21 baskets times a `limit` of 5"),
        ({"baskets": [['"]],[["limit":1', "\\"]] * 11, "limit": 10}, "11 baskets times a `limit` of 10"),
    ],
)
def test_baskets_are_counted_before_they_are_parsed(api, body, counted):
    unparsable = send_large(api, "/v1/rulesets/shop/recommend", body, lambda text: text.replace(b"],[", b"]?[", 1))
    assert counted in unparsable.json()["detail"]


def test_baskets_within_the_limit_are_answered(api):
    reply = send_large(api, "/v1/rulesets/shop/recommend", {"baskets": [["[[", "a"]] * 100, "limit": 1})
    assert len(reply.json()["recommendations"]) == 100


def test_the_predict_key_may_not_explain_a_recommendation(api):
    path, key = "/v1/rulesets/shop/recommend", {"authorization": "Bearer ask"}
    assert api.http.post(path, json={"baskets": [["a"]]}, headers=key).status_code == 200
    assert api.http.post(path, json={"baskets": [["a"]], "explain": True}, headers=key).status_code == 403
    assert api.http.post(f"{path}?explain=true", content="a,b\n", headers=key).status_code == 403
