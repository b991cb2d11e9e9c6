"""Where trainings run."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Protocol

from app.errors import Busy
from app.jobs import pickling
from app.jobs.fork_server import ForkServer
from app.jobs.processes import Flag, Processes
from app.settings import Settings


class Runner(Protocol):
    def run(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        report: Callable[[Any], None],
        timeout_s: float,
        cancelled: Flag,
    ) -> Any:
        """Waits for `function(*arguments, report)`. Raises its LearndError, TimeoutError or Cancelled."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class OnDask:
    address: str
    max_bytes: int
    close: Callable[[], None]

    def run(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        report: Callable[[Any], None],
        timeout_s: float,
        cancelled: Flag,
    ) -> Any:
        if find_spec("distributed") is None:
            detail = "LEARND_DASK_SCHEDULER is set, but the server lacks Dask. Install learnd with its extra `dask`."
            raise Busy(detail, code="dask_missing")
        from app.jobs import dask_client

        job = pickling.dumps((function, arguments))
        return asyncio.run(dask_client.run(self.address, job, report, timeout_s, self.max_bytes, cancelled))


def new_runners(settings: Settings) -> tuple[Processes, Runner]:
    """This machine's workers, and whichever take the trainings. Closing the second closes both."""
    fork_server = ForkServer(["app.ml.preload", "app.api.predicting.dispatch"], gives_way=True)
    fork_server.start()
    local = Processes(fork_server, settings.max_worker_bytes)
    if settings.dask_scheduler:
        return local, OnDask(settings.dask_scheduler, settings.max_worker_bytes, local.close)
    return local, local
