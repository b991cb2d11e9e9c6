"""Lists the families of models, and loads a saved model of any of them."""

from typing import Annotated, Any

from pydantic import PlainValidator, TypeAdapter, ValidationInfo

from app.errors import LearndError
from app.ml import stored
from app.ml.algorithms import algorithms_of
from app.ml.model import FrozenModel
from app.ml.recommenders.family import Recommenders
from app.ml.rules.family import Rulesets
from app.ml.supervised.family import Classifiers, Regressors
from app.ml.training.family import Family
from app.ml.unsupervised.family import Clusterers, Detectors, Reducers

FAMILIES: dict[str, Family[Any]] = {
    family.name: family(algorithms_of(family.name))
    for family in (Classifiers, Regressors, Clusterers, Reducers, Detectors, Rulesets, Recommenders)
}


def _of_its_family(document: Any, info: ValidationInfo) -> FrozenModel:
    return FAMILIES[document["description"]["family"]].model.model_validate(document, context=info.context)


_MODELS: TypeAdapter[FrozenModel] = TypeAdapter(Annotated[FrozenModel, PlainValidator(_of_its_family)])


def load_model(data: bytes) -> FrozenModel:
    """Validates a saved model and predicts once with it, so that a model that loads can also be served."""
    model = stored.load(data, _MODELS)
    try:
        model.self_check()
    except (LearndError, ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise stored.damaged(f"it cannot predict: {error}") from None
    return model
