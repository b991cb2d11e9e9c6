"""Imported once by the fork server, so that every worker starts with the libraries and numba ready.

Nothing here may run Polars or OpenMP: their threads do not survive a fork.
"""

import numpy as np
from sklearn.utils import check_array

from app.libraries import import_deferred
from app.limits import Limits
from app.ml import job
from app.ml.families import FAMILIES
from app.ml.geometry.distances import Space
from app.ml.geometry.nearest import NearestIndex
from app.ml.threads import native_threads
from app.tables.reading.json_text import checked_json

__all__ = ["job"]

# This imports every algorithm and builds its schema, which would cost each worker a third of a second.
_REQUESTS = [family.requests for family in FAMILIES.values()]
import_deferred()
native_threads()
# These are slow the first time: one searches the installed packages for plug-ins, and the others load compiled code.
check_array([[0]])
checked_json(b"{}", Limits())
NearestIndex(np.zeros((1, 1)), Space(metric="manhattan"), 1).query(np.zeros((1, 1)))
