"""k-means."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import OverLimit
from app.libraries import Deferred
from app.limits import Limits
from app.messages import tr
from app.ml.algorithms import _lloyd
from app.ml.arrays import Array, Matrix, dense
from app.ml.features.feature import LARGEST_NUMBER
from app.ml.frozen.centres import Centres
from app.ml.geometry.distances import Space, squared_norms
from app.ml.geometry.pairs import count_distinct, too_many_clusters
from app.ml.training.algorithm import Count, NonNegative, convergence_warnings
from app.ml.training.memory import require_memory
from app.ml.unsupervised.algorithm import Examples, Fitted, Unsupervised
from app.ml.unsupervised.silhouette import silhouettes
from app.schema import Input, Notice

cluster = Deferred("sklearn.cluster")

_MOST_CLUSTERS_TRIED = 10
_HALVED_ROWS = 2_000
_APART_FROM_SILHOUETTE = 0.5
_MOST_TRACED_PER_STEP = 50_000
_MOST_TRACED = 500_000

Centre = list[Annotated[float, Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]]


class KmeansParams(Input):
    n_clusters: Count | None = None
    """If left out: as many as `init` lists, or else the number from 2 to 10 with the best silhouette."""
    init: Literal["k-means++", "random"] | Annotated[list[Centre], Field(min_length=1)] = "k-means++"
    """A method, or the starting centres over the number features in their units. Their order numbers the clusters."""
    n_init: Annotated[Count, Field(le=1_000)] | Literal["auto"] = 10
    """How many times to start, keeping the best result."""
    max_iter: Count = 300
    """The most iterations."""
    tol: NonNegative = 1e-4
    """The tolerance at which the fit counts as converged."""
    algorithm: Literal["lloyd", "elkan"] = "lloyd"
    """The way of computing. Both give the same clusters."""
    trace: bool = False
    """Adds every iteration's distances, labels and centres to the summary."""

    @property
    def k(self) -> int | None:
        return self.n_clusters if isinstance(self.init, str) else len(self.init)

    @model_validator(mode="after")
    def _has_a_centre_per_cluster(self) -> Self:
        if self.n_clusters not in (None, self.k):
            raise ValueError(
                tr("`init` lists {k} centres, but `n_clusters` is {n_clusters}", k=self.k, n_clusters=self.n_clusters)
            )
        return self


class Kmeans(Unsupervised[KmeansParams]):
    """Compact clusters around centres. Each row belongs to the nearest."""

    family = "clusterer"
    name = "kmeans"
    params = KmeansParams
    tried_on_rows = 5_000
    logs_amounts = True

    def check(self, params: KmeansParams, n_rows: int, limits: Limits) -> None:
        k = params.k or _MOST_CLUSTERS_TRIED
        if params.trace and n_rows * k > _MOST_TRACED_PER_STEP:
            raise OverLimit(
                tr(
                    "`trace` lists every distance of every step. For {k:,} clusters {most:,} rows would fit, not "
                    "{n_rows:,}: take a sample, or leave it out.",
                    k=k,
                    most=_MOST_TRACED_PER_STEP // k,
                    n_rows=n_rows,
                ),
                pointer="/params/trace",
            )

    def default_trials(self, params: KmeansParams, data: Examples) -> list[KmeansParams]:
        if params.k is not None:
            return []
        most = min(count_distinct(data.x, _MOST_CLUSTERS_TRIED), data.n_rows - 1)
        # Amounts that rise together form one long cloud. Its halves have the best silhouette, and say the least.
        fewest = 3 if data.encoder.logs and not self._halves_are_apart(params, data) else 2
        return [params.model_copy(update={"n_clusters": k}) for k in range(min(fewest, most), most + 1)]

    def choice_warnings(self, chosen: KmeansParams, data: Examples) -> list[Notice]:
        most = _MOST_CLUSTERS_TRIED
        if chosen.k != most or count_distinct(data.x, most + 1) <= most:
            return []
        detail = tr(
            "The best number of clusters was {most}, the highest that was tried, so there may be more groups. Give "
            "`n_clusters`, or higher numbers for it in `search.grid`.",
            most=most,
        )
        return [Notice(code="more_clusters", detail=detail)]

    def _halves_are_apart(self, params: KmeansParams, data: Examples) -> bool:
        sample = data.take(data.sample(_HALVED_ROWS))
        if count_distinct(sample.x, 3) < 3:
            return True
        labels = self.fit(params.model_copy(update={"n_clusters": 2, "trace": False}), sample).values
        return (silhouettes(sample, Space(), [labels])[0] or 0) >= _APART_FROM_SILHOUETTE

    def points_needed(self, params: KmeansParams) -> int:
        return params.k or 1

    def fit(self, params: KmeansParams, data: Examples) -> Fitted:
        k = self.points_needed(params)
        _require_room(params, k, data)
        if (n_distinct := count_distinct(data.x, k)) < k:
            raise too_many_clusters(k, n_distinct)
        fitted, start = _best_fit(params, k, data)
        frozen = Centres(centres=fitted.cluster_centers_)
        summary: dict[str, Any] = {"inertia": float(fitted.inertia_), "n_iter": int(fitted.n_iter_)}
        warnings = convergence_warnings(fitted.n_iter_, params.max_iter)
        if params.trace and start is not None:
            n_steps = min(fitted.n_iter_, max(1, _MOST_TRACED // (k * (data.n_rows + data.encoder.n_numeric))))
            summary["trace"] = _lloyd.steps_from(start, n_steps, data)
            if n_steps < fitted.n_iter_:
                detail = tr(
                    "`trace` lists the first {n_steps} of {n_iter_} iterations.",
                    n_steps=n_steps,
                    n_iter_=fitted.n_iter_,
                )
                warnings.append(Notice(code="summary_cut", detail=detail))
        return Fitted(
            frozen,
            params.model_copy(update={"n_clusters": k}),
            # By the frozen estimator, so that a row between two centres gets the same cluster here as from `predict`.
            frozen.predict(data.x)[:, 0],
            lambda x: _reference(fitted, x),
            summary,
            warnings,
            centres=frozen.centres,
            cuts_any_rows=True,
        )


def _require_room(params: KmeansParams, k: int, data: Examples) -> None:
    for_centres = 8 * min(k, data.n_rows) * data.encoder.width * (3 + data.threads)
    if params.algorithm == "elkan":
        instead = tr('use the `algorithm` "lloyd"')
        require_memory("elkan", data.n_rows, lambda n_rows: 8 * min(k, n_rows) * 2 * n_rows, data.limits, instead)
    if for_centres > data.limits.max_training_bytes:
        raise OverLimit(
            tr(
                "{k:,} centres of {width:,} columns are over the limit max_training_bytes. {most:,} clusters would "
                "fit.",
                k=k,
                width=data.encoder.width,
                most=min(k, data.n_rows) * data.limits.max_training_bytes // for_centres,
            ),
            pointer="/params/n_clusters",
        )


def _best_fit(params: KmeansParams, k: int, data: Examples) -> tuple[Any, Array | None]:
    """Returns the best fitted estimator, and its starting centres if a trace may need them."""
    options = params.model_dump(include={"max_iter", "tol", "algorithm"}) | {"random_state": data.seed}
    by_topic = data.is_only_text and k > 1 and "init" not in params.model_fields_set
    if isinstance(params.init, str):
        n_init = {"k-means++": 1, "random": 10}[params.init] if params.n_init == "auto" else params.n_init
        drawn = iter(_lloyd.drawn_rows(params.init, n_init, k, data))
        if not (params.trace or by_topic):
            whole = cluster.KMeans(k, init=lambda x, *_, **__: dense(x[next(drawn)]), n_init=n_init, **options)
            return whole.fit(data.x), None
        starts = [dense(data.x[rows]) for rows in drawn] + (_lloyd.topic_starts(k, data) if by_topic else [])
    else:
        starts = [_lloyd.given_start(params.init, data)]
    best: tuple[Any, Array | None] = (None, None)
    for start in starts:
        fitted = cluster.KMeans(k, init=start, n_init=1, **options).fit(data.x)
        # The same clusters under other numbers must not win by a rounding error.
        if best[0] is None or fitted.inertia_ < best[0].inertia_ * (1 - 1e-12):
            best = fitted, start
    return best


def _reference(fitted: Any, x: Matrix) -> Array:
    """Returns the library's labels, or NaN for a row so evenly between two centres that rounding decides."""
    nearest = np.sort(fitted.transform(x), axis=1)[:, :2] ** 2
    rounding = 1e-12 * (squared_norms(x) + squared_norms(fitted.cluster_centers_).max())
    is_clear = (np.diff(nearest, axis=1) > rounding[:, None]).all(axis=1)
    return np.where(is_clear, fitted.predict(x), np.nan)[:, None]
