"""The starting centres of k-means, and a trace of its iterations."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from app.errors import InvalidInput, listed
from app.libraries import Deferred
from app.messages import tr
from app.ml.arrays import Array, dense
from app.ml.frozen.centres import Centres
from app.ml.geometry.distances import squared_norms
from app.ml.threads import side_by_side
from app.ml.unsupervised.algorithm import Examples
from app.ml.unsupervised.units import cluster_means, number_columns, number_names, numbers_of

sklearn_cluster = Deferred("sklearn.cluster")
preprocessing = Deferred("sklearn.preprocessing")
extmath = Deferred("sklearn.utils.extmath")


def given_start(centres: list[list[float]], data: Examples) -> Array:
    """Encodes the user's centres, which name only the number features. Other columns start at their mean."""
    encoder, columns = data.encoder, number_columns(data.encoder)
    for position, centre in enumerate(centres):
        if len(centre) != len(columns):
            names = listed(number_names(encoder)) or tr("there is none")
            raise InvalidInput(
                tr(
                    "Centre {position} of `init` has {n_given} numbers. It needs {n_columns}, one for each number "
                    "feature: {names}.",
                    position=position,
                    n_given=len(centre),
                    n_columns=len(columns),
                    names=names,
                ),
                pointer=f"/params/init/{position}",
            )
    start = np.tile(np.asarray(data.x.mean(axis=0)), (len(centres), 1))
    start[:, columns] = (np.array(centres) - encoder.offset[columns]) / encoder.scale[columns]
    return start


def drawn_rows(method: str, n_starts: int, k: int, data: Examples) -> list[Array]:
    """For each start, the rows that scikit-learn's KMeans draws from the same seed. It would draw them on one core."""
    random, n_rows = np.random.RandomState(data.seed), data.n_rows
    if method == "random":
        return [random.choice(n_rows, k, replace=False, p=np.full(n_rows, 1 / n_rows)) for _ in range(n_starts)]
    states = []
    for _ in range(n_starts):
        states.append(deepcopy(random))
        # A draw takes as many random numbers whatever the rows, so a tiny one leads to the next start's state.
        sklearn_cluster.kmeans_plusplus(np.arange(float(k))[:, None], k, random_state=random)
    x = data.x if sparse.issparse(data.x) else data.x - data.x.mean(axis=0)
    draw = partial(sklearn_cluster.kmeans_plusplus, x, k, x_squared_norms=squared_norms(x))
    return side_by_side(lambda state: draw(random_state=state)[1], states, data.threads)


def topic_starts(k: int, data: Examples) -> list[Array]:
    """Returns starts for texts. Two on one topic often share no word, so a start from single texts gets stuck.

    These come from clusters in the few directions that explain most of the texts, where such texts lie together.
    """
    starts = []
    left, strengths, _ = extmath.randomized_svd(data.x, min(2 * k, *data.x.shape), n_iter=7, random_state=data.seed)
    for n_directions in (k, k + 1, 2 * k):
        directions = preprocessing.normalize((left * strengths)[:, :n_directions])
        labels = sklearn_cluster.KMeans(k, n_init=5, random_state=data.seed).fit_predict(directions)
        starts.append(dense(cluster_means(data.x, labels, k)))
    return starts


def steps_from(start: Array, n_steps: int, data: Examples) -> list[dict[str, Any]]:
    """Each iteration's distances and labels, and the centres that it moves to."""
    steps, centres = [], start
    for _ in range(n_steps):
        distances = np.sqrt(Centres(centres=centres).squared_distances(data.x))
        centres = sklearn_cluster.KMeans(len(centres), init=centres, n_init=1, max_iter=1).fit(data.x).cluster_centers_
        labels, moved = distances.argmin(axis=1), numbers_of(data.encoder, centres)
        steps.append({"distances": distances.tolist(), "labels": labels.tolist(), "centers": moved.tolist()})
    return steps
