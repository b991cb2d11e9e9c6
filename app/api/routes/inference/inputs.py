"""Input tensors, as the rows that a model reads."""

import math
import struct
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from app.api.routes.inference.schemas import InputTensor
from app.errors import InvalidInput, OverLimit, listed, nearest, shown
from app.limits import Limits
from app.messages import joined, tr
from app.ml.arrays import Array
from app.ml.features.rows import ArrayRows, JsonRows, RawRows
from app.ml.model import TableModel

DTYPES = {
    "BOOL": np.dtype("?"),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
}
LENGTH = struct.Struct("<I")
"""Comes before each element of a binary BYTES tensor."""


class _Tensor(NamedTuple):
    sent: InputTensor
    binary: memoryview | None
    position: int

    def refusal(self, detail: str) -> InvalidInput:
        return InvalidInput(
            tr("The input {name} {detail}", name=shown(self.sent.name), detail=detail),
            pointer=f"/inputs/{self.position}",
        )


def rows_of(inputs: Sequence[InputTensor], binary: memoryview, model: TableModel, limits: Limits) -> RawRows:
    tensors, names = _with_bytes(inputs, binary), model.reader.names
    _check_size(inputs, limits)
    if len(tensors) == 1 and _is_matrix(tensors[0].sent, model):
        values, width = _values(tensors[0]), len(names)
        if isinstance(values, np.ndarray):
            return ArrayRows(values.reshape(-1, width), names)
        return JsonRows([values[start : start + width] for start in range(0, len(values), width)], names)
    return JsonRows(list(map(list, zip(*map(_cells, _columns(tensors, names)), strict=True))), names)


def _check_size(inputs: Sequence[InputTensor], limits: Limits) -> None:
    """Refuses inputs over the limits before any decoding, since a byte of a tensor may become a Python object."""
    for count, what, limit in (
        (max(sent.shape[0] for sent in inputs), tr("rows"), "max_json_predictions"),
        (sum(math.prod(sent.shape) for sent in inputs), tr("values"), "max_json_values"),
    ):
        if count > (most := getattr(limits, limit)):
            raise OverLimit(
                tr(
                    "The inputs have {count:,} {what}, and {limit} is {most:,}. Send fewer rows at a time.",
                    count=count,
                    what=what,
                    limit=limit,
                    most=most,
                )
            )


def _with_bytes(inputs: Sequence[InputTensor], binary: memoryview) -> list[_Tensor]:
    tensors, start = [], 0
    for position, sent in enumerate(inputs):
        size = sent.parameters.binary_data_size if sent.parameters else None
        tensors.append(_Tensor(sent, None if size is None else binary[start : start + size], position))
        if (size is None) == (sent.data is None):
            raise tensors[-1].refusal(tr("needs either `data` or the parameter `binary_data_size`."))
        start += size or 0
    if start != len(binary):
        raise InvalidInput(
            tr(
                "The inputs' binary_data_size add up to {start:,}, but {n_binary:,} bytes follow the JSON. The header "
                "Inference-Header-Content-Length says where that ends.",
                start=start,
                n_binary=len(binary),
            )
        )
    return tensors


def _is_matrix(sent: InputTensor, model: TableModel) -> bool:
    names = model.reader.names
    if len(names) > 1:
        return sent.shape[1:] == [len(names)]
    # A tensor that is named after another column is not this model's one feature.
    return sent.shape[1:] in ([], [1]) and (sent.name == names[0] or sent.name not in model.source_columns)


def _columns(tensors: Sequence[_Tensor], names: Sequence[str]) -> list[_Tensor]:
    by_name: dict[str, _Tensor] = {}
    for tensor in tensors:
        if by_name.setdefault(tensor.sent.name, tensor) is not tensor:
            raise tensor.refusal(tr("is given twice."))
    if missing := [name for name in names if name not in by_name]:
        if len(tensors) == 1 and tensors[0].sent.name not in names:
            detail = tr(
                "has the shape {shape}. Send [rows, {width}], with the columns {names}, or a tensor for each.",
                shape=tensors[0].sent.shape,
                width=len(names),
                names=listed(names),
            )
            raise tensors[0].refusal(detail)
        misspelt = nearest(missing[0], by_name.keys() - set(names))
        hint = misspelt and tr("Is {given} meant for {name}?", given=shown(misspelt), name=shown(missing[0]))
        detail = joined([tr("No input is named {names}.", names=listed(missing)), hint])
        raise InvalidInput(detail, code="missing_column", pointer="/inputs")
    columns = [by_name[name] for name in names]
    n_rows = columns[0].sent.shape[0]
    for column in columns:
        if column.sent.shape not in ([n_rows], [n_rows, 1]):
            raise column.refusal(
                tr(
                    "has the shape {shape}, and not [{n_rows}] or [{n_rows}, 1].",
                    shape=column.sent.shape,
                    n_rows=n_rows,
                )
            )
    return columns


def _cells(tensor: _Tensor) -> list[Any]:
    values = _values(tensor)
    return values if isinstance(values, list) else [None if cell != cell else cell for cell in values.tolist()]


def _values(tensor: _Tensor) -> Array | list[Any]:
    """Returns the tensor's values as a flat sequence, checked against its shape."""
    sent, binary = tensor.sent, tensor.binary
    count = math.prod(sent.shape)
    if binary is not None and sent.datatype != "BYTES":
        dtype = DTYPES[sent.datatype]
        if len(binary) != count * dtype.itemsize:
            detail = tr(
                "has {n_bytes:,} bytes, but {datatype} of the shape {shape} takes {needed:,}.",
                n_bytes=len(binary),
                datatype=sent.datatype,
                shape=sent.shape,
                needed=count * dtype.itemsize,
            )
            raise tensor.refusal(detail)
        return np.frombuffer(binary, np.uint8) != 0 if sent.datatype == "BOOL" else np.frombuffer(binary, dtype)
    values = _flat(tensor, sent.data or []) if binary is None else _texts(tensor, binary, count)
    if len(values) != count:
        raise tensor.refusal(
            tr(
                "has {n_values:,} values, but the shape {shape} needs {count:,}.",
                n_values=len(values),
                shape=sent.shape,
                count=count,
            )
        )
    return values


def _flat(tensor: _Tensor, data: list[Any]) -> list[Any]:
    shape = tensor.sent.shape
    if len(shape) == 1 or not data or type(data[0]) is not list:
        return data
    if any(type(row) is not list or len(row) != shape[1] for row in data):
        raise tensor.refusal(
            tr(
                "has the shape {shape}, so each of its nested rows needs {width:,} values.",
                shape=shape,
                width=shape[1],
            )
        )
    return list(chain.from_iterable(data))


def _texts(tensor: _Tensor, binary: memoryview, count: int) -> list[str]:
    texts: list[str] = []
    end = 0
    while end < len(binary):
        start = end + LENGTH.size
        if start > len(binary) or (end := start + LENGTH.unpack_from(binary, end)[0]) > len(binary):
            raise tensor.refusal(
                tr("ends inside element {n_texts:,}. Each is a 4-byte length and that many bytes.", n_texts=len(texts))
            )
        if len(texts) == count:
            raise tensor.refusal(tr("has more than the {count:,} elements of its shape.", count=count))
        try:
            texts.append(str(binary[start:end], "utf-8"))
        except UnicodeDecodeError:
            raise tensor.refusal(tr("has an element that is not UTF-8, at {n_texts:,}.", n_texts=len(texts))) from None
    return texts
