"""Recommenders."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from app.errors import InvalidInput
from app.limits import Limits
from app.messages import tr
from app.ml.description import Description, FeatureName, Progress
from app.ml.model import FrozenModel
from app.ml.recommenders.algorithm import RecommenderAlgorithm
from app.ml.recommenders.columns import Columns, choose_columns
from app.ml.recommenders.holdout import TOP
from app.ml.recommenders.ids import Ids
from app.ml.recommenders.interactions import Interactions, read_interactions
from app.ml.recommenders.models import Recommender
from app.ml.recommenders.promotion import reason_to_keep
from app.ml.recommenders.request import RecommenderRequest
from app.ml.recommenders.scorer import NO_ITEM
from app.ml.recommenders.training import fit
from app.ml.training.family import Family, Trained, how_trained, require_agreement
from app.tables.table import Table

_RESCORED_USERS = 10


class Recommenders(Family[RecommenderRequest]):
    name = "recommender"
    purpose = tr("Offer each user what they may want next")
    verb = "recommend"
    allows_predict_key = True
    pictures = ("offers",)
    default_algorithm = "auto"
    model = Recommender
    request = RecommenderRequest
    algorithms: Mapping[str, RecommenderAlgorithm[Any]]

    def plan(self, request: RecommenderRequest, table: Table, limits: Limits) -> Description:
        return self._plan(request, table)[1]

    def train(
        self, request: RecommenderRequest, table: Table, limits: Limits, report: Callable[[Progress], None]
    ) -> Trained:
        report(Progress(stage=tr("reading the histories")))
        (layout, details, *_), description = self._plan(request, table)
        found = read_interactions(table, layout, details, request.seed)
        if not found.histories.liked.any():
            raise InvalidInput(tr("No row has both a user and an item to learn from."), code="no_interactions")
        fitted = fit(self.algorithms[request.algorithm], request, found, limits, report)
        description.algorithm, description.params = fitted.choice.algorithm, fitted.choice.params
        description.evaluation, description.search = fitted.evaluation(details.time), fitted.search
        description.warnings += found.warnings + fitted.warnings()
        description.progress = Progress(done=1, total=1, stage=tr("done"))
        model = Recommender(
            description=description,
            summary=_summary(found, None if details.rating is None else details.min_rating),
            request=how_trained(request),
            layout=layout,
            source_columns=table.types,
            scorer=fitted.scorer,
            items=Ids(values=found.items.to_list()),
            users=None if request.user is None or found.users is None else Ids(values=found.users.to_list()),
            histories=found.histories,
            details=details,
        )
        return Trained(model, _rescore, partial(reason_to_keep, model, fitted.test))

    def repeating(self, request: RecommenderRequest, old: FrozenModel, table: Table) -> RecommenderRequest:
        """Keeps `min_rating`, so that the two models are judged on the same notion of a liked item."""
        assert isinstance(old, Recommender)
        return request if request.rating is None else request.model_copy(update={"min_rating": old.details.min_rating})

    def _plan(self, request: RecommenderRequest, table: Table) -> tuple[Columns, Description]:
        columns = choose_columns(request, table)
        names = [
            *columns.layout.columns,
            *(name for name in (request.rating, columns.details.time) if name is not None),
        ]
        return columns, Description(
            family=self.name,
            algorithm=request.algorithm,
            params=request.params.model_dump(),
            n_rows=table.frame.height,
            features=[FeatureName(name=name, type=table.types[name]) for name in names],
            ignored=columns.ignored,
            seed=request.seed,
            warnings=columns.warnings,
        )


def _summary(found: Interactions, min_rating: float | None) -> dict[str, Any]:
    histories = found.histories
    commonest = np.argsort(-histories.counts, kind="stable")[:TOP]
    top = zip(found.items.gather(commonest).to_list(), histories.counts[commonest].tolist(), strict=True)
    return {
        "n_users": len(histories),
        "n_items": histories.n_items,
        "n_interactions": len(histories.items),
        "n_liked": int(histories.liked.sum()),
        "min_rating": min_rating,
        "order": found.order,
        "top_items": [{"item": item, "count": count, "share": count / len(histories)} for item, count in top],
    }


def _rescore(loaded: Recommender) -> None:
    """Scores some users' offers again, as a product of SciPy's sparse matrices."""
    scorer, users = loaded.scorer, np.flatnonzero(loaded.histories.n_liked)[:_RESCORED_USERS]
    sums = loaded.histories.take(users).matrix(scorer.recency) @ scorer.matrix
    items, scores = scorer.rank(loaded.histories, users, TOP)
    expected = np.take_along_axis(sums.toarray() + scorer.popularity * scorer.shares, items, axis=1)
    require_agreement(scores[items != NO_ITEM], expected[items != NO_ITEM])
