"""The picture of a model's hyperparameter search."""

from typing import Any

import orjson

from app.errors import InvalidInput, shown, suggestion
from app.messages import tr
from app.ml.description import SearchReport, Trial
from app.ml.metrics import LOWER_IS_BETTER
from app.plots import search
from app.plots.figure import Figure
from app.services.plots.pictures import Picture

_MAX_NAMED_SETTINGS = 30


def search_picture(report: SearchReport) -> Picture:
    is_elbow = all(trial.inertia is not None for trial in report.trials)
    title = tr("Choosing the clustering") if is_elbow else tr("Train and test error")
    return Picture(
        "search", title, lambda requested: _draw(report, is_elbow, requested.x), ("x",) if _varied(report) else ()
    )


def _draw(report: SearchReport, is_elbow: bool, asked: str | None) -> Figure:
    varied = _varied(report)
    if asked is not None and asked not in varied:
        raise InvalidInput(
            tr("The search did not vary {name}. {hint}", name=shown(asked), hint=suggestion(asked, varied))
        )
    parameter = asked or next(iter(varied), None)
    sign = 1 if report.metric in LOWER_IS_BETTER else -1

    def rank(trial: Trial) -> tuple[bool, float]:
        is_chosen = (trial.algorithm, trial.params) == (report.best.algorithm, report.best.params)
        return not is_chosen, float("inf") if trial.score is None else sign * trial.score

    groups: dict[str, list[Trial]] = {}
    for trial in report.trials:
        groups.setdefault(_text(trial.params.get(parameter)) if parameter else _candidate(trial, report), []).append(
            trial
        )
    best = {name: min(trials, key=rank) for name, trials in groups.items()}
    notes = [tr("Each point is the best trial over the other parameters.")] if len(best) < len(report.trials) else []
    values: dict[str, Any] = {name: trial.params.get(parameter or "") for name, trial in best.items()}
    is_numeric = all(type(value) in (int, float) for value in values.values())
    names = sorted(best, key=values.__getitem__) if is_numeric else list(best)
    if not is_numeric and len(names) > _MAX_NAMED_SETTINGS:
        kept = sorted(names, key=lambda name: rank(best[name]))[:_MAX_NAMED_SETTINGS]
        notes.append(tr("Showing the best {count} of {total:,} settings.", count=len(kept), total=len(names)))
        names = [name for name in names if name in kept]
    trials = [best[name] for name in names]
    settings = [values[name] for name in names] if is_numeric else names
    search_axis = search.SearchAxis(parameter, settings, trials.index(min(trials, key=rank)))
    if is_elbow:
        return search.elbow(
            search_axis, [trial.inertia for trial in trials], [trial.score for trial in trials]
        ).with_notes(*notes)

    def error(score: float | None) -> float | None:
        return score if score is None or sign > 0 else 1 - score

    error_name = tr("error rate") if report.metric == "accuracy" else f"1 − {report.metric}"
    measure = report.metric if sign > 0 else error_name
    train, test = [error(trial.train_score) for trial in trials], [error(trial.score) for trial in trials]
    return search.errors(search_axis, measure, train, test).with_notes(
        tr("Means over {count} folds of the training rows.", count=report.folds), *notes
    )


def _varied(report: SearchReport) -> list[str]:
    """Returns the parameters that differ between the trials of one algorithm, the one with the most values first."""
    if len({trial.algorithm for trial in report.trials}) > 1:
        return []
    names = dict.fromkeys(name for trial in report.trials for name in trial.params)
    counts = {name: len({_text(trial.params.get(name)) for trial in report.trials}) for name in names}
    return sorted((name for name in names if counts[name] > 1), key=lambda name: -counts[name])


def _candidate(trial: Trial, report: SearchReport) -> str:
    is_repeated = sum(each.algorithm == trial.algorithm for each in report.trials) > 1
    params = ", ".join(f"{name}={_text(value)}" for name, value in trial.params.items())
    return f"{trial.algorithm} ({params})" if is_repeated and params else trial.algorithm


def _text(value: object) -> str:
    return "none" if value is None else value if isinstance(value, str) else orjson.dumps(value).decode()
