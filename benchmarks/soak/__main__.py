"""A mixed load on one server, while its memory, threads and open files are watched. Needs Linux and wrk.

wrk asks for one row at a time, as fast as it can, and beside it users upload, train, delete, step, draw and make
mistakes. The run has ten periods, of which the first four warm up. It fails on any error, or if the last three
periods hold more than the three before them.
"""

import argparse
import itertools
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from benchmarks.harness import running_server
from benchmarks.report import print_machine, print_table, progress, verdict
from benchmarks.soak import usage, users
from benchmarks.wrk import Load, Post
from tests.support.server import Server

_PERIODS = 10
_COMPARED = 3
_CONNECTIONS = 4


class Tally:
    """Of the users' requests."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.replies = 0
        self.turns: Counter[str] = Counter()
        self.errors: Counter[str] = Counter()

    def count_reply(self, _reply: httpx.Response) -> None:
        with self._lock:
            self.replies += 1

    def take_turn(self, user: users.User, server: Server, turn: int) -> None:
        name = user.__name__.replace("_", " ")
        try:
            user(server, turn)
        except (AssertionError, httpx.HTTPError) as error:
            with self._lock:
                self.errors[name] += 1
            if self.errors[name] <= 3:
                progress(f"{name}: {error!r}")
        with self._lock:
            self.turns[name] += 1


@dataclass(frozen=True)
class Period:
    load: Load
    samples: list[usage.Usage]


@contextmanager
def users_at_work(server: Server, tally: Tally) -> Iterator[None]:
    done = threading.Event()

    def work(user: users.User) -> None:
        for turn in itertools.count():
            tally.take_turn(user, server, turn)
            if done.wait(users.PAUSES[user]):
                return

    server.http.event_hooks["response"].append(tally.count_reply)
    with ThreadPoolExecutor(len(users.PAUSES)) as pool:
        working = [pool.submit(work, user) for user in users.PAUSES]
        try:
            yield
        finally:
            done.set()
        for each in working:
            each.result()


def run_period(server: Server, seconds: int) -> Period:
    samples = []
    with ThreadPoolExecutor(1) as pool:
        load = pool.submit(Post.json(server.url + users.PREDICT, users.ONE_ROW).load, _CONNECTIONS, seconds)
        while not load.done():
            samples.append(usage.sample(server.process.pid))
            time.sleep(0.5)
    progress(f"{load.result().requests:,} predictions, {samples[-1].server_megabytes:.0f} MB")
    return Period(load.result(), samples)


def print_periods(periods: list[Period], seconds: int) -> None:
    rows = []
    for number, period in enumerate(periods, 1):
        peak = max(sample.tree_megabytes for sample in period.samples)
        figures = (period.load.requests, period.load.errors, *usage.at_rest(period.samples), peak)
        rows.append([f"{number * seconds / 60:.3g}", *(f"{figure:,.0f}" for figure in figures)])
    print("What is held is the lowest tenth of the samples: the level between bursts of work.\n")
    print_table(["minute", "one-row predictions", "errors", *usage.TITLES, "peak, MB"], rows)


def judge_growth(periods: list[Period], seconds: int) -> bool:
    earlier, later = (
        usage.at_rest([sample for period in part for sample in period.samples])
        for part in (periods[-2 * _COMPARED : -_COMPARED], periods[-_COMPARED:])
    )
    minutes = _COMPARED * seconds / 60
    rows = [
        [title, f"{old:,.0f}", f"{new:,.0f}", f"{(new - old) / minutes:+.1f}", verdict(usage.is_flat(old, new))]
        for title, old, new in zip(usage.TITLES, earlier, later, strict=True)
    ]
    print_table(["", f"the {minutes:.3g} minutes before", f"the last {minutes:.3g}", "a minute", usage.FLAT], rows)
    return all(map(usage.is_flat, earlier, later))


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.soak", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=10, help="(10)")
    seconds = max(1, round(parser.parse_args().minutes * 60 / _PERIODS))
    print_machine()
    tally = Tally()
    with running_server() as server:
        users.prepare(server)
        with users_at_work(server, tally):
            periods = [run_period(server, seconds) for _ in range(_PERIODS)]
    print_periods(periods, seconds)
    rows = [[name, f"{turns:,}", str(tally.errors[name])] for name, turns in sorted(tally.turns.items())]
    print_table(["beside them", "turns", "errors"], rows)
    is_flat = judge_growth(periods, seconds)
    served = tally.replies + sum(period.load.requests for period in periods)
    errors = tally.errors.total() + sum(period.load.errors for period in periods)
    print(
        f"{served:,} requests served, with {errors:,} errors. What the server holds {'is flat' if is_flat else 'grew'}."
    )
    raise SystemExit(0 if is_flat and not errors else 1)


if __name__ == "__main__":
    main()
