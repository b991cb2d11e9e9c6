"""Runs an operation with a large body in a worker process, which keeps the models of its last batches."""

from collections.abc import Callable
from functools import partial
from typing import Any

from app.api.predicting.operation import Call, Operation, Rendered
from app.errors import LearndError
from app.lru import LruCache
from app.messages import language
from app.ml import stored
from app.ml.arrays import Array
from app.ml.families import load_model
from app.ml.model import FrozenModel, TableModel
from app.services import Services
from app.services.models import LoadedModel
from app.services.sources import Sources

_models: LruCache[str, FrozenModel] = LruCache(max_bytes=2**27)
"""Used in a worker only."""


async def run_in_worker(
    services: Services, operation: Operation[Any, Any], body: bytes, call: Call, loaded: LoadedModel
) -> Rendered:
    arguments = (operation, call, loaded.id, loaded.reference, language.get())
    try:
        saved = partial(stored.save, loaded.model)
        (head, counts), reply = await services.workers.run_batch(_run, body, arguments, saved)
    except LearndError as error:
        if error.code == "internal":  # A 500, as it would be in a thread.
            raise RuntimeError("The worker that answers large bodies failed.") from None
        raise
    if counts is not None and isinstance(loaded.model, TableModel) and loaded.model.sketch:
        services.sources.tallies.add(loaded.id, loaded.model.sketch, counts)
    return head._replace(body=reply)


def _run(
    body: bytes,
    fetch_model: Callable[[], bytes],
    operation: Operation[Any, Any],
    call: Call,
    model_id: str,
    reference: str,
    reply_language: str,
) -> tuple[tuple[Rendered, Array | None], bytes]:
    """Returns the reply's headers and the counts of the predicted rows, and apart from them its body."""
    language.set(reply_language)
    if (model := _models.get(model_id)) is None:
        saved = fetch_model()
        model = load_model(saved)
        _models.put(model_id, model, len(saved))
    model = model.restricted if call.has_predict_key else model
    sources = Sources(call.limits)
    rendered = operation.run(body, call, LoadedModel(model_id, reference, model), sources)
    return (rendered._replace(body=b""), sources.tallies.of_model(model_id)), rendered.body
