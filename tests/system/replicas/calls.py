"""What the tests of replicas send and ask."""

KNN = {"dataset": "iris", "target": "species", "algorithm": "knn"}
ROW = {"rows": [[5, 3, 1, 0.2]]}
ENDLESS_EPISODES = {"episodes": 10**12, "max_seconds": 600}


def begin(api, request):
    """The id of a classifier that is left to train."""
    return api.post("/v1/classifiers", request, headers={"prefer": "wait=0"})["id"]


def status_of(api, model):
    return api.get(f"/v1/models/{model}")["status"]
