"""Products and distances of sparse rows are those of the same rows when dense."""

import numpy as np
import pytest
from pytest import approx
from scipy import sparse
from scipy.spatial.distance import cdist

from app.ml.geometry.distances import squared_norms
from app.ml.geometry.products import Products


def rows(random, n_rows):
    """Its columns range from empty to full."""
    return random.normal(size=(n_rows, 12)) * (random.random((n_rows, 12)) < np.linspace(0, 1, 12) ** 3)


@pytest.mark.parametrize("as_matrix", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n_points", "first"), [(0, 0), (1, 0), (40, 0), (40, 39), (2_048, 1), (5_000, 2_100)])
def test_products_and_distances_are_scipys(as_matrix, n_points, first):
    random = np.random.default_rng(n_points)
    points, x = rows(random, n_points), np.vstack([rows(random, 6), np.zeros(12)])
    products = Products(as_matrix(points))
    for given in (x, sparse.csr_array(x)):
        assert products.of(given, first) == approx(x @ points[first:].T)
        assert products.distances(given, first) == approx(cdist(x, points[first:]))


def test_a_copy_of_a_point_is_at_no_distance():
    points = sparse.csr_array(rows(np.random.default_rng(0), 300) * 1e3)
    assert not Products(points).distances(points).diagonal().any()


def test_a_sparse_row_has_the_same_distances_alone_as_in_a_batch():
    points = sparse.csr_array(rows(np.random.default_rng(0), 50))
    products = Products(points)
    assert products.distances(points).tolist() == [products.distances(points[[row]])[0].tolist() for row in range(50)]


@pytest.mark.parametrize("as_matrix", [sparse.csr_array, sparse.csc_array])
def test_norms_of_sparse_rows(as_matrix):
    assert squared_norms(as_matrix([[3.0, 0, 4], [0, 2, 0], [0, 0, 0]])).tolist() == [25, 4, 0]
    assert squared_norms(as_matrix((2, 3))).dtype == float
