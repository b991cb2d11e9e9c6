"""The combinations of a search grid."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

from pydantic import ValidationError

from app.errors import InvalidInput, OverLimit
from app.messages import joined, tr
from app.schema import Input
from app.validation import faults_of


def combinations(params: Input, grid: Mapping[str, list[Any]], max_trials: int) -> list[Input]:
    """Returns `params` with each combination of the grid's values."""
    if (n_trials := math.prod(map(len, grid.values()))) > max_trials:
        detail = tr(
            "The grid has {n_trials:,} combinations, over the limit max_search_trials ({max_trials:,}).",
            n_trials=n_trials,
            max_trials=max_trials,
        )
        raise OverLimit(detail, pointer="/search/grid")
    fixed = params.model_dump(exclude_unset=True)
    if name := next((name for name in grid if name in fixed), None):
        raise InvalidInput(tr("`{name}` is in both `params` and `search.grid`.", name=name), pointer="/search/grid")
    return [_checked(type(params), fixed | dict(zip(grid, values, strict=True))) for values in product(*grid.values())]


def _checked(kind: type[Input], params: dict[str, Any]) -> Input:
    try:
        return kind.model_validate(params)
    except ValidationError as error:
        pointer, message = faults_of(error.errors(), params)[0]
        raise InvalidInput(
            joined([f"search.grid{pointer.replace('/', '.')}", message], ": "), pointer=f"/search/grid{pointer}"
        ) from None
