"""Clients that write until the server dies, and know what it must hold afterwards.

Each has its own objects and one request under way at a time, so a kill leaves only a few states that are right.
"""

import random
import time
from collections import Counter
from uuid import uuid4

import httpx
import numpy as np
from pytest import approx
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import Ridge

from tests.support.slow_trainings import AT_ONCE, TREE

KINDS_OF_WRITE = 12
NEW = "an id that was never told"


class Writer:
    def __init__(self, api, seed):
        self.api, self.random, self.acknowledged = api, random.Random(seed), Counter()
        self._unanswered = self._answered = None

    def write_until_killed(self):
        with httpx.Client(base_url=self.api.url, timeout=300, trust_env=False) as self.http:
            try:
                while True:
                    self.acknowledged[self.write()] += 1
            except httpx.TransportError:
                return

    def send(self, method, path, **request):
        reply = self.http.request(method, path, **request)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text[:500]}"
        return reply.json() if reply.content else None

    def post_once(self, path, **request):
        self._unanswered = request = request | {"url": path, "headers": {"idempotency-key": uuid4().hex}}
        reply = self.send("POST", path, **{name: value for name, value in request.items() if name != "url"})
        self._unanswered, self._answered = None, (request, reply)
        return reply

    def repeat_posts(self):
        """As a careful client does after a restart. Gives the reply to the one that was cut off, if it gets one."""
        if self._answered:
            request, first = self._answered
            if (again := self.api.http.post(**request)).status_code == 410:
                assert self.api.http.get(f"{request['url']}/{first['id']}").status_code == 404
            else:
                assert again.json() == first
        request, self._unanswered = self._unanswered, None
        if request is None:
            return None
        reply = self.api.http.post(**request)
        assert reply.is_success or reply.json()["code"] == "outcome_unknown", reply.text
        return reply.json() if reply.is_success else None


class Shelf(Writer):
    """Objects with names. A state is {id: (name, content)}."""

    def __init__(self, api, seed):
        super().__init__(api, seed)
        self.possible, self.names = [{}], ["a", "b", "名"]

    def write(self):
        (now,) = self.possible
        name, choice = self.random.choice(self.names), self.random.random()
        if len(now) < 2 or (choice < 0.6 and len(now) < 6):
            return self.create(now, name)
        chosen = self.random.choice(list(now))
        if choice < 0.8 or now[chosen][1] == "interrupted":
            self.possible.append({id_: held for id_, held in now.items() if id_ != chosen})
            done, _ = "deletes", self.send("DELETE", f"{self.path}/{chosen}")
        else:
            self.possible.append(named(now, chosen, name, now[chosen][1]))
            done, _ = "renames", self.send("PATCH", f"{self.path}/{chosen}", json={"name": name})
        del self.possible[0]
        return done

    def created(self, reply):
        self.possible = [told(state, reply["id"]) for state in self.possible[1:]]

    def check(self):
        if reply := self.repeat_posts():
            self.created(reply)
        listed = self.api.get(self.path, **self.filters)["items"]
        found = {each["id"]: (each["name"], self.content(each)) for each in listed}
        unknown = next((id_ for id_ in found if id_ not in self.possible[0]), NEW)
        assert found in [told(state, unknown) for state in self.possible], (found, self.possible)
        for id_, (name, _) in found.items():
            assert name is None or self.api.get(f"{self.path}/{name}")["id"] == id_
        self.possible = [found]


def named(state, id_, name, content):
    others = {other: (None if held == name else held, kept) for other, (held, kept) in state.items()}
    return others | {id_: (name, content)}


def told(state, new_id):
    return {new_id if id_ == NEW else id_: held for id_, held in state.items()}


class Datasets(Shelf):
    """The content is the one column: a range of numbers."""

    path, filters = "/v1/datasets", {}

    def create(self, now, name):
        kind = self.random.choice(["uploads", "idempotent uploads", "derives"] if now else ["uploads"])
        if kind == "derives":
            source = self.random.choice(list(now))
            numbers = now[source][1][: len(now[source][1]) // 2 + 1]
            steps = [{"op": "filter", "column": "n", "is": "<=", "value": numbers[-1]}]
            self.possible.append(named(now, NEW, name, numbers))
            self.created(self.send("POST", f"{self.path}/{source}/derive", json={"name": name, "steps": steps}))
            return kind
        first = self.random.randrange(10**6)
        numbers = range(first, first + self.random.choice([5, 500, 50_000]))
        request = {"params": {"name": name}, "content": "\n".join(map(str, ["n", *numbers]))}
        self.possible.append(named(now, NEW, name, numbers))
        is_plain = kind == "uploads"
        self.created(self.send("POST", self.path, **request) if is_plain else self.post_once(self.path, **request))
        return kind

    def content(self, dataset):
        text = self.api.http.get(f"{self.path}/{dataset['id']}/rows", headers={"accept": "text/csv"}).text
        numbers = list(map(int, text.split()[1:]))
        whole = range(numbers[0], numbers[0] + dataset["n_rows"])
        assert numbers == list(whole)
        return whole


class Imports(Shelf):
    path, filters = "/v1/models", {"family": "classifier"}

    def __init__(self, api, seed):
        super().__init__(api, seed)
        model = api.post("/v1/classifiers", TREE)["id"]
        self._file = api.http.get(f"/v1/models/{model}/export").content
        self.possible = [{model: (None, True)}]

    def create(self, now, name):
        self.possible.append(named(now, NEW, name, True))
        self.created(self.send("POST", "/v1/models/import", params={"name": name}, content=self._file))
        return "imports"

    def content(self, model):
        """Whether it is right: a full-grown tree knows its training rows."""
        iris = load_iris()
        reply = self.api.post(f"/v1/classifiers/{model['id']}/predict", {"rows": iris.data.tolist()})
        return reply["predictions"] == iris.target_names[iris.target].tolist()


class Trainings(Shelf):
    """The content is a ridge regression's `alpha`."""

    path, filters = "/v1/models", {"family": "regressor"}

    def __init__(self, api, seed):
        super().__init__(api, seed)
        self.names = [f"ridge {name}" for name in self.names]  # All models share their names.
        x, y = load_diabetes(return_X_y=True)
        self._x, self._y = x[:40, :3], y[:40]

    def create(self, now, name):
        alpha = self.random.choice([0.01, 0.1, 1])
        table = {"columns": list("abcy"), "rows": np.column_stack([self._x, self._y]).tolist()}
        request = {"dataset": table, "target": "y", "algorithm": "ridge", "params": {"alpha": alpha}, "name": name}
        self.possible += [now | {NEW: (None, "interrupted")}, named(now, NEW, name, alpha)]
        model = self.send("POST", "/v1/regressors", json=request | {"preprocess": {"scale": "none"}}, headers=AT_ONCE)
        self.created(model)
        while model["status"] in ("queued", "training"):
            time.sleep(0.03)
            model = self.send("GET", f"{self.path}/{model['id']}")
        assert model["status"] == "ready", model
        del self.possible[0]
        return "trainings"

    def content(self, model):
        if model["status"] == "failed":
            return model["error"]["code"]
        alpha = self.api.get(f"{self.path}/{model['id']}")["params"]["alpha"]
        reply = self.api.post(f"/v1/regressors/{model['id']}/predict", {"rows": self._x.tolist()})
        np.testing.assert_allclose(reply["predictions"], Ridge(alpha).fit(self._x, self._y).predict(self._x))
        return alpha


class Steps(Writer):
    """One RL session. Its twin takes the same number of steps with no kill between them."""

    def __init__(self, api, seed, environment):
        super().__init__(api, seed)
        self._request = {"environment": environment, "seed": seed}
        self._path, self.possible = self._new_session(), [0]

    def _new_session(self):
        return f"/v1/rl/sessions/{self.api.post('/v1/rl/sessions', self._request)['id']}"

    def write(self):
        path, body = f"{self._path}/step", {"count": self.random.randint(1, 3)}
        self.possible.append(self.possible[0] + body["count"])
        is_plain = self.random.random() < 0.5
        self.send("POST", path, json=body) if is_plain else self.post_once(path, json=body)
        del self.possible[0]
        return "RL steps" if is_plain else "idempotent RL steps"

    def check(self):
        if self.repeat_posts():
            del self.possible[0]
        steps = self.api.get(self._path)["steps"]
        assert steps in self.possible, (steps, self.possible)
        self.possible, twin = [steps], self._new_session()
        for done in range(0, steps, 10_000):
            self.api.post(f"{twin}/step", {"count": min(10_000, steps - done)})
        assert self._learned(self._path) == self._learned(twin)
        self.api.call("DELETE", twin)

    def _learned(self, path):
        if self._request["environment"]["kind"] == "line":
            return self.api.get(f"{path}/q-table")
        # Tiles have no table to list.
        route = self.api.post(f"{path}/evaluate", {"episodes": 1})["route"]
        return self.api.post(f"{path}/act", {"states": [self.api.get(path)["state"], *route], "explore": False})


class Adverts(Writer):
    """One bandit, whose budget is raised whenever it is spent. A state is (decisions, rewards, budget).

    Its twin gets the same calls with no kill between them, and must choose the same.
    """

    def __init__(self, api, seed):
        super().__init__(api, seed)
        environment = {"kind": "bandit", "actions": ["paid", "house"], "budgets": {"paid": 3}, "reward_window_s": 1e9}
        self._path, self._twin = (
            f"/v1/rl/sessions/{api.post('/v1/rl/sessions', {'environment': environment, 'seed': seed})['id']}"
            for _ in range(2)
        )
        self._twin_ids, self._unrewarded, self._calls = {}, [], []
        self._now, self._under_way, self._n_paid = (0, 0, 3), None, 0

    def write(self):
        decisions, rewards, budget = self._now
        if self._n_paid == budget and self.random.random() < 0.5:
            kind, call, after = "budget changes", "", (decisions, rewards, budget + 5)
            body = {"environment": {"budgets": {"paid": budget + 5}}}
        elif self._unrewarded and self.random.random() < 0.5:
            kind, call, after = "bandit rewards", "/learn", (decisions, rewards + 1, budget)
            decision = self._unrewarded.pop(self.random.randrange(len(self._unrewarded)))
            body = {"decision_id": decision["decision_id"], "reward": int(decision["action"] == "paid")}
        else:
            states = [{"age": self.random.randrange(90)} for _ in range(self.random.randint(1, 3))]
            kind, call, after = "bandit decisions", "/act", (decisions + len(states), rewards, budget)
            body = {"states": states}
        self._under_way = call, body, after
        reply = self.send("POST" if call else "PATCH", self._path + call, json=body)
        self._calls.append((call, body, reply))
        self._now, self._under_way = after, None
        self._unrewarded += reply["decisions"] if call == "/act" else []
        self._n_paid += sum(each["action"] == "paid" for each in reply["decisions"]) if call == "/act" else 0
        assert self._n_paid <= after[2]
        return kind

    def check(self):
        session = self.api.get(self._path)
        rewards = session["decisions"] - session["pending_decisions"]
        found = session["decisions"], rewards, session["environment"]["budgets"]["paid"]
        if self._under_way and found == self._under_way[2]:
            self._calls.append((*self._under_way[:2], None))
        else:
            assert found == self._now, (found, self._now, self._under_way)
        for call in self._calls:
            self._repeat_on_twin(*call)
        report = self.api.get(f"{self._path}/report")["items"]
        assert report == self.api.get(f"{self._twin}/report")["items"]
        self._now, self._under_way, self._calls, self._n_paid = found, None, [], report[0]["decisions"]
        assert self._n_paid <= found[2]

    def _repeat_on_twin(self, call, body, reply):
        if call == "/learn":
            body = body | {"decision_id": self._twin_ids.pop(body["decision_id"])}
        again = self.api.call("POST" if call else "PATCH", self._twin + call, body)
        if call == "/act" and reply:
            for first, second in zip(reply["decisions"], again["decisions"], strict=True):
                assert (first["action"], first["probability"]) == (second["action"], approx(second["probability"]))
                self._twin_ids[first["decision_id"]] = second["decision_id"]
