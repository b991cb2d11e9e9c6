"""Prometheus metrics. No label holds anything that a user chose, so their number is bounded."""

from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, disable_created_metrics, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from starlette.types import Scope

from app.services.figures import Figures

_BUCKETS = (0.0002, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_METHODS = frozenset(map(str, HTTPMethod))


class Monitor:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._registry = CollectorRegistry()
        ProcessCollector(registry=self._registry)
        self._requests = Histogram(
            "learnd_request_duration_seconds",
            "Time to answer a request.",
            ["method", "route", "status"],
            buckets=_BUCKETS,
            registry=self._registry,
        )
        # `labels` would take as long as the rest of the counting.
        self._series: dict[tuple[str, str, int], Histogram] = {}

    def count(self, scope: Scope, status: int, seconds: float) -> None:
        route = scope.get("route")
        labels = (scope["method"] if scope["method"] in _METHODS else "other", route.path if route else "none", status)
        if labels not in self._series:
            self._series[labels] = self._requests.labels(*labels)
        self._series[labels].observe(seconds)

    def text(self, figures: Figures) -> bytes:
        return generate_latest(self._registry) + generate_latest(_State(figures))


@dataclass
class _State:
    figures: Figures

    def collect(self) -> Iterator[Metric]:
        now = self.figures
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
