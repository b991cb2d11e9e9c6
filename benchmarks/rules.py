"""Frequent itemsets against mlxtend's fpgrowth, which must find the same ones.

    python -m benchmarks.rules groceries.csv 0.001 mushroom.dat 0.2

With no arguments it generates a sparse and a dense set of baskets, and then mines a million on its own.
"""

import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from mlxtend.frequent_patterns import fpgrowth
from scipy import sparse

from app.limits import Limits
from app.ml.algorithms._eclat import frequent_itemsets
from app.ml.baskets.layouts import Baskets, RowLayout
from app.tables.reading.file import read_file
from app.tables.reading.options import ReadOptions
from benchmarks.harness import median_seconds, running_server
from tests.support.server import Server

LIMITS = Limits()


def shoppers(n_baskets: int, n_items: int, mean_size: float) -> np.ndarray:
    """Pairs of a basket and an item. A few items are in many baskets, and most in few."""
    random = np.random.default_rng(0)
    owners = np.repeat(np.arange(n_baskets), random.geometric(1 / mean_size, n_baskets))
    shares = 1 / (np.arange(n_items) + 5)
    return np.stack([owners, random.choice(n_items, len(owners), p=shares / shares.sum())])


def sparse_file() -> bytes:
    owners, items = shoppers(10_000, 170, 4.5)
    baskets = np.split(items, np.flatnonzero(np.diff(owners)) + 1)
    return "\n".join(",".join(f"item {item}" for item in basket) for basket in baskets).encode()


def dense_file() -> bytes:
    """Rows of 22 categories, each row a noisy copy of one of a few kinds."""
    random = np.random.default_rng(0)
    rows = random.choice(3, (6, 22), p=[0.7, 0.2, 0.1])[random.integers(6, size=8_000)]
    rows = np.where(random.random(rows.shape) < 0.1, random.integers(5, size=rows.shape), rows)
    return "\n".join(" ".join(map(str, row)) for row in rows + 5 * np.arange(22)).encode()


def compare(server: Server, title: str, data: bytes, support: float) -> None:
    baskets = RowLayout(roles={"items": "items"}).read(read_file(data, ReadOptions(layout="baskets"), LIMITS).table)
    one_hot = pd.DataFrame(baskets.holds.toarray(), columns=baskets.items)
    dataset = server.post("/v1/datasets", content=data, params={"layout": "baskets"})["id"]

    def ours() -> object:
        return frequent_itemsets(baskets, support, None, LIMITS.max_itemsets)

    def theirs() -> object:
        return fpgrowth(one_hot, support, use_colnames=True)

    def served() -> object:
        return server.post("/v1/rulesets", {"dataset": dataset, "params": {"min_support": support}})

    found, expected, summary = ours(), theirs(), served()["summary"]
    counts = dict(zip(map(frozenset, found.as_lists().to_list()), found.counts.tolist(), strict=True))
    assert counts == dict(zip(expected.itemsets, (expected.support * len(baskets)).round(), strict=True))
    mining, peer, request = median_seconds(ours, theirs, served)
    print(f"{title} at {support}: the same {len(found):,} itemsets")
    print(f"  learnd {mining * 1e3:.1f} ms, fpgrowth {peer * 1e3:.0f} ms: {peer / mining:.0f} times faster")
    print(f"  a whole request, with {summary['n_rules']:,} rules stored: {request * 1e3:.0f} ms")


def at_scale(support: float = 0.00005) -> None:
    owners, items = shoppers(1_000_000, 50_000, 10)
    holds = sparse.csr_array((np.ones(len(items), bool), (owners.astype(np.int32), items.astype(np.int32))))
    baskets = Baskets([f"item {item}" for item in range(holds.shape[1])], holds)
    tracemalloc.start()
    started = time.perf_counter()
    found = frequent_itemsets(baskets, support, None, LIMITS.max_itemsets)
    seconds, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
    print(f"1,000,000 baskets of 50,000 items at {support}: {len(found):,} itemsets, {seconds:.1f} s, {peak >> 20} MB")


if __name__ == "__main__":
    paths, supports = sys.argv[1::2], map(float, sys.argv[2::2])
    files = [(path, Path(path).read_bytes(), support) for path, support in zip(paths, supports, strict=True)]
    with running_server() as server:
        for case in files or [("sparse baskets", sparse_file(), 0.001), ("dense baskets", dense_file(), 0.2)]:
            compare(server, *case)
    if not files:
        at_scale()
