"""The interface of an algorithm that recommends."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from app.limits import Limits
from app.ml.recommenders.histories import Histories
from app.ml.recommenders.scorer import Scorer
from app.ml.training.algorithm import Algorithm, Params


class Choices(NamedTuple):
    """The values to try for a parameter that the request leaves out."""

    values: Sequence[float]
    """In ascending order."""
    default: float


class RecommenderAlgorithm(Algorithm[Params]):
    family = "recommender"
    stands_for: ClassVar[str | None] = None
    """Set by `auto`: the algorithm that it fits, and gives up for the popular items unless it beats them."""

    def choices(self, histories: Histories, is_ordered: bool) -> dict[str, Choices]:
        """Returns the parameters that are chosen on held-out items, in the order in which they are."""
        return {}

    @abstractmethod
    def fitter(self, histories: Histories, limits: Limits) -> Callable[[Params], Scorer]:
        """Does the work that fits with any parameters share, and returns a function that does the rest."""
