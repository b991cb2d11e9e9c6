"""The default: a search over the algorithms that offer themselves for a table."""

from app.ml.algorithms.base import Algorithm
from app.schema import Input


class AutoParams(Input):
    """`auto` takes none. To set parameters, name an algorithm."""


class _Auto(Algorithm[AutoParams]):
    """Cross-validates the algorithms that suit the table's size and types, and keeps the best."""

    name = "auto"
    params = AutoParams


class AutoClassifier(_Auto):
    family = "classifier"


class AutoRegressor(_Auto):
    family = "regressor"
