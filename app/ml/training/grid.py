"""The combinations of a search grid."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

from pydantic import ValidationError

from app.errors import InvalidInput, OverLimit
from app.schema import Input
from app.validation import faults_of


def combinations(params: Input, grid: Mapping[str, list[Any]], max_trials: int) -> list[Input]:
    """`params` with each combination of the grid's values."""
    if (n_trials := math.prod(map(len, grid.values()))) > max_trials:
        detail = f"The grid has {n_trials:,} combinations, over the limit max_search_trials ({max_trials:,})."
        raise OverLimit(detail, pointer="/search/grid")
    fixed = params.model_dump(exclude_unset=True)
    if both := [name for name in grid if name in fixed]:
        raise InvalidInput(f"`{both[0]}` is in both `params` and `search.grid`.", pointer="/search/grid")
    return [_checked(type(params), fixed | dict(zip(grid, values, strict=True))) for values in product(*grid.values())]


def _checked(kind: type[Input], params: dict[str, Any]) -> Input:
    try:
        return kind.model_validate(params)
    except ValidationError as error:
        pointer, message = faults_of(error.errors(), params)[0]
        raise InvalidInput(
            f"search.grid{pointer.replace('/', '.')}: {message}", pointer=f"/search/grid{pointer}"
        ) from None
