"""Where trainings run."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from app.jobs.processes import Processes
from app.settings import Settings


class Runner(Protocol):
    def run(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        report: Callable[[Any], None],
        timeout_s: float,
        cancelled: threading.Event,
    ) -> Any:
        """Waits for `function(*arguments, report)`. Raises its LearndError, TimeoutError or Cancelled."""

    def close(self) -> None: ...


def new_runners(settings: Settings) -> tuple[Processes, Runner]:
    """This machine's workers, and whichever take the trainings."""
    local = Processes(preload=["app.ml.preload"])
    return local, local
