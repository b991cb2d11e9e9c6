"""What the algorithms on the compact encoding share."""

from dataclasses import replace
from typing import Literal, TypeVar

from app.ml.features.encoder import MOST_CODES
from app.ml.features.fit import Recipe, Scale
from app.ml.frozen.base import Link, link_for
from app.ml.supervised.algorithm import Examples, Supervised
from app.ml.supervised.encoding import compact
from app.ml.training.algorithm import Positive
from app.schema import Input

Params = TypeVar("Params", bound=Input)


class ForClasses(Input):
    sharpness: Positive = 1.0
    """Multiplies the scores before they become probabilities. Above 1 makes those bolder."""


class ForNumbers(Input):
    log_target: bool = False
    """Learn a target on the log scale, so that effects multiply. The prediction is still its mean."""
    non_negative: bool = False
    """Predict 0 instead of a negative number."""


class Compact(Supervised[Params]):
    is_compact = True

    def recipe(self, params: Params, scale: Scale | Literal["auto"], max_bytes: int) -> Recipe:
        """Returns the cheapest recipe, since `prepared` replaces its encoding."""
        return Recipe("none", False, 1, max_bytes, most_codes=MOST_CODES - 1)

    def prepared(self, examples: Examples) -> Examples:
        return compact(replace(examples, x=None), examples.splitter)


def link_of(params: Input, examples: Examples) -> Link:
    if isinstance(params, ForNumbers):
        return "exp" if params.log_target else "non_negative" if params.non_negative else "identity"
    return link_for(len(examples.classes))


def sharpness_of(params: Input) -> float:
    return params.sharpness if isinstance(params, ForClasses) else 1.0
