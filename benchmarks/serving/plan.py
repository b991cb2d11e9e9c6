"""What one run is to measure."""

from dataclasses import dataclass

from benchmarks.serving.environments import Environments
from benchmarks.serving.subjects import Subject


@dataclass(frozen=True)
class Plan:
    peers: list[str]
    rounds: int
    seconds: int
    latency_connections: int
    environments: Environments
    subjects: dict[str, Subject]
