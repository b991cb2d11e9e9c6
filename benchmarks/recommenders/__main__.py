"""Recommenders beside `implicit` on public tables (`quality`, which needs uv), and on a million rows (`size`, wrk).

python -m benchmarks.recommenders --groceries groceries.csv
"""

import argparse
from pathlib import Path

from benchmarks.recommenders.quality import quality
from benchmarks.recommenders.size import size
from benchmarks.report import print_machine
from tests.support.server import ROOT

PARTS = {part.__name__: part for part in (quality, size)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.recommenders", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS), default=list(PARTS))
    parser.add_argument("--groceries", type=Path, metavar="FILE", help="the baskets of R's arules, one a line")
    parser.add_argument("--seconds", type=int, default=3, help="of each round of requests (3)")
    parser.add_argument("--environments", type=Path, default=ROOT / ".peers", metavar="DIR", help="keeps the peer")
    options = parser.parse_args()
    print_machine()
    for part in options.parts:
        PARTS[part](options)
