"""An axis of whole numbers has no tick between them, which would repeat a label."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

from app.plots import bars
from app.plots.histogram import histogram
from app.plots.render import render
from app.plots.variables import Variable


def tick_labels(figure):
    svg = ElementTree.fromstring(render(json.dumps(figure.body), "svg"))
    return [[text.text for text in group] for group in svg.iter() if "role-axis-label" in group.get("class", "")]


@pytest.mark.parametrize("tallest", [1, 2, 3])
def test_short_bars_are_counted_in_whole_numbers(tallest):
    counts = list(map(str, range(tallest + 1)))
    assert counts in tick_labels(histogram(Variable("v", np.array([10.5] * tallest + [50.5])), None))
    assert counts in tick_labels(bars.items({"tea": tallest, "jam": 1}, 2, 4))


def test_a_column_of_two_whole_numbers_has_each_once():
    assert ["5", "6"] in tick_labels(histogram(Variable("v", np.array([5.0, 6, 6])), None))
