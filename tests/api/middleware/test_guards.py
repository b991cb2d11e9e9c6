"""What stands before every route: access, the size of a body, and idempotency."""

import gzip
import json
import random
import re
import socket
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi.routing import iter_route_contexts
from websockets.sync.client import connect

from app.api.application import Application
from app.settings import Settings
from tests.support.server import wait_until

TABLE = b"a,b\n1,2\n"
OPEN = {"/", "/docs", "/openapi.json", "/console/{name:path}", "/health", "/v2/health/live", "/v2/health/ready"}
PREDICTING = ("/predict", "/transform", "/recommend", "/schema")
KNN = {"dataset": "iris", "target": "species", "algorithm": "knn", "name": "m"}


def bearer(key):
    return {"authorization": f"Bearer {key}"}


def test_with_a_key_every_route_but_health_needs_it(new_server):
    api = new_server(api_key="main-key", predict_key="small-key", access_log=True)
    routes = {
        (method, route.path)
        for route in iter_route_contexts(Application(Settings()).routes)
        for method in route.methods or ()
    }
    assert {("GET", "/docs"), ("POST", "/v2/models/{model}/infer"), ("GET", "/metrics")} < routes
    for method, path in routes:
        url = re.sub(r"{[\w:]+}", "console.css", path)
        statuses = [api.http.request(method, url, headers=each).status_code for each in ({}, bearer("wrong"))]
        assert all((status != 401) == (path in OPEN) for status in statuses), (method, path)
        may_predict = path in OPEN or path.startswith("/v2") or path.endswith(PREDICTING)
        assert (api.http.request(method, url, headers=bearer("small-key")).status_code != 403) == may_predict, path
    api.http.get("/v1/models/main-key?key=small-key", headers={"x-request-id": "small-key"})
    api.post("/v1/classifiers", KNN, headers=bearer("main-key"))
    assert api.post("/v1/classifiers/m/predict", {"rows": [[5, 3, 1, 0]]}, headers=bearer("small-key"))["predictions"]
    for body in ({"dataset": "iris"}, {"rows": [[5, 3, 1, 0]], "explain": True}):
        api.refusal("/v1/classifiers/m/predict", body, status=403, headers=bearer("small-key"))
    assert "'m'" in api.refusal("/v1/classifiers/n/predict", {}, 404, headers=bearer("main-key"))["detail"]
    assert "'m'" not in api.refusal("/v1/classifiers/n/predict", {}, 404, headers=bearer("small-key"))["detail"]
    for flower in ([5, 3, 1, 0], [7, 3, 6, 2]):  # Its replies are not kept, so the second is no misuse of the key.
        api.post(
            "/v1/classifiers/m/predict", {"rows": [flower]}, headers=bearer("small-key") | {"idempotency-key": "k"}
        )
    with connect(f"ws://127.0.0.1:{api.port}/v1/rl/sessions/s/live?key=main%2Dkey", proxy=None):
        wait_until(lambda: "WebSocket" in api.log.read_text())
    assert not re.search("(-|%2D)key", api.log.read_text())


@pytest.mark.parametrize(
    "headers",
    [{"origin": "https://other.example"}, {"host": "other.example"}, {"x-forwarded-for": "127.0.0.1"}],
    ids=str,
)
def test_without_a_key_pages_and_proxies_are_refused(api, headers):
    assert "LEARND_" in api.refusal("/v1/datasets", content=TABLE, status=403, headers=headers)["detail"]


def test_an_admitted_page_can_read_errors_and_large_bodies_are_refused(new_server):
    api, page = new_server(cors_origins="http://localhost:5173", max_body_bytes=1000), "http://localhost:5173"
    for content in (b"x" * 1001, iter([b"x" * 600] * 2)):
        reply = api.http.post("/v1/datasets", content=content, headers={"origin": page})
        assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (413, page)
        assert "max_body_bytes" in reply.json()["detail"]
    assert api.get("/v1/limits")["max_body_bytes"] == 1000


@pytest.mark.system
def test_a_repeated_post_happens_once_also_at_the_same_time_and_after_a_restart(new_server):
    api, once = new_server(), {"idempotency-key": "once"}

    def upload(_=None):
        return api.post("/v1/datasets", files={"file": ("t.csv", TABLE)}, headers=once)

    api.refusal("/v1/datasets", content=b"", headers=once)
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(upload, range(4))
    api.restart()
    assert [*others, upload()] == [first] * 4
    assert api.get("/v1/datasets")["total"] == 1
    assert api.refusal("/v1/datasets", content=TABLE + b"3,4\n", headers=once)["code"] == "idempotency_key_reused"


def test_a_kept_reply_has_all_its_headers(api):
    path = f"/v1/classifiers/{api.post('/v1/classifiers', KNN | {'name': None})['id']}/predict"
    for _ in range(2):
        headers = {"idempotency-key": "warnings", "accept": "text/csv"}
        reply = api.http.post(path, json={"rows": [[99, 99, 1, 0]]}, headers=headers)
        assert len(reply.headers.get_list("learnd-warning")) == 2


def test_a_form_that_is_not_one_file_is_refused(api):
    assert "'name'" in api.refusal("/v1/datasets", files={"file": TABLE}, data={"name": "x"})["detail"]
    for kind in ("multipart/form-data", "multipart/form-data; boundary=x"):
        assert "curl -F" in api.refusal("/v1/datasets", content=TABLE, headers={"content-type": kind})["detail"]


@pytest.mark.parametrize(("coding", "pack"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_compressed_body_is_unpacked(api, coding, pack):
    numbers = random.Random(0).choices(range(1000), k=200_000)
    packed, headers = pack("\n".join(map(str, ["n", *numbers])).encode()), {"content-encoding": coding}
    (column,) = api.post("/v1/datasets", content=packed, headers=headers)["columns"]
    assert column["mean"] == pytest.approx(sum(numbers) / len(numbers))
    for damaged in (packed[:-5], packed + b"more", TABLE):
        assert api.refusal("/v1/datasets", content=damaged, headers=headers, status=400)["code"] == "damaged_body"


def test_a_body_counts_as_unpacked_and_its_coding_must_be_known(new_server):
    api, bomb = new_server(max_body_bytes=10**6), gzip.compress(b" " * 10**8)
    for path in ("/v1/datasets", "/v1/classifiers", "/v1/classifiers/m/predict"):
        assert (
            "max_body_bytes"
            in api.refusal(path, content=bomb, headers={"content-encoding": "gzip"}, status=413)["detail"]
        )
    assert (
        "'br'" in api.refusal("/v1/datasets", content=TABLE, headers={"content-encoding": "br"}, status=415)["detail"]
    )


def test_replies_arrive_whole_and_in_order_also_when_the_connection_then_closes(api):
    asked = [f"GET {path} HTTP/1.1\r\nhost: localhost\r\n" for path in ("/health", "/openapi.json", "/v2")]
    with socket.create_connection(("127.0.0.1", api.port)) as connection, connection.makefile("rb") as replies:
        connection.sendall(("\r\n".join(asked) + "connection: close\r\n\r\n").encode())
        bodies = [reply.partition(b"\r\n\r\n")[2] for reply in replies.read().split(b"HTTP/1.1 200 OK")[1:]]
    assert [next(iter(json.loads(body))) for body in bodies] == ["status", "openapi", "name"]


def test_a_redirect_keeps_the_scheme_that_a_proxy_forwards(api):
    reply = api.http.get("/v1/models/", headers={"x-forwarded-proto": "https"})
    assert reply.headers["location"].startswith("https://")
