"""Prometheus metrics. No label holds anything that a user chose, so their number is bounded."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from http import HTTPMethod
from itertools import accumulate

from prometheus_client import PROCESS_COLLECTOR, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from starlette.types import Scope

from app.services.stats import Stats

_BUCKETS = (0.0002, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0)
_METHODS = frozenset(map(str, HTTPMethod))


@dataclass(slots=True)
class _Series:
    counts: list[int] = field(default_factory=lambda: [0] * (len(_BUCKETS) + 1))
    seconds: float = 0.0


class Monitor:
    """For the event loop only, and so without the locks of the library's own histogram."""

    def __init__(self) -> None:
        self._requests: defaultdict[tuple[str, str, int], _Series] = defaultdict(_Series)

    def count(self, scope: Scope, status: int, seconds: float) -> None:
        method, route = scope["method"], scope.get("route")
        series = self._requests[method if method in _METHODS else "other", route.path if route else "none", status]
        series.counts[bisect_left(_BUCKETS, seconds)] += 1
        series.seconds += seconds

    def text(self, stats: Stats) -> bytes:
        return generate_latest(_Collected([self._histogram(), *_of_state(stats), *PROCESS_COLLECTOR.collect()]))

    def _histogram(self) -> Metric:
        labels = ["method", "route", "status"]
        family = HistogramMetricFamily("learnd_request_duration_seconds", "Time to answer a request.", labels=labels)
        for values, series in self._requests.items():
            buckets = zip([*map(str, _BUCKETS), "+Inf"], accumulate(series.counts), strict=True)
            family.add_metric(list(map(str, values)), list(buckets), series.seconds)
        return family


@dataclass
class _Collected:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


def _of_state(now: Stats) -> Iterator[Metric]:
    trainings = {"queued": now.trainings_queued, "running": now.trainings_running}
    yield _labelled(GaugeMetricFamily("learnd_objects", "Stored objects.", labels=["kind"]), now.objects)
    yield _labelled(GaugeMetricFamily("learnd_trainings", "Unfinished trainings.", labels=["state"]), trainings)
    ended = CounterMetricFamily("learnd_trainings_ended", "Trainings that have ended.", labels=["outcome"])
    yield _labelled(ended, now.trainings_ended)
    yield GaugeMetricFamily("learnd_loaded_bytes", "What counts against max_loaded_bytes.", now.loaded_bytes)
    yield CounterMetricFamily("learnd_evictions", "Datasets and models dropped from memory.", now.evictions)


def _labelled(family: GaugeMetricFamily | CounterMetricFamily, values: dict[str, int]) -> Metric:
    for label, value in values.items():
        family.add_metric([label], value)
    return family
