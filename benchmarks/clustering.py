"""Ward, DBSCAN and k-means through a running server, against scikit-learn in this process.

learnd's time runs from the request to the stored model with its summary. Its memory is the peak of the worker
process, libraries included.
"""

import sys
from io import BytesIO
from typing import Any

import numpy as np
import polars as pl
from sklearn import cluster, datasets, metrics

from benchmarks.harness import median_seconds, running_server
from benchmarks.processes import peaks_during
from tests.support.server import Server


class Trainer:
    def __init__(self, server: Server, x: np.ndarray, algorithm: str, **params: Any) -> None:
        file = BytesIO()
        pl.DataFrame(x).write_parquet(file)
        dataset = server.post("/v1/datasets", files={"file": file.getvalue()})["id"]
        self._server = server
        self._body = {"dataset": dataset, "algorithm": algorithm, "params": params, "preprocess": {"scale": "none"}}

    def __call__(self) -> None:
        self.model = self._server.post("/v1/clusterers", self._body)

    def labels(self) -> np.ndarray:
        reply = self._server.http.get(f"/v1/models/{self.model['id']}/results", headers={"accept": "text/csv"})
        return pl.read_csv(reply.content)["cluster"].fill_null(-1).to_numpy()

    def peak_megabytes(self) -> float:
        """Of one more training."""
        return peaks_during(self._server.process.pid, self).worker


def ward(server: Server) -> None:
    x = datasets.make_blobs(20_000, 10, centers=8, cluster_std=3, random_state=0)[0]
    ours, peer = Trainer(server, x, "hierarchical", n_clusters=8), cluster.AgglomerativeClustering(8)
    seconds, theirs = median_seconds(ours, lambda: peer.fit(x), rounds=3)
    print(f"Ward, 20,000 × 10: learnd {seconds:.2f} s, scikit-learn {theirs:.2f} s")
    print(f"  {theirs / seconds:.1f} times faster, in {ours.peak_megabytes():.0f} MB")
    print(f"  the same clusters: {metrics.adjusted_rand_score(ours.labels(), peer.labels_) == 1}")


def dbscan(server: Server) -> None:
    x = datasets.make_blobs(120_000, centers=[[0, 0], [20, 0]], random_state=0)[0]
    ours, peer = Trainer(server, x[:12_000], "dbscan", eps=4), cluster.DBSCAN(eps=4)
    seconds, theirs = median_seconds(ours, lambda: peer.fit(x[:12_000]), rounds=3)
    print(f"DBSCAN, 12,000 points in two blobs: learnd {seconds:.2f} s, scikit-learn {theirs:.2f} s")
    print(f"  the same labels: {np.array_equal(ours.labels(), peer.labels_)}")
    whole = Trainer(server, x, "dbscan", eps=4)
    (seconds,) = median_seconds(whole, rounds=3)
    sizes = whole.model["summary"]["sizes"]
    print(f"  120,000 points: {seconds:.2f} s, {whole.peak_megabytes():.0f} MB, sizes {sizes}")


def kmeans(server: Server) -> None:
    for title, spread in (("apart", 1), ("overlapping", 5)):
        x = datasets.make_blobs(1_000_000, 10, centers=8, cluster_std=spread, random_state=0)[0]
        ours, peer = Trainer(server, x, "kmeans", n_clusters=8), cluster.KMeans(8, n_init=10, random_state=0)
        seconds, theirs = median_seconds(ours, lambda x=x, peer=peer: peer.fit(x), rounds=3)
        print(f"k-means, 1,000,000 × 10, 8 blobs {title}, 10 starts: learnd {seconds:.2f} s, bare fit {theirs:.2f} s")
        print(f"  ratio {seconds / theirs:.2f}")
        print(f"  the same labels: {np.array_equal(ours.labels(), peer.labels_)}")


if __name__ == "__main__":
    with running_server() as running:
        for job in (ward, dbscan, kmeans):
            if job.__name__ in sys.argv[1:] or not sys.argv[1:]:
                job(running)
