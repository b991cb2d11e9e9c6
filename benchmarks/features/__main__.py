"""`python -m benchmarks.features [WORD…]` times the cases whose title holds one of the words, or all."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator

from benchmarks.features import datasets, predictions, sessions, trainings
from benchmarks.features.case import Calls, Case
from benchmarks.harness import running_server
from benchmarks.report import print_machine, print_table, progress
from tests.support.server import Server

_ROUNDS, _ENOUGH_SECONDS = 5, 20


def _seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def _shortest_times(calls: Calls) -> list[float]:
    """Times both ways in turn, so that a slow spell of the machine falls on both. Slow work gets fewer rounds."""
    rounds: list[list[float]] = []
    while len(rounds) < _ROUNDS and sum(map(sum, rounds)) < _ENOUGH_SECONDS:
        rounds.append([_seconds(call) for call in calls if call])
    return [min(times) for times in zip(*rounds, strict=True)]


def _cells(server: Server, case: Case) -> Iterator[str]:
    yield from (case.title, f"{case.size:,}")
    for size in (case.size, 10 * case.size):
        calls = case.prepare(server, size)
        if size == case.size:
            calls.learnd()  # The first call may compile.
        own, *plain = _shortest_times(calls)
        yield f"{own * 1000:,.0f} ms" if own < 1 else f"{own:.1f} s"
        yield f"{own / plain[0]:.2f}" if plain else ""


def main() -> None:
    cases, words = [*datasets.CASES, *trainings.CASES, *predictions.CASES, *sessions.CASES], sys.argv[1:] or [""]
    print_machine()
    rows = []
    with running_server() as server, warnings.catch_warnings(action="ignore"):
        for case in (each for each in cases if any(word in each.title for word in words)):
            rows.append(list(_cells(server, case)))
            progress(" | ".join(rows[-1]))
    print_table(["work", "size", "learnd", "over plain", "learnd, 10 times the size", "over plain"], rows)


if __name__ == "__main__":
    main()
