"""The type of an object whose `params` are those of its `algorithm`."""

from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Field, create_model

from app.errors import shown, suggestion
from app.messages import tr
from app.ml.training.algorithm import Algorithm
from app.schema import FieldError, Input


def typed_by_algorithm(base: type[Input], algorithms: Mapping[str, Algorithm[Any]], default: str, title: str) -> Any:
    """Builds a union with a subclass of `base` per algorithm. `title` ends their names in OpenAPI."""

    def variant(algorithm: Algorithm[Any]) -> Any:
        name: Any = Literal[algorithm.name]
        return create_model(
            f"{algorithm.name}_{title}".title().replace("_", ""),
            __base__=base,
            __doc__=algorithm.description,
            # It has no source, and Pydantic's search for one would double the server's start.
            __cls_kwargs__={"use_attribute_docstrings": False},
            algorithm=(name, algorithm.name if algorithm.name == default else ...),
            params=(algorithm.params, Field(default_factory=algorithm.params)),
        )

    def with_algorithm(given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        name = given.get("algorithm", default)
        if not isinstance(name, str) or name not in algorithms:
            hint = suggestion(str(name), algorithms)
            raise FieldError(tr("Unknown algorithm {name}. {hint}", name=shown(name), hint=hint), "algorithm")
        return given | {"algorithm": name}

    variants = [variant(algorithm) for algorithm in algorithms.values()]
    union = Annotated[reduce(or_, variants), Discriminator("algorithm")] if variants[1:] else variants[0]
    return Annotated[union, BeforeValidator(with_algorithm)]
