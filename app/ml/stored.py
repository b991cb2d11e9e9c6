"""Typed objects that hold NumPy arrays, and their file format: safetensors with one JSON document inside."""

import hashlib
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

import numpy as np
import orjson
import safetensors.numpy
from pydantic import (
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
)
from safetensors import SafetensorError
from scipy import sparse

from app.errors import InvalidInput, OverLimit
from app.limits import Limits
from app.messages import dump_messages, restore_messages, tr
from app.ml.arrays import Array, Matrix, within
from app.schema import FailingFast
from app.tables.reading.json_text import checked_json

FORMAT_VERSION = 2
"""Format 1 is format 2 without the fields that have defaults, so it needs no migration."""
_DOCUMENT_LIMITS = Limits(max_json_depth=100)
"""Not the server's own, so that a stored model opens whatever those are set to."""

T = TypeVar("T")
_name_of = cache(str)
"""NumPy takes longer to name a dtype than SHA-256 takes over a small array."""


class Stored(FailingFast):
    """Part of a saved model. It may come from an imported file, so validators check what compiled code relies on."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def require(condition: object, what: str) -> None:
    if not condition:
        raise ValueError(what)


def _put(array: Array, info: SerializationInfo) -> str:
    assert info.context is not None
    name = f"array{len(info.context)}"
    info.context[name] = array
    return name


def _array(dtype: type, ndim: int) -> Callable[[Any, ValidationInfo], Array]:
    def validate(value: Any, info: ValidationInfo) -> Array:
        if info.context is not None:
            require(isinstance(value, str) and value in info.context, "an array is missing")
            # Each is used once, so that the work is in proportion to the file.
            value = info.context.pop(value)
            require(value.dtype == dtype, "an array has the wrong type")
        # safetensors scrambles other layouts, and numba would compile again for each.
        array: Array = np.require(value, dtype, ["C", "A", "W"])
        require(array.ndim == ndim and (array.size or max(array.shape) < 2**24), "an array has the wrong shape")
        require(array.dtype.kind != "f" or np.isfinite(array).all(), "a number is not finite")
        return array

    return validate


Floats = Annotated[Array, PlainValidator(_array(np.float64, 1)), PlainSerializer(_put)]
FloatRows = Annotated[Array, PlainValidator(_array(np.float64, 2)), PlainSerializer(_put)]
Indices = Annotated[Array, PlainValidator(_array(np.int32, 1)), PlainSerializer(_put)]
Flags = Annotated[Array, PlainValidator(_array(np.bool_, 1)), PlainSerializer(_put)]
Hashes = Annotated[Array, PlainValidator(_array(np.uint64, 1)), PlainSerializer(_put)]


def _put_matrix(x: Matrix, info: SerializationInfo) -> Any:
    if isinstance(x, np.ndarray):
        return _put(x, info)
    indices, starts = (_put(part.astype(np.int32, copy=False), info) for part in (x.indices, x.indptr))
    return {"values": _put(x.data, info), "indices": indices, "starts": starts, "width": x.shape[1]}


def _matrix(value: Any, info: ValidationInfo) -> Matrix:
    if sparse.issparse(value):
        return sparse.csr_array(value)
    if not isinstance(value, dict):
        return _array(np.float64, 2)(value, info)
    values = _array(np.float64, 1)(value.get("values"), info)
    indices, starts = (_array(np.int32, 1)(value.get(part), info) for part in ("indices", "starts"))
    width = value.get("width")
    require(isinstance(width, int) and 0 < width < 2**31 and within(indices, width), "a column is out of range")
    require(len(starts) > 1 and within(starts, len(values) + 1) and (np.diff(starts) >= 0).all(), "rows overlap")
    return sparse.csr_array((values, indices, starts), shape=(len(starts) - 1, width))


Points = Annotated[Matrix, PlainValidator(_matrix), PlainSerializer(_put_matrix)]


def save(content: Stored) -> bytes:
    arrays: dict[str, Array] = {"format": np.array([FORMAT_VERSION], np.int32)}
    document = content.model_dump(context=arrays)
    for name, part in (("document", document), ("messages", dump_messages(document))):
        arrays[name] = np.frombuffer(orjson.dumps(part, option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)
    return safetensors.numpy.save(arrays | {"sha256": _digest(arrays)})


def load(data: bytes, kind: TypeAdapter[T]) -> T:
    try:
        arrays = safetensors.numpy.load(data)
        version, digest = arrays["format"].item(), arrays.pop("sha256")
        if version > FORMAT_VERSION:
            detail = tr(
                "This model has format {version}, and this learnd reads up to {format_version}. Upgrade learnd.",
                version=version,
                format_version=FORMAT_VERSION,
            )
            raise InvalidInput(detail, code="newer_format")
        require(np.array_equal(digest, _digest(arrays)), "its checksum does not match")
        document = _parsed(arrays["document"])
        restore_messages(document, _parsed(arrays["messages"]) if "messages" in arrays else [])
        return kind.validate_python(document, context=arrays)
    except OverLimit:
        raise damaged("its description is too large or too deeply nested") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise damaged(str(error)) from None


def _parsed(text: Array) -> Any:
    return orjson.loads(checked_json(text.tobytes(), _DOCUMENT_LIMITS))


def damaged(reason: str) -> InvalidInput:
    detail = tr(
        "This is not a whole learnd model ({diagnostic}). Send the bytes of GET /v1/models/{{model}}/export.",
        diagnostic=reason[:200],
    )
    return InvalidInput(detail, code="damaged_model")


def _digest(arrays: dict[str, Array]) -> Array:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(f"{name}{_name_of(arrays[name].dtype)}{arrays[name].shape}".encode())
        digest.update(arrays[name].reshape(-1).data)
    return np.frombuffer(digest.digest(), np.uint8)
