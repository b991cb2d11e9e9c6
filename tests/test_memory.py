"""The memory at hand, the limits that follow it, and the budget that requests share."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import psutil
import pytest

from app.budget import Abandoned, Budget, reserve, stop_if_abandoned
from app.errors import Busy, OverLimit
from app.limits import BYTES_PER_JSON_VALUE, Limits
from app.lru import LruCache, Slot
from app.memory import memory_at_hand
from app.ml.families import load_model
from app.ml.job import Job, train
from app.services.models import LoadedModel
from app.services.recommendations import RecommendQuery, recommend_table
from app.services.sources import File, Sources
from app.settings import Settings
from app.tables.reading.options import ReadOptions
from tests.support.server import wait_until
from tests.support.training import table_of

MIB, GIB = 2**20, 2**30
V1 = "30 25 0:26 {} /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory"
V2 = "30 25 0:26 {} /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw"


@pytest.mark.parametrize(
    ("group", "mount", "files", "expected"),
    [
        ("0::/", V2.format("/"), {"memory.max": 700 * MIB}, 700 * MIB),
        ("0::/", V2.format("/"), {"memory.max": "max", "memory.high": 600 * MIB}, 600 * MIB),
        ("0::/a/b", V2.format("/"), {"a/b/memory.max": "max", "a/memory.max": MIB, "c/memory.max": 1}, MIB),
        ("4:memory:/docker/x", V1.format("/docker/x"), {"memory/memory.limit_in_bytes": MIB}, MIB),
        ("5:cpu:/c\n4:memory:/a", V1.format("/"), {"memory/a/memory.limit_in_bytes": MIB}, MIB),
        ("4:memory:/", V1.format("/"), {"memory/memory.limit_in_bytes": 2**63 - 4096}, None),
        (None, None, {}, None),
    ],
)
def test_the_memory_at_hand(tmp_path, group, mount, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": group, "proc/self/mountinfo": mount} if group else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory_at_hand(tmp_path) == (expected or psutil.virtual_memory().total)


def test_defaults_follow_the_memory_and_set_limits_stay():
    small = Settings(memory_bytes=GIB, max_cells=250_000_000).limits
    assert (small.max_body_bytes // MIB, small.max_loaded_bytes // MIB) == (80, 120)
    assert (small.max_cells, small.max_rows) == (250_000_000, 8_000_000)
    assert Settings(memory_bytes=64 * GIB).limits == Limits(memory_bytes=64 * GIB)
    assert Settings().limits.memory_bytes == memory_at_hand()


@pytest.fixture
def budget(monkeypatch):
    """Of 1 GiB, where 921 MiB are usable and the family uses `budget.used`."""
    monkeypatch.setattr("app.budget._SETTLING_SECONDS", 0.1)
    monkeypatch.setattr("app.budget.give_back_freed_memory", lambda: 0)
    budget = Budget(Settings(memory_bytes=GIB, max_memory_wait_seconds=0.3).limits)
    budget.used = 500 * MIB
    budget.family.used_bytes = lambda: budget.used
    return budget


def ask(budget, n_bytes, seconds=None, claims=None):
    with budget.claim(seconds) as claim:
        (claims if claims is not None else []).append(claim)
        reserve("work", n_bytes)


def test_a_request_waits_for_another_and_gives_up_in_time(budget):
    with ThreadPoolExecutor(1) as other:
        with budget.claim():
            reserve("table", 300 * MIB)
            other.submit(ask, budget, 100 * MIB).result()
            with pytest.raises(Busy, match="memory_bytes"):
                other.submit(ask, budget, 200 * MIB).result()
            claims = []
            patient = other.submit(ask, budget, 200 * MIB, 60, claims)
            wait_until(lambda: claims and claims[0].is_waiting)
        patient.result()


@pytest.mark.parametrize(("used", "wanted"), [(0, 600), (800, 200)])
def test_what_cannot_fit_on_its_own_is_refused_by_name(budget, used, wanted):
    budget.used = used * MIB
    with pytest.raises(OverLimit, match="memory_bytes"):
        ask(budget, wanted * MIB, 60)


def test_what_a_request_has_allocated_is_not_counted_twice(budget):
    with budget.claim() as claim:
        reserve("text", 300 * MIB)
        budget.used += 300 * MIB
        reserve("table", 100 * MIB)
        assert sum(claim.reserved.values()) == 400 * MIB


def test_of_two_that_wait_for_each_other_the_younger_gives_up(budget):
    both_hold = threading.Barrier(2)

    def work():
        with budget.claim(60):
            reserve("text", 100 * MIB)
            both_hold.wait()
            budget.used = 700 * MIB
            both_hold.wait()
            try:
                reserve("table", 200 * MIB)
            except Busy:
                budget.used = 600 * MIB
                return "busy"
            return "done"

    with ThreadPoolExecutor(2) as pool:
        assert sorted(each.result() for each in [pool.submit(work), pool.submit(work)]) == ["busy", "done"]


def test_a_request_gives_up_before_a_newer_training_does(budget):
    budget.used, claims = 800 * MIB, []
    with ThreadPoolExecutor(1) as pool:
        with budget.claim(30):
            reserve("text", 100 * MIB)
            training = pool.submit(ask, budget, 200 * MIB, 3_600, claims)
            wait_until(lambda: claims and claims[0].is_waiting)
            with pytest.raises(Busy):
                reserve("table", 200 * MIB)
            budget.used = 500 * MIB
        training.result()


def test_a_context_that_outlives_its_claim_holds_no_memory(budget):
    with budget.claim() as claim:
        inherited = copy_context()
        claim.abandoned.set()
    inherited.run(stop_if_abandoned)
    inherited.run(reserve, "table", 300 * MIB)
    inherited.run(ask, budget, 300 * MIB)
    ask(budget, 400 * MIB)


def test_recommendations_reserve_for_what_is_offered_and_not_for_the_limit(budget):
    table = table_of({"items": [[f"a{at}", f"b{at}"] for at in range(50)] * 4})
    model = load_model(train(Job("ruleset", {"params": {"min_support": 0.01}}, table, None, [], Limits()), print))
    query = RecommendQuery(File(b"a1,a2\n" * 50_000, ReadOptions(layout="baskets")), limit=10_000)
    with budget.claim() as claim:
        download = recommend_table(LoadedModel("id", "m", model), query, Sources(Limits()))
        assert 0 <= claim.reserved["work"] - 100_000 * BYTES_PER_JSON_VALUE < 4 * MIB
    assert sorted(download.frame["recommendations"][-1]) == ["b1", "b2"]


def test_a_wait_ends_when_the_work_is_abandoned(budget):
    budget.used = 900 * MIB
    with budget.claim(60) as claim:
        claim.abandoned.set()
        with pytest.raises(Abandoned):
            reserve("work", 100 * MIB)


def test_cached_content_makes_room_unless_it_is_in_use(budget):
    cache, slots = LruCache(GIB), [Slot() for _ in range(3)]
    for key, slot in enumerate(slots):
        cache.put(key, "content", 100 * MIB, slot)
    slots[0].used_at, slots[1].used_at = -20, -10
    budget.family.used_bytes = lambda: 500 * MIB + cache.used_bytes
    budget.reclaimers.append(cache.release)
    ask(budget, 200 * MIB, 60)
    assert [slot.loaded for slot in slots] == [None, "content", "content"]
    cache.release(GIB, unused_seconds=5)
    assert [slot.loaded for slot in slots] == [None, None, "content"]
