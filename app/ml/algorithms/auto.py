"""The default: a search over the algorithms that offer themselves for a table."""

from typing import Any

from pydantic import model_validator

from app.messages import tr
from app.ml.training.algorithm import Algorithm
from app.schema import FieldError, Input


class AutoParams(Input):
    """`auto` takes none. To set parameters, name an algorithm."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_any(cls, given: Any) -> Any:
        if given and isinstance(given, dict):
            message = tr("`auto` takes no parameters: name the `algorithm` that these are for")
            raise FieldError(message, next(iter(given)))
        return given


class _Auto(Algorithm[AutoParams]):
    """Cross-validates the algorithms that suit the table's size and types, and keeps the best."""

    name = "auto"
    params = AutoParams


class AutoClassifier(_Auto):
    family = "classifier"


class AutoRegressor(_Auto):
    family = "regressor"
