"""The drawing code on its own: results in, specs out."""

import hashlib
import json
import socket
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy

from app.plots.curves import Roc, roc
from app.plots.dendrogram import dendrogram
from app.plots.figure import Figure, layer
from app.plots.histogram import bin_edges, histogram
from app.plots.points import Scatter
from app.plots.render import font_file, render
from app.plots.text import label, labels, width_of
from app.plots.tree import Node, tree
from app.plots.variables import Variable
from tests.plots import specs


@given(st.lists(st.text(st.characters(exclude_categories=()), max_size=60), max_size=8), st.integers(8, 40))
def test_labels_fit_differ_and_can_be_written_in_xml(names, width):
    assert len(set(labels(names * 2, width))) == 2 * len(names)
    for name in names:
        shown = label(name, width)
        assert width_of(shown) <= width
        assert all(" " <= each <= "\ud7ff" or "\ue000" <= each <= "\ufffd" or each > "\uffff" for each in shown)


def test_a_long_label_keeps_both_ends():
    assert label("temperature_at_the_inlet_2", 16) == "temperatu…nlet_2"
    assert label("一二三四五六七八九十", 12) == "一二三…九十"


@given(st.lists(st.floats(-1e100, 1e100) | st.integers(-50, 50), min_size=1, max_size=60))
def test_a_histogram_counts_every_value_in_the_bin_that_holds_it(numbers):
    values = np.array(numbers, float)
    bars = specs.layer(histogram(Variable("v", values), None).body, "bars")
    assert bars["count"].sum() == len(values)
    assert bars["count"].tolist() == [((values >= bar.x) & (values < bar.x2)).sum() for bar in bars.itertuples()]


def test_bins_have_round_edges_and_never_comb_whole_numbers():
    assert bin_edges(np.array([0.1, 0.3, 0.7])).tolist() == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]
    assert bin_edges(np.array([1.0, 2, 3] * 500)).tolist() == [0.5, 1.5, 2.5, 3.5]


def test_dates_are_counted_by_the_calendar():
    days = np.arange("2023-01-01", "2024-01-01", dtype="datetime64[D]").astype("datetime64[ms]").astype(float)
    bars = specs.layer(histogram(Variable("day", days, is_date=True), None).body, "bars")
    assert bars["count"].tolist() == [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]


def test_more_levels_than_colours_are_pooled_and_gaps_are_named():
    codes = np.array([*np.repeat(np.arange(13), np.arange(1, 14)), np.nan])
    places = Variable("x", np.arange(len(codes), dtype=float))
    body = Scatter(places, places, Variable("c", codes, list("abcdefghijklm"))).figure().body
    scale = body["layer"][0]["encoding"]["color"]["scale"]
    assert scale["domain"] == [*"defghijklm", "(3 more)", "(missing)"]
    assert len(set(scale["range"])) == 12
    assert (specs.layer(body, "points").color == "(3 more)").sum() == 1 + 2 + 3


def test_a_category_of_gaps_alone_gives_an_empty_picture_that_says_why():
    gaps = Variable("c", np.full(3, np.nan), [])
    figure = Scatter(gaps, Variable("y", np.arange(3.0)), gaps).figure()
    assert "Left out for a gap: 3 rows." in specs.texts(render(json.dumps(figure.spec("t")), "svg"))


@pytest.mark.parametrize(("n_rows", "linkage"), [(12, "average"), (400, "ward"), (400, "single")])
def test_the_dendrogram_is_scipys(n_rows, linkage):
    merges = hierarchy.linkage(np.random.default_rng(0).normal(size=(n_rows, 2)), linkage)
    clusters = hierarchy.cut_tree(merges, 3)[:, 0]
    body = dendrogram(merges, Variable("cluster", clusters.astype(float), list("012")), "row", str).body
    theirs = hierarchy.dendrogram(merges, 50, "lastp", no_plot=True)
    assert body["params"][0]["value"] == theirs["ivl"]
    links = specs.layer(body, "links")
    level = links[links.x != links.x2]
    expected = sorted(
        (ys[1], (xs[0] - 5) / 10, (xs[3] - 5) / 10) for xs, ys in zip(theirs["icoord"], theirs["dcoord"], strict=True)
    )
    assert np.allclose(sorted(zip(level.y, level.x, level.x2, strict=True)), expected)
    assert (level.cluster == "above the cut").sum() == 2
    assert merges[-3, 2] < specs.layer(body, "cut").y[0] < merges[-2, 2]
    stems = links[(links.y == 0) & (links.x == links.x2)].sort_values("x")
    for name, cluster in zip(theirs["ivl"], stems.cluster, strict=True):
        assert name.startswith("(") or cluster == str(clusters[int(name)])


@given(st.lists(st.integers(0, 1000), max_size=40))
def test_the_boxes_of_a_tree_never_overlap(picks):
    children, leaves = {}, [0]
    for pick in picks:
        first = 2 * len(children) + 1
        children[leaves.pop(pick % len(leaves))] = first, first + 1
        leaves += [first, first + 1]
    nodes = [Node(1000 - index, ("x", "≤", "1"), children.get(index), None) for index in range(2 * len(picks) + 1)]
    figure = tree(nodes, Variable("y", np.arange(len(nodes), dtype=float)), len(leaves))
    boxes = specs.layer(figure.body, "boxes")
    for one, other in combinations(boxes.itertuples(), 2):
        assert one.x2 < other.x or other.x2 < one.x or one.y2 < other.y or other.y2 < one.y
    assert (len(boxes) < len(nodes)) == bool(figure.notes)


def test_a_long_roc_curve_is_thinned_without_changing_its_area():
    xs = np.linspace(0, 1, 100_000)
    drawn = specs.layer(roc([Roc("a", xs, np.sqrt(xs), 2 / 3)]).body, "curves")
    assert len(drawn) <= 400
    assert np.trapezoid(drawn.y, drawn.x) == pytest.approx(2 / 3, abs=1e-4)


def test_the_font_is_the_one_that_debian_ships():
    digest = hashlib.sha256(font_file().read_bytes()).hexdigest()
    assert digest == "b76b0433203017ca80401b2ee0dd69350349871c4b19d504c34dbdd80541690a"


def test_chinese_is_not_drawn_as_boxes():
    figure = Figure({"layer": [layer("dot", {"x": [1]}, {"type": "point"})], "width": 50, "height": 50})
    # Without the font, all characters would get the same box.
    assert len({render(json.dumps(figure.spec(title)), "png") for title in ("西瓜", "密度", "體重")}) == 3


def test_rendering_fetches_nothing():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        spec = {"data": {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/rows.json"}, "mark": "point"}
        with pytest.raises(ValueError, match="not allowed"):
            render(json.dumps(spec), "svg")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
