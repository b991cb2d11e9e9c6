"""The default: a blend of the algorithms that offer themselves for a table. `supervised/auto.py` chooses it."""

from app.ml.supervised.request import AutoParams
from app.ml.training.algorithm import Algorithm


class _Auto(Algorithm[AutoParams]):
    """Tunes the algorithms that suit the table, and blends them. It keeps one alone if that is as good."""

    name = "auto"
    params = AutoParams


class AutoClassifier(_Auto):
    family = "classifier"


class AutoRegressor(_Auto):
    family = "regressor"
