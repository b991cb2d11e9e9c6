"""Imported once by the fork server, so that every worker starts with the libraries and numba ready.

Nothing here may run Polars or OpenMP: their threads do not survive a fork.
"""

import numpy as np

from app.libraries import import_deferred
from app.ml import job
from app.ml.families import FAMILIES
from app.ml.geometry.distances import Space
from app.ml.geometry.nearest import NearestIndex
from app.ml.threads import native_threads

__all__ = ["job"]

# This imports every algorithm and builds its schema, which would cost each worker a third of a second.
_REQUESTS = [family.requests for family in FAMILIES.values()]
import_deferred()
native_threads()
NearestIndex(np.zeros((1, 1)), Space(metric="manhattan"), 1).query(np.zeros((1, 1)))
