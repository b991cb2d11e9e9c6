"""The cache of compiled code. Each `run` imports the modules anew, as another process would."""

import importlib
import os
import resource
import sys

import pytest

from app.code_cache import Receipt, fall_back_to

SOURCES = {
    "cached_values": """
from typing import NamedTuple
import numpy as np
from app.compiled import compiled
FACTOR, OFFSET, UNUSED = 2, 100, 7
WEIGHTS = np.array([1000, 2000])
class Pair(NamedTuple):
    low: int
    high: int
@compiled
def callee(x):
    return x + OFFSET
""",
    "cached_loop": """
import cached_values
from cached_values import FACTOR, callee
from app.compiled import compiled
@compiled
def loop(pair):
    return callee(FACTOR * pair.low) + cached_values.WEIGHTS[1]
""",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Returns the result, and whether it came from the cache, after an edit to the file of the constants."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    sources = SOURCES.copy()

    def edit_and_run(old="", new="", room=resource.RLIM_INFINITY):
        sources["cached_values"] = sources["cached_values"].replace(old, new)
        for name, source in sources.items():
            (tmp_path / f"{name}.py").write_text(source)
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        module, usual = importlib.import_module("cached_loop"), resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
        try:
            return module.loop(module.cached_values.Pair(low=3, high=5)), bool(module.loop.stats.cache_hits)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)

    return edit_and_run


def test_a_job_is_due_until_it_has_run_for_these_libraries_and_only_where_a_cache_can_be_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert Receipt("job").is_due
    Receipt("job").write()
    assert (Receipt("job").is_due, Receipt("other").is_due) == (False, True)
    monkeypatch.setattr("numba.__version__", "next")
    assert Receipt("job").is_due
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    assert not Receipt("job").is_due


def test_code_is_compiled_again_exactly_when_something_that_it_uses_has_changed(run, tmp_path):
    assert run() == (2106, False)
    assert run("100, 7", "100, 8  # Neither this nor a new line matters.\n") == (2106, True)
    assert run("= 2, 100", "= 4, 100") == (2112, False)
    assert run("4, 100", "4, 200") == (2212, False)
    assert run("x + OFFSET", "x - OFFSET") == (1812, False)
    assert run("2000]", "3000]") == (2812, False)
    assert len(list((tmp_path / "__pycache__").iterdir())) == 2
    assert run("low: int\n    high: int", "high: int\n    low: int") == (2812, False)


def test_a_full_disk_or_a_damaged_file_costs_only_time(run, tmp_path):
    assert run(room=100) == (2106, False)
    assert list((tmp_path / "__pycache__").iterdir()) == []
    run()
    assert run(room=0) == (2106, True)
    for file in (tmp_path / "__pycache__").iterdir():
        file.write_bytes(file.read_bytes()[:500])
    assert [run(), run()] == [(2106, False), (2106, True)]


def test_with_no_writable_folder_it_runs_and_can_be_given_one(run, tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # Not even root can make a folder under a file.
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file" / "cache"))
    assert run() == (2106, False)
    fall_back_to(tmp_path / "data")
    assert [run(), run()] == [(2106, False), (2106, True)]
    fall_back_to(tmp_path / "other")
    assert os.environ["NUMBA_CACHE_DIR"] == str(tmp_path / "data")
