"""The use cases of reinforcement learning. They run on the event loop, and hand everything slow to threads."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, NamedTuple, TypeVar

from app.errors import Busy, OverLimit
from app.limits import Limits
from app.messages import tr, trn
from app.rl import kinds, planning
from app.rl.bandit.logs import Log
from app.rl.bandit.requests import BanditBatch, BanditChange, BanditReward, NewBandit
from app.rl.bandit.session import BanditSession
from app.rl.base import BaseSession, Stored
from app.rl.fields import Reply
from app.rl.requests import (
    ActFields,
    EvaluateRequest,
    LearnRequest,
    NewSession,
    ResetRequest,
    SessionChange,
    StepRequest,
    TableEdit,
    TrainRequest,
)
from app.rl.training import Training
from app.rl.warm_up import warm_up_bandit, warm_up_values
from app.services.sessions.migration import migrate_sessions
from app.services.sessions.runs import Runs, SharedRuns
from app.services.sessions.turns import SessionEntry, SessionTurns
from app.storage.store import Store

T = TypeVar("T")

# Threads for training, and as many for analysis, so that neither can block the other or the short calls.
_LONG_CALLS = 2
_CONVERGENCE_CHECK_SECONDS = 5


class Run(NamedTuple):
    """A training under way."""

    training: Training
    reply: asyncio.Task[Reply]


class SessionService:
    def __init__(self, store: Store, limits: Limits) -> None:
        self._store, self._limits = store, limits
        self._turns = SessionTurns(store, limits)
        self._registry = self._turns.registry
        migrate_sessions(store, self._registry)
        self._training_threads = ThreadPoolExecutor(_LONG_CALLS, "rl-training")
        self._analysis_threads = ThreadPoolExecutor(_LONG_CALLS, "rl-analysis")
        self._runs: dict[SessionEntry, list[Run]] = {}
        turns, threads = self._turns, self._training_threads
        self._running = SharedRuns(turns, threads, store) if store.is_shared else Runs(turns, threads)
        # Not before there is a session: it would compete with the first predictions.
        self._warm_up = cache(
            lambda is_bandit: self._analysis_threads.submit(warm_up_bandit if is_bandit else warm_up_values)
        )
        for entry in self._registry.entries():
            self._warm_up(kinds.is_bandit(entry.record))

    def __len__(self) -> int:
        return len(self._registry)

    def get(self, reference: str) -> SessionEntry:
        """Returns the session as this replica last saw it."""
        return self._registry.get(reference)

    async def current(self, reference: str) -> SessionEntry:
        await self._catch_up()
        return self.get(reference)

    async def entries(self) -> list[SessionEntry]:
        await self._catch_up()
        return self._registry.entries()

    def describe(self, entry: SessionEntry, record: Reply | None = None) -> Reply:
        """Describes the session as of `record`, or else as it was last saved."""
        is_training = entry in self._runs or bool(self._running.registered(entry))
        return entry.describe() | (record or {}) | {"training": is_training}

    async def describe_now(self, entry: SessionEntry) -> Reply:
        """Describes the session, including what a training has not yet saved and the reward windows that have ended."""

        def described(session: BaseSession) -> Reply:
            if isinstance(session, BanditSession):
                session.close_windows()
            return session.describe()

        is_ahead = entry in self._runs or kinds.is_bandit(entry.record)
        return self.describe(entry, await self.read(entry, described) if is_ahead else None)

    async def read(self, entry: SessionEntry, view: Callable[[BaseSession], T]) -> T:
        return await self._turns.read(entry, view)

    async def create(self, request: NewSession | NewBandit) -> Reply:
        self._warm_up(isinstance(request, NewBandit))

        def add() -> SessionEntry:
            stored = kinds.create(request, self._limits)
            return self._registry.add(stored.session.describe(), stored.snapshot(), stored, request.name)

        entry = await asyncio.get_running_loop().run_in_executor(self._turns.threads, add)
        self._turns.mark_idle(entry)
        return self.describe(entry)

    async def update(self, entry: SessionEntry, request: SessionChange | BanditChange) -> Reply:
        if request.model_fields_set - {"name"}:
            await self._turns.change(entry, lambda session: session.update(request))
        if "name" in request.model_fields_set:
            await self._turns.take(entry, lambda: self._registry.rename(entry, request.name))
        return await self.describe_now(entry)

    async def delete(self, entry: SessionEntry) -> None:
        await self.stop(entry)
        await self._turns.take(entry, lambda: self._registry.delete(entry))

    async def step(self, entry: SessionEntry, request: StepRequest) -> Reply:
        reply, record = await self._turns.change_and_describe(entry, lambda session: session.step(request))
        return reply | {"session": self.describe(entry, record)}

    async def act(self, entry: SessionEntry, request: ActFields[Any]) -> Reply:
        if (count := len(request.all_states)) > (most := self._limits.max_rl_batch):
            detail = tr(
                "One call takes at most {limit:,} states (the limit max_rl_batch), not {count:,}.",
                limit=most,
                count=count,
            )
            raise OverLimit(detail, pointer="/states")
        run = self._turns.change if request.explore else self._turns.read
        decisions = await run(entry, lambda session: session.act(request))
        return decisions[0] if request.states is None else {"decisions": decisions}

    async def learn(self, entry: SessionEntry, request: LearnRequest | BanditReward | BanditBatch) -> Reply:
        reply, record = await self._turns.change_and_describe(entry, lambda session: session.learn(request))
        return reply | {"session": self.describe(entry, record)}

    async def learn_log(self, entry: SessionEntry, log: Log) -> Reply:
        """Sums the log while the bandit goes on deciding, and then adds the sums in one turn."""
        learned = await self._analyse(entry, lambda session: _bandit(session).prepare_log(log))
        reply, record = await self._turns.change_and_describe(
            entry, lambda session: _bandit(session).learn_log(learned)
        )
        return reply | {"session": self.describe(entry, record)}

    async def edit(self, entry: SessionEntry, request: TableEdit) -> Reply:
        def edited(session: BaseSession) -> Reply:
            session.edit(request)
            return session.q_table()

        return await self._turns.change(entry, edited)

    async def reset(self, entry: SessionEntry, request: ResetRequest) -> Reply:
        if not request.forget:
            _, record = await self._turns.change_and_describe(entry, lambda session: session.reset(request.state))
            return self.describe(entry, record)

        def as_created(session: BaseSession) -> Stored:
            fresh = session.as_created()
            if request.state is not None:
                fresh.reset(request.state)
            return kinds.stored(fresh)

        # Made first, because a request that is refused must not have stopped a training.
        stored = await self.read(entry, as_created)
        await self.stop(entry)
        return self.describe(entry, await self._turns.replace(entry, stored))

    async def evaluate(self, entry: SessionEntry, request: EvaluateRequest | Log) -> Reply:
        return await self._analyse(entry, lambda session: session.prepare_evaluation(request))

    async def optimum(self, entry: SessionEntry, seconds: float | None = None) -> Reply:
        limit = seconds or self._limits.max_rl_planning_seconds
        return await self._analyse(entry, lambda session: session.prepare_optimum(limit))

    def start_training(self, entry: SessionEntry, request: TrainRequest) -> Run:
        """Starts a training, which runs to its end and is saved whether or not anyone waits for it."""
        if sum(map(len, self._runs.values())) >= self._limits.max_rl_trainings:
            raise Busy(
                trn(
                    "{n} training is running, the limit max_rl_trainings.",
                    "{n} trainings are running, the limit max_rl_trainings.",
                    self._limits.max_rl_trainings,
                )
            )
        training = Training(request, self._limits)
        run = Run(training, asyncio.create_task(self._train(entry, training)))
        self._runs.setdefault(entry, []).append(run)
        return run

    async def stop(self, entry: SessionEntry) -> Reply:
        """Stops the session's trainings, and waits until they are saved."""
        await _stop_and_wait(list(self._runs.get(entry, [])))
        await self._running.cancel_elsewhere(entry)
        return self.describe(entry)

    def stop_all(self) -> None:
        for run in self._all_runs():
            run.training.stop()

    async def close(self) -> None:
        await _stop_and_wait(self._all_runs())
        for threads in (self._training_threads, self._analysis_threads, self._turns.threads):
            await asyncio.to_thread(threads.shutdown, cancel_futures=True)

    async def _catch_up(self) -> None:
        if self._store.is_shared:
            await asyncio.get_running_loop().run_in_executor(self._turns.threads, self._store.catch_up)

    def _all_runs(self) -> list[Run]:
        return [run for runs in self._runs.values() for run in runs]

    async def _train(self, entry: SessionEntry, training: Training) -> Reply:
        try:
            with self._turns.in_use(entry) as use:
                record = await self._running.train(entry, training, has_waiters=lambda: use.waiting > 0)
        finally:
            self._runs[entry] = [run for run in self._runs[entry] if run.training is not training]
            if not self._runs[entry]:
                del self._runs[entry]
        warnings = await self._convergence_warnings(entry) if training.stopped == "converged" else record["warnings"]
        return training.reply() | {"warnings": [*warnings, *training.warnings], "session": self.describe(entry, record)}

    async def _convergence_warnings(self, entry: SessionEntry) -> list[Reply]:
        try:
            return planning.shortfall_warnings(await self.optimum(entry, _CONVERGENCE_CHECK_SECONDS))
        except OverLimit:
            detail = tr("The values have stopped changing, but the world is too large for a quick check. See /optimal.")
            return [{"code": "optimum_not_checked", "detail": detail}]

    async def _analyse(self, entry: SessionEntry, prepare: Callable[[BaseSession], Callable[[], T]]) -> T:
        """Prepares an analysis in the session's turn, and runs it without blocking the session."""
        return await asyncio.get_running_loop().run_in_executor(self._analysis_threads, await self.read(entry, prepare))


def _bandit(session: BaseSession) -> BanditSession:
    assert isinstance(session, BanditSession)
    return session


async def _stop_and_wait(runs: list[Run]) -> None:
    for run in runs:
        run.training.stop()
    if runs:
        await asyncio.wait([run.reply for run in runs])
