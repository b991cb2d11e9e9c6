"""Reading a Vega-Lite spec of learnd's, and the SVG made from it."""

from xml.etree import ElementTree

import pandas as pd


def layer(spec, name):
    """The data of the layer with this name."""
    layers = [each for panel in spec.get("hconcat", [spec]) for each in panel["layer"]]
    (found,) = (each for each in layers if each["name"] == name)
    return pd.DataFrame(found["data"]["values"])


def notes(spec):
    return " ".join(spec["title"].get("subtitle", []))


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter() if node.text]


def code_in(vega):
    """Every string of a compiled spec that Vega parses: expressions and field paths."""
    if isinstance(vega, list):
        return [text for each in vega for text in code_in(each)]
    if not isinstance(vega, dict):
        return []
    own = [str(vega[key]) for key in ("signal", "expr", "test", "update", "field", "as") if key in vega]
    return own + code_in([value for key, value in vega.items() if key != "values"])
