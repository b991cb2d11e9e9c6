"""Tile coding: a vector lies in one tile of each of several shifted grids, and shares some with its neighbours."""

import numpy as np

from app.compiled import compiled_inline
from app.rl.records import Floats, Indexes, Tiling

GRIDS = 16
# A grid over more dimensions would have too many tiles to store, or to visit.
_MOST_DIMENSIONS_OF_A_GRID = 4


def tiling_of(ranges: list[list[float]], tiles: int) -> Tiling:
    lows, highs = np.array(ranges, float).T.copy()
    dimensions = _dimensions_of_grids(len(ranges))
    # Odd multiples, because equal shifts in every dimension would spread what is learned along the diagonal.
    steps = np.outer(np.arange(GRIDS), 2 * np.arange(dimensions.shape[1]) + 1) % GRIDS
    return Tiling(lows, highs, tiles, dimensions, (steps + 0.5) / GRIDS)


def count_tiles(n_dimensions: int, tiles: int) -> int:
    """Counts the tiles of all grids, if `tiles` span a range."""
    return int(GRIDS * (tiles + 1) ** min(n_dimensions, _MOST_DIMENSIONS_OF_A_GRID))


def _dimensions_of_grids(count: int) -> Indexes:
    """Gives each grid all the dimensions or, if they are too many, those that were used least, and least together."""
    together, grids = np.zeros((count, count), int), []
    for _ in range(GRIDS):
        chosen: list[int] = []
        for _ in range(min(count, _MOST_DIMENSIONS_OF_A_GRID)):
            costs = [(together[each, each], together[each, chosen].sum(), each) for each in range(count)]
            chosen.append(min(cost for cost in costs if cost[2] not in chosen)[2])
        together[np.ix_(chosen, chosen)] += 1
        grids.append(sorted(chosen))
    return np.array(grids, np.int64)


@compiled_inline
def locate(tiling: Tiling, point: Floats, tiles: Indexes) -> None:
    """Writes the row of each grid's tile into `tiles`. A number outside its range counts as the nearer end."""
    for grid in range(len(tiles)):
        row = grid
        for index, dimension in enumerate(tiling.dimensions[grid]):
            low, high = tiling.lows[dimension], tiling.highs[dimension]
            share = (min(point[dimension], high) - low) / (high - low) if point[dimension] > low else 0.0
            row = row * (tiling.tiles + 1) + int(share * tiling.tiles + tiling.shifts[grid, index])
        tiles[grid] = row


@compiled_inline
def _locate_each(tiling: Tiling, points: Floats, tiles: Indexes) -> None:
    for index in range(len(points)):
        locate(tiling, points[index], tiles[index])


def tiles_of(tiling: Tiling, points: Floats) -> Indexes:
    tiles = np.zeros((len(points), GRIDS), np.int64)
    _locate_each(tiling, np.ascontiguousarray(points), tiles)
    return tiles


def mean_point(tiling: Tiling, visits: Indexes) -> Floats:
    """Estimates the mean of the vectors seen, from each tile's visits. With none, it is the middle of the ranges."""
    side, n_dimensions = tiling.tiles + 1, len(tiling.lows)
    grids = visits.reshape(GRIDS, *[side] * tiling.dimensions.shape[1])
    sums, counts = np.zeros(n_dimensions), np.zeros(n_dimensions)
    for grid, dimensions, shifts in zip(grids, tiling.dimensions, tiling.shifts, strict=True):
        for axis, (dimension, shift) in enumerate(zip(dimensions, shifts, strict=True)):
            along = np.moveaxis(grid, axis, 0).reshape(side, -1).sum(axis=1)
            sums[dimension] += along @ np.clip((np.arange(side) + 0.5 - shift) / tiling.tiles, 0, 1)
            counts[dimension] += along.sum()
    shares = np.where(counts > 0, sums / np.maximum(counts, 1), 0.5)
    return np.asarray(tiling.lows + shares * (tiling.highs - tiling.lows))
