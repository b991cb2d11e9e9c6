"""Jobs for a worker to run, and a view of the processes that run them."""

import ctypes
import os
import sys
import time
from contextlib import suppress

import psutil

from app.errors import InvalidInput


def echo(value, report):
    report("half")
    report("done")
    return value


def own_pid(n_bytes_kept, _report):
    _kept.append(b"x" * n_bytes_kept)
    return os.getpid()


def hold_the_gil(report):
    report(os.getpid())
    ctypes.PyDLL(None).sleep(600)


def hoard(n_bytes, report):
    report(os.getpid())
    held = b"x" * n_bytes
    time.sleep(600)
    return held


def refuse(_report):
    raise InvalidInput("no", code="refused", pointer="/here")


def divide(_report):
    return 1 / 0


def lives(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


_kept = []


def with_attachment(data, fetch):
    if not data:
        raise InvalidInput("Empty.")
    _kept[:] = _kept or [fetch()]
    return os.getpid(), _kept[0] + data


def draw(spec, report):
    from app.plots.render import render

    return "inherited" if "colorsys" in sys.modules else "fresh", render(spec, "svg")[:4]
