"""Kills at random moments, under a mix of concurrent writes. KILLS sets how many, and KILLS_SEED the choices."""

import os
import random
import signal
import sqlite3
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from tests.support.server import wait_until
from tests.system.faults.writers import KINDS_OF_WRITE, Adverts, Datasets, Imports, Steps, Trainings

KILLS = int(os.environ.get("KILLS", "4"))
SEED = int(os.environ.get("KILLS_SEED", "0"))


def test_kills_lose_nothing_acknowledged_and_leave_nothing_half_made(new_server):
    api, moments = new_server(), random.Random(SEED)
    writers = [kind(api, SEED) for kind in (Datasets, Imports, Trainings, Adverts)]
    # A short line is mostly saved as snapshots, and a long one as a journal.
    writers += [Steps(api, SEED, {"kind": "line", "length": length, "step_reward": -1}) for length in (5, 500)]
    writers.append(Steps(api, SEED, {"kind": "gymnasium", "id": "CartPole-v1"}))

    def acknowledged():
        return sum((writer.acknowledged.copy() for writer in writers), Counter())

    def wait_for_every_kind_of_write(running):
        before = acknowledged()
        wait_until(lambda: len(acknowledged() - before) == KINDS_OF_WRITE or any(map(Future.done, running)), 280)

    for kill in range(KILLS):
        with ThreadPoolExecutor(len(writers)) as pool:
            running = [pool.submit(writer.write_until_killed) for writer in writers]
            try:
                if kill % 5 == 0:  # Not each time, since a new server needs seconds for its first training.
                    wait_for_every_kind_of_write(running)
                time.sleep(moments.uniform(0, 0.6))
                assert not any(each.done() and each.result() is None for each in running), "a connection broke"
            finally:
                os.killpg(api.process.pid, signal.SIGKILL)
        for each in running:
            each.result()
        api.restart()
        for writer in writers:
            writer.check()

    api.kill()
    with closing(sqlite3.connect(api.folder / "data" / "learnd.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
    assert "Traceback" not in api.log.read_text()
    print(f"\n{KILLS} kills, {acknowledged().total():,} acknowledged writes: {dict(acknowledged())}")
