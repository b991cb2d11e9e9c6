"""Request ids, the log, and Prometheus metrics."""

import asyncio
import json
import logging

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.api.middleware.observer import Observer
from app.logs import fields, start_logging

KNN = {"dataset": "iris", "target": "species", "algorithm": "knn", "name": "m"}


def samples(api):
    families = text_string_to_metric_families(api.http.get("/metrics").text)
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_metrics_count_by_route_and_no_request_adds_a_label_of_its_own(new_server):
    api = new_server()
    api.post("/v1/classifiers", KNN)

    def ask(word):
        api.post("/v1/classifiers/m/predict", {"rows": [[5, 3, 1, 0]]})
        for method, path in (("GET", f"/v1/models/{word}"), ("GET", f"/{word}"), ("POST", f"/v2/models/{word}/infer")):
            assert api.http.request(method, path).status_code == 404
        return samples(api)

    _, before, after = map(ask, ("one", "two", "three"))
    assert before.keys() == after.keys()
    count = "learnd_request_duration_seconds_count"
    assert after[count, "POST", "/v1/classifiers/{model}/predict", "200"] == 3
    assert after[count, "GET", "/v1/models/{model}", "404"] == after[count, "GET", "none", "404"] == 3
    assert after["learnd_objects", "model"] == after["learnd_trainings_ended_total", "ready"] == 1
    assert after["learnd_loaded_bytes",] > 150 * 4 * 8


def test_each_line_of_the_log_is_json_and_a_reply_names_its_line(new_server):
    api = new_server()
    own = api.http.get("/v1/models/a%0Ab", headers={"x-request-id": "mine-1"})
    made = api.http.get("/v1/models?secret=rows", headers={"x-request-id": "not usable!"})
    quiet = api.http.get("/v1/models")
    ids = [reply.headers["x-request-id"] for reply in (own, made, quiet)]
    assert (ids[0], len(set(ids)), " " in ids[1]) == ("mine-1", 3, False)
    lines = [json.loads(line) for line in api.log.read_text().splitlines()]
    requests = [(line["request_id"], line["path"], line["status"], line["code"]) for line in lines if "status" in line]
    assert requests == [(ids[0], "/v1/models/a\nb", 404, "not_found"), (ids[1], "/v1/models", 422, "unknown_parameter")]


@pytest.fixture
def logged(capsys):
    root = logging.getLogger()
    handlers, root.handlers = root.handlers, []
    yield lambda: capsys.readouterr().err
    root.handlers = handlers
    logging.captureWarnings(False)


def test_a_fault_is_a_problem_document_whose_id_finds_the_traceback(logged):
    start_logging("json", ["hunter2"])
    sent = []

    async def faulty(scope, receive, send):
        raise RuntimeError("hunter2 \ud800")

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "BREW", "path": "/", "headers": [], "state": {}}
    asyncio.run(Observer(faulty, log_all=False)(scope, None, send))
    fault, request = map(json.loads, logged().splitlines())
    assert (json.loads(sent[1]["body"])["code"], request["status"]) == ("internal", 500)
    assert fault["request_id"] == dict(sent[0]["headers"])[b"x-request-id"].decode()
    assert "RuntimeError: [secret]" in fault["traceback"]


def test_in_plain_lines_a_users_text_cannot_start_a_line_or_steer_the_terminal(logged):
    start_logging("text", [])
    logging.getLogger("app").info("request", extra=fields(path="/数据\n\x1b[2J"))
    assert logged().endswith(" info request path=/数据\\n\\x1b[2J\n")
