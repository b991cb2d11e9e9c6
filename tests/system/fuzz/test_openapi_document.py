"""Schemathesis makes requests from the server's own document: none gets a 500, or a reply that breaks the schema."""

import itertools
from collections import Counter
from contextlib import suppress
from unittest import SkipTest

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from tests.system.fuzz.campaign import ROUNDS, SEED, random_for
from tests.system.fuzz.samples import BASKETS, ORDERS, ROWS

_TRAININGS = {
    "classifier": {"algorithm": "decision_tree", "target": "ok"},
    "regressor": {"algorithm": "linear", "target": "price"},
    "clusterer": {"algorithm": "hierarchical"},
    "reducer": {},
    "detector": {},
    "ruleset": {"dataset": {"baskets": BASKETS}},
    "recommender": {"dataset": {"rows": ORDERS}, "user": "who", "item": "what"},
}
_WORLDS = [{"kind": "line", "length": 4}, {"kind": "external", "actions": ["left", "right"]}]
_WORLDS += [{"kind": "gymnasium", "id": "MountainCar-v0"}, {"kind": "external", "actions": [0], "ranges": [[0, 1]]}]
_WORLDS += [{"kind": "bandit", "actions": ["shoes", "books"]}]
_COLUMN_FIELDS = {"target", "column", "columns", "features", "exclude", "keep", "on", "by", "left", "group_by"}
_COLUMN_FIELDS |= {"order_by", "sort", "x", "y", "color", "user", "item", "rating", "time"}
_FURTHER_TRIES = 8
"""For an operation that has only refused so far."""


class Things:
    """Real objects for the requests to name. A made-up name would get no further than a 404."""

    def __init__(self, server):
        self.server, self.chance = server, random_for("things")
        self.dataset = self.new_dataset()
        self.models = {
            family: server.post(f"/v1/{family}s", {"dataset": self.dataset} | request)["id"]
            for family, request in _TRAININGS.items()
        }
        self.sessions = [self.new_session(world) for world in _WORLDS]

    def new_dataset(self):
        return self.server.post("/v1/datasets", {"rows": ROWS})["id"]

    def new_session(self, world=_WORLDS[0]):
        return self.server.post("/v1/rl/sessions", {"environment": world})["id"]

    def spare(self, parameter):
        if parameter != "model":
            return self.new_dataset() if parameter == "dataset" else self.new_session()
        file = self.server.http.get(f"/v1/models/{self.models['regressor']}/export").content
        return self.server.post("/v1/models/import", content=file)["id"]

    def put_in(self, case):
        """Most of the time: what is left as it was generated tests the refusals."""
        # A generated name may be one that an earlier PATCH gave to a thing that is still needed.
        if self.chance.random() < 0.1 and case.method != "DELETE":
            return
        path, chosen = case.operation.path, case.path_parameters or {}
        models = [model for family, model in self.models.items() if f"/{family}s/" in path] or [*self.models.values()]
        known = {"dataset": [self.dataset], "model": models, "name": models, "session": self.sessions, "version": ["1"]}
        for name in sorted(chosen.keys() & known.keys()):
            chosen[name] = self.spare(name) if case.method == "DELETE" else self.chance.choice(known[name])
        if "kind" in chosen:
            pictures = self.server.get(path.rpartition("/")[0].format(**chosen))["items"]
            chosen["kind"] = self.chance.choice([each["kind"] for each in pictures] or ["none"])
        case.query = self._real(case.query)
        if isinstance(case.body, dict):
            case.body = self._real(case.body)
            if "{model}" in path and isinstance(case.body.get("rows"), list) and self.chance.random() < 0.7:
                case.body["rows"] = ROWS[:3]
                case.body.pop("dataset", None)

    def _real(self, value, field=None):
        if isinstance(value, dict):
            return {key: self._real(inner, key) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._real(inner, field) for inner in value]
        if field == "max_seconds" and isinstance(value, int | float):
            return min(value, 1)
        if field in ("dataset", "datasets") and self.chance.random() < 0.8:
            return self.dataset
        if isinstance(value, str) and field in ("model", "models"):
            return self.chance.choice([*self.models.values()])
        return self.chance.choice([*ROWS[0]]) if isinstance(value, str) and field in _COLUMN_FIELDS else value


def _cases(operation, mode, n_cases):
    cases = []

    @seed(SEED)
    @settings(max_examples=n_cases, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy(generation_mode=mode))
    def collect(case):
        cases.append(case)

    with suppress(Unsatisfiable, SkipTest):  # A route that takes any input has no negative cases.
        collect()
    return cases


@pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisWarning")
def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(target):
    things, statuses, faults, answered = Things(target), Counter(), [], set()
    operations = [
        each.ok() for each in schemathesis.openapi.from_dict(target.get("/openapi.json")).get_all_operations()
    ]
    for operation, mode in itertools.product(operations, GenerationMode):
        n_cases = (4 if mode.is_positive else 2) * ROUNDS
        for index, case in enumerate(_cases(operation, mode, n_cases + (_FURTHER_TRIES if mode.is_positive else 0))):
            if index >= n_cases and operation.label in answered:
                break
            things.put_in(case)
            reply = case.call(
                base_url=target.url, timeout=120, headers={"prefer": "wait=3"}, proxies={"no_proxy": "127.0.0.1"}
            )
            if reply.status_code == 202:
                target.http.delete(reply.headers["location"][0])
            statuses[reply.status_code] += 1
            answered |= {operation.label} if reply.status_code < 300 else set()
            try:
                assert reply.status_code < 500, reply.text
                case.validate_response(reply, checks=[content_type_conformance, response_schema_conformance])
            except (AssertionError, FailureGroup) as error:
                faults.append(f"{case.as_curl_command()[:1000]}\n{getattr(error, 'exceptions', error)}"[:2000])
    print(f"\nreplies: {dict(statuses)}; {len(answered)} of {len(operations)} operations also succeeded")
    assert not faults, "\n\n".join(faults)
    assert len(answered) > 0.75 * len(operations), {operation.label for operation in operations} - answered
    assert "Traceback" not in target.log.read_text()


def test_options_of_a_file_that_do_not_go_together_are_refused(target):
    model = target.post("/v1/rulesets", _TRAININGS["ruleset"])
    assert "item" in target.refusal(f"/v1/rulesets/{model['id']}/recommend?basket=order", content=b"beer\n")["detail"]
