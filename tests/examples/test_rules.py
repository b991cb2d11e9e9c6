import re

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression


def test_beer_and_nappies(example):
    lines = example("beer_and_nappies").splitlines()
    assert lines[:2] == [
        "beer → nappies: support 0.60, confidence 1.00, lift 1.25",
        "nappies → beer: support 0.60, confidence 0.75, lift 1.25",
    ]
    assert [line[-9:] for line in lines[2:-1]] == ["lift 0.94"] * 6
    assert lines[-1] == "with nappies, offer: beer"


def test_unlabelled_digits_help(example):
    alone, self_trained, spread = map(float, re.findall(r"([\d.]+)%", example("few_labels")))
    x, y = load_digits(return_X_y=True)
    lessons = np.flatnonzero(np.arange(len(y)) % 3)
    labelled = np.concatenate([lessons[y[lessons] == digit][:5] for digit in range(10)])
    expected = LogisticRegression(max_iter=1000).fit(x[labelled], y[labelled]).score(x[::3], y[::3])
    assert alone == pytest.approx(100 * expected, abs=0.5)
    assert self_trained > alone + 1
    assert spread > alone + 8
