"""A call of `train`, in short turns between which other calls can use the session."""

import time
from collections.abc import Callable

import numpy as np

from app.errors import OverLimit
from app.limits import Limits
from app.messages import tr
from app.rl import views
from app.rl.fields import Reply
from app.rl.records import NO_ACTION, TRANSITION
from app.rl.requests import TrainRequest
from app.rl.session import NO_TOLERANCE, Session

_EPISODES, _TOLERANCE = 100_000, 0.0001
_BURST_SECONDS = 0.003
# What a snapshot costs beside its values, counted in values.
_SNAPSHOT_OVERHEAD = 10


class Training:
    def __init__(self, request: TrainRequest, limits: Limits) -> None:
        if "max_seconds" in request.model_fields_set and request.max_seconds > limits.max_training_seconds:
            detail = tr(
                "max_seconds is over {limit:g}, the limit max_training_seconds.", limit=limits.max_training_seconds
            )
            raise OverLimit(detail, pointer="/max_seconds")
        self.episodes = self.steps = 0
        self.stopped: str | None = None
        self._request = request
        self._goal = request.episodes or _EPISODES
        default_tolerance = _TOLERANCE if request.episodes is None else NO_TOLERANCE
        self._tolerance = default_tolerance if request.tolerance is None else float(request.tolerance)
        self._snapshots: list[Reply] = []
        self._deadline = time.monotonic() + min(request.max_seconds, limits.max_training_seconds)
        self._last_episode: Reply | None = None
        self._stop_requested = False
        self._burst_steps = 16
        self._quiet = self._revision = 0
        self._measured_episode, self._values_before = 0, np.zeros((0, 0))
        self._log = np.zeros(1, TRANSITION)

    def begin(self, session: Session) -> Session:
        session.require_table("train")
        limits, every = session.limits, self._request.snapshot_every
        most = max(1, limits.max_rl_cells // (session.learner.cells.size + _SNAPSHOT_OVERHEAD))
        if every and self._goal // every > most:
            raise OverLimit(
                tr(
                    "A reply holds at most {limit:,} snapshots of this table (the limit max_rl_cells). For "
                    "{episodes:,} episodes, set snapshot_every to {every:,} or more.",
                    limit=most,
                    episodes=self._goal,
                    every=self._goal // (most + 1) + 1,
                ),
                pointer="/snapshot_every",
            )
        return session

    def stop(self) -> None:
        self._stop_requested = True

    def take_turn(self, session: Session, has_waiters: Callable[[], bool], seconds: float) -> None:
        """Trains for up to `seconds`, and ends early once another call waits for the session."""
        if session.revision != self._revision:
            # Another call changed the session, so the quiet episodes so far prove nothing.
            self._quiet = 0
        turn_ends = time.monotonic() + seconds
        while self.stopped is None and (now := time.monotonic()) < turn_ends:
            if self._stop_requested:
                self.stopped = "request"
            elif now >= self._deadline:
                self.stopped = "time"
            else:
                self._burst(session)
                if has_waiters():
                    break
        self._revision = session.revision
        if self.episodes:
            self._last_episode = views.history(session, slice(-1, None))["items"][0]

    def progress(self) -> Reply:
        return {"episodes": self.episodes, "steps": self.steps, "last_episode": self._last_episode}

    def reply(self) -> Reply:
        snapshots = self._snapshots if self._request.snapshot_every else None
        return {"episodes": self.episodes, "steps": self.steps, "stopped": self.stopped, "snapshots": snapshots}

    def _burst(self, session: Session) -> None:
        """Runs as many steps as have lately taken a few milliseconds, because compiled code cannot be interrupted."""
        clock, every = session.learner.clock, self._request.snapshot_every
        episodes_before, steps_before, started = int(clock["episodes"]), int(clock["steps"]), time.perf_counter()
        episodes = min(self._goal - self.episodes, every - self.episodes % every if every else self._goal)
        self._quiet, converged = session.run(
            self._log, self._burst_steps, episodes, NO_ACTION, self._tolerance, self._quiet
        )
        finished, taken = int(clock["episodes"]) - episodes_before, int(clock["steps"]) - steps_before
        affordable = int(taken * _BURST_SECONDS / (time.perf_counter() - started + 1e-9))
        self._burst_steps = max(1, min(affordable, 4 * self._burst_steps))
        self.episodes += finished
        self.steps += taken
        if every and finished and self.episodes % every == 0:
            self._snapshots.append({"episode": int(clock["episodes"]), "values": views.values(session)})
        if converged and self._has_settled(session):
            self.stopped = "converged"
        elif self.episodes == self._goal:
            self.stopped = "episodes"

    def _has_settled(self, session: Session) -> bool:
        """Confirms convergence. If small updates could add up on a loop, a whole episode's change is measured."""
        last, values = session.learner.history[-1], session.learner.cells["value"]
        if last["max_change"] * last["steps"] * (1 + session.rule.planning_steps) <= self._tolerance:
            return True
        if last["episode"] != self._measured_episode:
            self._measured_episode, self._values_before = last["episode"] + 1, values.copy()
            return False
        if np.abs(values - self._values_before).max() > self._tolerance:
            self._quiet = 0
        return self._quiet > 0
