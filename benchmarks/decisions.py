"""Scoring, sorting and filtering a million rows over HTTP, beside the same work in pandas and scikit-learn."""

import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import median_seconds, running_server
from tests.support.customers import customers
from tests.support.server import Server


def measure(server: Server, n_rows: int) -> None:
    frame = customers(n_rows)
    server.post("/v1/datasets?name=all", content=frame.to_csv(index=False))
    server.post("/v1/classifiers", {"name": "churn", "dataset": "all", "target": "Churn", "algorithm": "logistic"})
    features = ["tenure", "Contract", "MonthlyCharges"]
    peer = LogisticRegression(max_iter=1000).fit(pd.get_dummies(frame[features][:5000]), frame.Churn[:5000])
    apply = {"name": "scored", "steps": [{"op": "apply", "model": "churn"}]}

    def score() -> None:
        frame["probability_Yes"] = peer.predict_proba(pd.get_dummies(frame[features]))[:, 1]

    jobs = {
        "apply": (lambda: server.post("/v1/datasets/all/derive", apply), score),
        "filter and sort rows": (
            lambda: server.get("/v1/datasets/scored/rows", where="Contract:One year", sort="-probability_Yes"),
            lambda: frame[frame.Contract == "One year"].sort_values("probability_Yes", ascending=False),
        ),
        "list mistakes": (
            lambda: server.get("/v1/models/churn/results", where="correct:false", sort="-row"),
            lambda: frame[(frame.probability_Yes > 0.5) != (frame.Churn == "Yes")].sort_index(ascending=False),
        ),
    }
    for title, contenders in jobs.items():
        ours, theirs = median_seconds(*contenders, rounds=3)
        print(f"{n_rows:,} rows, {title}: learnd {ours:.2f} s, in process {theirs:.2f} s, ratio {ours / theirs:.1f}")


if __name__ == "__main__":
    with running_server() as running:
        for size in (100_000, 1_000_000):
            measure(running, size)
