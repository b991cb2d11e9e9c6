"""The rate of one-row predictions for each kind of cell: `python -m benchmarks.one_row`. Needs Linux and wrk."""

from typing import Any

from benchmarks.floor import print_rates
from benchmarks.harness import running_server
from benchmarks.tables import tickets
from benchmarks.wrk import Post

_CONNECTIONS, _SECONDS = 16, 2


def main() -> None:
    table = tickets(2_000)
    row, numbers = table.drop("urgent").row(0, named=True), table.columns[:6]
    unseen = {"team": "repairs"}
    with running_server() as server:
        dataset = server.post("/v1/datasets", content=table.write_csv().encode())["id"]

        def post(algorithm: str, features: list[str], changes: dict[str, Any] | None = None) -> Post:
            request = {"dataset": dataset, "target": "urgent", "algorithm": algorithm, "features": features}
            url = f"{server.url}/v1/classifiers/{server.post('/v1/classifiers', request)['id']}/predict"
            return Post.json(url, {"rows": [{name: row[name] for name in features} | (changes or {})]})

        posts = {
            "logistic, numbers": post("logistic", numbers),
            "logistic, numbers in quotes": post("logistic", numbers, {name: str(row[name]) for name in numbers}),
            "logistic, an unseen category": post("logistic", [*numbers, "team"], unseen),
            "logistic, a timestamp": post("logistic", [*numbers, "opened"]),
            "logistic, text": post("logistic", [*numbers, "note"]),
            "logistic, all three": post("logistic", list(row), unseen),
            "auto, numbers and a category": post("auto", [*numbers, "team"]),
            "auto, all three": post("auto", list(row), unseen),
        }
        print_rates(posts, server.process.pid, _CONNECTIONS, _SECONDS)


if __name__ == "__main__":
    main()
