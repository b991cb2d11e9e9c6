"""One file per algorithm. Its declaration gives the routes' schemas, OpenAPI and `/v1/algorithms`."""

from typing import Any

from app.ml.discovery import subclasses_in
from app.ml.training.algorithm import Algorithm


def algorithms_of(family: str) -> dict[str, Algorithm[Any]]:
    return {each.name: each() for each in subclasses_in(__name__, Algorithm) if each.family == family}
