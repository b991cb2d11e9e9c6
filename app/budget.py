"""The memory that requests share.

A request or a training has a `Claim`. Code that is about to allocate much calls `reserve`, which waits until that fits
beside what the process family uses and what other claims have reserved. Long loops call `stop_if_abandoned`. Without a
claim, as in a worker, both do nothing.
"""

import asyncio
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal

import psutil

from app.errors import Busy, LearndError, OverLimit
from app.limits import USABLE_SHARE, Limits, spare_bytes
from app.memory import ProcessFamily, give_back_freed_memory
from app.messages import tr

Purpose = Literal["body", "text", "json", "table", "reply", "work"]

_STEP_BYTES = 2**22
"""Less than this is not reserved, and more is rounded up to it."""
_POLL_SECONDS = 0.1
_RECLAIM_SECONDS = 1.5
_SETTLING_SECONDS = 3
"""Allocators take a second or two to give freed memory back."""


class Abandoned(Exception):
    """Nobody waits for this work any more."""


@dataclass(eq=False)
class Claim:
    budget: "Budget"
    max_wait_seconds: float
    abandoned: threading.Event = field(default_factory=threading.Event)
    reserved: dict[Purpose, int] = field(default_factory=dict)
    body_bytes: int = 0
    is_waiting: bool = False
    has_ended: bool = False
    """A context can outlive its claim: a pipelined request, for one, starts in a copy of the previous one's."""
    used_at_start: float = math.inf
    """The family's memory at the first reservation. Growth since then is taken as part of what is reserved."""

    def settle(self) -> None:
        """Ends the reservations, when what they were for is allocated and so is measured."""
        self.reserved, self.used_at_start = {}, math.inf


_current: ContextVar[Claim | None] = ContextVar("claim", default=None)


def _current_claim() -> Claim | None:
    return claim if (claim := _current.get()) and not claim.has_ended else None


def reserve(purpose: Purpose, n_bytes: int) -> None:
    """Waits until `n_bytes` fit, or raises Busy or OverLimit. For each purpose, the largest amount counts."""
    if n_bytes <= _STEP_BYTES or (claim := _current_claim()) is None or n_bytes <= claim.reserved.get(purpose, 0):
        return
    if asyncio._get_running_loop() is None:  # The event loop does only small work, and must never wait.
        for pause in claim.budget.attempts(claim, purpose, n_bytes):
            time.sleep(pause)


def stop_if_abandoned() -> None:
    if (claim := _current_claim()) and claim.abandoned.is_set():
        raise Abandoned


class Budget:
    def __init__(self, limits: Limits) -> None:
        assert limits.memory_bytes is not None
        self.family = ProcessFamily()
        self.reclaimers: list[Callable[[int], None]] = []
        """Each is called with the bytes that are lacking, and frees memory that only saves time."""
        self._memory_bytes, self._max_wait_seconds = limits.memory_bytes, limits.max_memory_wait_seconds
        self._ceiling, self._spare = int(limits.memory_bytes * USABLE_SHARE), spare_bytes(limits.memory_bytes)
        # Requests that wait for memory hold their bodies, which must leave enough for one of them to go on.
        self._max_body_bytes = max(self._spare // 4, limits.max_body_bytes)
        self._claims: dict[Claim, None] = {}
        """Those that have asked for memory, oldest first."""
        self._last_active = self._next_reclaim = 0.0
        self._lock = threading.Lock()

    @contextmanager
    def claim(self, max_wait_seconds: float | None = None) -> Iterator[Claim]:
        """Gives the current context a claim, unless it has one. Threads that copy the context share it."""
        if claim := _current_claim():
            yield claim
            return
        claim = Claim(self, max_wait_seconds or self._max_wait_seconds)
        token = _current.set(claim)
        try:
            yield claim
        finally:
            _current.reset(token)
            claim.has_ended = True
            self.release(claim)

    def release(self, claim: Claim) -> None:
        """Ends what a claim has reserved, and with it the waiting of others for its work to end."""
        if claim in self._claims:
            self._last_active = time.monotonic()
            claim.settle()
            claim.body_bytes = 0
            self._claims.pop(claim, None)

    async def admit_body(self, claim: Claim, n_bytes: int) -> None:
        """As `reserve`, for a body that is yet to be read. Joining its pieces takes as much again."""
        attempts = self.attempts(claim, "body", min(2 * n_bytes, self._spare), n_bytes)
        while pause := await asyncio.to_thread(next, attempts, 0):
            await asyncio.sleep(pause)

    def note_reply(self, claim: Claim) -> None:
        """Records that a claim holds only its reply, so that others wait for it to be sent."""
        claim.settle()
        claim.body_bytes, self._claims[claim] = 0, None

    def attempts(self, claim: Claim, purpose: Purpose, n_bytes: int, body_bytes: int = 0) -> Iterator[float]:
        """Tries to reserve until it can, and yields the seconds to wait between tries."""
        if purpose != "body" and claim.reserved.keys() == {"body"}:
            claim.settle()
        wanted = claim.reserved | {purpose: -(-n_bytes // _STEP_BYTES) * _STEP_BYTES}
        total, started, was_alone = sum(wanted.values()), time.monotonic(), True
        if total > self._spare + _STEP_BYTES:
            raise self._too_large(total, self._spare)
        try:
            while (free := self._try(claim, wanted, body_bytes or claim.body_bytes)) is not None:
                if claim.abandoned.is_set():
                    raise Abandoned
                self._reclaim(total - free)
                now, claims = time.monotonic(), list(self._claims)
                was_alone &= len(claims) == 1
                # When all claims wait, no memory will come free until one of them gives up: the newest of the least
                # patient, so that a queued training outlasts a request, which its client can repeat.
                is_stuck = all(each.is_waiting for each in claims) and claim is min(
                    reversed(claims), key=lambda each: each.max_wait_seconds, default=None
                )
                if is_stuck and now - max(started, self._last_active) > _SETTLING_SECONDS:
                    raise self._too_large(total, free) if was_alone else self._busy()
                if now - started > claim.max_wait_seconds:
                    raise self._busy()
                yield _POLL_SECONDS
        finally:
            claim.is_waiting = False
            if claim.has_ended:  # Its request was cancelled while this thread waited.
                self.release(claim)

    def check_worker(self, worker: psutil.Process) -> float:
        """Raises if the family is out of memory and this is its largest worker. Returns the bytes that are free."""
        if (free := self._ceiling - self.family.used_bytes()) >= 0:
            if free < self._spare // 2:
                self.family.measure_sharing(worker)
            if free < self._spare // 4 and time.monotonic() >= self._next_reclaim:
                threading.Thread(target=self._reclaim, args=[self._spare // 4 - free], daemon=True).start()
            return free
        sizes = self.family.worker_bytes()
        if (own := sizes.get(worker, 0)) < max(sizes.values(), default=0):
            return free
        if len(self._claims) > 1 and own < self._spare * 3 // 4:
            raise self._busy()
        raise OverLimit(
            tr(
                "The work took more memory than the limit memory_bytes ({memory_bytes:,}) leaves for it, and was "
                "stopped. Try fewer rows or a smaller model.",
                memory_bytes=self._memory_bytes,
            )
        )

    def _try(self, claim: Claim, wanted: dict[Purpose, int], body_bytes: int) -> int | None:
        """Reserves, and returns None. If it cannot, returns the bytes that are free, whatever others have reserved."""
        with self._lock:
            self._claims[claim] = None
            self.family.find_children()
            others = [each for each in list(self._claims) if each is not claim]
            promised = sum(sum(each.reserved.values()) for each in others if not each.is_waiting)
            total = sum(wanted.values())
            used = self.family.used_bytes()
            allocated = min(max(0, used - claim.used_at_start), sum(claim.reserved.values()))
            has_room = used + promised + total - allocated <= self._ceiling
            bodies = body_bytes + sum(each.body_bytes for each in others)
            if has_room and (body_bytes == claim.body_bytes or bodies <= self._max_body_bytes):
                claim.used_at_start = claim.used_at_start if claim.reserved else used
                claim.reserved, claim.body_bytes, claim.is_waiting = wanted, body_bytes, False
                return None
            # From now on, growth is the work of others.
            claim.is_waiting, claim.used_at_start = True, math.inf
            return self._ceiling - used

    def _reclaim(self, lacking: int) -> None:
        if lacking > 0 and (now := time.monotonic()) >= self._next_reclaim:
            self._next_reclaim = now + _RECLAIM_SECONDS
            for reclaim in self.reclaimers:
                reclaim(lacking)
            give_back_freed_memory()

    def _busy(self) -> LearndError:
        return Busy(
            tr(
                "Other work holds the memory that this needs, of the limit memory_bytes ({memory_bytes:,}). "
                "Try again soon.",
                memory_bytes=self._memory_bytes,
            )
        )

    def _too_large(self, n_bytes: int, free: int) -> LearndError:
        return OverLimit(
            tr(
                "This needs about {n_bytes:,} bytes of memory, and the limit memory_bytes ({memory_bytes:,}) leaves "
                "{free:,} for it. Use fewer rows or columns.",
                n_bytes=n_bytes,
                memory_bytes=self._memory_bytes,
                free=max(0, free),
            )
        )
