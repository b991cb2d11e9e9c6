"""Strict JSON and CSV replies."""

from typing import Any

import numpy as np
import orjson
import polars as pl
from fastapi import Request, Response
from pydantic import BaseModel

from app.messages import ENGLISH, language, translate
from app.tables.output import to_csv

_SLICE_ITEMS = 1_000
_ENGLISH = orjson.OPT_SERIALIZE_NUMPY
_TRANSLATING = _ENGLISH | orjson.OPT_PASSTHROUGH_SUBCLASS

CSV_REPLY: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


def _plain(value: Any) -> Any:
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
    """Returned by a route directly, this skips the check against its `response_model`: for large or hot replies."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        return to_json(content)


class LongJson(Json):
    """For an object of long lists, written in a thread. orjson holds the GIL, so it gets a slice at a time."""

    def render(self, content: dict[str, Any]) -> bytes:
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


def header(request: Request, name: bytes) -> str:
    """Empty if there is none. `request.headers.get` takes five times as long, which a prediction would feel."""
    for each, value in request.scope["headers"]:
        if each == name:
            return str(value, "latin-1")
    return ""


def wants_csv(request: Request) -> bool:
    return "text/csv" in header(request, b"accept").lower()


def csv_reply(frame: pl.DataFrame) -> Response:
    return Response(to_csv(frame), media_type="text/csv", headers={"x-content-type-options": "nosniff"})
