"""The three steps of every request that uses a model: parse, predict, render.

The steps take and return plain data, so the same code runs on the event loop, in a thread or in a worker process.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from app.api.http.bodies import is_json
from app.budget import reserve
from app.limits import Limits
from app.services.models import LoadedModel
from app.services.sources import Sources
from app.tables.reading.json_text import reserve_for_json

Query = TypeVar("Query")
Result = TypeVar("Result")

SMALL_BODY_BYTES = 2**16
_BYTES_PER_FILE_BYTE = 4


class Call(NamedTuple):
    """What an operation may know of an HTTP request, apart from its body."""

    media_type: str
    query_string: bytes
    wants_csv: bool
    accept_encoding: bytes
    json_length: bytes
    """The header Inference-Header-Content-Length of /v2."""
    has_predict_key: bool
    limits: Limits


class Rendered(NamedTuple):
    body: bytes
    headers: Sequence[tuple[bytes, bytes]] = ((b"content-type", b"application/json"),)


class Operation(ABC, Generic[Query, Result]):
    description: ClassVar[str]
    """Of its route, in OpenAPI."""
    openapi_extra: ClassVar[dict[str, Any]]
    """Its body and query parameters, which FastAPI does not see."""

    @abstractmethod
    def parse(self, body: bytes, call: Call, loaded: LoadedModel) -> Query: ...

    @abstractmethod
    def predict(self, query: Query, call: Call, loaded: LoadedModel, sources: Sources) -> Result: ...

    @abstractmethod
    def render(self, result: Result, query: Query, call: Call) -> Rendered: ...

    def parse_if_quick(self, body: bytes, call: Call, loaded: LoadedModel) -> Query | None:
        """Parses a body, unless that would take too long or too much memory for the event loop."""
        return self.parse(body, call, loaded) if len(body) <= SMALL_BODY_BYTES else None

    def is_quick(self, query: Query, call: Call, loaded: LoadedModel, n_bytes: int) -> bool:
        """Whether predicting and rendering take less time than a hand-over to a thread would."""
        return False

    def is_single(self, query: Query) -> bool:
        """Whether it asks about one row or basket."""
        return False

    def check_unparsed(self, body: bytes, call: Call) -> None:
        """Refuses a large body for what can be counted without parsing it, and reserves memory for it."""
        reserve("text", 2 * len(body))
        if is_json(body, call.media_type) and not call.json_length:
            reserve_for_json(body, call.limits)
        else:
            reserve("table", _BYTES_PER_FILE_BYTE * len(body))

    def run(self, body: bytes, call: Call, loaded: LoadedModel, sources: Sources) -> Rendered:
        return self.finish(self.parse(body, call, loaded), call, loaded, sources)

    def finish(self, query: Query, call: Call, loaded: LoadedModel, sources: Sources) -> Rendered:
        return self.render(self.predict(query, call, loaded, sources), query, call)
