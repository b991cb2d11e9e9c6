from queue import SimpleQueue
from types import SimpleNamespace

from app.errors import OverLimit
from app.services.warm_up import WarmUp


def test_a_job_runs_at_each_start_until_it_has_once_finished(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))

    def jobs_of_a_start(failing=None):
        ran = SimpleQueue()

        def run(function, arguments, *_):
            ran.put(module := arguments[0].__module__)
            if module == failing:
                raise OverLimit("no memory")

        warm_up = WarmUp(SimpleNamespace(run=run))
        warm_up.start()
        warm_up.close()
        return sorted(ran.get() for _ in range(ran.qsize()))

    assert jobs_of_a_start(failing="app.ml.warm_up") == ["app.ml.warm_up", "app.rl.warm_up"]
    assert "no memory" in caplog.text
    assert jobs_of_a_start() == ["app.ml.warm_up"]
    assert jobs_of_a_start() == []
