"""The log: a JSON object per line, or plain lines for a terminal, each with the id of its request."""

import logging
import re
import sys
from collections.abc import Iterable
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any, Literal

import orjson

LogFormat = Literal["auto", "json", "text"]

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


def fields(**values: Any) -> dict[str, Any]:
    """Builds the `extra` of a log record."""
    return {"fields": values}


def start_logging(log_format: LogFormat, secrets: Iterable[str | None]) -> None:
    """Sets up all logging, uvicorn's included. `secrets` are masked in every line."""
    as_text = log_format == "text" or (log_format == "auto" and sys.stderr.isatty())
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_text, [secret for secret in secrets if secret]))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("app").setLevel(logging.INFO)
    for name in ("uvicorn", "uvicorn.access"):
        if logging.getLogger(name).handlers:
            logging.getLogger(name).handlers = [handler]


class _Formatter(logging.Formatter):
    def __init__(self, as_text: bool, secrets: list[str]) -> None:
        super().__init__()
        self._as_text, self._secrets = as_text, secrets

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        message = record.getMessage()
        if record.name.startswith("uvicorn"):  # It quotes whole URLs, where a client may have put a key.
            message = re.sub(r'\?[^\s"]+', "", message)
        head = {"time": time, "level": record.levelname.lower(), "message": self._safe(message)}
        given = {"request_id": request_id.get(), **getattr(record, "fields", {})}
        details = {name: self._safe(value) for name, value in given.items() if value is not None}
        trace = {"traceback": self._safe(self.formatException(record.exc_info))} if record.exc_info else {}
        if not self._as_text:
            return orjson.dumps(head | {"logger": record.name} | details | trace).decode()
        line = " ".join([*head.values(), *(f"{name}={value}" for name, value in details.items())])
        return "\n".join(map(_printable, [line, *trace.get("traceback", "").splitlines()]))

    def _safe(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        for secret in self._secrets:
            value = value.replace(secret, "[secret]")
        return value.encode(errors="backslashreplace").decode()


def _printable(line: str) -> str:
    """Escapes control characters, so that a user's text can neither start a line nor steer the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
