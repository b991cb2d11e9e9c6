"""learnd beside other Python model servers, as Markdown tables. Needs Linux, wrk, uv, and Python 3.11 or 3.12.

    python -m benchmarks.serving --penguins penguins.csv
    python -m benchmarks.serving --cases logistic forest --peers floor --rounds 2

A wrong answer or an error reply ends the run.
"""

import argparse
import shutil
from pathlib import Path

from benchmarks.report import print_machine
from benchmarks.serving import latency, startup, throughput, training
from benchmarks.serving.cases import CASES
from benchmarks.serving.environments import Environments, versions
from benchmarks.serving.peers import PEERS
from benchmarks.serving.plan import Plan
from benchmarks.serving.subjects import all_subjects
from tests.support.server import ROOT

_OTHER_CASES = {"latency": latency.measure, "training": training.measure, "startup": startup.measure}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.serving", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    cases, add = [*CASES, *_OTHER_CASES], parser.add_argument
    add("--cases", nargs="+", choices=cases, default=cases, metavar="CASE", help=f"of {', '.join(cases)} (all)")
    add("--peers", nargs="*", choices=PEERS, default=list(PEERS), metavar="PEER", help=f"of {', '.join(PEERS)} (all)")
    add("--rounds", type=int, default=5, help="turns that each server takes (5)")
    add("--seconds", type=int, default=1, help="of load in each turn (1)")
    add("--latency-connections", type=int, default=16, metavar="N", help="for the case latency (16)")
    add("--penguins", type=Path, metavar="CSV", help="the Palmer penguins (a made-up table of that shape)")
    add("--environments", type=Path, default=ROOT / ".peers", metavar="DIR", help="keeps the peers (.peers)")
    options = parser.parse_args()
    if min(options.rounds, options.seconds, options.latency_connections) < 1:
        parser.error("rounds, seconds and connections start at 1")
    if missing := [program for program in ("wrk", "uv") if not shutil.which(program)]:
        parser.error(f"install {' and '.join(missing)} first")
    return options


def main() -> None:
    options = _options()
    environments, subjects = Environments(options.environments), all_subjects(options.penguins)
    plan = Plan(options.peers, options.rounds, options.seconds, options.latency_connections, environments, subjects)
    cases = [case for name, case in CASES.items() if name in options.cases]
    print_machine()
    if cases or "startup" in options.cases:
        for peer in plan.peers:
            environments.programs(peer)
        if installed := [versions(peer) for peer in plan.peers if peer != "floor"]:
            print(f"Peers: {'; '.join(installed)}.\n")
    if not options.penguins and {"penguins", "latency"} & set(options.cases):
        print("The penguins are made up.\n")
    if cases:
        throughput.measure(plan, cases)
    for name, measure in _OTHER_CASES.items():
        if name in options.cases:
            measure(plan)


if __name__ == "__main__":
    main()
