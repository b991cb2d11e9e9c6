"""Cuts costly work on rows into pieces, for several threads."""

from collections.abc import Callable

import numpy as np

from app.ml.arrays import Array, row_chunks
from app.ml.threads import side_by_side

_COST_OF_A_PIECE = 20_000_000
"""Milliseconds of work, in the unit of `FrozenEstimator.cost`."""
_LEAST_ROWS_OF_A_PIECE, _MOST_PIECES = 128, 64


def by_pieces(step: Callable[[slice], Array], n_rows: int, cost_of_a_row: int, threads: int) -> Array:
    """Runs `step` on slices of the rows, on several threads if they are many or costly, and joins the results.

    The slices do not depend on `threads`, and so neither does any rounding.
    """
    size = max(_LEAST_ROWS_OF_A_PIECE, _COST_OF_A_PIECE // max(1, cost_of_a_row), -(-n_rows // _MOST_PIECES))
    if n_rows <= size:
        return step(slice(None))
    pieces = row_chunks(n_rows, 1, size)
    return np.concatenate(side_by_side(step, pieces, threads) if threads > 1 else list(map(step, pieces)))
