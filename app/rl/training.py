"""A call of `train`, in short turns between which other calls can use the session."""

import time
from collections.abc import Callable

import numpy as np

from app.errors import InvalidInput, OverLimit
from app.limits import Limits
from app.messages import tr
from app.rl import views
from app.rl.evaluation import trial_returns
from app.rl.fields import Reply
from app.rl.minimax import largest_error
from app.rl.records import NO_ACTION, TRANSITION
from app.rl.requests import TrainRequest
from app.rl.session import NO_TOLERANCE, Session
from app.rl.tiled_world import ControlWorld

_EPISODES, _TOLERANCE = 100_000, 0.0001
# An opponent can lead to positions that self-play reaches only rarely.
_EPISODES_OF_A_GAME = 1_000_000
_BURST_SECONDS = 0.003
# What a snapshot costs beside its values, counted in values.
_SNAPSHOT_OVERHEAD = 10
# In a control world the greedy policy is tried after so many episodes: briefly, and if it does well, at length.
_TRIAL_EVERY = 200
_TRIAL_EPISODES = (20, 500)


class Training:
    def __init__(self, request: TrainRequest, limits: Limits) -> None:
        if "max_seconds" in request.model_fields_set and request.max_seconds > limits.max_training_seconds:
            detail = tr(
                "max_seconds is over {limit:g}, the limit max_training_seconds.", limit=limits.max_training_seconds
            )
            raise OverLimit(detail, pointer="/max_seconds")
        self.episodes = self.steps = 0
        self.stopped: str | None = None
        self.warnings: list[Reply] = []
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
        session.require_own_world("train")
        for field in ("tolerance", "snapshot_every"):
            if isinstance(session.world, ControlWorld) and getattr(self._request, field) is not None:
                detail = tr(
                    "`{field}` needs a Q table, and this world is learned on tiles. Send `episodes`, or nothing to "
                    "train until it is solved.",
                    field=field,
                )
                raise InvalidInput(detail, code="wrong_kind", pointer=f"/{field}")
        if session.world.players == 2 and self._request.episodes is None:
            self._goal = _EPISODES_OF_A_GAME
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
        if self.stopped not in (None, "solved") and isinstance(session.world, ControlWorld):
            self.warnings = _unsolved_warnings(session, session.world)
        elif self.stopped in ("episodes", "time") and session.world.players == 2 and not self._request.episodes:
            detail = tr(
                "The values of some moves have not settled, so the agent may not play its best. Train again, or "
                "see /optimal for what its policy is worth."
            )
            self.warnings = [{"code": "not_converged", "detail": detail}]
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
        to_solve = session.world if isinstance(session.world, ControlWorld) and not self._request.episodes else None
        if to_solve:
            episodes = min(episodes, _TRIAL_EVERY - episodes_before % _TRIAL_EVERY)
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
        elif to_solve and finished and clock["episodes"] % _TRIAL_EVERY == 0 and _is_solved(session, to_solve):
            self.stopped = "solved"
        elif self.episodes == self._goal:
            self.stopped = "episodes"

    def _has_settled(self, session: Session) -> bool:
        """Confirms convergence. If small updates could add up on a loop, a whole episode's change is measured."""
        last, values = session.learner.history[-1], session.learner.cells["value"]
        if session.world.players == 2:
            # Quiet episodes say nothing of the positions that they missed.
            self._quiet = 0
            return largest_error(session.world, session.rule.gamma, values) <= self._tolerance
        if last["max_change"] * last["steps"] * (1 + session.rule.planning_steps) <= self._tolerance:
            return True
        if last["episode"] != self._measured_episode:
            self._measured_episode, self._values_before = last["episode"] + 1, values.copy()
            return False
        if np.abs(values - self._values_before).max() > self._tolerance:
            self._quiet = 0
        return self._quiet > 0


def _is_solved(session: Session, world: ControlWorld) -> bool:
    trials = (trial_returns(session, world, episodes) for episodes in _TRIAL_EPISODES)
    return all(returns.mean() >= world.aim.mean and returns.min() >= world.aim.worst for returns in trials)


def _unsolved_warnings(session: Session, world: ControlWorld) -> list[Reply]:
    if (reached := float(trial_returns(session, world, _TRIAL_EPISODES[0]).mean())) >= world.threshold:
        return []
    detail = tr(
        "The greedy policy's mean return is about {reached:.0f}, and Gymnasium calls this world solved at "
        "{threshold:g}. `train` without `episodes` goes on until it is.",
        reached=reached,
        threshold=world.threshold,
    )
    return [{"code": "not_solved", "detail": detail}]
