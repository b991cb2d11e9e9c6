"""Pictures of a recommender."""

import numpy as np

from app.messages import tr
from app.ml.arrays import Array
from app.ml.description import RankingEvaluation, RankingMetrics
from app.ml.recommenders.holdout import TOP
from app.ml.recommenders.models import Recommender
from app.ml.recommenders.scorer import NO_ITEM
from app.plots import bars
from app.plots.figure import Figure
from app.services.plots.pictures import Picture, PlotOptions

_MOST_USERS = 10_000


def recommender_pictures(model: Recommender) -> list[Picture]:
    histories = model.histories

    def commonest(counts: Array, n_users: int, measure: str) -> Figure:
        top = np.argsort(-counts, kind="stable")[: min(bars.MAX_BARS, np.count_nonzero(counts))]
        named = {str(model.items.values[item]): int(counts[item]) for item in top}
        return bars.items(named, int(np.count_nonzero(counts)), n_users, measure)

    def offered(_: PlotOptions) -> Figure:
        users = np.linspace(0, len(histories) - 1, min(len(histories), _MOST_USERS)).astype(np.int64)
        items = model.scorer.rank(histories, users, TOP).items
        counts = np.bincount(items[items != NO_ITEM], minlength=1)
        figure = commonest(counts, len(users), tr("users who have it among their first 10 offers"))
        sampled = tr("Counted over {count:,} of {total:,} users.", count=len(users), total=len(histories))
        return figure.with_notes(sampled) if len(users) < len(histories) else figure

    def popular(_: PlotOptions) -> Figure:
        return commonest(histories.counts, len(histories), tr("users who like it"))

    pictures = [Picture("offers", tr("Items offered most"), offered), Picture("items", tr("Popular items"), popular)]
    if isinstance(evaluation := model.description.evaluation, RankingEvaluation):
        pictures.insert(0, Picture("scores", tr("Against the popular items"), lambda _: _scores(evaluation)))
    return pictures


def _scores(evaluation: RankingEvaluation) -> Figure:
    measures = {"hit_rate": tr("hit rate"), "ndcg": "NDCG", "coverage": tr("share of the items offered")}
    sides: dict[str, RankingMetrics] = {tr("this model"): evaluation.test, tr("popular items"): evaluation.baseline}
    series = {side: [getattr(metrics, key) for key in measures] for side, metrics in sides.items()}
    note = tr("The first 10 offers, against the held-out items of {count:,} users.", count=evaluation.test.n_users)
    return bars.side_by_side(list(measures.values()), series).with_notes(note)
