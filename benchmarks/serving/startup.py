"""From starting the process to its first prediction: learnd with 100 stored models, MLServer with one."""

import compileall
import statistics
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks.harness import running_server
from benchmarks.report import print_table, progress
from benchmarks.serving.cases import CASES
from benchmarks.serving.contenders import predict_url, rows_request
from benchmarks.serving.launch import first_answer, launched
from benchmarks.serving.peers import mlserver, new_site
from benchmarks.serving.plan import Plan
from benchmarks.wrk import Post
from tests.support.server import ROOT, Server

_STORED_MODELS = 100


def measure(plan: Plan) -> None:
    progress("Starting servers")
    # As an installed package is, and MLServer too. Under PYTHONDONTWRITEBYTECODE no start would do it.
    compileall.compile_dir(ROOT / "app", quiet=1)
    forest = plan.subjects["forest"]
    with running_server() as learnd, tempfile.TemporaryDirectory() as folder:
        _store_models(plan, learnd)
        learnd.kill()
        request = rows_request(predict_url(learnd, forest.name), forest.rows(1))
        starts: list[Callable[[], float]] = [partial(_seconds_to_answer, learnd.command(), ROOT, learnd.env, request)]
        if "mlserver" in plan.peers:
            site = new_site(CASES["forest"], forest, plan.environments.programs("mlserver"), Path(folder))
            peer = mlserver(site, also_batched=False)
            request = peer.requests["MLServer"](forest.rows(1))
            starts.append(partial(_seconds_to_answer, peer.command, site.folder, site.env, request))
        # The first round only fills the caches of files and compiled code.
        rounds = [[start() for start in starts] for _ in range(1 + plan.rounds)][1:]
    ours, *theirs = map(statistics.median, zip(*rounds, strict=True))
    compared = [f"{theirs[0]:.2f} s", f"{ours / theirs[0]:.2f}"] if theirs else ["", ""]
    header = ["", f"learnd with {_STORED_MODELS} models", "MLServer with one", "ratio"]
    print_table(header, [["start to a forest's first prediction", f"{ours:.2f} s", *compared]])


def _store_models(plan: Plan, learnd: Server) -> None:
    for subject in plan.subjects.values():
        subject.train(learnd)
    exports = [learnd.http.get(f"/v1/models/{name}/export").raise_for_status().content for name in plan.subjects]
    for number, export in enumerate(islice(cycle(exports), _STORED_MODELS - len(exports))):
        learnd.post(f"/v1/models/import?name=copy{number}", content=export)
    if (total := learnd.get("/v1/models")["total"]) != _STORED_MODELS:
        raise SystemExit(f"learnd holds {total} models, not {_STORED_MODELS}.")


def _seconds_to_answer(command: Sequence[str | Path], folder: Path, env: Mapping[str, str], request: Post) -> float:
    started = time.perf_counter()
    with launched(command, folder, env) as pid:
        first_answer(pid, request.send)
        return time.perf_counter() - started
