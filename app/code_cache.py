"""Keeps compiled functions on disk, in place of numba's own cache.

That one is keyed on a function's source file, so it runs old code after a constant or a callee has changed in another
file. It also raises where no folder is writable, and when the disk is full.
"""

import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from enum import EnumMeta
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.extending import is_jitted

_FOLDER_VARIABLE = "NUMBA_CACHE_DIR"


def fall_back_to(folder: Path) -> None:
    """Has this process and those that it starts cache in `folder`, if none of the usual folders is writable."""
    if not any(map(_is_writable, _folders(Path(__file__)))):
        os.environ[_FOLDER_VARIABLE] = str(folder.absolute())


class CodeCache(NullCache):  # type: ignore[misc]
    """A file per function and signature, named by a digest of all that the machine code depends on."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher, function = dispatcher, dispatcher.py_func
        self._source = Path(function.__code__.co_filename)
        self._prefix = f"{function.__module__}.{function.__qualname__}.{sys.implementation.cache_tag}-"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        name = "".join(self._name(signature, context.codegen()))
        for folder in _folders(self._source):
            # A power cut can leave a file empty or cut short.
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                return CompileResult._rebuild(context, *pickle.loads((folder / name).read_bytes()))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # It holds addresses in this process.
            return
        version, variant = self._name(signature, result.codegen)
        data = serialize.dumps(result._reduce())
        for folder in _folders(self._source):
            with suppress(OSError):
                _write_whole(folder / (version + variant), data)
                for other in folder.glob(f"{self._prefix}*.nbc"):
                    if not other.name.startswith(version):
                        other.unlink(missing_ok=True)
                return

    def _name(self, signature: Any, codegen: Any) -> tuple[str, str]:
        """Returns the two parts of a file's name: for the function's version, and for its arguments and processor."""
        version = _digest((numba.__version__, np.__version__, self._dispatcher))
        return f"{self._prefix}{version}", f"-{_digest((signature, codegen.magic_tuple()))}.nbc"


class Receipt:
    """Records that a job has filled the cache, for this install's source files, libraries and processor."""

    def __init__(self, job: str) -> None:
        folder = next(filter(_is_writable, _folders(Path(__file__))), None)
        self._path = folder and folder / f"warmed-{job}.{sys.implementation.cache_tag}"
        changes = sorted((str(file), file.stat().st_mtime_ns) for file in Path(__file__).parent.rglob("*.py"))
        processor = cpu_target.target_context.codegen().magic_tuple()
        self._text = _digest((numba.__version__, np.__version__, processor, changes)).encode()

    @property
    def is_due(self) -> bool:
        """Whether the job has yet to run. It never has to where its results could not be kept."""
        try:
            return self._path is not None and self._path.read_bytes() != self._text
        except OSError:
            return True

    def write(self) -> None:
        if self._path:
            with suppress(OSError):
                _write_whole(self._path, self._text)


def _folders(source: Path) -> list[Path]:
    """Lists where the functions of a source file may be cached, in the order of preference."""
    own = f"learnd-{_digest(str(Path(__file__).parent))}"
    if chosen := os.environ.get(_FOLDER_VARIABLE):
        return [Path(chosen, own)]
    of_user = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "numba", own)
    return [source.parent / "__pycache__", *[of_user] * of_user.is_absolute()]


def _is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return True
    return False


def _write_whole(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _digest(value: Any) -> str:
    return hashlib.sha256(repr(_described(value, (), set())).encode()).hexdigest()[:20]


def _described(value: Any, names: tuple[str, ...], seen: set[Any]) -> Any:
    """Describes what numba compiles in of a value, the same in every process. `names` are those that its user reads."""
    if isinstance(value, ModuleType) or is_jitted(value):
        key = (value, names) if isinstance(value, ModuleType) else value
        if key in seen:
            return value.__name__
        seen.add(key)
        if isinstance(value, ModuleType):
            return value.__name__, _described([vars(value).get(name) for name in names], names, seen)
        return _described_function(value, seen)
    if (parts := _parts(value)) is None:
        return (getattr(value, "__module__", ""), value.__qualname__) if hasattr(value, "__qualname__") else repr(value)
    return getattr(value, "_fields", ()), [_described(part, names, seen) for part in parts]


def _described_function(dispatcher: Any, seen: set[Any]) -> Any:
    function = dispatcher.py_func
    names = tuple(_names(function.__code__))
    used = [function.__globals__.get(name) for name in names]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    options = sorted(dispatcher.targetoptions.items())
    return _described((function.__code__, function.__defaults__, options, used), names, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _parts(value: Any) -> Any:
    """Returns the values that this one is made of, or None if its name or its `repr` says all."""
    if isinstance(value, tuple | list):
        return value
    if isinstance(value, frozenset):
        return sorted(value, key=repr)
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, numba.types.BaseTuple):  # The name of a named tuple's type leaves out its fields.
        return str(value), getattr(value, "instance_class", None), value.types
    if isinstance(value, EnumMeta):
        return list(map(repr, value))
    if isinstance(value, type) and hasattr(value, "_field_defaults"):
        return value.__module__, value.__qualname__, list(value._field_defaults.items())
    return None
