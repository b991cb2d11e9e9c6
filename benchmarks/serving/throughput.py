"""Requests a second. The servers take turns, and all but the one under load are paused."""

import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import running_server
from benchmarks.report import print_table, progress
from benchmarks.serving.cases import Case
from benchmarks.serving.contenders import Contender, learnd_contender
from benchmarks.serving.launch import awake, first_answer, launched, pause, resume
from benchmarks.serving.peers import PEERS, new_site
from benchmarks.serving.plan import Plan
from tests.support.server import Server

Rates = dict[str, list[float]]
"""For each contender, the requests a second of each round."""

_ROWS_CHECKED = 16


def measure(plan: Plan, cases: Sequence[Case]) -> None:
    with running_server() as learnd:
        for name in dict.fromkeys(case.subject for case in cases):
            plan.subjects[name].train(learnd)
        results = {case: _rates(plan, case, learnd) for case in cases}
    titles = list(dict.fromkeys(title for rates in results.values() for title in rates))
    print(f"Requests a second: the median of {plan.rounds} rounds of {plan.seconds} s, ± half their range.")
    print("All answers equal scikit-learn's, and wrk saw no error.\n")
    print_table(
        ["work", "connections", *titles],
        [[case.title, str(case.connections), *map(_cell, map(rates.get, titles))] for case, rates in results.items()],
    )
    if plan.peers:
        ratios = [[case.title, *_ratios(rates)] for case, rates in results.items()]
        print_table(["work", "share of the floor", "times MLServer's best"], ratios)


def _rates(plan: Plan, case: Case, learnd: Server) -> Rates:
    subject = plan.subjects[case.subject]
    rows = subject.rows(case.n_rows)
    with ExitStack() as stack:
        contenders = [learnd_contender(learnd, subject.name, case.is_binary), *_started_peers(plan, case, stack)]
        for contender in contenders:
            first_answer(contender.pid, contender.request(rows).send)
        for contender in contenders:
            pause(contender.pid)
        for contender in contenders:
            with awake(contender.pid):
                contender.check(subject, subject.rows(_ROWS_CHECKED))

        def rate(contender: Contender, seconds: int) -> float:
            with awake(contender.pid):
                load = contender.request(rows).faultless_load(case.connections, seconds)
                # This also waits behind the requests that wrk left unanswered.
                contender.check(subject, rows)
            return load.rate

        for contender in contenders:
            rate(contender, seconds=1)
        rates: Rates = {contender.title: [] for contender in contenders}
        for _ in range(plan.rounds):
            for contender in contenders:
                rates[contender.title].append(rate(contender, plan.seconds))
            progress(f"{case.title}: " + "; ".join(f"{title} {each[-1]:,.0f}" for title, each in rates.items()))
    resume(learnd.process.pid)
    return rates


def _started_peers(plan: Plan, case: Case, stack: ExitStack) -> Iterator[Contender]:
    for name in plan.peers:
        # The others would only repeat their figures for the same rows as JSON.
        if case.is_binary and name not in ("floor", "mlserver"):
            continue
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        site = new_site(case, plan.subjects[case.subject], plan.environments.programs(name), folder)
        peer = PEERS[name](site)
        yield from peer.contenders(stack.enter_context(launched(peer.command, folder, site.env)))


def _cell(rates: list[float] | None) -> str:
    if rates is None:
        return ""
    median = statistics.median(rates)
    spread = f" ±{(max(rates) - min(rates)) / 2 / median:.0%}" if len(rates) > 1 else ""
    return f"{median:,.0f}{spread}"


def _ratios(rates: Rates) -> list[str]:
    medians = {title: statistics.median(each) for title, each in rates.items()}
    ours, floor = medians["learnd"], medians.get("floor")
    mlserver = max((rate for title, rate in medians.items() if title.startswith("MLServer")), default=None)
    return [f"{ours / floor:.0%}" if floor else "", f"{ours / mlserver:.2f}" if mlserver else ""]
