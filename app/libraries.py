"""Libraries that are imported when first used. Together they take longer than the rest of a start, and most
predictions need none of them.
"""

import importlib
import threading
from typing import Any

_declared: set[str] = set()
# Two threads that enter one package's circular imports from different ends can each find the other's half done.
_importing = threading.RLock()


class Deferred:
    """Stands for a module: `ensemble = Deferred("sklearn.ensemble")`."""

    def __init__(self, name: str) -> None:
        self._name = name
        _declared.add(name)

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):  # Something is only inspecting it.
            raise AttributeError(attribute)
        with _importing:
            value = getattr(importlib.import_module(self._name), attribute)
        setattr(self, attribute, value)
        return value


def import_deferred() -> None:
    for name in sorted(_declared):
        importlib.import_module(name)
