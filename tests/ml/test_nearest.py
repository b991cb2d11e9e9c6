"""The nearest points are exact, whatever rules the others out."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from app.ml.geometry.distances import Space
from app.ml.geometry.nearest import NearestIndex

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=(3_000, 15))
TABLES = {
    "plain": NORMAL,
    "tiny": NORMAL * 1e-60,
    "huge": NORMAL * 1e60,
    "far from zero": NORMAL + 1e9,
    "tight clusters far apart": NORMAL * 1e-3 + 1e4 * RANDOM.integers(0, 2, (3_000, 1)),
    "one wild value": np.vstack([NORMAL, np.full(15, 1e30)]),
    "ties": RANDOM.integers(0, 2, (3_000, 15)).astype(float),
}


@pytest.mark.parametrize("name", TABLES)
def test_neighbours_are_those_of_sorting_all_distances(name):
    points = TABLES[name]
    queries = np.vstack([points[:100], 0.75 * points[100:200] + 0.25 * points[200:300]])
    distances, indices = NearestIndex(points, Space(), 7).query(queries)
    everything = cdist(queries, points)
    np.testing.assert_array_equal(indices, everything.argsort(axis=1, kind="stable")[:, :7])
    np.testing.assert_allclose(distances, np.sort(everything, axis=1)[:, :7], rtol=1e-12)


@pytest.mark.parametrize("n_points", [7, 63, 64, 65, 449, 1_000])
@pytest.mark.parametrize(("width", "p"), [(13, 2), (300, 2), (13, 1), (13, 3)])
def test_any_number_of_points_and_columns_is_covered(n_points, width, p):
    points, queries = np.split(np.random.default_rng(n_points).normal(size=(n_points + 130, width)), [n_points])
    distances, indices = NearestIndex(points, Space(metric="minkowski", p=p), 7).query(queries)
    everything = cdist(queries, points, "minkowski", p=p)
    np.testing.assert_array_equal(indices, everything.argsort(axis=1)[:, :7])
    np.testing.assert_allclose(distances, np.sort(everything, axis=1)[:, :7], rtol=1e-12)


@pytest.mark.parametrize("is_cumulative", [False, True])
def test_neighbours_along_steps_are_those_of_each_state(is_cumulative):
    random = np.random.default_rng(1)
    start, end = random.integers(-1, 2, (2, 10, 15)).astype(float)
    # A step may change several columns, or none.
    step_of = random.integers(0, 12, (10, 15), np.int32)
    distances, indices = NearestIndex(NORMAL, Space(), 4).query_steps(start, end, step_of, 12, is_cumulative)
    last = np.arange(-1, 12)[:, None]
    is_changed = step_of[:, None] <= last if is_cumulative else step_of[:, None] == last
    everything = cdist(np.where(is_changed, end[:, None], start[:, None]).reshape(-1, 15), NORMAL)
    np.testing.assert_array_equal(indices, everything.argsort(axis=1)[:, :4])
    np.testing.assert_allclose(distances, np.sort(everything, axis=1)[:, :4])


def test_threads_find_the_same_neighbours():
    index = NearestIndex(TABLES["ties"], Space(), 7)
    np.testing.assert_array_equal(index.query(TABLES["ties"], threads=3), index.query(TABLES["ties"]))


def test_a_row_beyond_single_precision_gets_its_distance():
    distances, _ = NearestIndex(NORMAL, Space(), 3).query(np.full((1, 15), 1e50))
    np.testing.assert_allclose(distances, 1e50 * 15**0.5)
