"""The words in a picture follow the request's language. Its data and its field names do not."""

import json

import numpy as np
import pytest
from scipy.cluster import hierarchy

from app.messages import tr
from app.plots import bars, curves, matrices, maze, search
from app.plots.dendrogram import dendrogram
from app.plots.histogram import histogram
from app.plots.render import render
from app.plots.tree import Node, tree
from app.plots.variables import Variable
from tests.plots import specs
from tests.support.language import pseudo_language, untranslated_words

STEPS = np.arange(60.0)
LEVELS = Variable("类", np.array([*range(13), np.nan]), list("一二三四五六七八九十百千万"))
NODES = [Node(3, ("长", "≤", "1"), (1, 2), None), Node(1, None, None, None), Node(2, None, None, None)]
MAZE = maze.Maze(np.array([list("..#")]), np.array([[1.0, 2, 0]]), np.array([[90, np.nan, 0]]), [0, 1])
FIGURES = {
    "histogram": lambda: histogram(Variable("长", np.array([np.nan, *range(13)])), LEVELS),
    "variance": lambda: bars.variance([0.6, 0.3]),
    "returns": lambda: curves.returns(STEPS, STEPS),
    "confusion_matrix": lambda: matrices.confusion_matrix(["甲", "乙"], np.eye(2, dtype=int)),
    "search": lambda: search.errors(search.SearchAxis("深", [1, 10, 100], 1), tr("error rate"), [3, 2, 1], [3, 2, 3]),
    "tree": lambda: tree(NODES, Variable("重", np.arange(3.0)), 9),
    "policy": lambda: maze.policy(MAZE),
    "dendrogram": lambda: dendrogram(
        hierarchy.linkage([[0], [1], [5]]), Variable("", np.array([0, 0, 1]), ["0", "1"]), "名", str
    ),
}


def words_drawn(spec):
    return untranslated_words(" ".join(specs.texts(render(json.dumps(spec), "svg"))))


@pytest.mark.parametrize("kind", FIGURES)
def test_every_word_is_translated_and_the_data_keeps_its_fields(kind, tmp_path):
    english = FIGURES[kind]().spec(tr("Histogram"))
    with pseudo_language(tmp_path):
        translated = FIGURES[kind]().spec(tr("Histogram"))
    assert words_drawn(english)
    assert words_drawn(translated) == []
    for before, after in zip(english["layer"], translated["layer"], strict=True):
        rows = after["data"]["values"]
        assert (after["name"], [*map(list, rows)]) == (before["name"], [*map(list, before["data"]["values"])])
        for channel in after["encoding"].values():
            if channel.get("type") == "nominal" and channel["scale"]:
                assert {row[channel["field"]] for row in rows} <= set(channel["scale"]["domain"])


def test_a_users_text_is_kept_even_if_it_reads_like_a_message(tmp_path):
    with pseudo_language(tmp_path):
        encoding = histogram(Variable("rows", STEPS), None).body["layer"][0]["encoding"]
    assert (encoding["x"]["title"], encoding["y"]["title"]) == ("rows", "⟦rows⟧")
