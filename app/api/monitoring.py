"""Prometheus metrics. No label holds anything that a user chose, so their number is bounded."""

from http import HTTPMethod

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, disable_created_metrics, generate_latest
from starlette.types import Scope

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

    def text(self) -> bytes:
        return generate_latest(self._registry)
