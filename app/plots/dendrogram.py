"""Draws the last merges of a hierarchical clustering as a dendrogram."""

from collections.abc import Callable

import numpy as np

from app.messages import tr
from app.plots.figure import Array, Figure, colours, layer, quantitative, reference_line, ticks_at
from app.plots.narrow import fitted
from app.plots.text import label, width_of
from app.plots.variables import Variable


def dendrogram(merges: Array, clusters: Variable, row_title: str, name_of: Callable[[int], str]) -> Figure:
    """Draws a dendrogram. `merges` are SciPy's linkage rows, and `clusters` has a value per row."""
    n_rows, n_clusters = len(merges) + 1, len(clusters.levels or ())
    most_leaves = fitted(50, 20)
    first_shown = 2 * n_rows - min(n_rows, most_leaves)
    leaves: list[str] = []
    links: list[tuple[float, float, float, float, float]] = []

    def draw(node: int) -> tuple[float, float, float]:
        """Draws a subtree. Returns its root's x, height and cluster, which is NaN above the cut."""
        is_above_cut = node > 2 * n_rows - 1 - n_clusters
        if node < first_shown:
            leaves.append(label(name_of(node), 24) if node < n_rows else f"({merges[node - n_rows, 3]:,.0f})")
            return len(leaves) - 1, 0, np.nan if is_above_cut else clusters.values[_a_row_of(node, merges)]
        left, right, height = merges[node - n_rows, :3].tolist()
        sides = draw(int(left)), draw(int(right))
        cluster = np.nan if is_above_cut else sides[0][2]
        links.extend((x, y, x, height, own) for x, y, own in sides)
        links.append((sides[0][0], height, sides[1][0], height, cluster))
        return (sides[0][0] + sides[1][0]) / 2, height, cluster

    draw(2 * n_rows - 2)
    *corners, owners = np.array(links).T
    hues = Variable(tr("cluster"), owners, clusters.levels, missing_label=tr("above the cut")).for_legend()
    span = [-0.7, len(leaves) - 0.3]
    ticks = ticks_at(range(len(leaves))) | {"labelExpr": "leaves[datum.value]", "labelOverlap": False}
    angle = -90 if len(leaves) * max(map(width_of, leaves)) > fitted(60, 38) else 0
    axis = ticks | {"labelAngle": angle, "labelFontSize": 11, "grid": False}
    is_cut = n_rows > most_leaves
    title = tr("{name}, or (rows in the branch)", name=label(row_title, 30)) if is_cut else row_title
    lines = layer(
        "links",
        dict(zip(("x", "y", "x2", "y2"), corners, strict=True)) | {"cluster": hues.names()},
        {"type": "rule", "strokeWidth": 2, "strokeCap": "square"},
        x=quantitative("x", title, scale={"domain": span, "nice": False}, axis=axis),
        y=quantitative("y", tr("distance at which they merge")),
        x2={"field": "x2"},
        y2={"field": "y2"},
        color=colours("cluster", hues.name, hues.levels or [], hues.palette),
    )
    layers, notes = [lines], list[str]()
    if 1 < n_clusters < n_rows:
        height = float(merges[n_rows - n_clusters - 1 : n_rows - n_clusters + 1, 2].mean())
        layers.append(reference_line("cut", span, [height, height]))
        notes.append(tr("The dashed line cuts the tree into {count:,} clusters.", count=n_clusters))
    if is_cut:
        notes.append(tr("Showing the last {count} of {total:,} merges.", count=most_leaves - 1, total=n_rows - 1))
    width = int(np.clip(15 * len(leaves), 460, 720))
    return Figure({"layer": layers, "params": [{"name": "leaves", "value": leaves}], "width": width}, notes)


def _a_row_of(node: int, merges: Array) -> int:
    while node > len(merges):
        node = int(merges[node - len(merges) - 1, :2].min())
    return node
