"""Columns on one scale are not standardised by default."""

import numpy as np
from pytest import approx
from sklearn import datasets, decomposition

from app.limits import Limits
from app.ml.families import load_model
from app.ml.job import Job, train
from tests.support.training import table_of

PIXELS = datasets.load_digits().data[:300]


def reducer(x):
    table = table_of({f"x{at}": column for at, column in enumerate(x.T)})
    return load_model(train(Job("reducer", {}, table, None, [], Limits()), lambda progress: None))


def test_pixels_are_left_as_they_are():
    ratios = decomposition.PCA(2).fit(PIXELS).explained_variance_ratio_
    assert reducer(PIXELS).summary["explained_variance_ratio"] == approx(ratios)


def test_one_column_in_another_unit_has_them_all_standardised():
    income = np.random.default_rng(0).uniform(0, 90_000, len(PIXELS))
    assert reducer(np.column_stack([PIXELS, income])).description.preprocess["scale"] == "standard"
