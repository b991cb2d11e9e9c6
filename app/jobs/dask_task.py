"""What runs on a Dask worker. Dask cannot stop a task, so the task only supervises a process that does the job."""

from typing import Any

from distributed import Status, get_worker

from app import __version__
from app.errors import Busy, LearndError
from app.jobs.fork_server import ForkServer
from app.jobs.pickling import call_pickled
from app.jobs.processes import Cancelled, Processes, WorkerDied
from app.messages import tr

TOPIC = "learnd-progress"
WENT_AWAY = tr("The Dask worker or scheduler went away during this training. Train again.")

_FORK_SERVER = ForkServer(["app.ml.preload"], low_priority=False)


def supervise(version: str, job: bytes, timeout_s: float, max_bytes: int) -> Any:
    """Runs the job in a process. Errors are returned, since Dask logs the arguments (a table) of a task that raises."""
    if version != __version__:
        detail = tr(
            "The Dask worker has learnd {version}, and the server {server_version}. Install the same on both.",
            version=__version__,
            server_version=version,
        )
        return Busy(detail, code="worker_mismatch")
    task = _Task()
    try:
        return Processes(_FORK_SERVER, max_bytes).run(call_pickled, [job], task.report, timeout_s, task)
    except (LearndError, TimeoutError) as error:
        return error
    except Cancelled:
        return WorkerDied(WENT_AWAY)


class _Task:
    def __init__(self) -> None:
        self._worker = get_worker()
        self._key = self._worker.get_current_task()

    def report(self, progress: bytes) -> None:
        self._worker.log_event(TOPIC, [self._key, progress])

    def is_set(self) -> bool:
        """Whether the task is cancelled: Dask says so once its server has let it go, or has died."""
        is_closing = self._worker.status in (Status.closing, Status.closed)
        return is_closing or self._worker.state.tasks[self._key].state == "cancelled"
