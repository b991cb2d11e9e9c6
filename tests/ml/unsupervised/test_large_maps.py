"""t-SNE on more rows than go to scikit-learn."""

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.distance import pdist, squareform
from sklearn import datasets, manifold, neighbors
from sklearn.manifold._t_sne import _joint_probabilities_nn

from app.ml.algorithms._barnes_hut import Schedule, affinities, descend
from tests.ml.unsupervised.training import train

DIGITS = datasets.load_digits().data


def test_affinities_are_scikit_learns():
    x = np.random.default_rng(0).normal(size=(300, 5))
    distances = neighbors.NearestNeighbors(n_neighbors=61).fit(x).kneighbors_graph(mode="distance").power(2)
    assert affinities(x, 20).toarray() == approx(_joint_probabilities_nn(distances, 20, 0).toarray(), abs=1e-6)


@pytest.mark.parametrize("n_axes", [2, 3])
def test_the_divergence_is_that_of_the_map_even_with_copies(n_axes):
    x = np.vstack([DIGITS[:300], np.tile(DIGITS[0], (100, 1))])
    joint, start = affinities(x, 10), np.random.default_rng(0).normal(0, 1e-4, (len(x), n_axes))
    coordinates, divergence = descend(joint, start, Schedule(12, 50, 400))
    similarities = squareform((1 + pdist(coordinates) ** 2 / (n_axes - 1)) ** (-n_axes / 2))
    p, q = joint.toarray(), similarities / similarities.sum()
    assert divergence == approx(p[p > 0] @ np.log(p[p > 0] / q[p > 0]), abs=0.02)


def test_the_map_is_as_good_as_scikit_learns():
    x, library = DIGITS[:1_001], manifold.TSNE(max_iter=350, random_state=0)
    model = train("reducer", x, "tsne", {"max_iter": 350})
    assert model.summary["trustworthiness"] > manifold.trustworthiness(x, library.fit_transform(x)) - 0.003
    assert model.summary["kl_divergence"] < 1.05 * library.kl_divergence_
