"""Where trainings run."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Protocol

from app.errors import Busy
from app.jobs import pickling
from app.jobs.processes import Flag
from app.messages import tr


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


@dataclass(frozen=True)
class OnDask:
    address: str
    max_bytes: int

    def run(
        self,
        function: Callable[..., Any],
        arguments: Sequence[Any],
        report: Callable[[Any], None],
        timeout_s: float,
        cancelled: Flag,
    ) -> Any:
        if find_spec("distributed") is None:
            detail = tr(
                "LEARND_DASK_SCHEDULER is set, but the server lacks Dask. Install learnd with its extra `dask`."
            )
            raise Busy(detail, code="dask_missing")
        from app.jobs import dask_client

        job = pickling.dumps((function, arguments))
        return asyncio.run(dask_client.run(self.address, job, report, timeout_s, self.max_bytes, cancelled))
