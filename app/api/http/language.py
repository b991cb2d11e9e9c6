"""Chooses the language of a reply's messages from the header Accept-Language."""

import re
from functools import lru_cache

from app.messages import CATALOGUES, ENGLISH

_RANGE = re.compile(r"([a-z]+)[-a-z0-9]*\s*(?:;\s*q\s*=\s*([01](?:\.[0-9]*)?))?")
_LONGEST_HEADER = 256


@lru_cache(64)
def preferred_language(header: bytes) -> str:
    """Returns the available language with the highest weight, or English."""
    weights = [
        (name, float(weight or 1))
        for name, weight in _RANGE.findall(header[:_LONGEST_HEADER].decode("latin-1").lower())
    ]
    available = [(name, weight) for name, weight in weights if weight and name in (ENGLISH, *CATALOGUES)]
    return max(available, key=lambda pair: pair[1], default=(ENGLISH, 1))[0]
