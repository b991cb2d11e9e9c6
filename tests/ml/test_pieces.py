"""Work that is cut into pieces gives what it would whole."""

import numpy as np
import pytest

from app.ml.training.pieces import by_pieces


@pytest.mark.parametrize("n_rows", [0, 1, 128, 129, 1_000])
def test_pieces_keep_their_order_and_do_not_depend_on_the_threads(n_rows):
    rows = np.arange(n_rows)

    def with_size_of_piece(piece):
        return np.column_stack([rows[piece], np.full(len(rows[piece]), len(rows[piece]))])

    alone, together = (by_pieces(with_size_of_piece, n_rows, 10**9, threads) for threads in (1, 3))
    assert alone[:, 0].tolist() == list(range(n_rows))
    np.testing.assert_array_equal(alone, together)
