"""Pickles for learnd's own workers, written without keeping the GIL from predictions for long."""

import io
import pickle
from collections.abc import Callable
from typing import Any

import polars as pl

_ROWS_IN_A_PIECE = 100_000


def dump(value: object, file: io.BufferedIOBase) -> None:
    _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    file.flush()


def dumps(value: object) -> bytes:
    file = _Pieces()
    dump(value, file)
    return b"".join(file.pieces)  # Unlike BytesIO, this copies without the GIL.


def call_pickled(job: bytes, report: Callable[[bytes], None]) -> Any:
    """Runs a pickled job. A supervisor can pass one on without its libraries or its memory."""
    function, arguments = pickle.loads(job)
    return function(*arguments, lambda progress: report(pickle.dumps(progress)))


class _Pieces(io.BufferedIOBase):
    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, data: Any) -> int:
        self.pieces.append(bytes(data))
        return len(self.pieces[-1])


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """Pickles a frame in slices. Its own pickling holds the GIL throughout: a second or two for 400 MB."""
        if not isinstance(value, pl.DataFrame) or value.is_empty():
            return NotImplemented
        file: Any = _Pieces()
        pl.concat(value.iter_slices(_ROWS_IN_A_PIECE), rechunk=False).write_ipc_stream(file)
        return _frame, (file.pieces,)


def _frame(pieces: list[bytes]) -> pl.DataFrame:
    stream = b"".join(pieces)
    pieces.clear()
    return pl.read_ipc_stream(stream).rechunk()
