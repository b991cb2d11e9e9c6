"""Charts of means: a calibration curve, and the effect of one feature."""

import numpy as np

from app.messages import tr
from app.plots.figure import GREY, Array, Figure, Spec, colours, layer, reference_line
from app.plots.variables import Variable, padded


def calibration(predicted: Variable, observed: Variable, lows: Array, highs: Array) -> Figure:
    """Plots each bin's mean outcome, with its 95% interval, against its mean prediction."""
    everything = np.concatenate([predicted.values, lows, highs])
    extent = padded(float(everything.min()), float(everything.max()))
    axes = {"x": predicted.position("x", extent), "y": observed.position("y", extent)}
    ranges = {"x": predicted.values, "y": lows, "y2": highs}
    layers = [
        reference_line("diagonal", extent, extent) | {"encoding": axes},
        layer("ranges", ranges, {"type": "rule", "color": GREY, "strokeWidth": 1.5}, **axes, y2={"field": "y2"}),
        layer("bins", {"x": predicted.values, "y": observed.values}, {"type": "line", "point": {"size": 60}}, **axes),
    ]
    note = tr(
        "Each point stands for rows with similar predictions, and its bar for chance. If the model is calibrated, the "
        "bars reach the dashed line."
    )
    return Figure({"layer": layers, "width": 440, "height": 440}, [note])


def effect(steps: Variable, means: Variable, classes: Variable | None, seen: Array) -> Figure:
    """Plots the mean answer at each step, with a curve for each of `classes`. Ticks mark the values in `seen`."""
    heights, columns = means.extent(), {"x": steps.values, "y": means.values}
    axes = {"x": steps.position("x", steps.extent()), "y": means.position("y", heights)}
    mark: Spec = {"type": "circle", "size": 110, "opacity": 1} if steps.levels else {"type": "line", "strokeWidth": 2.5}
    if classes is None:
        layers = [layer("effect", columns, mark, **axes)]
    else:
        classes = classes.for_legend()
        color = colours("class", classes.name, classes.levels or [])
        layers = [layer("effect", {**columns, "class": classes.names()}, mark, **axes, color=color)]
    if len(seen):
        ticks = {"x": seen, "y": np.full(len(seen), heights[0])}
        tick = {"type": "tick", "orient": "vertical", "color": GREY, "opacity": 0.5, "size": 8, "yOffset": -4}
        layers.append(layer("rows", ticks, tick, **axes))
    return Figure({"layer": layers} | ({"params": steps.params("x")} if steps.levels else {}))
