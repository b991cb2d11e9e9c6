"""Finds the algorithms and frozen estimators, so that adding one changes no other file."""

import importlib
import inspect
import pkgutil
from typing import Any


def subclasses_in(package: str, base: type) -> list[Any]:
    """Returns the concrete subclasses of `base` that the modules of `package` define, in file order."""
    found = []
    for file in pkgutil.iter_modules(importlib.import_module(package).__path__):
        module = importlib.import_module(f"{package}.{file.name}")
        classes = (each for name, each in vars(module).items() if inspect.isclass(each) and not name.startswith("_"))
        own = (each for each in classes if each.__module__ == module.__name__ and each is not base)
        found += [each for each in own if issubclass(each, base) and not inspect.isabstract(each)]
    return found
