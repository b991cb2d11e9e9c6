"""Decides which columns could identify someone. The predict key is not shown their values."""

from app.ml.arrays import Array

MOST_PUBLIC_LEVELS = 50
_FEW_ROWS = 20


def could_identify(counts: Array) -> bool:
    """Returns whether there are over 50 levels, with few rows each. `counts` has each level's number of rows.

    Half of the levels suffice, or over 50 of them: some frequent values do not make the others less personal.
    """
    n_rare = int((counts < _FEW_ROWS).sum())
    return len(counts) > MOST_PUBLIC_LEVELS and n_rare > min(MOST_PUBLIC_LEVELS, (len(counts) - 1) // 2)
