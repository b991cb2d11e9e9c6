"""Chooses a recommender's parameters, tests it on items that had no part in that, and fits it to everything."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from app.limits import Limits
from app.messages import Message, joined, tr
from app.ml.description import Choice, Progress, RankingEvaluation, SearchReport, Trial
from app.ml.recommenders.algorithm import Choices, RecommenderAlgorithm
from app.ml.recommenders.holdout import HELD_OUT_SHARE, Holdout, Outcome, beats, outcome_of
from app.ml.recommenders.interactions import Interactions
from app.ml.recommenders.request import RecommenderRequest
from app.ml.recommenders.scorer import Scorer
from app.ml.recommenders.search import search
from app.schema import Input, Notice

NO_SKILL = "no_skill"
BEYOND_CHANCE = 2.0
"""In standard errors."""
_ENOUGH_USERS = 30
"""With fewer, a tie with the popular items says little, and the learned weights are kept."""


@dataclass(frozen=True)
class Tested:
    holdout: Holdout
    scorers: list[Scorer]
    """One for each fold, fitted without its held-out items."""
    outcome: Outcome
    baseline: Outcome

    @property
    def has_skill(self) -> bool:
        return beats(self.outcome.ndcg, self.baseline.ndcg, BEYOND_CHANCE)


@dataclass(frozen=True)
class Fitted:
    scorer: Scorer
    choice: Choice
    search: SearchReport | None
    test: Tested | None

    def evaluation(self, order_by: str | None) -> RankingEvaluation | None:
        if (test := self.test) is None:
            return None
        return RankingEvaluation(
            test_size=HELD_OUT_SHARE,
            order_by=order_by,
            test=test.outcome.metrics(),
            baseline=test.baseline.metrics(),
            advice=_advice(test),
        )

    def warnings(self) -> list[Notice]:
        if self.test is None:
            detail = tr(
                "No user or basket has two liked items, so nothing shows what goes with what. Everyone is offered the "
                "popular items. Check that `user` names the customer, and not the row."
            )
            return [Notice(code=NO_SKILL, detail=detail)]
        return [] if self.test.has_skill else [Notice(code=NO_SKILL, detail=_advice(self.test))]


def fit(
    algorithm: RecommenderAlgorithm[Any],
    request: RecommenderRequest,
    found: Interactions,
    limits: Limits,
    report: Callable[[Progress], None],
) -> Fitted:
    histories, given = found.histories, request.params.model_dump(exclude_none=True)
    choices = algorithm.choices(histories, is_ordered=found.order != "random")
    choices = {name: each for name, each in choices.items() if name not in given}
    params: Input = request.params.model_copy(update={name: each.default for name, each in choices.items()})
    total, steps = 3 + sum(len(each.values) - 1 for each in choices.values()), count(1)

    def on_trial() -> None:
        report(Progress(done=min(next(steps), total - 2), total=total, stage=tr("choosing")))

    test = None
    trials: list[Trial] = []
    if holdout := Holdout.of(histories, request.seed):
        on_trial()
        params, trials, test = _choose(algorithm, params, choices, holdout, limits, on_trial)
    name = algorithm.stands_for or algorithm.name
    best = Choice(algorithm=name, params=params.model_dump())
    searched = SearchReport(metric="ndcg", best=best, trials=trials) if len(trials) > 1 else None
    if algorithm.stands_for and not (test and _is_worth_keeping(test)):
        test = test and replace(test, scorers=list(map(Scorer.of, test.holdout.folds())), outcome=test.baseline)
        return Fitted(Scorer.of(histories), Choice(algorithm="popular", params={}), searched, test)
    report(Progress(done=total - 1, total=total, stage=tr("fitting")))
    return Fitted(algorithm.fitter(histories, limits)(params), best, searched, test)


def _choose(
    algorithm: RecommenderAlgorithm[Any],
    start: Input,
    choices: Mapping[str, Choices],
    holdout: Holdout,
    limits: Limits,
    on_trial: Callable[[], None],
) -> tuple[Input, list[Trial], Tested]:
    """Chooses on all tested users. For the test, each half of them is scored with the choice of the other half.

    Holding out yet more items to choose on would shorten the histories, and so favour too strong a regularization.
    """
    fitters = [algorithm.fitter(fold, limits) for fold in holdout.folds()]
    outcomes: dict[str, Outcome] = {}
    trials, name = [], algorithm.stands_for or algorithm.name

    def outcome(params: Input) -> Outcome:
        if (key := params.model_dump_json()) not in outcomes:
            outcomes[key] = holdout.score([fitter(params) for fitter in fitters])
            trials.append(Trial(algorithm=name, params=params.model_dump(), score=float(outcomes[key].ndcg.mean())))
            on_trial()
        return outcomes[key]

    def chosen_by(users: slice) -> Input:
        return search(start, choices, lambda params: outcome(params).ndcg[users])

    best, half = chosen_by(slice(None)), len(holdout.users) // 2
    first, second = slice(half), slice(half, None)
    offers = [outcome(chosen_by(second)).offers[first], outcome(chosen_by(first)).offers[second]]
    baseline = holdout.score([Scorer.of(fold) for fold in holdout.folds()])
    scorers = [fitter(best) for fitter in fitters]
    return best, trials, Tested(holdout, scorers, outcome_of(np.concatenate(offers), holdout.later), baseline)


def _is_worth_keeping(test: Tested) -> bool:
    if len(test.holdout.users) < _ENOUGH_USERS:
        return bool(test.outcome.ndcg.mean() >= test.baseline.ndcg.mean())
    return beats(test.outcome.ndcg, test.baseline.ndcg, 1)


def _advice(test: Tested) -> Message:
    own, baseline = test.outcome.metrics(), test.baseline.metrics()
    if not any(len(scorer.weights) for scorer in test.scorers):
        verdict = tr("It offers everyone the most popular items that they lack.")
    elif test.has_skill:
        verdict = tr("It beats the popular items beyond chance.")
    else:
        verdict = tr("It does not beat the popular items beyond chance. More items for each user would help most.")
    figures = tr(
        "Its top 10 held one of the held-out items for {hit_rate:.0%} of the users tested ({n_users:,}), against "
        "{baseline_hit_rate:.0%} for the popular items. NDCG is {ndcg:.3f} against {baseline_ndcg:.3f}.",
        hit_rate=own.hit_rate,
        n_users=own.n_users,
        baseline_hit_rate=baseline.hit_rate,
        ndcg=own.ndcg,
        baseline_ndcg=baseline.ndcg,
    )
    return joined([figures, verdict])
