"""Fitted estimators as plain arrays, which are stored, exported and served. A new kind is one new file here."""

from typing import Annotated, Any

from pydantic import PlainValidator, SerializeAsAny, ValidationInfo

from app.ml.discovery import subclasses_in
from app.ml.frozen.base import FrozenEstimator
from app.ml.stored import require


def _of_its_kind(value: Any, info: ValidationInfo) -> FrozenEstimator:
    if isinstance(value, FrozenEstimator):
        return value
    require(isinstance(value, dict) and value.get("kind") in ESTIMATORS, "the estimator is unknown")
    return ESTIMATORS[value["kind"]].model_validate(value, context=info.context)


AnyEstimator = SerializeAsAny[Annotated[FrozenEstimator, PlainValidator(_of_its_kind)]]

# Last, because an estimator that holds others imports AnyEstimator.
ESTIMATORS: dict[str, type[FrozenEstimator]] = {
    each.model_fields["kind"].default: each for each in subclasses_in(__name__, FrozenEstimator)
}
