"""An SVM on many rows is calibrated on a sample."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from app.ml.algorithms import svm
from tests.support.training import NO_VALIDATION, ask, numbered, trained


@pytest.mark.parametrize(("n_rows", "n_fits"), [(5_000, 5), (5_500, 5), (7_500, 3), (20_000, 1)])
def test_as_many_rows_are_held_out_once_each_with_ever_fewer_fits(n_rows, n_fits):
    splits = list(svm._calibration_splits(np.arange(n_rows) % 3, seed=0))
    held_out = np.concatenate([test for _, test in splits])
    assert (len(splits), len(np.unique(held_out))) == (n_fits, len(held_out))
    assert len(held_out) == pytest.approx(5_000, abs=3)
    assert not any(np.isin(test, train).any() for train, test in splits)


def test_a_class_with_one_row_is_in_every_fit():
    y = np.append(np.arange(7_500) % 2, 2)
    assert all(7_500 in train for train, _ in svm._calibration_splits(y, seed=0))


def test_the_probabilities_are_as_good_as_those_calibrated_on_all_rows(monkeypatch):
    monkeypatch.setattr(svm, "_CALIBRATION_ROWS", 1_000)
    x, y = make_classification(5_000, 8, n_informative=5, n_classes=3, flip_y=0.1, random_state=0)
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    model = trained("classifier", numbered(x[:2_000], y[:2_000]), "svm", validation=NO_VALIDATION)
    library = CalibratedClassifierCV(SVC(break_ties=True), method="temperature", ensemble=False)
    expected = log_loss(y[2_000:], library.fit(x[:2_000], y[:2_000]).predict_proba(x[2_000:]))
    assert log_loss(y[2_000:], ask(model, x[2_000:])["probabilities"]) == pytest.approx(expected, rel=0.02)
