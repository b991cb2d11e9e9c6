"""Sends one job to a Dask cluster, over a connection of its own: nothing is left to mend after a fault."""

import asyncio
import operator
import pickle
import pkgutil
import secrets
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

import distributed

from app import __version__
from app.errors import Busy, LearndError
from app.jobs import dask_task
from app.jobs.processes import POLL_SECONDS, Flag, WorkerDied, check_wanted, logged
from app.messages import tr

_Client: Any = distributed.Client  # Its methods have no types.

CONNECT_SECONDS = 5
WORKER_SECONDS = 20
"""How long a cluster may be without any worker."""


async def run(
    address: str, job: bytes, report: Callable[[Any], None], timeout_s: float, max_bytes: int, cancelled: Flag
) -> Any:
    deadline = time.monotonic() + timeout_s
    sending = asyncio.create_task(_send(address, job, report, timeout_s, max_bytes))
    # `asyncio.run` cancels it after a raise, and Dask drops the task of a client that has left.
    while not (await asyncio.wait([sending], timeout=POLL_SECONDS))[0]:
        check_wanted(deadline, cancelled)
    outcome = sending.result()
    if isinstance(outcome, Exception):
        raise logged(outcome) if isinstance(outcome, LearndError) else outcome
    return outcome


async def _send(address: str, job: bytes, report: Callable[[Any], None], timeout_s: float, max_bytes: int) -> Any:
    key = f"learnd-{secrets.token_hex(16)}"

    def on_progress(event: tuple[float, tuple[str, bytes]]) -> None:
        _, (of, progress) = event
        if of == key:
            report(pickle.loads(progress))

    client = _Client(address, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS)
    try:
        await asyncio.wait_for(client, 2 * CONNECT_SECONDS)  # Its own time-out misses a scheduler that hangs.
        client.subscribe_topic(dask_task.TOPIC, on_progress)
        await _wait_for_a_worker(client)
        # By name, so that the scheduler needs no learnd.
        supervise = client.submit(pkgutil.resolve_name, f"{dask_task.__name__}:supervise", pure=False)
        (data,) = await client.scatter([job], hash=False, direct=False)
        task = client.submit(operator.call, supervise, __version__, data, timeout_s, max_bytes, key=key)
        return await _outcome(client, task)
    except (OSError, ValueError, TypeError, ImportError) as error:
        detail = tr(
            "The Dask scheduler of LEARND_DASK_SCHEDULER cannot be used: {error}",
            error=str(error) or tr("it does not answer"),
        )
        raise Busy(detail, code="scheduler_unreachable") from None
    finally:
        await client.close(timeout=CONNECT_SECONDS)


async def _wait_for_a_worker(client: Any) -> None:
    deadline = time.monotonic() + WORKER_SECONDS
    while not await client.nthreads():
        if time.monotonic() > deadline:
            detail = tr(
                "The Dask cluster has had no worker for {worker_seconds} seconds. Start one with `dask worker`.",
                worker_seconds=WORKER_SECONDS,
            )
            raise Busy(detail, code="no_worker")
        await asyncio.sleep(0.5)


async def _outcome(client: Any, task: Any) -> Any:
    try:
        return await client.gather(task, direct=False)
    except ImportError as error:
        detail = tr(
            "The Dask worker cannot import learnd ({error}). Install learnd {version} there.",
            error=error,
            version=__version__,
        )
        raise Busy(detail, code="worker_mismatch") from None
    except (distributed.KilledWorker, CancelledError):
        raise WorkerDied(dask_task.WENT_AWAY) from None
