"""PostgreSQL, two replicas, a Dask scheduler and its worker, as compose.yaml has them."""

from tests.support.dask_cluster import dask_cluster
from tests.support.server import wait_until
from tests.support.slow_trainings import ENDLESS
from tests.system.replicas.calls import KNN, ROW, begin, status_of


def test_the_cluster_trains_for_either_replica_and_both_answer(postgres, two_replicas, tmp_path):
    with (
        dask_cluster(tmp_path) as cluster,
        two_replicas(database_url=postgres.new_database(), dask_scheduler=cluster.address, workers=1) as (a, b),
    ):
        a.post("/v1/classifiers", KNN | {"name": "m"})
        assert b.post("/v1/classifiers/m/predict", ROW)["predictions"] == ["setosa"]

        live, iris = a.get("/v1/models/m"), a.get("/v1/datasets/iris/rows", limit=150)["items"]
        mislabelled = {"rows": [row | {"species": "ab"[at % 2]} for at, row in enumerate(iris)]}
        useless = b.post(
            "/v1/models/m/retrain", {"dataset": mislabelled, "promote": True}, headers={"prefer": "wait=0"}
        )
        wait_until(lambda: status_of(a, useless["id"]) == "ready", seconds=180)
        assert a.get(f"/v1/models/{useless['id']}")["warnings"][-1]["code"] == "not_promoted"
        assert a.get("/v1/models/m")["id"] == b.get("/v1/models/m")["id"] == live["id"]

        slow, behind_it = begin(b, ENDLESS), begin(b, KNN)
        wait_until(lambda: a.get(f"/v1/models/{slow}")["progress"]["total"] > 1, seconds=180)
        a.call("DELETE", f"/v1/models/{slow}")
        wait_until(lambda: status_of(a, behind_it) == "ready", seconds=180)

        cluster.kill(cluster.worker)
        refused = a.http.post("/v1/classifiers", json=KNN | {"timeout_s": 2}, headers={"prefer": "wait=5"})
        assert refused.status_code != 201, "trained without the cluster's worker"
        assert a.post("/v1/classifiers/m/predict", ROW)["predictions"] == ["setosa"]
