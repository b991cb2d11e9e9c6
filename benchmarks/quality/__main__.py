"""`auto` beside AutoGluon, FLAML and CatBoost on the same splits, as Markdown tables. Needs Linux and uv.

    python -m benchmarks.quality
    python -m benchmarks.quality --sets further --efforts standard --peers autogluon --peers-from peers.json

Each trains on 60% of a table and is scored on the rest, by log loss or root mean squared error. The time of one row is
measured over HTTP for learnd, and in process for the peers.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.harness import running_server
from benchmarks.quality.contenders import REQUIREMENTS, Peers, Result, measure_learnd
from benchmarks.quality.tables import SETS, Table
from benchmarks.report import print_machine, print_table, progress
from tests.support.server import ROOT

_PEERS, _EFFORTS = ["autogluon", "flaml", "catboost"], ["quick", "standard", "best"]


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.quality", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--sets", nargs="+", choices=SETS, default=list(SETS), help="of tables (all)")
    add("--peers", nargs="*", choices=_PEERS, default=_PEERS, help="losses are relative to the first (all)")
    add("--efforts", nargs="*", choices=_EFFORTS, default=_EFFORTS, help="of learnd's `auto` (all)")
    add("--peers-from", type=Path, metavar="JSON", help="reuses the peers' results in this file, and adds new ones")
    add("--environments", type=Path, default=ROOT / ".peers", metavar="DIR", help="keeps the peers (.peers)")
    options = parser.parse_args()
    if not options.peers and not options.efforts:
        parser.error("name a peer or an effort")
    return options


def _of_peer(peers: Peers, peer: str, tables: list[Table], file: Path | None) -> Iterator[Result]:
    kept = json.loads(file.read_text()) if file and file.exists() else {}
    for table in tables:
        if table.name not in kept.setdefault(peer, {}):
            progress(f"{peer} on {table.name}")
            kept[peer][table.name] = peers.measure(peer, table)._asdict()
            if file:
                file.write_text(json.dumps(kept, indent=1))
        yield Result(**kept[peer][table.name])


def _of_learnd(peers: Peers, effort: str, tables: list[Table]) -> Iterator[Result]:
    with running_server() as server:
        # The first training waits for the libraries to load, which the peers' times leave out too.
        server.post("/v1/classifiers", {"dataset": "iris", "target": "species", "params": {"effort": "quick"}})
        for table in tables:
            progress(f"learnd, {effort}, on {table.name}")
            yield measure_learnd(server, table, peers.split(table), {"effort": effort})


def _print(title: str, tables: list[Table], results: dict[str, list[Result]]) -> None:
    by_table = zip(tables, *results.values(), strict=True)
    losses = [[table.name, *(f"{each.loss:.5g}" for each in found)] for table, *found in by_table]
    print_table([f"loss on the {title} tables", *results], losses)
    (first, baseline), rows = next(iter(results.items())), []
    for name, found in results.items():
        ratios = [each.loss / other.loss for each, other in zip(found, baseline, strict=True)]
        _, seconds, cpu_seconds, row_seconds = zip(*found, strict=True)
        times = [f"{sum(seconds):,.0f} s", f"{sum(cpu_seconds):,.0f} s", f"{1000 * median(row_seconds):.2f} ms"]
        rows.append([name, f"{geometric_mean(ratios):.3f}", f"{max(ratios):.3f}", *times])
    print_table(["", f"loss over {first}'s, geometric mean", "worst", "training", "its CPU time", "one row"], rows)


def main() -> None:
    options = _options()
    peers = Peers(options.environments.absolute() / "quality")
    peers.install()
    print_machine()
    print(f"Peers: {', '.join(REQUIREMENTS).replace('==', ' ')}.\n")
    for title in options.sets:
        tables = SETS[title]
        results = {peer: list(_of_peer(peers, peer, tables, options.peers_from)) for peer in options.peers}
        results |= {f"learnd, {effort}": list(_of_learnd(peers, effort, tables)) for effort in options.efforts}
        _print(title, tables, results)


if __name__ == "__main__":
    main()
