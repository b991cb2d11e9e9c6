"""Stops a request's work when its client has gone."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.types import Receive, Scope

from app.api.http.state import is_repeatable, state_of


@asynccontextmanager
async def while_connected(scope: Scope, receive: Receive) -> AsyncIterator[None]:
    """Makes the work in the block raise Abandoned if the client leaves. The body must have been read."""
    state = state_of(scope)
    # With an Idempotency-Key, the client will come back for the reply.
    if is_repeatable(state):
        yield
        return

    async def watch() -> None:
        for _ in range(2):  # The first message may be the empty body of a GET.
            if (await receive())["type"] == "http.disconnect":
                return claim.abandoned.set()
        return None

    with state["services"].budget.claim() as claim:
        watcher = asyncio.create_task(watch())
        try:
            yield
        finally:
            watcher.cancel()
