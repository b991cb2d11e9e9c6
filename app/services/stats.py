"""The state of the service in numbers, for monitoring."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stats:
    objects: dict[str, int]
    """By kind: dataset, model, session. Replicas all count the same ones; the other figures are each one's own."""
    loaded_bytes: int
    """What counts against `max_loaded_bytes`."""
    evictions: int
    """Datasets and models that were dropped from memory since the start."""
    trainings_queued: int
    trainings_running: int
    trainings_ended: dict[str, int]
    """Since the start, by outcome: ready, failed, cancelled."""
    models_drifting: int
    """Those whose rows of the last week have drifted. Replicas all count the same ones."""
