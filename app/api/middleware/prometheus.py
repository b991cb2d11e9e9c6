"""Prometheus metrics. No label holds anything that a user chose, so their number is bounded."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from http import HTTPMethod

from prometheus_client import PROCESS_COLLECTOR, Histogram, disable_created_metrics, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.types import Scope

from app.services.stats import Stats

disable_created_metrics()  # type: ignore[no-untyped-call]

_METHODS = frozenset(map(str, HTTPMethod))
_DURATIONS = Histogram(
    "learnd_request_duration_seconds",
    "Time to answer a request.",
    ["method", "route", "status"],
    buckets=(0.0002, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0),
    registry=None,
)


def count_request(scope: Scope, status: int, seconds: float) -> None:
    method, route = scope["method"], scope.get("route")
    _series(method if method in _METHODS else "other", route.path if route else "none", status).observe(seconds)


@cache
def _series(method: str, route: str, status: int) -> Histogram:
    return _DURATIONS.labels(method, route, status)


def metrics_text(stats: Stats) -> bytes:
    return generate_latest(_Collector(stats))


@dataclass
class _Collector:
    stats: Stats

    def collect(self) -> Iterator[Metric]:
        now = self.stats
        trainings = {"queued": now.trainings_queued, "running": now.trainings_running}
        yield from _DURATIONS.collect()
        yield _labelled(GaugeMetricFamily("learnd_objects", "Stored objects.", labels=["kind"]), now.objects)
        yield _labelled(GaugeMetricFamily("learnd_trainings", "Unfinished trainings.", labels=["state"]), trainings)
        ended = CounterMetricFamily("learnd_trainings_ended", "Trainings that have ended.", labels=["outcome"])
        yield _labelled(ended, now.trainings_ended)
        yield GaugeMetricFamily("learnd_loaded_bytes", "What counts against max_loaded_bytes.", now.loaded_bytes)
        yield CounterMetricFamily("learnd_evictions", "Datasets and models dropped from memory.", now.evictions)
        yield GaugeMetricFamily("learnd_models_drifting", "Models whose recent rows have drifted.", now.models_drifting)
        yield from PROCESS_COLLECTOR.collect()


def _labelled(family: GaugeMetricFamily | CounterMetricFamily, values: dict[str, int]) -> Metric:
    for label, value in values.items():
        family.add_metric([label], value)
    return family
