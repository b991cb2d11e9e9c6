"""Chooses the language of a reply's messages from the header Accept-Language."""

import re
from functools import lru_cache

from starlette.types import ASGIApp, Receive, Scope, Send

from app.messages import CATALOGUES, ENGLISH, language

_RANGE = re.compile(r"([a-z]+)[-a-z0-9]*\s*(?:;\s*q\s*=\s*([01](?:\.[0-9]*)?))?")
_LONGEST_HEADER = 256


class Language:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        chosen = ENGLISH
        for name, value in scope.get("headers", ()):
            if name == b"accept-language":
                chosen = preferred_language(value[:_LONGEST_HEADER])
        language.set(chosen)
        await self._app(scope, receive, send)


@lru_cache(64)
def preferred_language(header: bytes) -> str:
    """Returns the available language with the highest weight, or English."""
    weights = [(name, float(weight or 1)) for name, weight in _RANGE.findall(header.decode("latin-1").lower())]
    available = [(name, weight) for name, weight in weights if weight and name in (ENGLISH, *CATALOGUES)]
    return max(available, key=lambda pair: pair[1], default=(ENGLISH, 1))[0]
