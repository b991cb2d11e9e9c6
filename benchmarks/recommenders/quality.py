"""NDCG at 10 on the last fifth of each user's items, beside `implicit` and the popular items."""

import argparse
import io
import json
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import running_server
from benchmarks.report import print_table, progress
from benchmarks.serving.environments import Environments, versions
from tests.support.server import Server

_SCRIPT = Path(__file__).with_name("in_implicit.py")
_DISCOUNTS = 1 / np.log2(np.arange(2, 12))
_PEERS = ("popular", "ALS", "tuned ALS", "item neighbours")


def _tables(python: Path, groceries: Path | None) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yields users and items, oldest first. Items with no order, or of the same semester, are shuffled."""

    def public(name: str) -> pd.DataFrame:
        return pd.read_csv(io.BytesIO(subprocess.check_output([python, "-P", _SCRIPT, "table", name])))

    ratings = public("dslabs/movielens").sort_values("timestamp", kind="stable")
    yield "MovieLens, 4 stars or more", ratings.loc[ratings.rating >= 4, ["userId", "movieId"]]
    if groceries:
        baskets = pd.Series(groceries.read_text().splitlines()).str.split(",")
        yield "groceries", baskets.explode().reset_index().sample(frac=1, random_state=0)
    lectures = public("lme4/InstEval").sample(frac=1, random_state=0)
    yield "InstEval", lectures.sort_values("lectage", ascending=False, kind="stable")[["s", "d"]]


def _split(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Returns the earlier rows of users with three items or more, and the set of each one's later items."""
    frame = frame.set_axis(["user", "item"], axis=1)
    frame = frame[frame.groupby("user").user.transform("size") >= 3]
    sizes = frame.groupby("user").user.transform("size")
    is_later = frame.groupby("user").cumcount() >= np.minimum(sizes - 1, np.ceil(0.8 * sizes))
    return frame[~is_later], frame[is_later].groupby("user").item.agg(set)


def _ndcg(offers: Sequence[Sequence[object]], wanted: pd.Series) -> float:
    pairs = zip(offers, wanted, strict=True)
    return np.mean(
        [_DISCOUNTS @ [item in later for item in top] / _DISCOUNTS[: len(later)].sum() for top, later in pairs]
    )


def _of_learnd(server: Server, earlier: pd.DataFrame, users: list[object]) -> list[list[object]]:
    dataset = server.post("/v1/datasets", content=earlier.to_csv(index=False))["id"]
    model = server.post("/v1/recommenders", {"dataset": dataset, "user": "user", "item": "item"})["id"]
    lists = server.post(f"/v1/recommenders/{model}/recommend", {"users": users})["recommendations"]
    return [[offer["item"] for offer in offers] for offers in lists]


def _of_peers(python: Path, earlier: pd.DataFrame, wanted: pd.Series) -> pd.Series:
    """Returns the best score of each group of peers. Choosing their settings on the test items favours them."""
    items, catalogue = pd.factorize(earlier.item)
    rows = json.dumps(np.c_[wanted.index.get_indexer(earlier.user), items].tolist()).encode()
    tried = pd.DataFrame(json.loads(subprocess.check_output([python, "-P", _SCRIPT, "rank"], input=rows)))
    # `implicit` pads a short list with -1.
    tried["ndcg"] = [_ndcg(np.array([*catalogue, None])[offers], wanted) for offers in tried.pop("offers")]
    progress(tried.to_string(index=False))
    popular, had = earlier.item.value_counts().index, earlier.groupby("user").item.agg(set)
    lacking = [[item for item in popular[: len(own) + 10] if item not in own][:10] for own in had]
    return pd.concat([pd.Series({"popular": _ndcg(lacking, wanted)}), tried.groupby("group").ndcg.max()])


def quality(options: argparse.Namespace) -> None:
    python, rows = Environments(options.environments).programs("implicit") / "python", []
    with running_server() as server:
        for name, frame in _tables(python, options.groceries):
            earlier, wanted = _split(frame)
            own = _ndcg(_of_learnd(server, earlier, wanted.index.tolist()), wanted)
            peers = _of_peers(python, earlier, wanted)
            size = f"{len(wanted):,} × {earlier.item.nunique():,}"
            rows.append(
                [name, size, f"{own:.3f}", *(f"{peers[each]:.3f} ({own / peers[each]:.2f})" for each in _PEERS)]
            )
    print(f"Peer: {versions('implicit')}. In brackets, learnd's score over the peer's.\n")
    print_table(["NDCG at 10", "users × items", "learnd", *_PEERS], rows)
