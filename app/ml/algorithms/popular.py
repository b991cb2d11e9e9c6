"""The most popular items."""

from collections.abc import Callable

from app.limits import Limits
from app.ml.recommenders.algorithm import RecommenderAlgorithm
from app.ml.recommenders.histories import Histories
from app.ml.recommenders.scorer import Scorer
from app.schema import Input


class PopularParams(Input):
    pass


class Popular(RecommenderAlgorithm[PopularParams]):
    """Offers everyone the items that the most users have, less their own. The baseline that others must beat."""

    name = "popular"
    params = PopularParams

    def fitter(self, histories: Histories, limits: Limits) -> Callable[[PopularParams], Scorer]:
        return lambda _: Scorer.of(histories)
