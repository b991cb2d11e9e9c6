"""The service under /ml behind nginx, with both keys."""

import json
import sys
from contextlib import ExitStack
from urllib.parse import urljoin

import httpx
import pytest
from websockets.sync.client import connect

from tests.support.nginx import nginx_before
from tests.support.server import Server

KEYS = {"api_key": "main", "predict_key": "small"}
SMALL = {"authorization": "Bearer small"}


class UnderUvicorn(Server):
    def command(self):
        return [sys.executable, "-m", "uvicorn", "app.main:app", f"--port={self.port}", "--root-path=/ml"]


@pytest.fixture(scope="module", params=["prefix taken off", "prefix passed on", "uvicorn"])
def proxy(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxied")
    is_bare = request.param == "uvicorn"
    server = UnderUvicorn(folder, in_memory=True, **KEYS) if is_bare else Server(folder, root_path="/ml", **KEYS)
    headers = {"authorization": "Bearer main", "prefer": "wait=50"}
    with ExitStack() as started:
        started.callback(server.start().kill)
        url = started.enter_context(nginx_before(server, passes_prefix=request.param == "prefix passed on"))
        yield started.enter_context(httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False))


def test_the_open_paths_need_no_key_and_all_others_do(proxy):
    no_key = {"authorization": ""}
    for path in ("/health", "/v2/health/ready", "/", "/docs", "/console/main.js"):
        assert proxy.get(path, headers=no_key).status_code == 200, path
    assert proxy.get("/openapi.json", headers=no_key).json()["servers"] == [{"url": "/ml"}]
    assert proxy.get("/v1/models", headers=no_key).status_code == 401
    assert list(proxy.get("/v2/models/none").json()) == ["error"]


def test_every_location_leads_back_through_the_proxy(proxy):
    once = {"idempotency-key": "once"}
    replies = [proxy.post("/v1/datasets", content=b"a\n1\n", headers=once) for _ in range(2)]
    replies += [proxy.post("/v1/rl/sessions", json={"environment": {"kind": "line"}}), proxy.get("/v1/models/")]
    for reply in replies:
        assert reply.headers["location"].startswith("/ml/v1/")
        assert proxy.get(urljoin(str(reply.url), reply.headers["location"])).status_code == 200


def test_the_predict_key_gets_a_csv_with_many_chinese_warnings(proxy):
    def rows(place):
        return [{f"类别名称{column}": f"{place}{row % 5}" for column in range(5)} for row in range(50)]

    table = [row | {"y": "ab"[index % 2]} for index, row in enumerate(rows("北京市朝阳区望京街道"))]
    request = {"dataset": {"rows": table}, "target": "y", "algorithm": "naive_bayes", "name": "模型"}
    assert proxy.post("/v1/classifiers", json=request).headers["location"].startswith("/ml/v1/models/")
    headers = SMALL | {"accept": "text/csv", "accept-language": "zh"}
    reply = proxy.post("/v1/classifiers/模型/predict", json={"rows": rows("上海市浦东新区张江镇")}, headers=headers)
    assert (reply.status_code, len(reply.headers.get_list("learnd-warning"))) == (200, 5)
    assert proxy.get("/v1/models", headers=SMALL).status_code == 403


def test_a_websocket_steps_a_session(proxy):
    session = proxy.post("/v1/rl/sessions", json={"environment": {"kind": "line"}}).json()["id"]
    with connect(f"{proxy.base_url.copy_with(scheme='ws')}v1/rl/sessions/{session}/live", proxy=None) as socket:
        socket.send(json.dumps({"op": "auth", "key": "main"}))
        socket.send(json.dumps({"op": "step", "count": 3}))
        assert len(json.loads(socket.recv(120))["transitions"]) == 3
