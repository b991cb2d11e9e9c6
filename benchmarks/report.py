"""Results as Markdown on standard output, and progress on standard error."""

import os
import platform
import re
import sys
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

import psutil

from app import __version__


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    print(lines[0], "|---" * len(header) + "|", *lines[1:], "", sep="\n", flush=True)


def verdict(holds: bool) -> str:
    return "yes" if holds else "**no**"


def print_machine() -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores, memory = len(os.sched_getaffinity(0)), psutil.virtual_memory().total / 2**30
    packages = ("scikit-learn", "numpy", "fastapi", "uvicorn", "uvloop", "httptools")
    print(f"{cores} cores of {model[1] if model else platform.machine()}, {memory:.0f} GiB.")
    print(f"learnd {__version__} on Python {platform.python_version()} with", end=" ")
    print(", ".join(f"{name} {version(name)}" for name in packages) + ".\n", flush=True)
