"""Strict JSON and CSV replies."""

import re
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
import polars as pl
from fastapi import Request, Response
from pydantic import BaseModel

from app.api.http.state import state_of
from app.messages import ENGLISH, language, translate
from app.schema import Notice
from app.tables.output import to_csv

_SLICE_ITEMS = 1_000
_WEIGHT = re.compile(rb";\s*q\s*=\s*([0-9]*\.?[0-9]+)")
_ENGLISH = orjson.OPT_SERIALIZE_NUMPY
_TRANSLATING = _ENGLISH | orjson.OPT_PASSTHROUGH_SUBCLASS

CSV_REPLY: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


def _plain(value: Any) -> Any:
    if type(value) is Notice:  # `model_dump` would take as long as the rest of a small reply.
        return vars(value)
    if isinstance(value, str):
        return translate(value)
    if isinstance(value, dict | list):
        return dict(value) if isinstance(value, dict) else list(value)
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=True)
    # What orjson passes on of NumPy: arrays of objects, and those that are not contiguous.
    return value.tolist()


def to_json(content: Any) -> bytes:
    """Renders JSON with its messages translated, arrays as lists, and null for a number that is not finite."""
    return orjson.dumps(content, default=_plain, option=_ENGLISH if language.get() == ENGLISH else _TRANSLATING)


class Json(Response):
    """A JSON reply that skips FastAPI's check against the route's `response_model`, which is slow."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return to_json(content)


def to_json_in_slices(content: dict[str, Any]) -> bytes:
    """Renders an object of long lists a slice at a time, since orjson holds the GIL for as long as a call takes."""
    pieces: list[bytes] = []
    for name, value in content.items():
        pieces += [b"," if pieces else b"{", to_json(name), b":"]
        if isinstance(value, list | np.ndarray) and len(value) > _SLICE_ITEMS:
            for start in range(0, len(value), _SLICE_ITEMS):
                pieces += [b"," if start else b"[", to_json(value[start : start + _SLICE_ITEMS])[1:-1]]
            pieces.append(b"]")
        else:
            pieces.append(to_json(value))
    return b"".join([*pieces, b"}"])


def wants_csv(request: Request) -> bool:
    return accepts_csv(state_of(request.scope)["headers"].get(b"accept", b""))


@lru_cache(64)
def accepts_csv(accept: bytes) -> bool:
    """Whether the header Accept prefers CSV to JSON. At equal weights, it does if it names CSV."""
    weights = {
        each.partition(b";")[0].strip(): float(weight[1]) if (weight := _WEIGHT.search(each)) else 1.0
        for each in accept.lower().split(b",")
    }
    csv, json = (
        next((weights[name] for name in (*names, b"*/*") if name in weights), 0.0)
        for names in ((b"text/csv", b"text/*"), (b"application/json", b"application/*"))
    )
    return csv > json or (csv == json > 0 and b"text/csv" in weights)


def csv_reply(frame: pl.DataFrame) -> Response:
    return Response(to_csv(frame), media_type="text/csv", headers={"x-content-type-options": "nosniff"})
