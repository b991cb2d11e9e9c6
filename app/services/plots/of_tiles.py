"""The picture of values that are kept on tiles."""

import numpy as np

from app.errors import InvalidInput, shown
from app.messages import tr
from app.plots import surface
from app.plots.figure import Array, Figure
from app.rl.tiled_world import ControlWorld, TiledWorld
from app.rl.tiling import mean_point, tiles_of
from app.services.plots.pictures import PlotOptions

_STEPS = 48


def values(world: TiledWorld, actions: list[str], cells: Array, options: PlotOptions) -> Figure:
    """Draws a slice through the states, with the dimensions that are not drawn at their mean."""
    tiling, visits = world.tiling, cells["visits"].sum(axis=1)
    titles = _titles(world, options)
    axes = [
        surface.Axis(title, np.linspace(tiling.lows[index], tiling.highs[index], _STEPS + 1))
        for index, title in titles.items()
    ]
    x, y = [*axes, surface.Axis(None, np.array([0.0, 1.0]))][:2]
    points = np.tile(mean_point(tiling, visits), (len(x.edges) - 1, len(y.edges) - 1, 1))
    middles = np.meshgrid(*((axis.edges[:-1] + axis.edges[1:]) / 2 for axis in (x, y)), indexing="ij")
    for index, middle in zip(titles, middles, strict=False):
        points[:, :, index] = middle
    tiles = tiles_of(tiling, points.reshape(-1, points.shape[2])).reshape(*points.shape[:2], -1)
    worth = np.stack([column[tiles].mean(axis=2) for column in cells["value"].T], axis=2)
    # A tile that was never visited still holds its initial value, which may look like the best of all.
    best_values = np.where((visits[tiles] > 0).all(axis=2), worth.max(axis=2), np.nan)
    figure = surface.values_and_actions(x, y, best_values, worth.argmax(axis=2), actions)
    held = tr("The other dimensions are held at their mean.") if len(tiling.lows) > 2 else ""
    return figure.with_notes(tr("Blank where the agent has hardly been."), held)


def _titles(world: TiledWorld, options: PlotOptions) -> dict[int, str]:
    """Returns the one or two dimensions to draw, with their titles."""
    if isinstance(world, ControlWorld):
        return dict(world.titles)
    names = [str(index) for index in range(len(world.tiling.lows))]
    for name in (options.x, options.y):
        if name is not None and name not in names:
            detail = tr("A dimension is a number from 0 to {last}, not {name}.", last=len(names) - 1, name=shown(name))
            raise InvalidInput(detail)
    if options.x is not None and options.x == options.y:
        raise InvalidInput(tr("`x` and `y` must be different dimensions."))
    others = (name for name in names if name not in (options.x, options.y))
    chosen = [name or next(others, None) for name in (options.x, options.y)]
    return {int(name): tr("dimension {index}", index=name) for name in chosen if name}
